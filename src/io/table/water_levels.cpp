// Tables of a water level, or of a river's or the rain's rate, over time.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "io/file.hpp"
#include "io/netcdf.hpp"
#include "io/table/date_columns.hpp"
#include "io/table/netcdf_series.hpp"
#include "io/table/records.hpp"
#include "io/table/tide.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

constexpr Meaning time_column{"|time|t|seconds|minutes|hours|elapsed|elapsed time|", Measure::time};
constexpr Meaning water_level{
    "|elevation|surface elevation|surface|water surface|eta|water level|sea level|level|height|", Measure::length};
constexpr Meaning row_label{"||#|index|idx|i|n|no|nr|number|row|line|id|sample|step|unnamed 0|", Measure::none};
constexpr Meaning rate{"|discharge|flow|q|streamflow|rain|rainfall|precipitation|intensity|rate|", Measure::none};
constexpr Meaning units_of_all{"|units|unit|unit of measure|", Measure::none};
constexpr Meaning year{"|year|yy|yyyy|yr|", Measure::none};
constexpr Meaning landmarks[] = {time_column, {"|date|date time|datetime|timestamp|year|yy|yyyy|", Measure::none}};
// As CO-OPS heads them.
constexpr Meaning verified{"|verified|", Measure::length}, preliminary{"|preliminary|", Measure::length};
constexpr Meaning predicted{"|predicted|prediction|predicted tide|", Measure::length};

constexpr std::string_view since_the_start = "give a column \"time\" of seconds since the start of the run";

struct Reading {
  double time, level;
  std::int64_t line;
};

struct Columns {
  std::size_t time, level;
};

/// `times` are the columns that can't be it.
std::size_t level_column(const Table& table, const SeriesSource& source, const std::vector<std::size_t>& times) {
  const auto is_time = [&](std::size_t column) { return std::ranges::count(times, column) > 0; };
  const std::string choices = table.names().empty() ? fmt::format("1 to {}", table.width()) : quote_all(table.names());
  if (!source.column.empty()) {
    const auto found = table.find_named(source.column);
    if (!found) fail("{}: it has no column {}; its columns are {}", table.name(), quote(source.column), choices);
    if (is_time(*found)) fail("{}: column {} is the time; columns count from 1", table.name(), quote(source.column));
    return *found;
  }
  for (std::size_t i = 0; i < table.width() && table.width() == times.size() + 1; ++i) {
    if (!is_time(i)) return i;
  }
  for (std::size_t i = 0; i < table.names().size() && !source.hint.empty(); ++i) {
    const auto key = [](std::string_view name) { return parse_label(name, Measure::length).key; };
    if (!is_time(i) && key(table.names()[i]) == key(source.hint)) return i;
  }
  for (const Meaning& usual : {verified, preliminary, source.measure == Measure::length ? water_level : rate}) {
    const Meaning meaning{usual.keys, source.measure};
    if (std::ranges::count_if(table.names(), [&](const std::string& name) { return meaning.fits(name); }) == 1)
      return table.require(meaning);
  }
  fail("{}: it has {} columns ({}); choose one with `column`", table.name(), table.width(), choices);
}

/// The rows of a GeoClaw gauge follow a comment such as "# level, time, q[ 1 2 3], eta, aux[]".
std::optional<Columns> geoclaw_columns(std::string_view text, const Table& table, const SeriesSource& source) {
  constexpr std::string_view opening = "level, time, q[";
  const std::size_t start = text.substr(0, 1 << 12).find(opening);
  if (start == std::string_view::npos && !text.starts_with("# gauge_id=")) return std::nullopt;
  if (!source.column.empty() && source.column != "eta") return Columns{1, level_column(table, source, {1})};
  if (start == std::string_view::npos) {
    if (table.width() == 6) return Columns{1, 5};  // Before that comment, there were always three q.
  } else {
    text.remove_prefix(start + opening.size());
    const std::string_view line = take_line(text);
    std::string_view listed = line.substr(0, line.find(']'));
    std::size_t eta = 2;
    while (!take_word(listed).empty()) ++eta;
    if (line.find("], eta,") != std::string_view::npos && eta < table.width()) return Columns{1, eta};
  }
  fail("{}: its header doesn't say which of its {} columns is eta; choose one with `column`", table.name(),
       table.width());
}

/// Refuses to take the first column for the time if it seems to number the rows, or another is more like a time.
void check_first_column(Table table, std::size_t level) {
  bool counts = true, falls = false;
  std::vector<double> previous;
  std::vector<bool> rises(table.width(), true);
  std::int64_t rows = 0;
  for (; table.next(); ++rows) {
    std::vector<double> row(table.width());
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = parse_number(table.text(i)).value_or(NAN);
      const bool is_clock = table.text(i).find(':') != std::string_view::npos;
      rises[i] = rises[i] && i != 0 && (rows == 0 || is_clock || row[i] > previous[i]);
    }
    counts = counts && (rows == 0 || row[0] == previous[0] + 1);
    falls = falls || (rows > 0 && row[0] < previous[0]);
    previous = std::move(row);
  }
  const auto rising = std::ranges::count(rises, true);
  const bool labelled = !table.names().empty() && row_label.fits(table.names()[0]);
  const bool numbers = labelled ? counts || table.width() > 2 : counts && rows > 1 && rising > (rises[level] ? 1 : 0);
  if (!numbers && !(falls && rows > 3 && rising > 0)) return;
  fail("{}: its first column {}; head the column of times with \"time\"", table.name(),
       numbers ? "seems to number the rows" : "is out of order, so seems not to be the time");
}

Columns find_columns(const Table& table, const SeriesSource& source) {
  std::optional<std::size_t> time = table.find(time_column);
  const Cells& names = table.names();
  const auto has_unit_of_time = [&](std::size_t i) {
    return unit_factor(table.unit(i, Measure::time), Measure::time).has_value();
  };
  if (table.find(year) && !(time && has_unit_of_time(*time))) {
    fail("{}: its rows have a year, but no month, day and hour; {}", table.name(), since_the_start);
  }
  // A heading in another language may still show the time, by its unit or as the one that is not the level.
  if (!time && !names.empty()) {
    const std::size_t first = names.size() > 2 && row_label.fits(names[0]) ? 1 : 0;
    if (has_unit_of_time(first)) time = first;
    if (names.size() == 2 && water_level.fits(names[0])) time = 1;
  }
  const Columns columns{time.value_or(0), level_column(table, source, {time.value_or(0)})};
  if (!time) check_first_column(table, columns.level);
  return columns;
}

/// From words for the whole table, such as "feet", or "seconds and metres".
double factor_of_all(const Table& table, const std::string& units, Measure measure) {
  if (const auto factor = unit_factor(units, measure)) return *factor;
  std::set<double> factors;
  for (const std::string& word : words_of(units)) {
    if (const auto factor = unit_factor(word, measure); factor && word != "in") factors.insert(*factor);
  }
  if (factors.size() == 1) return *factors.begin();
  if (factors.empty() && measure == Measure::length) return 1;
  fail("{}: it gives its units as {}; say which is meant with `units`", table.name(), quote(units));
}

double level_factor(const Table& table, const SeriesSource& source, std::size_t column) {
  if (source.units.empty()) {
    const auto of_all = table.unit(column, source.measure).empty() ? table.stated(units_of_all) : std::nullopt;
    return of_all ? factor_of_all(table, *of_all, source.measure) : table.measured(column, source.measure).factor;
  }
  if (const auto factor = unit_factor(source.units, source.measure)) return *factor;
  fail("{}: {} is not a unit of {}; use {}", table.name(), quote(source.units),
       source.measure == Measure::length ? "length" : "this rate", unit_examples(source.measure));
}

/// What instruments write for no reading: a run of nines, the limit of an integer, or a huge number.
bool looks_like_mark(double level) {
  const double size = std::abs(level);
  if (size < 9.99) return false;
  const bool nines = fmt::format("{}", size).find_first_not_of("9.") == std::string::npos;
  return nines || size == 32767 || size == 32768 || size == 65535 || size >= 1e9;
}

/// Leaves out the marks that stand apart from the other levels, and takes those to metres.
void remove_gaps(std::vector<Reading>& readings, double factor, const std::string& name) {
  double low = INFINITY, high = -INFINITY;
  for (const Reading& reading : readings) {
    if (!looks_like_mark(reading.level)) low = std::min(low, reading.level), high = std::max(high, reading.level);
  }
  std::erase_if(readings, [&](const Reading& reading) {
    if (!looks_like_mark(reading.level)) return false;
    // Among the other levels, or as near to them as a crest could be.
    if (std::max(low - reading.level, reading.level - high) <= std::min(high - low, 10 / factor)) return false;
    if (std::abs(reading.level) >= 999 || std::abs(reading.level) * factor > 30) return true;
    fail("{}, line {}: {} may be a level or mark a gap; leave a gap empty, or change a level's last digit", name,
         reading.line, reading.level);
  });
  for (Reading& reading : readings) reading.level *= factor;
}

/// No sea rises or falls by a kilometre.
void check_levels(const std::vector<Reading>& readings, const std::string& name) {
  const auto [low, high] = std::ranges::minmax(readings, {}, &Reading::level);
  if (high.level - low.level < 1000) return;
  fail("{}: its levels run from {:g} m on line {} to {:g} m on line {}; leave a gap empty, or give the `units`", name,
       low.level, low.line, high.level, high.line);
}

Series in_order(std::vector<Reading> readings) {
  std::ranges::sort(readings, {}, [](const Reading& reading) { return std::pair(reading.time, reading.level); });
  Series series;
  for (auto first = readings.begin(); first != readings.end();) {
    const auto last =
        std::find_if(first, readings.end(), [&](const Reading& next) { return next.time != first->time; });
    const auto count = static_cast<double>(last - first);
    series.times.push_back(first->time);
    series.values.push_back(
        std::accumulate(first, last, 0.0, [&](double sum, const Reading& next) { return sum + next.level / count; }));
    first = last;
  }
  return series;
}

void check_times(const std::vector<double>& times, std::size_t rows, std::size_t column, const std::string& name) {
  if (rows > 10 * times.size()) {
    fail("{}: column {} was taken for the time, but has only {} different values in {} rows; {}", name, column + 1,
         times.size(), rows, since_the_start);
  }
  // Unix times, a spreadsheet's days and decimal years all lie far from zero for their span.
  const double first = times.front(), span = times.back() - first;
  if (first > 1e8 || (span > 0 && first > 1e4 * span)) {
    fail("{}: its times run from {:.12g} to {:.12g} s, as dates do; {}, or write them like 2011-03-11 05:46:24", name,
         first, times.back(), since_the_start);
  }
}

/// A rate may take any size, so only marks below zero are gaps.
void convert_rates(std::vector<Reading>& readings, double factor, const std::string& name) {
  std::erase_if(readings,
                [](const Reading& reading) { return reading.level <= -99 && looks_like_mark(reading.level); });
  const double most = readings.empty() ? 0 : std::ranges::max(readings, {}, &Reading::level).level;
  for (Reading& reading : readings) {
    if (reading.level == most && most >= 9999 && looks_like_mark(most)) {
      fail("{}, line {}: {} may be a value or mark a gap; leave a gap empty, or change a value's last digit", name,
           reading.line, most);
    }
    reading.level *= factor;
  }
}

/// What a file holds, before its tide is fitted and its span is cut.
struct Record {
  Series series;
  bool is_water_column = false;
  bool is_detided = false;
};

std::vector<double> elapsed_times(Table table, std::size_t column, const SeriesSource& source) {
  const Table::Column measured = table.measured(column, Measure::time);
  std::vector<double> times;
  while (table.next()) times.push_back(table.number(measured));
  constexpr double year_seconds = 366 * 86400;
  const bool is_unix = source.start && *source.start > 1e8 && std::abs(times.front() - *source.start) < year_seconds;
  for (double& time : times) time -= is_unix ? *source.start : 0;
  return times;
}

Record read_table(Table table, std::string_view text, const SeriesSource& source) {
  const std::string& name = table.name();
  if (table.width() < 2) fail("{}: it needs a column of times and one of values", name);
  const auto elapsed = std::ranges::find_if(table.names(), [](const std::string& heading) {
    return time_column.fits(heading) && unit_factor(parse_label(heading, Measure::time).unit, Measure::time);
  });
  // Without a start, a table that also counts seconds is read by those.
  const auto dates = !source.start && elapsed != table.names().end() ? std::nullopt : DateColumns::find(table);
  const auto geoclaw = geoclaw_columns(text, table, source);
  const Columns columns = dates     ? Columns{dates->indices()[0], level_column(table, source, dates->indices())}
                          : geoclaw ? *geoclaw
                                    : find_columns(table, source);
  const std::vector<double> times = dates ? dates->times(table, source) : elapsed_times(table, columns.time, source);

  const double factor = level_factor(table, source, columns.level);
  const auto stand_in = source.column.empty() && table.find(verified) ? table.find(preliminary) : std::nullopt;
  const std::size_t tide = source.detide == true ? table.find(predicted).value_or(columns.level) : columns.level;
  const bool has_tide = tide != columns.level;
  std::vector<Reading> readings;
  for (std::size_t row = 0; table.next(); ++row) {
    double level = table.number_or_missing({columns.level});
    if (std::isnan(level) && stand_in) level = table.number_or_missing({*stand_in});
    if (has_tide && !looks_like_mark(level))
      level -= table.number_or_missing({tide, level_factor(table, source, tide) / factor});
    if (!std::isnan(level)) readings.push_back({times[row], level, table.line()});
  }
  (source.measure == Measure::length ? remove_gaps : convert_rates)(readings, factor, name);
  if (readings.empty()) fail("{}: column {} has no values; choose another with `column`", name, columns.level + 1);
  if (source.measure == Measure::length) check_levels(readings, name);
  const std::size_t rows = readings.size();
  Series series = in_order(std::move(readings));
  if (!dates) check_times(series.times, rows, columns.time, name);
  if (dates && rows > 4 * series.times.size()) fail("{}: many of its rows share a date; add the time of day", name);
  const bool is_dart = dates && dates->indices().size() > 2 && table.names()[columns.level].starts_with("HEIGHT");
  return {std::move(series), is_dart, has_tide};
}

void cut(Series& series, double from, double to) {
  const auto first = std::ranges::lower_bound(series.times, from) - series.times.begin();
  const auto end = std::max(first, std::ranges::upper_bound(series.times, to) - series.times.begin());
  for (std::vector<double>* column : {&series.times, &series.values})
    *column = {column->begin() + first, column->begin() + end};
}

Series finish(Record record, const SeriesSource& source) {
  const std::string name = source.file.path.string();
  Series& series = record.series;
  const std::string extent = fmt::format("its rows run from {:g} to {:g} h after the start",
                                         series.times.front() / 3600, series.times.back() / 3600);
  if (!record.is_detided && source.detide.value_or(record.is_water_column)) {
    constexpr double day = 86400, least_seconds = 3 * 3600;
    cut(series, (std::isinf(source.from) ? 0 : source.from) - day,
        (std::isinf(source.to) ? source.end : source.to) + day);
    if (series.times.size() < 12 || series.times.back() - series.times.front() < least_seconds)
      fail("{}: to fit its tide takes 12 rows over three hours within a day of the run, but {}", name, extent);
    remove_tide(series);
    record.is_detided = true;
  }
  for (double& value : series.values) value += record.is_detided ? source.mean_level : 0;
  cut(series, source.from, source.to);
  if (series.times.empty()) fail("{}: it has no row between `from` and `to`: {}", name, extent);
  return std::move(series);
}

}  // namespace

void refuse_dates(const std::string& name) {
  fail("{}: its rows have dates; say when the run starts, as in start = 2011-03-11T05:46:24Z under [time], or {}", name,
       since_the_start);
}

Series parse_series(std::string bytes, const SeriesSource& source) {
  const std::string text = decode_text(std::move(bytes), source.file);
  return finish(read_table({text, source.file.path.string(), landmarks}, text, source), source);
}

Series read_series(const SeriesSource& source) {
  const std::filesystem::path& file = source.file.path;
  if (!is_netcdf(read_start(file, 4))) return parse_series(read_file(file, max_table_bytes, "a table"), source);
  const Series stored = read_netcdf_series(source);
  std::vector<Reading> readings;
  for (std::size_t k = 0; k < stored.times.size(); ++k) {
    if (std::isfinite(stored.times[k] + stored.values[k]))
      readings.push_back({stored.times[k], stored.values[k], static_cast<std::int64_t>(k + 1)});
  }
  if (source.measure == Measure::length) remove_gaps(readings, 1, file.string());
  if (readings.empty()) fail("{}: its series has no values", file.string());
  return finish({in_order(std::move(readings))}, source);
}

}  // namespace shoal::io
