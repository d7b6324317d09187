#pragma once

// Dates, as seconds since 1970 in UTC.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace shoal::io {

/// How to read 03/11/2011. With `none`, only dates that leave no doubt are read.
enum class DayOrder : std::uint8_t { none, month_first, day_first };

struct Date {
  double seconds = 0;
  bool has_clock = false;
  bool has_zone = false;  ///< Without one, it is taken to be in UTC.
};

/// "2011-03-11T05:46:24Z", "2011/03/11 14:46+09:00", "11 Mar 2011 5:46 AM", "11.03.2011" and the like.
std::optional<Date> parse_date(std::string_view text, DayOrder order = DayOrder::none);
/// Whether it is a date in either order.
bool is_date(std::string_view text);

/// Nothing if the calendar has no such day. A year of two digits is from 1969 to 2068.
std::optional<double> start_of_day(double year, double month, double day);

/// "2011-03-11 05:46:24", with a fraction of a second if there is one.
std::string date_text(double seconds);

}  // namespace shoal::io
