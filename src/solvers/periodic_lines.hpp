#pragma once

#include <shoal/shoal.hpp>

namespace shoal::detail {

/// Solves x[k - 1] - (2 + e) x[k] + x[k + 1] = f[k] along the first axis of an array, which is periodic, with an e >= 0
/// for each column. It passes over memory four times, where transforms along that axis would take six.
///
/// With r + 1 / r = 2 + e, the system is y[k] = r (y[k - 1] - f[k]) and then x[k] = r x[k + 1] + y[k]. The first sweep
/// starts from zero. What should have come around the ring is known when it ends, and the second sweep adds that in.
template <std::floating_point T>
class PeriodicLines {
 public:
  /// `excesses` has the e of each column of an array of this shape.
  PeriodicLines(const Shape& shape, const std::vector<double>& excesses, const Device& device);

  /// These are statements. f is `scale` times the array. Where e is 0, f must sum to zero, and x[0] is 0.
  void solve(const View<T>& lines, double scale) const;

 private:
  /// r to the power k.
  [[nodiscard]] Expr power(const Expr& k) const;

  Expr ratio_, log_ratio_;
  Expr laps_;          // The sum of r^(j n) over all laps j of the ring; 0 where e is.
  Expr mean_remover_;  // -1 / n where e is 0, and else 0.
  Expr overlap_;       // The sum of r^(2 k + 1) over one lap.
  View<T> weighted_;   // The sum of r^k y[k] over the first sweep.
  View<T> before_;     // y[-1]
};

}  // namespace shoal::detail
