#pragma once

#include <algorithm>
#include <string_view>

#include "runtime/system.hpp"

namespace shoal::runtime {

/// The largest figure that NVIDIA's assembler reports in a unit such as " registers" or " bytes spill stores", or 0.
inline int reported_by_ptxas(std::string_view log, std::string_view unit) {
  std::int64_t largest = 0;
  for (std::size_t end = log.find(unit, 1); end != std::string_view::npos; end = log.find(unit, end + 1)) {
    const std::size_t start = log.find_last_not_of("0123456789", end - 1) + 1;
    largest = std::max(largest, first_number(log.substr(start, end - start)).value_or(0));
  }
  return static_cast<int>(largest);
}

}  // namespace shoal::runtime
