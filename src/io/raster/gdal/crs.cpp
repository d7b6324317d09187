#include <cmath>
#include <numbers>

#include "io/raster/gdal/library.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

using System = std::unique_ptr<void, decltype(&OSRRelease)>;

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

std::string wkt_of(OGRSpatialReferenceH system) {
  constexpr const char* options[] = {"FORMAT=WKT2_2018", nullptr};
  char* text = nullptr;
  GDAL(OSRExportToWktEx)(system, &text, options);
  const std::unique_ptr<char, decltype(&VSIFree)> held(text, GDAL(VSIFree));
  return text ? text : "";
}

}  // namespace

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

Crs read_grid_mapping(const std::filesystem::path& file, const std::string& variable) {
  const GdalScope scope(file.string());
  constexpr const char* drivers[] = {"netCDF", nullptr};
  const Dataset dataset = open_dataset(fmt::format("NETCDF:\"{}\":{}", local_name(file), variable), drivers);
  return dataset ? describe_crs(GDAL(GDALGetSpatialRef)(dataset.get())) : Crs();
}

std::vector<Point> to_wgs84(const Crs& crs, std::vector<Point> positions) {
  const GdalScope scope(crs.name);
  const System from = own(GDAL(OSRNewSpatialReference)(crs.wkt.c_str()));
  const System to = own(GDAL(OSRNewSpatialReference)(SRS_WKT_WGS84_LAT_LONG));
  const std::unique_ptr<void, decltype(&OCTDestroyCoordinateTransformation)> transformation(
      GDAL(OCTNewCoordinateTransformation)(from.get(), to.get()), GDAL(OCTDestroyCoordinateTransformation));
  for (Point& point : positions) {
    point = {(point.x - crs.prime_meridian) / crs.unit, point.y / crs.unit};
    if (!transformation || !GDAL(OCTTransform)(transformation.get(), 1, &point.x, &point.y, nullptr))
      point = {NAN, NAN};
  }
  return positions;
}

}  // namespace shoal::io
