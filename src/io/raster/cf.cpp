#include "io/raster/cf.hpp"

#include <algorithm>
#include <array>

#include "io/label.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

Crs rotated_pole() { return {.kind = Crs::Kind::rotated, .name = "rotated_latitude_longitude"}; }

/// Degrees, or else metres, in the unit of a variable of positions; 0 if it names none.
double unit_of(const Netcdf& file, const NetcdfVariable& positions, bool angle) {
  const std::string units = file.text(positions.id, "units");
  // Besides CF's word for a pure number, these are what GMT and others write where they know no unit.
  if (is_among(lower_case(units), "||1|none|unknown|x|y|user_x_unit|user_y_unit|longitude|latitude|"))
    return angle ? 1 : 0;
  const Measure measure = angle ? Measure::angle : Measure::length;
  if (const auto factor = stated_unit_factor(units, measure)) return *factor;
  if (const auto factor = unit_factor(parse_label(units, measure).unit, measure); factor && units.ends_with(']')) {
    return *factor;  // As in GMT's "easting [km]".
  }
  fail("{}: {} is in {}, which is not a unit known for positions; convert it to {}", file.name(), quote(positions.name),
       quote(units), unit_examples(measure));
}

/// The variable that holds the coordinate system: the one that `grid_mapping` names, or any, as xarray drops that link.
const NetcdfVariable* find_mapping(const Netcdf& file, const NetcdfVariable& variable) {
  const std::string names = file.text(variable.id, "grid_mapping");
  if (!names.empty()) return file.find(names.substr(0, names.find(':')));
  const auto found = std::ranges::find_if(file.variables(), [&](const NetcdfVariable& other) {
    return !file.text(other.id, "grid_mapping_name").empty() || !file.text(other.id, "spatial_ref").empty();
  });
  return found == file.variables().end() ? nullptr : &*found;
}

Crs read_crs(const Netcdf& file, const NetcdfVariable& variable) {
  const NetcdfVariable* mapping = find_mapping(file, variable);
  if (!mapping) return {};
  const std::string name = file.text(mapping->id, "grid_mapping_name");
  if (name == "rotated_latitude_longitude") {
    const Crs crs =
        file.number(mapping->id, "grid_north_pole_latitude") ? read_grid_mapping(file.name(), variable.name) : Crs();
    return crs.kind == Crs::Kind::rotated ? crs : rotated_pole();
  }
  for (const char* attribute : {"crs_wkt", "spatial_ref"}) {
    const std::string wkt = file.text(mapping->id, attribute);
    if (is_wgs84(wkt)) return wgs84();
    if (wkt.find('[') != std::string::npos)
      return parse_crs(wkt, fmt::format("{}, {}:{}", file.name(), mapping->name, attribute));
  }
  if (name == "latitude_longitude") {
    const double meridian = file.number(mapping->id, "longitude_of_prime_meridian").value_or(0);
    return {.kind = Crs::Kind::geographic, .name = name, .prime_meridian = meridian};
  }
  if (name.empty()) return {};
  Crs crs = read_grid_mapping(file.name(), variable.name);
  if (crs.kind != Crs::Kind::unstated) return crs;
  fail("{}: GDAL can't make out the grid mapping {} of {}; give {} a crs_wkt", file.name(), quote(name),
       quote(variable.name), quote(mapping->name));
}

/// Whether longitudes vary along both axes, which then are not themselves longitude and latitude.
bool has_2d_longitudes(const Netcdf& file, int x, int y) {
  return std::ranges::any_of(file.variables(), [&](const NetcdfVariable& other) {
    const Direction direction = direction_of(file, other);
    return direction.axis == 'X' && direction.angle && std::ranges::is_permutation(other.dimensions, std::array{x, y});
  });
}

}  // namespace

Direction direction_of(const Netcdf& file, const NetcdfVariable& variable) {
  const std::string units = lower_case(file.text(variable.id, "units"));
  const std::string standard = file.text(variable.id, "standard_name"),
                    axis = lower_case(file.text(variable.id, "axis"));
  const bool degrees = unit_factor(units, Measure::angle) == 1.0,
             length = unit_factor(units, Measure::length).has_value();
  const auto called = [&](const Meaning& meaning) {
    return meaning.fits(variable.name) || meaning.fits(standard) || meaning.fits(file.text(variable.id, "long_name"));
  };
  if (called(meanings::longitude) || (degrees && (units.ends_with("east") || units.ends_with("_e"))))
    return {'X', !length};
  if (called(meanings::latitude) || (degrees && (units.ends_with("north") || units.ends_with("_n"))))
    return {'Y', !length};
  if (called(meanings::x) || axis == "x" || standard == "projection_x_coordinate") return {'X', degrees};
  if (called(meanings::y) || axis == "y" || standard == "projection_y_coordinate") return {'Y', degrees};
  return {};
}

void describe_axes(const Netcdf& file, const NetcdfVariable& x, const NetcdfVariable& y, RasterHeader& header) {
  const auto is_angle = [&](const NetcdfVariable& positions) {
    return direction_of(file, positions).angle || unit_factor(file.text(positions.id, "units"), Measure::angle);
  };
  const bool angle = header.lattice.geographic = is_angle(x);
  header.coordinate_unit = unit_of(file, x, angle);
  if (const double own = unit_of(file, y, angle); own != 0 && header.coordinate_unit != 0) {
    header.lattice.y.first *= own / header.coordinate_unit;
    header.lattice.y.step *= own / header.coordinate_unit;
  }

  const std::string standard = file.text(x.id, "standard_name");
  const bool is_longitude =
      meanings::longitude.fits(x.name) || standard == "longitude" || file.text(x.id, "units").ends_with("east");
  const bool placed_otherwise = !is_longitude && has_2d_longitudes(file, x.dimensions[0], y.dimensions[0]);
  if (placed_otherwise && header.coordinate_unit == 0) refuse_curvilinear(file);  // The axes only count points.
  if (standard == "grid_longitude" || x.name == "rlon" || (placed_otherwise && angle)) header.crs = rotated_pole();
}

void describe_values(const Netcdf& file, const NetcdfVariable& variable, RasterHeader& header) {
  header.variable = variable.name;
  header.units = file.text(variable.id, "units");
  if (header.units == "user_z_unit" || header.units == "z") header.units.clear();  // GMT's words for "unknown".
  const std::string long_name = file.text(variable.id, "long_name");
  if (const Label label = parse_label(long_name, Measure::none); header.units.empty() && is_unit(label.unit)) {
    header.units = label.unit;
  }
  header.positive = positive_of(file.text(variable.id, "positive"), file.text(variable.id, "standard_name"),
                                {variable.name, long_name, header.units});
  Crs crs = read_crs(file, variable);
  if (header.crs.kind != Crs::Kind::rotated || crs.kind == Crs::Kind::rotated) header.adopt(std::move(crs));
}

void refuse_curvilinear(const Netcdf& file) {
  fail(
      "{}: it has no variable over two axes with 1-D coordinates; a curvilinear grid or a mesh must be regridded "
      "first, for example with gdalwarp or cdo remapbil",
      file.name());
}

}  // namespace shoal::io
