// What happens at the sides of a case's grid.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "models/case/cell_values.hpp"
#include "models/case/formula.hpp"
#include "models/shallow_water/case.hpp"

namespace shoal::models {
namespace {

using Wave = std::function<Expr(const Expr&)>;

View<const double> on_device(const std::vector<double>& values, const char* name, const Device& device) {
  return from_vector(values, {values.size()}, device).named(name);
}

/// Interpolates between rows that are evenly spaced.
Wave even_wave(const io::Series& series, const Device& device) {
  const View<const double> heights = on_device(series.values, "wave_table", device);
  const std::size_t intervals = series.times.size() - 1;
  const double first = series.times.front(), rate = static_cast<double>(intervals) / (series.times.back() - first);
  return [=](const Expr& time) {
    const Expr position = (time - first) * rate;
    const Index row = min(max(cast<std::int64_t>(position), 0), intervals - 1);
    return heights(row) + (position - row) * (heights(row + 1) - heights(row));
  };
}

/// Finds the row by bisection.
Wave uneven_wave(const io::Series& series, const Device& device) {
  const View<const double> heights = on_device(series.values, "wave_table", device);
  const View<const double> times = on_device(series.times, "wave_times", device);
  const std::size_t last_interval = series.times.size() - 2;
  return [=](const Expr& time) {
    std::vector<Index> rows = {0};
    for (std::size_t stride = std::bit_floor(last_interval); stride > 0; stride /= 2) {
      const Index later = min(rows.back() + stride, last_interval);
      rows.emplace_back(where(times(later) <= time, later, rows.back()));
    }
    const Index& row = rows.back();
    return heights(row) + (time - times(row)) / (times(row + 1) - times(row)) * (heights(row + 1) - heights(row));
  };
}

ShallowWater::Edge tabulated_wave(const io::Series& series, const Device& device) {
  const std::vector<double>& times = series.times;
  const double first = times.front(), last = times.back();
  bool even = true;
  for (std::size_t k = 0; k < times.size(); ++k) {
    const double share = static_cast<double>(k) / static_cast<double>(times.size() - 1);
    even = even && std::abs(times[k] - std::lerp(first, last, share)) < 1e-9 * (last - first);
  }
  const auto wave = [=, height = (even ? even_wave : uneven_wave)(series, device)](const Expr& time) {
    return where(time >= first && time <= last, height(time), 0);
  };
  return {.wave = wave, .wave_height = std::ranges::max(series.values)};
}

/// What a table reads in still water. That is 0, unless the table seems to hold the tide as well as the wave.
double still_level(const Entry& entry, const io::Series& series, double sea_level) {
  if (const auto given = entry.find("sea_level")) return given->number(io::Measure::length);
  const bool from_a_run = is_from_a_run(entry.find("file").value_or(entry).path());
  const double start = series.values.front();
  if (std::abs(start - sea_level) < std::abs(start) || (from_a_run && std::abs(start) > 0.01)) {
    entry.refuse(fmt::format(
        "the table starts at {0:g} m, which would count as a wave on top of the sea_level of {1:g} m. Say what it "
        "reads "
        "in still water: {{ file = ..., sea_level = {0:g} }} for heights above the datum, or 0 for the wave alone",
        start, sea_level));
  }
  return 0;
}

io::Series read_wave_table(const Entry& entry, double end, double sea_level) {
  io::Series series = read_series(entry, "", {"sea_level"});
  if (series.times.size() < 2) entry.refuse("a wave needs two rows or more");
  if (series.times.front() >= end || series.times.back() <= 0) {
    entry.refuse(
        fmt::format("its times run from {:g} to {:g} s, so no wave comes between 0 and the end, at {:g} s; count "
                    "them from the start of the run",
                    series.times.front(), series.times.back(), end));
  }
  const double still = still_level(entry, series, sea_level);
  for (double& height : series.values) height -= still;
  if (const double first = series.values.front(); std::abs(first) > 500) {
    entry.refuse(fmt::format(
        "it starts with a wave of {:g} m; give its `units`, or as `sea_level` what it reads in still water", first));
  }
  return series;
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

SideKind kind_of(const std::optional<Entry>& side) {
  if (!side || side->is(Value::Kind::table)) return SideKind::open;
  return static_cast<SideKind>(side->choice({"open", "wall", "periodic"}));
}

ShallowWater::Edge read_edge(const Entry& side, double end, double sea_level, const Device& device) {
  if (!side.is(Value::Kind::table)) return {.wall = kind_of(side) == SideKind::wall};
  side.allow({"elevation"});
  const Entry elevation = side.at("elevation");
  if (!names_files(elevation)) return formula_wave(elevation, end);
  return tabulated_wave(read_wave_table(elevation, end, sea_level), device);
}

}  // namespace shoal::models
