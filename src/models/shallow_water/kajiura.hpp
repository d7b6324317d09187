#pragma once

#include <shoal/grid.hpp>

namespace shoal::models {

/// What the surface does when the floor rises: under a depth h, each wavenumber k of the rise reaches it divided by
/// cosh(kh) (Kajiura 1963). Where the depth varies, k²h² stands for the operator -div(h² grad), so the volume is kept,
/// and land rises as it is.
class KajiuraFilter {
 public:
  /// `depth` is that of the still water, and not above zero on land. The outermost cells of a grid that `is_cut` from
  /// a larger one keep their rise, as what lies beyond them is no mirror image.
  KajiuraFilter(const Field& depth, bool is_cut);
  KajiuraFilter(const KajiuraFilter&) = delete;
  KajiuraFilter& operator=(const KajiuraFilter&) = delete;

  void apply(GridArray& rise);

 private:
  [[nodiscard]] Field diffusivity(Axis axis) const;
  void record_term();

  GridArray depth_, rate_;
  GridArray older_, newer_, sum_;  // Two Chebyshev polynomials of the operator, and the series so far.
  std::vector<double> coefficients_;
  Array<Dynamic> table_;
  Program term_;
};

}  // namespace shoal::models
