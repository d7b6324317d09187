#include <cmath>
#include <numbers>

#include "io/raster/gdal/library.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

System own(OGRSpatialReferenceH system) {
  if (system) GDAL(OSRSetAxisMappingStrategy)(system, OAMS_TRADITIONAL_GIS_ORDER);  // x is east, whatever EPSG says.
  return {system, GDAL(OSRRelease)};
}

Crs::Kind kind_of(OGRSpatialReferenceH system) {
  if (GDAL(OSRIsDerivedGeographic)(system)) return Crs::Kind::rotated;
  if (GDAL(OSRIsGeographic)(system)) return Crs::Kind::geographic;
  if (GDAL(OSRIsProjected)(system)) return Crs::Kind::projected;
  // Several formats write a local system in metres where they know of none.
  const bool has_own_unit = GDAL(OSRIsLocal)(system) && GDAL(OSRGetLinearUnits)(system, nullptr) != 1;
  return has_own_unit ? Crs::Kind::local : Crs::Kind::unstated;
}

}  // namespace

std::string wkt_of(OGRSpatialReferenceH system) {
  constexpr const char* options[] = {"FORMAT=WKT2_2018", nullptr};
  char* text = nullptr;
  GDAL(OSRExportToWktEx)(system, &text, options);
  const std::unique_ptr<char, decltype(&VSIFree)> held(text, GDAL(VSIFree));
  return text ? text : "";
}

System system_of(const Crs& crs) { return own(GDAL(OSRNewSpatialReference)(crs.wkt.c_str())); }

Crs describe_crs(OGRSpatialReferenceH system) {
  if (!system) return {};
  Crs crs;
  const System horizontal = own(GDAL(OSRClone)(system));
  if (GDAL(OSRIsVertical)(system)) {
    char* unit = nullptr;
    GDAL(OSRGetTargetLinearUnits)(system, "VERT_CS", &unit);
    crs.vertical_unit = unit && std::string_view(unit) != "unknown" ? unit : "";
    OGRAxisOrientation direction = OAO_Other;
    GDAL(OSRGetAxis)(system, nullptr, GDAL(OSRGetAxesCount)(system) - 1, &direction);
    crs.down = direction == OAO_Down;
    GDAL(OSRStripVertical)(horizontal.get());
  }
  crs.kind = kind_of(horizontal.get());
  if (crs.kind == Crs::Kind::unstated) return crs;
  if (const char* name = GDAL(OSRGetName)(horizontal.get())) crs.name = name;
  if (crs.kind != Crs::Kind::local) crs.wkt = wkt_of(horizontal.get());
  if (crs.kind == Crs::Kind::geographic) {
    const double degrees = GDAL(OSRGetAngularUnits)(horizontal.get(), nullptr) * 180 / std::numbers::pi;
    crs.unit = std::abs(degrees - 1) < 1e-6 ? 1 : degrees;  // Files round the radians in a degree.
    crs.prime_meridian = GDAL(OSRGetPrimeMeridian)(horizontal.get(), nullptr);
  } else {
    crs.unit = GDAL(OSRGetLinearUnits)(horizontal.get(), nullptr);
  }
  return crs;
}

Crs parse_crs(const std::string& text, const std::string& name) {
  const GdalScope scope(name);
  std::vector<std::string> lines;
  for (std::string_view rest = trim(text); !rest.empty();) lines.emplace_back(trim(take_line(rest)));
  std::vector<char*> list;
  for (std::string& line : lines) list.push_back(line.data());
  list.push_back(nullptr);
  const System system = own(GDAL(OSRNewSpatialReference)(nullptr));
  const bool is_wkt = text.find('[') != std::string::npos;
  std::string wkt(trim(text));
  char* start = wkt.data();
  if ((is_wkt ? GDAL(OSRImportFromWkt)(system.get(), &start) : GDAL(OSRImportFromESRI)(system.get(), list.data())) !=
      OGRERR_NONE) {
    fail("{}: it is no coordinate system that GDAL knows; write it as WKT, for example with gdalsrsinfo -o wkt1", name);
  }
  return describe_crs(system.get());
}

Crs named_crs(const std::string& text) {
  const std::string name(trim(text));
  if (name.find('[') != std::string::npos) return parse_crs(name, "its WKT");
  const GdalScope scope(quote(name));
  const System system = own(GDAL(OSRNewSpatialReference)(nullptr));
  // GDAL would take other text for the name of a file or a server.
  const std::string code = name.find(':') == std::string::npos ? "EPSG:" + name : name;
  const bool is_code =
      lower_case(code).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789:_+") == std::string::npos;
  const OGRErr error = is_code                 ? GDAL(OSRSetFromUserInput)(system.get(), code.c_str())
                       : name.starts_with('+') ? GDAL(OSRImportFromProj4)(system.get(), name.c_str())
                                               : OGRERR_FAILURE;
  if (error != OGRERR_NONE)
    fail(R"({} is no system that PROJ knows; give a code such as "EPSG:32654", a PROJ string or WKT)", quote(name));
  return describe_crs(system.get());
}

Crs read_grid_mapping(const std::filesystem::path& file, const std::string& variable) {
  const GdalScope scope(file.string());
  constexpr const char* drivers[] = {"netCDF", nullptr};
  const Dataset dataset = open_dataset(fmt::format("NETCDF:\"{}\":{}", local_name(file), variable), drivers);
  return dataset ? describe_crs(GDAL(GDALGetSpatialRef)(dataset.get())) : Crs();
}

Transformation::Transformation(Crs from, Crs to) : from_(std::move(from)), to_(std::move(to)) {
  const GdalScope scope(from_.name);
  if (void* made = GDAL(OCTNewCoordinateTransformation)(system_of(from_).get(), system_of(to_).get()))
    handle_ = {made, GDAL(OCTDestroyCoordinateTransformation)};
}

void Transformation::apply(std::span<MapPoint> positions) const {
  const GdalScope scope(from_.name);
  std::vector<double> x, y;
  for (const MapPoint& point : positions) {
    x.push_back((point.x - from_.prime_meridian) / from_.unit);
    y.push_back(point.y / from_.unit);
  }
  std::vector<int> done(x.size());
  if (handle_)
    GDAL(OCTTransformEx)(handle_.get(), static_cast<int>(x.size()), x.data(), y.data(), nullptr, done.data());
  for (std::size_t k = 0; k < x.size(); ++k) {
    const bool is_placed = done[k] != 0 && std::isfinite(x[k] + y[k]);
    positions[k] = is_placed ? MapPoint{x[k] * to_.unit + to_.prime_meridian, y[k] * to_.unit} : MapPoint{NAN, NAN};
  }
}

}  // namespace shoal::io
