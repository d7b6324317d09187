#pragma once

#include <string>

/// Quantities as messages give them.
namespace shoal {

/// "1.5 GB"
std::string readable_bytes(double bytes);
/// "67.2 us"
std::string readable_seconds(double seconds);
/// "64.4 Top/s"
std::string readable_rate(double operations_per_second);

}  // namespace shoal
