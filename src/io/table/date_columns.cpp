#include "io/table/date_columns.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/date.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

constexpr std::array<std::string_view, 6> calendar = {"|year|yy|yyyy|yr|", "|month|mm|mo|mon|",  "|day|dd|dy|",
                                                      "|hour|hh|hr|",      "|minute|mm|mn|min|", "|second|ss|sec|"};

/// The months and minutes may both be "mm", so each is the first of its name that is not yet taken.
std::vector<std::size_t> calendar_columns(const Cells& names) {
  std::vector<std::size_t> found;
  for (const std::string_view keys : calendar) {
    std::size_t i = 0;
    while (i < names.size() && (!Meaning{keys, Measure::none}.fits(names[i]) || std::ranges::count(found, i) > 0)) ++i;
    if (i == names.size()) break;
    found.push_back(i);
  }
  return found;
}

/// Refuses a heading such as "Time (LST)" or "time_jst".
void require_utc(const Table& table, std::size_t column) {
  if (table.names().empty()) return;
  const Label label = parse_label(table.names()[column], Measure::none);
  const std::string words = label.key + ' ' + parse_label(label.unit, Measure::none).key;
  for (std::string_view rest = words; !rest.empty();) {
    const std::string_view word = take_word(rest);
    const bool is_zone = (word.size() == 3 || word.size() == 4) && (word.ends_with("st") || word.ends_with("dt"));
    const bool has_offset = word.find('+') != std::string_view::npos || (word == "utc" && parse_number(trim(rest)));
    if (!is_zone && !has_offset && !is_among(word, "|local|cet|eet|wib|wit|wita|clt|pet|")) continue;
    fail("{}: the column {} is not in UTC; download it in GMT, or give its offset, as in utc_offset = \"-5 h\"",
         table.name(), quote(table.names()[column]));
  }
}

}  // namespace

std::optional<DateColumns> DateColumns::find(const Table& table) {
  DateColumns columns;
  columns.indices_ = calendar_columns(table.names());
  if (columns.indices_.size() >= 4) return columns;
  Table first = table;
  first.next();
  for (std::size_t i = 0; i < table.width(); ++i) {
    if (!is_date(first.text(i))) continue;
    columns.indices_ = {i};
    for (std::size_t clock = 0; clock < table.width() && columns.indices_.size() == 1; ++clock) {
      if (clock != i && is_date(fmt::format("{} {}", first.text(i), first.text(clock))) && !first.text(clock).empty())
        columns.indices_.push_back(clock);
    }
    return columns;
  }
  return std::nullopt;
}

std::vector<double> DateColumns::times(const Table& table, const SeriesSource& source) const {
  if (!source.start) refuse_dates(table.name());
  const auto zone = table.stated({"|time zone|timezone|tz|tz cd|", Measure::none});
  if (!source.utc_offset) {
    for (const std::size_t column : indices_) require_utc(table, column);
    if (zone && !is_among(lower_case(*zone), "|utc|gmt|z|0|")) {
      fail("{}: its time zone is {}; download it in GMT, or give its offset, as in utc_offset = \"-5 h\"", table.name(),
           quote(*zone));
    }
  }
  const double offset = source.utc_offset.value_or(0);
  std::vector<double> times =
      indices_.size() > 2 ? from_numbers(table, offset) : from_text(table, offset, *source.start);
  for (double& time : times) time -= *source.start;
  return times;
}

std::vector<double> DateColumns::from_numbers(Table table, double offset) const {
  std::vector<double> times;
  while (table.next()) {
    std::array<double, calendar.size()> parts{};
    for (std::size_t k = 0; k < indices_.size(); ++k) parts[k] = table.number({indices_[k]});
    const auto [year, month, day, hour, minute, second] = parts;
    const auto midnight = start_of_day(year, month, day);
    if (!midnight || std::min({hour, minute, second}) < 0 || hour > 24 || minute >= 60 || second >= 61) {
      table.refuse(indices_[0],
                   fmt::format("{:g}-{:g}-{:g} {:g}:{:g}:{:g} is no date", year, month, day, hour, minute, second));
    }
    times.push_back(*midnight + 3600 * hour + 60 * minute + second - offset);
  }
  return times;
}

std::vector<double> DateColumns::from_text(Table table, double offset, double start) const {
  struct Reading {
    DayOrder order;
    std::vector<double> times;
    bool fits = true;
  };
  std::array<Reading, 2> readings{{{DayOrder::month_first}, {DayOrder::day_first}}};
  while (table.next()) {
    const std::string text =
        fmt::format("{} {}", table.text(indices_[0]), indices_.size() > 1 ? table.text(indices_[1]) : "");
    for (Reading& reading : readings) {
      const auto date = reading.fits ? parse_date(text, reading.order) : std::nullopt;
      reading.fits = date && (date->has_clock || indices_.size() == 1);
      if (reading.fits) reading.times.push_back(date->seconds - (date->has_zone ? 0 : offset));
    }
    if (!readings[0].fits && !readings[1].fits)
      table.refuse(indices_[0], fmt::format("{} is no date like 2011-03-11 05:46:24", quote(trim(text))));
  }
  auto& [one, other] = readings;
  if (!one.fits || !other.fits || one.times == other.times) return std::move((one.fits ? one : other).times);
  // A record of the run has rows near its start.
  const auto is_of_the_run = [&](const Reading& reading) {
    return std::ranges::any_of(reading.times, [&](double time) { return std::abs(time - start) < 86400; });
  };
  if (is_of_the_run(one) != is_of_the_run(other)) return std::move((is_of_the_run(one) ? one : other).times);
  fail("{}: its dates may have the day or the month first; write them like 2011-03-11", table.name());
}

}  // namespace shoal::io
