#pragma once

#include <shoal/device.hpp>
#include <string_view>

namespace shoal::models {

/// The largest `value` that any of a device's ranks gives. Every rank must call it, and none returns before all have.
double largest_on_any_rank(const Device& device, double value);

inline bool on_any_rank(const Device& device, bool condition) {
  return largest_on_any_rank(device, condition ? 1 : 0) > 0;
}

bool is_same_on_all_ranks(const Device& device, std::string_view text);

}  // namespace shoal::models
