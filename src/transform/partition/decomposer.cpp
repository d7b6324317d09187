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

/// The entries of `values` for the axes of space.
Shape in_space(const Shape& shape, const Shape& values) {
  Shape kept;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!counts_components(shape, axis)) kept.push_back(values[axis]);
  }
  return kept;
}

}  // namespace

Shape Decomposer::parts_of(const Shape& shape) {
  if (shape.rank() <= 1) return {};
  // Components stay together unless there are too few cells for the ranks.
  const Shape space = in_space(shape, shape), balanced = balanced_parts(space, ranks_, handicap_);
  const auto has_room = [](std::int64_t length, std::int64_t parts) { return length / parts >= thin_share; };
  const bool cuts_space = std::ranges::equal(space, balanced, has_room);
  const Shape& lengths = cuts_space ? space : shape;

  const auto is_close = [](std::int64_t a, std::int64_t b) { return std::abs(a - b) <= most_stagger; };
  auto example = std::ranges::find_if(
      examples_, [&](const Example& each) { return std::ranges::equal(each.shape, lengths, is_close); });
  if (example == examples_.end())
    example = examples_.insert(example, {lengths, balanced_parts(lengths, ranks_, handicap_)});
  if (!cuts_space) return example->parts;
  Shape parts;
  for (std::size_t axis = 0, next = 0; axis < shape.size(); ++axis)
    parts.push_back(counts_components(shape, axis) ? 1 : example->parts[next++]);
  return parts;
}

void Decomposer::follow(const ir::Layout& example) {
  if (example.parts.rank() == 0) return;
  const Shape parts = in_space(example.shape, example.parts);
  examples_.push_back(parts.count() == ranks_ ? Example{in_space(example.shape, example.shape), parts}
                                              : Example{example.shape, example.parts});
}

}  // namespace shoal::partition
