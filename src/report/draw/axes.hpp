#pragma once

#include <string>
#include <vector>

namespace shoal::report {

struct Tick {
  double position = 0;  ///< From 0 to 1 along the axis.
  std::string text;
};

struct ChartAxis {
  double low = 0, high = 1;
  std::string label;
  std::vector<Tick> ticks;

  double position(double value) const { return (value - low) / (high - low); }
};

/// The nearest of 1, 2, 5, 10, 20... at or above, or at or below, a positive number.
double round_up(double value);
double round_down(double value);

/// With a true minus sign and no needless digits.
std::string number_text(double value, int digits = 10);

/// "Name (units)", with CF's "m s-1" as "m/s".
std::string axis_label(std::string name, const std::string& units);
std::string readable_units(const std::string& units);

struct TimeUnit {
  double seconds;
  const char* name;
};
TimeUnit time_unit_for(double seconds);

/// An axis with about `ticks` round ticks. Longitudes, latitudes and long distances are labelled as on a map.
ChartAxis position_axis(double low, double high, const std::string& name, const std::string& units, int ticks);
/// The same, widened to leave room around the values.
ChartAxis value_axis(double low, double high, const std::string& name, const std::string& units, int ticks);
/// `low` and `high` are seconds; the ticks are in a fitting unit.
ChartAxis time_axis(double low, double high, int ticks);

}  // namespace shoal::report
