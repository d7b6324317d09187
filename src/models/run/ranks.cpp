#include "models/run/ranks.hpp"

#include <algorithm>
#include <functional>
#include <shoal/shoal.hpp>

namespace shoal::models {

double largest_on_any_rank(const Device& device, double value) {
  if (device.ranks() == 1) return value;
  // Each rank keeps its own element of what it uploads.
  const std::vector<double> mine(static_cast<std::size_t>(device.ranks()), value);
  return std::ranges::max(from_vector(mine, {device.ranks()}, device).to_vector());
}

bool is_same_on_all_ranks(const Device& device, std::string_view text) {
  const auto hash = static_cast<double>(std::hash<std::string_view>()(text) >> 12U);
  return !on_any_rank(device, largest_on_any_rank(device, hash) != hash);
}

}  // namespace shoal::models
