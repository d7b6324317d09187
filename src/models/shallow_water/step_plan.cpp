#include "models/shallow_water/step_plan.hpp"

#include <algorithm>

#include "models/run/clock.hpp"

namespace shoal::models {
namespace {

std::int64_t fewest_steps(double span, double longest) {
  return span <= longest ? 1 : plan_stride(0, span, longest, 0).steps;
}

}  // namespace

double Pace::cost(double span, std::int64_t steps) const {
  const double dt = span / static_cast<double>(steps);
  double of_a_step = work;
  for (const Pace& nest : nests) {
    const std::int64_t fewest = fewest_steps(dt, nest.longest_step);
    of_a_step += std::min(nest.cost(dt, fewest), nest.cost(dt, fewest + 1));
  }
  return static_cast<double>(steps) * of_a_step;
}

std::int64_t Pace::steps_within(double span) const {
  const std::int64_t fewest = fewest_steps(span, longest_step);
  return !nests.empty() && cost(span, fewest + 1) < cost(span, fewest) ? fewest + 1 : fewest;
}

std::int64_t Pace::steps_through(double span, double usual) const {
  constexpr int choices = 32;
  constexpr double tolerable = 1.1;
  std::int64_t best = fewest_steps(span, longest_step);
  if (nests.empty()) return best;
  double least = cost(span, best);
  for (int k = 1; k <= choices / 2; ++k) {
    const std::int64_t steps = fewest_steps(span, longest_step * (choices - k) / choices);
    if (const double spent = cost(span, steps); spent < least) least = spent, best = steps;
  }
  if (usual <= 0) return best;
  const std::int64_t as_before = fewest_steps(span, std::min(usual, longest_step));
  return cost(span, as_before) <= tolerable * least ? as_before : best;
}

}  // namespace shoal::models
