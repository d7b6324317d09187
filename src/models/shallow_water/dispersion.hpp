#pragma once

#include <shoal/grid.hpp>

namespace shoal::models {

/// Makes short waves of the linear equations travel as Airy's do.
///
/// A wave pushes its water with tanh(kh) / kh of its height. With L = -div(h² grad) for (kh)², that factor is taken as
/// a polynomial in L, so a step stays one explicit stencil: there is no system to solve and nothing to converge. The
/// polynomial is 1 for long waves and between 0 and 1 for all that the grid holds, which keeps the step stable.
class Dispersion {
 public:
  /// `depth` is that of the still water, or `land`. `dt` is the usual step.
  Dispersion(const GridArray& depth, double gravity, double dt);

  /// The height whose slope drives the flow. It makes statements on scratch arrays.
  [[nodiscard]] Field head(const GridArray& surface) const;

 private:
  /// (kh)² / k² on the faces along an axis.
  [[nodiscard]] Field squared_depth(Axis axis) const;
  /// -`scale` L f
  [[nodiscard]] Field curvature(const Field& f, double scale) const;

  const GridArray& depth_;
  double gravity_, dt_;
  double bound_ = 0;           // On the eigenvalues of L.
  std::vector<double> terms_;  // Of (1 - the factor) / L, in Chebyshev polynomials.
  Array<Dynamic> table_;       // The same, on the device.
};

}  // namespace shoal::models
