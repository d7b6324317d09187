#include "io/date.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "io/text.hpp"

namespace shoal::io {
namespace {

constexpr double seconds_per_day = 86400;

std::string_view take_any(std::string_view& text, std::string_view characters) {
  const std::string_view run = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(run.size());
  return run;
}

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) { return take_any(text, "0123456789"); }
double number_of(std::string_view digits) { return parse_number(digits).value_or(NAN); }

/// 1 for "jan" or "january"; NaN for no month.
double month_named(std::string_view word) {
  constexpr std::array<std::string_view, 12> months = {"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};
  const auto* found = std::ranges::find_if(months, [&](std::string_view name) { return name.starts_with(word); });
  return word.size() < 3 || found == months.end() ? NAN : static_cast<double>(found - months.begin() + 1);
}

std::optional<double> take_day(std::string_view& text, DayOrder order) {
  std::array<std::string_view, 3> parts;
  std::string_view mark;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    if (k > 0) mark = take_any(text, "-/., ");
    parts[k] = take_digits(text);
    if (k == 0 && parts[0].size() == 8 && text.find(':') != std::string_view::npos) {
      return start_of_day(number_of(parts[0].substr(0, 4)), number_of(parts[0].substr(4, 2)),
                          number_of(parts[0].substr(6)));
    }
    if (parts[k].empty() && k < 2) parts[k] = take_any(text, "abcdefghijklmnopqrstuvwxyz");
  }
  const double first = number_of(parts[0]), second = number_of(parts[1]), third = number_of(parts[2]);
  if (parts[0].size() == 4 && !std::isnan(first))
    return mark == "," ? std::nullopt : start_of_day(first, std::isnan(second) ? month_named(parts[1]) : second, third);
  if (parts[2].size() != 4 && parts[2].size() != 2) return std::nullopt;
  if (std::isnan(first)) return start_of_day(third, month_named(parts[0]), second);
  if (std::isnan(second)) return start_of_day(third, month_named(parts[1]), first);
  if (mark == ".") order = DayOrder::day_first;
  if (order == DayOrder::none || (mark != "." && mark != "/" && mark != "-")) return std::nullopt;
  return order == DayOrder::day_first ? start_of_day(third, second, first) : start_of_day(third, first, second);
}

/// NaN if there is none.
double take_clock(std::string_view& text) {
  double hours = number_of(take_digits(text));
  const double minutes = take(text, ":") ? number_of(take_digits(text)) : NAN;
  const double seconds = take(text, ":") ? number_of(take_any(text, "0123456789.,")) : 0;
  text = trim(text);
  if (const bool afternoon = take(text, "pm"); afternoon || take(text, "am"))
    hours = hours <= 12 ? std::fmod(hours, 12) + (afternoon ? 12 : 0) : NAN;
  const double clock = 3600 * hours + 60 * minutes + seconds;
  return minutes < 60 && seconds < 61 && clock < seconds_per_day + 1 ? clock : NAN;
}

/// The seconds by which a zone such as "z", "utc", "+09:00" or "-0330" is ahead of UTC; NaN if it is none.
double offset_of(std::string_view zone) {
  if ((take(zone, "z") || take(zone, "utc") || take(zone, "gmt")) && zone.empty()) return 0;
  const double sign = take(zone, "+") ? 1 : take(zone, "-") ? -1 : NAN;
  std::string_view hours = take_digits(zone), minutes = take(zone, ":") ? take_digits(zone) : "0";
  if (hours.size() == 4) minutes = hours.substr(2), hours = hours.substr(0, 2);
  if (!zone.empty() || number_of(hours) > 14 || number_of(minutes) >= 60) return NAN;
  return sign * (3600 * number_of(hours) + 60 * number_of(minutes));
}

}  // namespace

std::optional<Date> parse_date(std::string_view text, DayOrder order) {
  if (text.size() > 64) return std::nullopt;
  const std::string lower = lower_case(trim(text));
  std::string_view rest = lower;
  const auto day = take_day(rest, order);
  if (!day) return std::nullopt;
  take_any(rest, " t,_");
  Date date{.seconds = *day, .has_clock = !rest.empty()};
  if (date.has_clock) date.seconds += take_clock(rest);
  date.has_zone = !trim(rest).empty();
  if (date.has_zone) date.seconds -= offset_of(trim(rest));
  return std::isnan(date.seconds) ? std::nullopt : std::optional(date);
}

bool is_date(std::string_view text) {
  return parse_date(text, DayOrder::month_first) || parse_date(text, DayOrder::day_first);
}

std::optional<double> start_of_day(double year, double month, double day) {
  const auto is_within = [](double value, double least, double most) {
    return value >= least && value <= most && value == std::floor(value);
  };
  if (is_within(year, 0, 99)) year += year < 69 ? 2000 : 1900;
  if (!is_within(year, 100, 9999) || !is_within(month, 1, 12) || !is_within(day, 1, 31)) return std::nullopt;
  const auto date = std::chrono::year(static_cast<int>(year)) / static_cast<int>(month) / static_cast<int>(day);
  if (!date.ok()) return std::nullopt;
  return seconds_per_day * static_cast<double>(std::chrono::sys_days(date).time_since_epoch().count());
}

std::string date_text(double seconds) {
  using namespace std::chrono;
  const sys_time<milliseconds> moment{milliseconds(std::llround(1e3 * seconds))};
  const year_month_day date(floor<days>(moment));
  const hh_mm_ss clock(moment - floor<days>(moment));
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count()) +
         (clock.subseconds().count() != 0 ? fmt::format(".{:03}", clock.subseconds().count()) : "");
}

}  // namespace shoal::io
