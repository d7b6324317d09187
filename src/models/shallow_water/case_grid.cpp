// The domain of a case, and what happens at its sides.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/case/cell_values.hpp"
#include "models/case/formula.hpp"
#include "models/shallow_water/case.hpp"

namespace shoal::models {
namespace {

constexpr double earth_radius = 6371e3;
constexpr std::int64_t max_axis_cells = 2'000'000'000;

struct Extent {
  double lower = 0, upper = 0;
};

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

Extent extent_of(const io::Axis& samples) {
  return {samples.first - samples.step / 2, samples.last() + samples.step / 2};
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
      const io::Lattice raster = finest_raster();
      sphere = raster.geographic && raster.y.count > 1;
      extents = {extent_of(raster.x)};
      if (raster.y.count > 1) extents.push_back(extent_of(raster.y));
      if (sphere) extents.back() = {std::max(extents.back().lower, -90.0), std::min(extents.back().upper, 90.0)};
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
    const double step = resolution  ? one_of(*resolution, axis).positive(measure())
                        : axis == 0 ? finest_raster().x.step
                                    : finest_raster().y.step;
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

  [[nodiscard]] const io::Lattice& finest_raster() const {
    if (!finest_) {
      const Entry bathymetry = table_.at("bathymetry");
      const auto sources = read_raster_sources(bathymetry);
      finest_ = bathymetry.blame([&] { return io::finest_lattice(sources); });
    }
    return *finest_;
  }

  Entry table_;
  mutable std::optional<io::Lattice> finest_;
};

enum SideKind : std::uint8_t { open, wall, periodic };

SideKind kind_of(const std::optional<Entry>& side) {
  if (!side || side->is(Value::Kind::table)) return open;
  return static_cast<SideKind>(side->choice({"open", "wall", "periodic"}));
}

Topology read_topology(const Entry& boundary, std::string_view lower, std::string_view upper) {
  const bool wraps = kind_of(boundary.find(lower)) == periodic;
  if (wraps != (kind_of(boundary.find(upper)) == periodic)) {
    boundary.at(wraps ? lower : upper).refuse(fmt::format("is periodic, so {} must be too", wraps ? upper : lower));
  }
  return wraps ? Topology::periodic : Topology::bounded;
}

/// Interpolates in a table of even steps, which a device can look up without a search.
ShallowWater::Edge tabulated_wave(const io::Series& series, const Device& device) {
  const std::vector<double>& times = series.times;
  const double first = times.front(), last = times.back();
  std::size_t intervals = times.size() - 1;
  const auto time_at = [&](std::size_t k) {
    return std::lerp(first, last, static_cast<double>(k) / static_cast<double>(intervals));
  };
  bool even = true;
  for (std::size_t k = 0; k < times.size(); ++k) even = even && std::abs(times[k] - time_at(k)) < 1e-9 * (last - first);
  if (!even) intervals = std::max<std::size_t>(16 * intervals, 1 << 18);

  std::vector<double> heights;
  for (std::size_t k = 0, row = 0; k <= intervals; ++k) {
    while (row + 2 < times.size() && times[row + 1] <= time_at(k)) ++row;
    const double share = (time_at(k) - times[row]) / (times[row + 1] - times[row]);
    heights.push_back(std::lerp(series.values[row], series.values[row + 1], share));
  }
  const View<const double> table = from_vector(heights, {heights.size()}, device).named("wave_table");
  const auto wave = [=, rate = static_cast<double>(intervals) / (last - first)](const Expr& time) {
    const Expr position = (time - first) * rate;
    const Index row = min(max(cast<std::int64_t>(position), 0), intervals - 1);
    const Expr height = table(row) + (position - row) * (table(row + 1) - table(row));
    return where(time >= first && time <= last, height, 0);
  };
  return {.wave = wave, .wave_height = std::ranges::max(series.values)};
}

ShallowWater::Edge formula_wave(const Entry& entry, double end) {
  const std::array<std::string_view, 1> names = {"t"};
  const Formula formula = entry.blame([&] { return Formula(entry.text(), names); });
  const auto wave = [formula](const Expr& time) { return formula.compile(std::array{time}); };
  entry.blame([&] { return wave(0.0); });

  std::vector<double> times(10'001), heights(times.size());
  for (std::size_t k = 0; k < times.size(); ++k) times[k] = end * static_cast<double>(k) / 10'000;
  formula.evaluate(std::array{std::span<const double>(times)}, heights);
  const auto bad = std::ranges::find_if(heights, [](double height) { return !std::isfinite(height); });
  if (bad != heights.end())
    entry.refuse(fmt::format("the formula gives {} at t = {:g}", *bad, *(times.begin() + (bad - heights.begin()))));
  return {.wave = wave, .wave_height = std::ranges::max(heights)};
}

}  // namespace

Geometry read_geometry(const Entry& root) {
  const Entry table = root.section("grid", {"lon", "lat", "x", "y", "resolution", "cells", "radius", "bathymetry"});
  const Entry boundary = root.section("boundary", {"west", "east", "south", "north"});
  const Domain domain(table);
  const auto axis = [&](std::size_t k, Topology topology) {
    const std::int64_t cells = domain.cells(k);
    return table.blame([&] { return GridAxis(domain.extents[k].lower, domain.extents[k].upper, cells, topology); });
  };
  Geometry geometry{.x = axis(0, read_topology(boundary, "west", "east"))};
  if (domain.extents.size() > 1) geometry.y = axis(1, read_topology(boundary, "south", "north"));
  const auto radius = table.find("radius");
  if (radius && !domain.sphere) radius->refuse("is for a grid of lon and lat");
  if (domain.sphere) geometry.radius = radius ? radius->positive(io::Measure::length) : earth_radius;
  return geometry;
}

io::Lattice lattice_of(const Geometry& geometry) {
  const auto centres = [](const GridAxis& axis) {
    return axis.topology() == Topology::flat ? io::Axis{} : io::Axis{axis.center(0), axis.width(0), axis.cells()};
  };
  return {centres(geometry.x), centres(geometry.y), geometry.radius > 0};
}

io::Series read_series(const Entry& entry, const std::string& hint, const Words& more_keys) {
  io::SeriesSource source{.hint = hint};
  if (entry.is(Value::Kind::table)) {
    Words keys = {"file", "column", "units"};
    keys.insert(keys.end(), more_keys.begin(), more_keys.end());
    entry.allow(keys);
    if (const auto column = entry.find("column")) source.column = column->text();
    if (const auto units = entry.find("units")) source.units = units->text();
  }
  source.file = (entry.is(Value::Kind::table) ? entry.at("file") : entry).file();
  return entry.blame([&] { return io::read_series(source); });
}

ShallowWater::Edge read_edge(const Entry& side, double end, const Device& device) {
  if (!side.is(Value::Kind::table)) return {.wall = kind_of(side) == wall};
  side.allow({"elevation"});
  const Entry elevation = side.at("elevation");
  if (!names_files(elevation)) return formula_wave(elevation, end);
  const io::Series series = read_series(elevation, "");
  if (series.times.size() < 2) elevation.refuse("a wave needs two rows or more");
  return tabulated_wave(series, device);
}

}  // namespace shoal::models
