#include "io/table/netcdf_series.hpp"

#include <netcdf.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "io/date.hpp"
#include "io/label.hpp"
#include "io/netcdf.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

constexpr std::string_view since = " since ";

const NetcdfVariable& find_time(const Netcdf& file) {
  for (const NetcdfVariable& variable : file.variables()) {
    if (variable.shape.size() != 1 || file.text(variable.id, "units").find(since) == std::string::npos) continue;
    if (variable.shape[0] > max_table_bytes / 16) fail("{}: it has too many times, {}", file.name(), variable.shape[0]);
    return variable;
  }
  fail("{}: it has no variable of times, with units such as \"seconds since 2011-03-11\"", file.name());
}

std::vector<double> read_times(const Netcdf& file, const NetcdfVariable& time, const SeriesSource& source) {
  const std::string units = file.text(time.id, "units"), calendar = lower_case(file.text(time.id, "calendar"));
  const std::size_t at = units.find(since);
  const auto unit = unit_factor(trim(units.substr(0, at)), Measure::time);
  const auto origin = parse_date(units.substr(at + since.size()));
  if (!unit || !origin || !is_among(calendar, "||standard|gregorian|proleptic_gregorian|"))
    fail("{}: its times are in {}, which is no count from a Gregorian date", file.name(), quote(units));
  if (!source.start) refuse_dates(file.name());
  std::vector<double> times = file.read(time);
  const double shift = origin->seconds - (origin->has_zone ? 0 : source.utc_offset.value_or(0)) - *source.start;
  for (double& each : times) each = each * *unit + shift;
  return times;
}

const NetcdfVariable& find_values(const Netcdf& file, const NetcdfVariable& time, const SeriesSource& source) {
  std::vector<std::string> names, measured;
  for (const NetcdfVariable& variable : file.variables()) {
    const bool is_one_series = std::ranges::count(variable.dimensions, time.dimensions[0]) == 1 &&
                               std::reduce(variable.shape.begin(), variable.shape.end(), 1.0, std::multiplies()) ==
                                   static_cast<double>(time.shape[0]);
    if (!is_one_series || &variable == &time || variable.type == NC_CHAR || variable.type >= NC_STRING) continue;
    names.push_back(variable.name);
    if (unit_factor(file.text(variable.id, "units"), source.measure)) measured.push_back(variable.name);
  }
  if (std::ranges::count(names, source.column) > 0) return *file.find(source.column);
  if (source.column.empty() && (names.size() == 1 || measured.size() == 1))
    return *file.find(names.size() == 1 ? names[0] : measured[0]);
  fail("{}: choose one of its {} series with `column`: {}", file.name(), names.size(), quote_all(names));
}

}  // namespace

Series read_netcdf_series(const SeriesSource& source) {
  const Netcdf file(source.file.path);
  const NetcdfVariable& time = find_time(file);
  const NetcdfVariable& variable = find_values(file, time, source);
  const std::string units = source.units.empty() ? file.text(variable.id, "units") : source.units;
  const auto factor = stated_unit_factor(units, source.measure);
  if (!factor)
    fail("{}: its values are in {}; give `units`: {}", file.name(), quote(units), unit_examples(source.measure));
  Series series{read_times(file, time, source), file.read(variable)};
  for (double& value : series.values) value *= *factor;
  return series;
}

}  // namespace shoal::io
