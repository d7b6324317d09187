#pragma once

#include <shoal/device.hpp>

namespace shoal::models {

/// The largest `value` that any of a device's ranks gives. Every rank must call it, and none returns before all have.
double largest_on_any_rank(const Device& device, double value);

inline bool on_any_rank(const Device& device, bool condition) {
  return largest_on_any_rank(device, condition ? 1 : 0) > 0;
}

}  // namespace shoal::models
