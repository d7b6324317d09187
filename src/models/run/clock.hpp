#pragma once

#include <cstdint>

namespace shoal::models {

/// The share of a step or an interval by which two times may differ and still be the same moment.
inline constexpr double time_slack = 1e-7;

/// The multiples of an interval. Each is one product, so none drifts.
struct Ticks {
  double interval = 1;

  [[nodiscard]] double at(std::int64_t k) const { return static_cast<double>(k) * interval; }
  /// How many ticks, with the one at zero, have come by `time`.
  [[nodiscard]] std::int64_t count_until(double time) const;
  /// The first tick that is still to come at `time`.
  [[nodiscard]] double after(double time) const { return at(count_until(time)); }
};

/// Equal steps that end exactly on a given time.
struct Stride {
  double until = 0;
  double dt = 0;
  std::int64_t steps = 0;

  /// Counted back from the end, so that it does not depend on where the stride was interrupted.
  [[nodiscard]] double time_after(std::int64_t taken) const { return until - static_cast<double>(steps - taken) * dt; }
};

/// The fewest equal steps of at most `longest` from `time` to `until`. They stay `current` long if that fits.
Stride plan_stride(double time, double until, double longest, double current);

}  // namespace shoal::models
