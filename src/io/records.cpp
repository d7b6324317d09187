#include "io/records.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "io/file.hpp"
#include "io/table.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace fs = std::filesystem;
namespace {

constexpr Meaning site_name{"|name|gauge|gage|station|site|id|label|gauge name|station name|site name|", Measure::none};
constexpr Meaning site_number{"|gauge id|station id|site id|gauge no|gaugeno|number|no|", Measure::none};
constexpr Meaning time_column{"|time|t|seconds|minutes|hours|elapsed|elapsed time|", Measure::time};
constexpr Meaning water_level{
    "|elevation|surface elevation|surface|water surface|eta|water level|sea level|level|height|", Measure::length};
constexpr Meaning reference_point{"|reference|reference point|ref|coordinate specification|", Measure::none};
constexpr Meaning places[] = {meanings::longitude, meanings::latitude, meanings::x, meanings::y};

std::string read_table(const fs::path& file) { return read_file(file, 256 << 20, "a table"); }

Table::Column required_column(const Table& table, const Meaning& meaning) {
  return table.measured(table.require(meaning), meaning.measure);
}

/// The columns of a position. On a sphere, x and y may stand for longitude and latitude.
class Position {
 public:
  Position(const Table& table, bool geographic, bool needs_y) : geographic_(geographic) {
    const bool named_in_degrees = table.find(meanings::longitude) || table.find(meanings::latitude);
    if (geographic && (named_in_degrees || !table.find(meanings::x))) {
      x_ = required_column(table, meanings::longitude);
      y_ = required_column(table, meanings::latitude);
      return;
    }
    if (named_in_degrees && !table.find(meanings::x)) {
      fail("{}: it gives longitude and latitude, but the grid is a plane; give columns x and y", table.name());
    }
    x_ = plain_column(table, meanings::x);
    if (needs_y || geographic || table.find(meanings::y)) y_ = plain_column(table, meanings::y);
  }

  std::pair<double, double> read(Table& table) const {
    const double x = table.number(x_), y = y_ ? table.number(*y_) : 0;
    if (geographic_ && std::abs(x) > 720) table.refuse(x_.index, fmt::format("{} is no longitude in degrees", x));
    if (geographic_ && std::abs(y) > 90) {
      table.refuse(y_->index, fmt::format("{} is no latitude in degrees; are the columns swapped?", y));
    }
    return {x, y};
  }

 private:
  Table::Column plain_column(const Table& table, const Meaning& meaning) const {
    const std::size_t index = table.require(meaning);
    if (geographic_ && unit_factor(table.unit(index, Measure::length), Measure::length)) {
      fail("{}: the column {} is a length, but the grid is a sphere; give longitude and latitude", table.name(),
           quote(table.names()[index]));
    }
    return table.measured(index, geographic_ ? Measure::angle : Measure::length);
  }

  bool geographic_;
  Table::Column x_;
  std::optional<Table::Column> y_;
};

std::size_t name_column(const Table& table) {
  // A table may have both a name and a number for each place; the name is the better label.
  if (const auto name = table.find({"|name|gauge name|station name|site name|", Measure::none})) return *name;
  if (const auto number = table.find(site_number); number && !table.find(site_name)) return *number;
  return table.require(site_name);
}

std::size_t value_column(const Table& table, const SeriesSource& source, std::size_t time) {
  const std::string choices = table.names().empty() ? fmt::format("1 to {}", table.width()) : quote_all(table.names());
  if (!source.column.empty()) {
    const auto found = table.find_named(source.column);
    if (!found) fail("{}: it has no column {}; its columns are {}", table.name(), quote(source.column), choices);
    if (*found == time) fail("{}: column {} is the time; columns count from 1", table.name(), quote(source.column));
    return *found;
  }
  if (table.width() == 2) return 1 - time;
  for (std::size_t i = 0; i < table.names().size() && !source.hint.empty(); ++i) {
    const auto key = [](std::string_view name) { return parse_label(name, Measure::length).key; };
    if (i != time && key(table.names()[i]) == key(source.hint)) return i;
  }
  const auto is_level = [](const std::string& name) { return water_level.fits(name); };
  if (std::ranges::count_if(table.names(), is_level) == 1) return table.require(water_level);
  fail("{}: it has {} columns ({}); choose one with `column`", table.name(), table.width(), choices);
}

std::pair<Table::Column, Table::Column> series_columns(const Table& table, const SeriesSource& source, bool geoclaw) {
  // The rows of a GeoClaw gauge are: level, time, depth, two momenta, surface.
  if (geoclaw && table.width() >= 6 && source.column.empty() && source.units.empty()) return {{1, 1}, {5, 1}};
  const std::size_t time_index = geoclaw ? 1 : table.find(time_column).value_or(0);
  const Table::Column time = table.measured(time_index, Measure::time);
  const std::size_t index = value_column(table, source, time_index);
  if (source.units.empty()) return {time, table.measured(index, Measure::length)};
  const auto factor = unit_factor(source.units, Measure::length);
  if (!factor)
    fail("{}: {} is not a unit of length; use {}", table.name(), quote(source.units), unit_examples(Measure::length));
  return {time, {index, *factor}};
}

Series in_order(std::vector<std::pair<double, double>> rows) {
  std::ranges::sort(rows);
  Series series;
  for (auto first = rows.begin(); first != rows.end();) {
    const auto last = std::find_if(first, rows.end(), [&](const auto& row) { return row.first != first->first; });
    const auto count = static_cast<double>(last - first);
    series.times.push_back(first->first);
    series.values.push_back(
        std::accumulate(first, last, 0.0, [&](double sum, auto row) { return sum + row.second / count; }));
    first = last;
  }
  return series;
}

}  // namespace

std::vector<Site> parse_sites(std::string bytes, const fs::path& file, bool geographic) {
  const std::string text = decode_text(std::move(bytes), file.string());
  Table table(text, file.string(), places);
  const Position position(table, geographic, false);
  const std::size_t name = name_column(table);
  std::vector<Site> sites;
  std::map<std::string, std::int64_t> lines;
  while (table.next()) {
    Site site{std::string(table.text(name))};
    if (site.name.empty()) table.refuse(name, "a name is needed");
    if (!sites.empty() && is_among(lower_case(site.name), "|total|totals|sum|grand total|")) {
      table.refuse(name, "this is a row of totals, not a place; remove it");
    }
    if (const auto [earlier, fresh] = lines.emplace(site.name, table.line()); !fresh) {
      table.refuse(name, fmt::format("{} is also the name on line {}; rename one", quote(site.name), earlier->second));
    }
    std::tie(site.x, site.y) = position.read(table);
    sites.push_back(std::move(site));
  }
  return sites;
}

std::string reference_spelling(std::string_view cell) {
  std::string words = parse_label(cell, Measure::none).key;
  if (words.ends_with("centre")) words.replace(words.size() - 2, 2, "er");
  return words;
}

std::vector<FaultRecord> parse_faults(std::string bytes, const fs::path& file, bool geographic) {
  struct Field {
    double FaultRecord::*member;
    Meaning meaning;
    bool required = true;
  };
  static constexpr Field fields[] = {
      {&FaultRecord::depth, {"|depth|", Measure::length}},
      {&FaultRecord::strike, {"|strike|", Measure::angle}},
      {&FaultRecord::dip, {"|dip|", Measure::angle}},
      {&FaultRecord::rake, {"|rake|", Measure::angle}},
      {&FaultRecord::slip, {"|slip|", Measure::length}},
      {&FaultRecord::length, {"|length|len|", Measure::length}},
      {&FaultRecord::width, {"|width|wid|", Measure::length}},
      {&FaultRecord::rupture_time,
       {"|rupture time|rupture|t rup|trup|rupt time|onset|onset time|", Measure::time},
       false},
      {&FaultRecord::rise_time, {"|rise time|rise|t ris|t rise|trise|risetime|", Measure::time}, false},
  };
  const std::string text = decode_text(std::move(bytes), file.string());
  Table table(text, file.string(), places);
  const Position position(table, geographic, true);
  const auto reference = table.find(reference_point);
  std::vector<std::pair<double FaultRecord::*, Table::Column>> columns;
  for (const Field& field : fields) {
    if (field.required || table.find(field.meaning))
      columns.emplace_back(field.member, required_column(table, field.meaning));
  }
  std::vector<FaultRecord> faults;
  while (table.next()) {
    FaultRecord& fault = faults.emplace_back();
    fault.line = static_cast<int>(table.line());
    std::tie(fault.x, fault.y) = position.read(table);
    for (const auto& [member, column] : columns) fault.*member = table.number(column);
    if (!reference) continue;
    fault.reference = reference_spelling(table.text(*reference));
    if (fault.reference.empty())
      table.refuse(*reference, "it is empty; say which point of the fault the position gives");
  }
  return faults;
}

Series parse_series(std::string bytes, const SeriesSource& source) {
  const std::string name = source.file.string(), text = decode_text(std::move(bytes), name);
  Table table(text, name, std::span(&time_column, 1));
  if (table.width() < 2) fail("{}: it needs a column of times and one of values", name);
  const auto [time, value] = series_columns(table, source, text.starts_with("# gauge_id="));
  std::vector<std::pair<double, double>> rows;
  while (table.next()) {
    const double t = table.number(time), level = table.number_or_missing(value);
    if (!std::isnan(level)) rows.emplace_back(t, level);
  }
  if (rows.empty()) fail("{}: column {} has no values", name, value.index + 1);
  const std::size_t count = rows.size();
  Series series = in_order(std::move(rows));
  if (count > 10 * series.times.size()) {
    fail(
        "{}: column {} was taken for the time, but has only {} different values in {} rows; it needs a column \"time\" "
        "of seconds since the start",
        name, time.index + 1, series.times.size(), count);
  }
  return series;
}

std::vector<Site> read_sites(const fs::path& file, bool geographic) {
  return parse_sites(read_table(file), file, geographic);
}

std::vector<FaultRecord> read_faults(const fs::path& file, bool geographic) {
  return parse_faults(read_table(file), file, geographic);
}

Series read_series(const SeriesSource& source) { return parse_series(read_table(source.file), source); }

}  // namespace shoal::io
