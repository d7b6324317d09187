// What a case lets in and out: its sides, and rain.
#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "models/case/cell_values.hpp"
#include "models/case/formula.hpp"
#include "models/shallow_water/case.hpp"
#include "models/shallow_water/forcing.hpp"

namespace shoal::models {
namespace {

using io::Measure;
using Edge = ShallowWater::Edge;

View<const double> on_device(const std::vector<double>& values, const char* name, const Device& device) {
  return from_vector(values, {values.size()}, device).named(name);
}

/// Interpolates between rows that are evenly spaced.
OverTime even_table(const io::Series& series, const Device& device) {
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
OverTime uneven_table(const io::Series& series, const Device& device) {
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

/// Outside its rows it stays at its first or last value.
OverTime held_table(const io::Series& series, const Device& device) {
  const std::vector<double>& times = series.times;
  if (times.size() == 1) return [value = series.values[0]](const Expr&) { return value; };
  const double first = times.front(), last = times.back();
  bool even = true;
  for (std::size_t k = 0; k < times.size(); ++k) {
    const double share = static_cast<double>(k) / static_cast<double>(times.size() - 1);
    even = even && std::abs(times[k] - std::lerp(first, last, share)) < 1e-9 * (last - first);
  }
  return [=, table = (even ? even_table : uneven_table)(series, device)](const Expr& time) {
    return table(min(max(time, first), last));
  };
}

/// Outside its rows it is 0.
OverTime passing_table(const io::Series& series, const Device& device) {
  return [first = series.times.front(), last = series.times.back(), table = held_table(series, device)](
             const Expr& time) { return where(time >= first && time <= last, table(time), 0); };
}

void require_rows_in_run(const Entry& entry, const io::Series& series, double end, const char* what) {
  if (series.times.size() < 2) entry.refuse(fmt::format("the {} needs two rows or more", what));
  if (series.times.front() < end && series.times.back() > 0) return;
  entry.refuse(
      fmt::format("its times run from {:g} to {:g} s, so no {} comes between 0 and the end, at {:g} s; count them from "
                  "the start of the run",
                  series.times.front(), series.times.back(), what, end));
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
  require_rows_in_run(entry, series, end, "wave");
  const double still = still_level(entry, series, sea_level);
  for (double& height : series.values) height -= still;
  if (const double first = series.values.front(); std::abs(first) > 500) {
    entry.refuse(fmt::format(
        "it starts with a wave of {:g} m; give its `units`, or as `sea_level` what it reads in still water", first));
  }
  return series;
}

/// A function of time, and its first and greatest values in the run.
struct Signal {
  OverTime function;
  double first, most;
};

Signal read_formula(const Entry& entry, double end) {
  const std::array<std::string_view, 1> names = {"t"};
  const Formula formula = entry.blame([&] { return Formula(entry.text(), names); });
  const auto function = [formula](const Expr& time) { return formula.compile(std::array{time}); };
  entry.blame([&] { return function(0.0); });

  std::vector<double> times(10'001), values(times.size());
  for (std::size_t k = 0; k < times.size(); ++k) times[k] = end * static_cast<double>(k) / 10'000;
  formula.evaluate(std::array{std::span<const double>(times)}, values);
  const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  if (bad != values.end())
    entry.refuse(fmt::format("the formula gives {} at t = {:g}", *bad, *(times.begin() + (bad - values.begin()))));
  return {function, values.front(), std::ranges::max(values)};
}

/// A quantity, a formula of time, or a series that keeps its end values.
Signal read_signal(const Entry& entry, Measure measure, double end, const Device& device, const Warn& warn) {
  if (!names_files(entry)) {
    const auto value = entry.constant(measure);
    return value ? Signal{[=](const Expr&) { return *value; }, *value, *value} : read_formula(entry, end);
  }
  const io::Series series = read_series(entry, "", {}, measure);
  const std::vector<double>& times = series.times;
  if (times.size() > 1 && (times.front() >= end || times.back() <= 0)) {
    warn(fmt::format("{}: its rows run from {:g} to {:g} s, outside the run, so it keeps one value", entry.place(),
                     times.front(), times.back()));
  }
  const auto first = std::min(std::ranges::lower_bound(times, 0.0), times.end() - 1) - times.begin();
  return {held_table(series, device), series.values[static_cast<std::size_t>(first)], std::ranges::max(series.values)};
}

Edge read_wave(const Entry& entry, double end, const ShallowWaterCase& model) {
  if (!names_files(entry)) {
    const Signal wave = read_formula(entry, end);
    return {.wave = wave.function, .wave_height = wave.most, .open = true};
  }
  const io::Series series = read_wave_table(entry, end, model.setup.sea_level);
  return {
      .wave = passing_table(series, model.grid.device()), .wave_height = std::ranges::max(series.values), .open = true};
}

Edge read_level(const Entry& entry, double end, const ShallowWaterCase& model, const Warn& warn) {
  const Signal level = read_signal(entry, Measure::length, end, model.grid.device(), warn);
  const auto initial = entry.root().find("initial");
  constexpr double ripple = 0.1;
  if (std::abs(level.first - model.setup.sea_level) > ripple && !(initial && initial->find("elevation"))) {
    warn(fmt::format("{} starts at {:.4g} m and the sea at {:g} m, so a bore runs in or out; set sea_level to avoid it",
                     entry.name(), level.first, model.setup.sea_level));
  }
  return {.level = level.function};
}

std::array<double, 2> read_span(const Entry& entry, const Grid& grid, const GridSide& at) {
  const GridAxis& along = grid[at.along()];
  if (along.topology() == Topology::flat) entry.refuse("a grid of x alone is 1 m wide, and the discharge takes it all");
  const bool sphere = grid.geometry().radius > 0, longitudes = sphere && at.along() == Axis::x;
  const auto [lower, upper] = read_extent(entry, sphere ? Measure::angle : Measure::length, longitudes);
  const double first = along.face(0), last = along.face(along.cells());
  const double shift = longitudes ? 360 * std::round((first + last - lower - upper) / 720) : 0;
  if (lower + shift >= last || upper + shift <= first)
    entry.refuse(fmt::format("is no part of the {} side, which runs from {:g} to {:g}", at.name(), first, last));
  return {lower + shift, upper + shift};
}

Edge read_edge(const Entry& side, const GridSide& at, double end, const ShallowWaterCase& model, const Warn& warn) {
  if (!side.is(Value::Kind::table)) {
    const bool wall = kind_of(side) == SideKind::wall;
    return {.wall = wall, .open = !wall};
  }
  side.allow({"elevation", "level", "discharge", "span"});
  if (model.grid[at.axis].topology() == Topology::flat) side.refuse("a grid of x alone has no such side");
  const auto span = side.find("span"), level = side.find("level"), discharge = side.find("discharge");
  if (span && !discharge) span->refuse("is for a discharge");
  if (side.members().size() != (span ? 2 : 1)) side.refuse("give one of elevation, level and discharge");
  if (level) return read_level(*level, end, model, warn);
  if (!discharge) return read_wave(side.at("elevation"), end, model);
  Edge river{.discharge = read_signal(*discharge, Measure::discharge, end, model.grid.device(), warn).function};
  if (span) river.span = read_span(*span, model.grid, at);
  return river;
}

void check_rain(const Entry& entry, std::span<const double> rates) {
  constexpr double heaviest = 0.01;  // The record for one minute is a fifteenth of this.
  for (const double rate : rates) {
    if (!(rate >= 0)) entry.refuse(fmt::format("it gives {:g} m/s, but rain must be 0 or more", rate));
    if (rate > heaviest)
      entry.refuse(fmt::format(R"(it gives {:g} m/s, far beyond any rain; give its unit, as in "20 mm/h")", rate));
  }
}

RainRate read_rain_formula(const Entry& entry, const io::Lattice& cells, double end) {
  const std::array<std::string_view, 5> all_names = {"x", "y", "t", "lon", "lat"};
  const Formula formula =
      entry.blame([&] { return Formula(entry.text(), std::span(all_names).first(cells.geographic ? 5 : 3)); });
  const RainRate rate = [formula](const Expr& x, const Expr& y, const Expr& time) {
    return formula.compile(std::array{x, y, time, x, y});
  };
  entry.blame([&] { return rate(0.0, 0.0, 0.0); });

  constexpr int places = 17, moments = 256;
  std::vector<double> times(moments), rates(moments);
  for (std::size_t k = 0; k < times.size(); ++k) times[k] = end * (static_cast<double>(k) + 0.5) / moments;
  const auto place = [](const io::Axis& axis, int k) {
    return std::array{axis.at(k * (axis.count - 1) / (places - 1))};
  };
  for (int k = 0; k < places * places; ++k) {
    const std::array x = place(cells.x, k % places), y = place(cells.y, k / places);
    formula.evaluate(std::array<std::span<const double>, 5>{x, y, times, x, y}, rates);
    check_rain(entry, rates);
  }
  return rate;
}

RainRate read_rain(const Entry& entry, double end, const ShallowWaterCase& model) {
  if (names_files(entry)) {
    const io::Series series = read_series(entry, "", {}, Measure::speed);
    require_rows_in_run(entry, series, end, "rain");
    check_rain(entry, series.values);
    return [table = passing_table(series, model.grid.device())](const Expr&, const Expr&, const Expr& time) {
      return table(time);
    };
  }
  const auto rate = entry.constant(Measure::speed);
  if (!rate) return read_rain_formula(entry, model.cells, end);
  check_rain(entry, {&*rate, 1});
  return [=](const Expr&, const Expr&, const Expr&) { return *rate; };
}

void warn_of_walls(const ShallowWaterCase& model, const Warn& warn) {
  std::vector<const char*> names;
  for (const GridSide& side : sides_of(model.grid)) {
    if (guides_a_wave(model.setup, side)) names.push_back(side.name());
  }
  if (names.empty()) return;
  warn(fmt::format(R"(the incoming wave would drain to the {}, so a wall is put there; say "wall" or "open" to choose)",
                   fmt::join(names, " and ")));
}

}  // namespace

SideKind kind_of(const std::optional<Entry>& side) {
  if (!side || side->is(Value::Kind::table)) return SideKind::open;
  return static_cast<SideKind>(side->choice({"open", "wall", "periodic"}));
}

void read_forcing(const Entry& root, double end, ShallowWaterCase& into, const Warn& warn) {
  const auto boundary = root.find("boundary");
  for (const Axis axis : {Axis::x, Axis::y}) {
    for (const Side side : {Side::lower, Side::upper}) {
      const GridSide at{axis, side};
      if (const auto entry = boundary ? boundary->find(at.name()) : std::nullopt)
        at.of(into.setup) = read_edge(*entry, at, end, into, warn);
    }
  }
  warn_of_walls(into, warn);
  if (const auto entry = root.find("rain")) into.setup.rain = read_rain(*entry, end, into);
}

}  // namespace shoal::models
