// The domain of a case.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/text.hpp"
#include "models/case/cell_values.hpp"
#include "models/shallow_water/case.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

constexpr double earth_radius = 6371e3;
constexpr std::int64_t max_axis_cells = 2'000'000'000;

Extent extent_of(const io::Axis& samples) {
  return {samples.first - samples.step / 2, samples.last() + samples.step / 2};
}

bool has_edges(const Entry& table) {
  return table.find("lon") || table.find("lat") || table.find("x") || table.find("y");
}

/// Unstated if the table has none.
io::Crs stated_crs(const Entry& table) {
  const auto entry = table.find("crs");
  if (!entry) return {};
  if (io::is_among(io::lower_case(entry->text()), "|epsg:4326|4326|wgs84|wgs 84|")) return io::wgs84();
  io::Crs crs = entry->blame([&] { return io::named_crs(entry->text()); });
  const bool is_usual = crs.kind == io::Crs::Kind::geographic && crs.unit == 1 && crs.prime_meridian == 0;
  if (crs.kind != io::Crs::Kind::projected && !is_usual)
    entry->refuse("must be a projection, or longitude and latitude in degrees from Greenwich");
  return crs;
}

/// The [grid] table, with the rasters' own extent and resolution for what it leaves out.
class Domain {
 public:
  explicit Domain(const Entry& table) : table_(table) {
    sphere = table.find("lon") || table.find("lat");
    if (sphere && (table.find("x") || table.find("y"))) table.refuse("give lon and lat, or x and y, but not both");
    if (sphere) {
      extents = {read_extent(table.at("lon"), measure(), true), read_extent(table.at("lat"), measure(), false)};
    } else if (table.find("x") || table.find("y") || !names_files(table.at("bathymetry"))) {
      extents = {read_extent(table.at("x"), measure(), false)};
      if (const auto y = table.find("y")) extents.push_back(read_extent(*y, measure(), false));
    } else {
      const io::Lattice raster = finest_raster().placed();
      const io::Crs crs = stated_crs(table);
      sphere = crs.wkt.empty() ? raster.y.count > 1 && rasters_are_geographic() : crs.kind == io::Crs::Kind::geographic;
      const auto is_warped = [&] {
        return io::system_to_warp(finest_raster(), "the finest raster", sphere, crs).has_value();
      };
      if (finest_raster().crs.kind == io::Crs::Kind::rotated || (!crs.wkt.empty() && table.blame(is_warped)))
        table.refuse(
            "the finest raster is reprojected, so its edges can't be the grid's; give lon and lat, or x and y");
      extents = {extent_of(raster.x)};
      if (raster.y.count > 1) extents.push_back(extent_of(raster.y));
      if (sphere) extents.back() = {std::max(extents.back().lower, -90.0), std::min(extents.back().upper, 90.0)};
      // A raster of the globe may repeat its first column, or have a rounded step.
      if (Extent& lon = extents.front(); sphere && lon.upper - lon.lower > 360 - raster.x.step / 2) {
        lon.upper = lon.lower + 360;
      }
    }
  }

  [[nodiscard]] std::int64_t cells(std::size_t axis) const {
    auto counts = table_.find("cells"), resolution = table_.find("resolution");
    if (counts && resolution) {
      if (counts->from_command_line() == resolution->from_command_line())
        counts->refuse("give this or resolution, not both");
      (counts->from_command_line() ? resolution : counts).reset();
    }
    if (counts) return one_of(*counts, axis).whole(1, max_axis_cells);
    if (!resolution && !names_files(table_.at("bathymetry"))) table_.refuse("give cells = [nx, ny], or a resolution");
    const double step = resolution ? one_of(*resolution, axis).positive(measure()) : finest_step(axis);
    const double count = std::round((extents[axis].upper - extents[axis].lower) / step);
    if (!(count >= 1 && count <= max_axis_cells)) {
      resolution.value_or(table_).refuse(
          fmt::format("a resolution of {:g} {} gives {:g} cells along an axis", step, sphere ? "degrees" : "m", count));
    }
    return static_cast<std::int64_t>(count);
  }

  bool sphere = false;
  std::vector<Extent> extents;

 private:
  [[nodiscard]] io::Measure measure() const { return sphere ? io::Measure::angle : io::Measure::length; }

  [[nodiscard]] Entry one_of(const Entry& entry, std::size_t axis) const {
    if (!entry.is(Value::Kind::list)) return entry;
    if (entry.items().size() != extents.size())
      entry.refuse(fmt::format("must list {}: one for each axis", extents.size()));
    return entry.items()[axis];
  }

  /// In the grid's units.
  [[nodiscard]] double finest_step(std::size_t axis) const {
    const io::RasterHeader& header = finest_raster();
    const io::Lattice samples = header.placed();
    if (samples.geographic && !sphere) return samples.y.step * io::metres_per_degree;
    const double step = axis == 0 ? samples.x.step : samples.y.step;
    if (header.crs.kind != io::Crs::Kind::projected || !has_edges(table_)) return step;
    const auto [scale, latitude] = io::ground_scale(header);
    const double shortening = axis == 0 ? std::cos(latitude * std::numbers::pi / 180) : 1;
    return step * scale / (sphere ? io::metres_per_degree * shortening : 1);
  }

  [[nodiscard]] const io::RasterHeader& finest_raster() const {
    if (!finest_) {
      const Entry bathymetry = table_.at("bathymetry");
      const auto sources = read_raster_sources(bathymetry);
      finest_ = bathymetry.blame(
          [&] { return io::finest_header(sources, has_edges(table_) ? std::optional(sphere) : std::nullopt); });
    }
    return *finest_;
  }

  [[nodiscard]] bool rasters_are_geographic() const {
    const Entry bathymetry = table_.at("bathymetry");
    const auto sources = read_raster_sources(bathymetry);
    if (const auto known = bathymetry.blame([&] { return io::is_geographic(sources); })) return *known;
    const Extent x = extent_of(finest_raster().placed().x), y = extent_of(finest_raster().placed().y);
    bathymetry.refuse(fmt::format(
        "its positions may be degrees or metres; say which in [grid], with lon = [{0}, {1}] and lat = [{2}, {3}], or "
        "with x = [{0}, {1}] and y = [{2}, {3}]",
        x.lower, x.upper, y.lower, y.upper));
  }

  Entry table_;
  mutable std::optional<io::RasterHeader> finest_;
};

Topology read_topology(const Entry& boundary, std::string_view lower, std::string_view upper) {
  const bool wraps = kind_of(boundary.find(lower)) == SideKind::periodic;
  if (wraps != (kind_of(boundary.find(upper)) == SideKind::periodic)) {
    boundary.at(wraps ? lower : upper).refuse(fmt::format("is periodic, so {} must be too", wraps ? upper : lower));
  }
  return wraps ? Topology::periodic : Topology::bounded;
}

/// Longitudes that go round the globe join up, unless the case says what happens there.
Topology read_x_topology(const Entry& boundary, const Domain& domain) {
  if (!domain.sphere || boundary.find("west") || boundary.find("east")) return read_topology(boundary, "west", "east");
  const double span = domain.extents[0].upper - domain.extents[0].lower;
  if (span >= 360 - 1e-6) return Topology::periodic;
  if (span > 350 && 360 - span < 1.5 * span / static_cast<double>(domain.cells(0))) {
    boundary.refuse(
        fmt::format("grid.lon spans {:g} degrees, so no wave would cross its seam; give the edges of the "
                    "cells, 360 apart, or else name the west and east sides",
                    span));
  }
  return Topology::bounded;
}

}  // namespace

Extent read_extent(const Entry& entry, io::Measure measure, bool longitudes) {
  const std::vector<Entry> ends = entry.items();
  if (ends.size() != 2) entry.refuse("must be two numbers, as in [0, 100]");
  Extent extent{ends[0].number(measure), ends[1].number(measure)};
  const bool crosses_date_line = longitudes && extent.lower > 0 && extent.upper < 0;
  const bool crosses_greenwich = longitudes && extent.lower > 180 && extent.upper < 180;
  if (crosses_date_line || crosses_greenwich) extent.upper += 360;
  if (extent.lower >= extent.upper) entry.refuse("must give the lower end first");
  return extent;
}

Geometry read_geometry(const Entry& root) {
  const Entry table =
      root.section("grid", {"lon", "lat", "x", "y", "resolution", "cells", "radius", "crs", "bathymetry"});
  const Entry boundary = root.section("boundary", {"west", "east", "south", "north"});
  const Domain domain(table);
  const auto axis = [&](std::size_t k, Topology topology) {
    const std::int64_t cells = domain.cells(k);
    return table.blame([&] { return GridAxis(domain.extents[k].lower, domain.extents[k].upper, cells, topology); });
  };
  Geometry geometry{.x = axis(0, read_x_topology(boundary, domain))};
  if (domain.extents.size() > 1) geometry.y = axis(1, read_topology(boundary, "south", "north"));
  const auto radius = table.find("radius");
  if (radius && !domain.sphere) radius->refuse("is for a grid of lon and lat");
  if (domain.sphere) geometry.radius = radius ? radius->positive(io::Measure::length) : earth_radius;
  return geometry;
}

io::Crs read_grid_crs(const Entry& root, const Geometry& geometry) {
  const Entry table = root.at("grid");
  const auto bathymetry = table.find("bathymetry");
  const bool sphere = geometry.radius > 0;
  if (const auto entry = table.find("crs")) {
    const io::Crs crs = stated_crs(table);
    if (sphere != (crs.kind == io::Crs::Kind::geographic)) {
      entry->refuse(sphere ? "is a projection, so give the grid's edges as x and y"
                           : "is longitude and latitude, so give the grid's edges as lon and lat");
    }
    if (!sphere) io::check_scale(crs, lattice_of(geometry), entry->place());
    return crs;
  }
  if (!sphere) return {};
  // Edges that come from a raster are on its datum, and another planet has its own.
  if (bathymetry && names_files(*bathymetry) &&
      (!has_edges(table) || std::abs(geometry.radius / earth_radius - 1) > 0.01)) {
    const auto sources = read_raster_sources(*bathymetry);
    const io::Crs crs = bathymetry->blame([&] { return io::finest_header(sources, true); }).crs;
    if (crs.kind == io::Crs::Kind::geographic && !crs.wkt.empty()) return crs;
  }
  return io::wgs84();
}

io::Projection projection_of(const ShallowWaterCase& model) {
  if (model.crs.kind != io::Crs::Kind::projected) return {};
  return [to_plane = io::Transformation(io::wgs84(), model.crs)](io::MapPoint place) {
    io::MapPoint at = place;
    to_plane.apply({&at, 1});
    if (std::isnan(at.x)) fail("longitude {:g}, latitude {:g} has no place in the grid's projection", place.x, place.y);
    return at;
  };
}

io::Lattice lattice_of(const Geometry& geometry) {
  const auto centres = [](const GridAxis& axis) {
    return axis.topology() == Topology::flat ? io::Axis{} : io::Axis{axis.center(0), axis.width(0), axis.cells()};
  };
  return {centres(geometry.x), centres(geometry.y), geometry.radius > 0};
}

}  // namespace shoal::models
