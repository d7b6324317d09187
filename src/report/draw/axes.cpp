#include "report/draw/axes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

namespace shoal::report {
namespace {

constexpr double slack = 1e-9;

/// Ticks at the multiples of `step`.
ChartAxis ticked(ChartAxis axis, double step, const std::function<std::string(double)>& text) {
  const double first = std::ceil(axis.low / step - slack);
  for (int k = 0; k < 50 && first + k <= axis.high / step + slack; ++k) {
    axis.ticks.push_back({axis.position((first + k) * step), text((first + k) * step)});
  }
  return axis;
}

double step_for(double extent, int ticks) { return round_up(0.75 * extent / std::max(ticks, 1)); }

std::string bearing(double degrees, const char* positive, const char* negative) {
  const double wrapped = std::remainder(degrees, 360), size = std::abs(wrapped);
  return number_text(size) + "°" + (size < slack || size > 180 - slack ? "" : wrapped > 0 ? positive : negative);
}

}  // namespace

double round_up(double value) {
  const double decade = std::pow(10, std::floor(std::log10(value))), lead = value / decade - slack;
  return decade * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
}

double round_down(double value) { return 1 / round_up(1 / value); }

std::string number_text(double value, int digits) {
  return (value < 0 ? "−" : "") + fmt::format("{:.{}g}", std::abs(value), digits);
}

std::string readable_units(const std::string& units) {
  return units.ends_with(" s-1") ? units.substr(0, units.size() - 4) + "/s" : units == "1" ? "" : units;
}

std::string axis_label(std::string name, const std::string& units) {
  const bool symbol = name.size() < 2 || name[1] == ' ';
  if (!symbol && name[0] >= 'a' && name[0] <= 'z') name[0] = static_cast<char>(name[0] - 'a' + 'A');
  return readable_units(units).empty() ? name : fmt::format("{} ({})", name, readable_units(units));
}

TimeUnit time_unit_for(double seconds) {
  if (seconds >= 5 * 86400) return {86400, "days"};
  if (seconds >= 3 * 3600) return {3600, "h"};
  return seconds >= 600 ? TimeUnit{60, "min"} : TimeUnit{1, "s"};
}

ChartAxis position_axis(double low, double high, const std::string& name, const std::string& units, int ticks) {
  double step = step_for(high - low, ticks);
  if (units == "degrees_east" || units == "degrees_north") {
    const bool east = units == "degrees_east";
    if (step > 20) step = step > 50 ? 60 : 30;
    return ticked({low, high, east ? "Longitude" : "Latitude"}, step,
                  [&](double degrees) { return bearing(degrees, east ? "E" : "N", east ? "W" : "S"); });
  }
  const bool kilometres = units == "m" && high - low >= 5000;
  return ticked({low, high, axis_label(name, kilometres ? "km" : units)}, step,
                [&](double value) { return number_text(kilometres ? value / 1000 : value); });
}

ChartAxis value_axis(double low, double high, const std::string& name, const std::string& units, int ticks) {
  if (!(low <= high)) low = high = 0;
  const double size = std::max(std::abs(low), std::abs(high));
  const double margin = size < 1e-30 ? 1 : std::max(0.08 * (high - low), 1e-6 * size);
  const ChartAxis axis{low - margin, high + margin, axis_label(name, units)};
  return ticked(axis, step_for(axis.high - axis.low, ticks), [](double value) { return number_text(value); });
}

ChartAxis time_axis(double low, double high, int ticks) {
  if (!(high > low)) high = low + 1;
  const TimeUnit unit = time_unit_for(high - low);
  return ticked({low, high, axis_label("Time", unit.name)}, unit.seconds * step_for((high - low) / unit.seconds, ticks),
                [&](double seconds) { return number_text(seconds / unit.seconds); });
}

}  // namespace shoal::report
