#pragma once

#include <shoal/grid.hpp>

namespace shoal::models {

/// Makes short waves of the linear equations travel as Airy's do.
///
/// A wave pushes its water with tanh(kh) / kh of its height. With L = -div(h² grad) for (kh)², that factor is taken as
/// a polynomial in L, so a step stays explicit: there is no system to solve and nothing to converge. The polynomial is
/// 1 for long waves and between 0 and 1 for all that the grid holds, which keeps the step stable.
class Dispersion {
 public:
  /// `depth` is that of the still water, or `land`. `dt` is the usual step.
  Dispersion(const GridArray& depth, double gravity, double dt);

  /// The height whose slope drives the flow. It makes statements on scratch arrays.
  [[nodiscard]] Field head(const GridArray& surface) const;
  /// Whether those hold a loop over the terms.
  [[nodiscard]] bool has_loop() const;

 private:
  /// -L f, scaled so that the eigenvalues lie between -4 and 0.
  [[nodiscard]] Field curvature(const Field& f) const;

  std::vector<GridArray> weights_;  // On the faces along each axis, with their length over their spacing.
  Array<Dynamic> inverse_areas_;    // Of the cells in each row.
  Array<Dynamic> terms_, nodes_;    // Of the AiryPolynomial.
};

}  // namespace shoal::models
