#include <algorithm>
#include <cmath>
#include <utility>

#include "io/raster/text_grid.hpp"
#include "io/table/table.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

/// How far, in steps, a point may lie from its place: coordinates are often printed with few digits.
constexpr double rounding = 0.15;

/// A grid may leave out land or sea, but is not nearly all holes.
constexpr double least_filled = 0.05;

[[noreturn]] void refuse_scatter(const Points& points, const std::string& name, std::string_view why) {
  fail(
      "{}: its {} points are not a grid: {}. Scattered soundings must be gridded first, for example with "
      "`gmt surface` or `gdal_grid`",
      name, points.x.size(), why);
}

/// The even axis of which ascending positions are all the points, if printing few decimals can have moved them off it.
std::optional<Axis> fit_rounded(const std::vector<double>& positions) {
  double digit = 0.01;
  const auto ends_there = [&](double position) { return std::abs(std::remainder(position, digit)) < 1e-4 * digit; };
  while (digit > 1e-8 && !std::ranges::all_of(positions, ends_there)) digit /= 10;
  // By least squares, since the two ends are rounded too.
  const auto count = static_cast<double>(positions.size());
  double mean = 0, moment = 0;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    mean += (positions[i] - positions[0]) / count;
    moment += (positions[i] - positions[0]) * (static_cast<double>(i) - (count - 1) / 2);
  }
  const double step = 12 * moment / (count * (count * count - 1));
  const Axis axis{positions[0] + mean - step * (count - 1) / 2, step, std::ssize(positions)};
  for (std::int64_t i = 0; i < axis.count; ++i) {
    if (!(std::abs(positions[i] - axis.at(i)) < std::min(0.75 * digit, 0.5 * step))) return std::nullopt;
  }
  return axis;
}

/// The even axis that ascending positions lie on, perhaps with gaps.
std::optional<Axis> fit_with_gaps(const std::vector<double>& positions) {
  const double extent = positions.back() - positions.front();
  std::vector<double> gaps;
  for (std::size_t i = 1; i < positions.size(); ++i) {
    if (const double gap = positions[i] - positions[i - 1]; gap > 1e-7 * extent) gaps.push_back(gap);
  }
  if (gaps.empty()) return std::nullopt;
  std::ranges::sort(gaps);
  const double usual = gaps[(gaps.size() - 1) / 2];
  Axis axis{.first = positions.front()};
  for (const double gap : gaps) axis.count += std::llround(gap / usual);
  axis.step = extent / static_cast<double>(axis.count - 1);
  const auto on_axis = [&](double position) {
    return std::abs(std::remainder(position - axis.first, axis.step)) <= rounding * axis.step;
  };
  return std::ranges::all_of(positions, on_axis) ? std::optional(axis) : std::nullopt;
}

std::optional<Axis> find_axis(std::vector<double> positions) {
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  if (positions.size() == 1) return Axis{positions.front(), 0, 1};
  if (!std::isnormal(positions.back() - positions.front())) return std::nullopt;
  const auto axis = fit_with_gaps(positions);
  if (axis && axis->count <= std::ssize(positions)) return axis;
  const auto rounded = fit_rounded(positions);
  return rounded ? rounded : axis;
}

/// Longitudes that jump from 180 to -180, or from 360 to 0, within a region are made to run on.
void join_across_seam(std::vector<double>& x) {
  const auto [low, high] = std::ranges::minmax(x);
  if (low < -180 || high > 360 || high - low < 350 || high - low >= 360) return;
  const double middle = (low + high) / 2;
  double west = high, east = low, second = high;
  for (const double value : x) {
    if (value > low + 1e-6) second = std::min(second, value);
    if (value > middle) west = std::min(west, value);
    if (value <= middle) east = std::max(east, value);
  }
  // A coarse grid in metres may span as much, but has no gap that is wider than its steps.
  if (west - east < 10 * (low + 360 - high) || (second <= middle && west - east < 1.5 * (second - low))) return;
  for (double& value : x) value += value <= middle ? 360 : 0;
}

/// For no value. The format has no place to declare one.
bool is_usual_mark(double value) {
  return value == -9999 || value == -99999 || value == -32767 || value == -32768 || std::abs(value) >= 1e9;
}

std::size_t value_column(const Table& table, const std::string& variable, std::size_t x, std::size_t y) {
  if (!variable.empty()) {
    if (const auto found = table.find_named(variable)) return *found;
    fail("{}: it has no column {}", table.name(), quote(variable));
  }
  if (table.width() == 3) return 3 - x - y;
  if (const auto found = table.find(meanings::height)) return *found;
  fail(
      "{}: it has {} columns, and a gridded xyz file has three; choose the values' column with `variable`. If it is "
      "a block of values, it needs an ESRI ASCII header",
      table.name(), table.width());
}

}  // namespace

Measure position_measure(const Table& table, std::size_t x, std::size_t y) {
  if (table.names().empty()) return Measure::none;
  if (meanings::longitude.fits(table.names()[x]) && meanings::latitude.fits(table.names()[y])) return Measure::angle;
  const auto both = [&](auto test) { return test(x) && test(y); };
  if (both([&](std::size_t i) { return unit_factor(table.unit(i, Measure::angle), Measure::angle).has_value(); }))
    return Measure::angle;
  return both([&](std::size_t i) { return table.unit(i, Measure::length).empty(); }) ? Measure::none : Measure::length;
}

Lattice find_lattice(const Points& points, const std::string& name) {
  auto x = find_axis(points.x), y = find_axis(points.y);
  if (!x || !y) refuse_scatter(points, name, fmt::format("their {} values are not evenly spaced", x ? "y" : "x"));
  if (x->count == 1 && y->count == 1) refuse_scatter(points, name, "they are all at one place");
  if (x->count == 1) x->step = y->step;
  if (y->count == 1) y->step = x->step;
  const double places = static_cast<double>(x->count) * static_cast<double>(y->count);
  const auto count = static_cast<double>(points.x.size());
  // Along a track, each point has a column or a row of its own.
  const bool track = count < places && count <= static_cast<double>(std::max(x->count, y->count));
  if (track || count < least_filled * places || places > max_text_grid_values) {
    refuse_scatter(points, name, fmt::format("they fill too little of {} by {} places", x->count, y->count));
  }
  return {*x, *y};
}

std::vector<double> arrange(const Points& points, const Lattice& lattice, const std::string& name) {
  const auto index = [](const Axis& axis, double position) {
    const double steps = std::round((position - axis.first) / axis.step);
    return steps >= 0 && steps < static_cast<double>(axis.count) ? static_cast<std::int64_t>(steps) : -1;
  };
  std::vector<double> values(lattice.size(), NAN);
  for (std::size_t k = 0; k < points.z.size(); ++k) {
    const std::int64_t i = index(lattice.x, points.x[k]), j = index(lattice.y, points.y[k]);
    if (i < 0 || j < 0)
      fail("{}: the point ({}, {}) lies outside the grid of the others", name, points.x[k], points.y[k]);
    double& value = values[j * lattice.x.count + i];
    if (!std::isnan(value) && value != points.z[k]) {
      refuse_scatter(points, name, fmt::format("({}, {}) has two values, or too few digits", points.x[k], points.y[k]));
    }
    value = points.z[k];
  }
  return values;
}

std::unique_ptr<MemoryRaster> parse_xyz(std::string_view text, const std::string& name, const std::string& variable) {
  static constexpr Meaning landmarks[] = {meanings::x, meanings::y, meanings::longitude, meanings::latitude};
  Table table(text, name, landmarks);
  if (table.width() < 3)
    fail("{}: it is no raster: it has neither an ESRI or GeoClaw header nor columns x, y and z", name);
  RasterHeader header{.format = "gridded xyz"};
  const bool geographic = table.find(meanings::longitude) && table.find(meanings::latitude);
  const bool named = geographic || (table.find(meanings::x) && table.find(meanings::y));
  const std::size_t x = named ? table.require(geographic ? meanings::longitude : meanings::x) : 0;
  const std::size_t y = named ? table.require(geographic ? meanings::latitude : meanings::y) : 1;
  const std::size_t z = value_column(table, variable, x, y);
  header.units = table.unit(z, Measure::length);
  if (!table.names().empty()) header.variable = table.names()[z];
  header.positive = positive_of("", "", {header.variable});

  const Measure measure = position_measure(table, x, y);
  Table::Column along_x = table.measured(x, measure), along_y = table.measured(y, measure);
  header.coordinate_unit = measure == Measure::none ? 0 : measure == Measure::angle ? 1 : along_x.factor;
  if (measure == Measure::length) along_y.factor /= std::exchange(along_x.factor, 1);
  Points points;
  while (table.next()) {
    points.x.push_back(table.number(along_x));
    points.y.push_back(table.number(along_y));
    const double value = table.number_or_missing({z});
    points.z.push_back(is_usual_mark(value) ? NAN : value);
  }
  if (measure != Measure::length) join_across_seam(points.x);
  header.lattice = find_lattice(points, name);
  header.lattice.geographic = measure == Measure::angle;
  std::vector<double> values = arrange(points, header.lattice, name);
  return std::make_unique<MemoryRaster>(std::move(header), std::move(values));
}

}  // namespace shoal::io
