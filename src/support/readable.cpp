#include "support/readable.hpp"

#include <fmt/core.h>

#include <array>

namespace shoal {

std::string readable_bytes(double bytes) {
  constexpr std::array units{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < units.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

std::string readable_seconds(double seconds) {
  constexpr std::array units{"s", "ms", "us", "ns"};
  if (seconds >= 999.5) return fmt::format("{:.0f} s", seconds);
  std::size_t unit = 0;
  for (; seconds > 0 && seconds < 0.9995 && unit + 1 < units.size(); ++unit) seconds *= 1000;
  return fmt::format("{:.3g} {}", seconds, units[unit]);
}

std::string readable_rate(double operations_per_second) {
  const bool is_tera = operations_per_second >= 999.5e9;
  return fmt::format("{:.3g} {}op/s", operations_per_second / (is_tera ? 1e12 : 1e9), is_tera ? 'T' : 'G');
}

}  // namespace shoal
