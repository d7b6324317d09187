#pragma once

#include <cstdint>
#include <vector>

namespace shoal::models {

/// A grid that is awake, and those within it. Each takes a whole number of steps to each of its parent's, so a parent
/// may save much work by taking a slightly shorter step than it could.
struct Pace {
  double longest_step = 0;
  double work = 0;  ///< Of one step.
  std::vector<Pace> nests;

  /// The number of equal steps through a parent's step that costs least in all.
  [[nodiscard]] std::int64_t steps_within(double span) const;
  /// The same for the outermost grid and any span. Steps of about `usual`, if given, are kept unless that costs much.
  [[nodiscard]] std::int64_t steps_through(double span, double usual) const;

 private:
  [[nodiscard]] double cost(double span, std::int64_t steps) const;
};

}  // namespace shoal::models
