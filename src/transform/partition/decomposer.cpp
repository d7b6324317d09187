#include "transform/partition/decomposer.hpp"

#include <ranges>

namespace shoal::partition {
namespace {

/// A thinner share is mostly halo.
constexpr std::int64_t thin_share = 4;

std::vector<int> prime_factors(int number) {
  std::vector<int> factors;
  for (int factor = 2; number > 1; ++factor) {
    for (; number % factor == 0; number /= factor) factors.push_back(factor);
  }
  return factors;
}

/// Gives each factor of the ranks, the greatest first, to the axis along which the subdomains are then longest.
Shape balanced_parts(const Shape& shape, int ranks, double handicap) {
  Shape parts(std::vector(shape.size(), 1));
  const std::vector<int> factors = prime_factors(ranks);
  for (const int factor : factors | std::views::reverse) {
    std::size_t best = 0;
    std::pair best_merit(false, 0.0);
    double weight = 1;
    for (std::size_t axis = 0; axis < shape.size(); ++axis, weight /= handicap) {
      const std::int64_t share = shape[axis] / parts[axis];
      const bool has_room = share / factor >= thin_share;
      const std::pair merit(has_room, static_cast<double>(share) * (has_room ? weight : 1));
      if (merit > best_merit) std::tie(best, best_merit) = std::pair(axis, merit);
    }
    parts[best] *= factor;
  }
  return parts;
}

}  // namespace

Shape Decomposer::parts_of(const Shape& shape) {
  if (shape.rank() <= 1) return {};
  const auto is_close = [](std::int64_t a, std::int64_t b) { return std::abs(a - b) <= most_stagger; };
  for (const Example& example : examples_) {
    if (std::ranges::equal(example.shape, shape, is_close)) return example.parts;
  }
  examples_.push_back({shape, balanced_parts(shape, ranks_, handicap_)});
  return examples_.back().parts;
}

}  // namespace shoal::partition
