#pragma once

#include <string>
#include <string_view>

#include "io/units.hpp"

namespace shoal::models {

/// "35 km", "9h" or "0.5" in the base unit of `measure`. The Error says what is wrong, but not where.
double parse_quantity(std::string_view text, io::Measure measure);

/// "45 s", "12 min 30 s", "3 h 16 min": a span of time for people to read.
std::string readable_duration(double seconds);

}  // namespace shoal::models
