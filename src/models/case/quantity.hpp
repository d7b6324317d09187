#pragma once

#include <span>
#include <string>
#include <string_view>

#include "io/units.hpp"

namespace shoal::models {

/// "35 km", "9h" or "0.5" in the base unit of `measure`. The Error says what is wrong, but not where.
double parse_quantity(std::string_view text, io::Measure measure);

/// "45 s", "12 min 30 s", "3 h 16 min": a span of time for people to read.
std::string readable_duration(double seconds);

/// The candidate that takes the fewest edits to reach from `word`.
std::string_view nearest_word(std::string_view word, std::span<const std::string_view> candidates);

}  // namespace shoal::models
