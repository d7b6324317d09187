#pragma once

#include <optional>
#include <string_view>

namespace shoal::io {

/// What a number measures. The base units are metres, seconds, degrees, and metres or cubic metres per second.
enum class Measure { none, length, time, angle, speed, discharge };

/// How many base units one `unit` is ("km" gives 1000, "arcmin" 1/60); nothing if it is no unit of that measure.
std::optional<double> unit_factor(std::string_view unit, Measure measure);

/// The usual units of a measure, for messages: "m, km, cm, mm, ft or fathoms".
std::string_view unit_examples(Measure measure);

}  // namespace shoal::io
