// The built-in advection schemes. The upwind ones work on differences, so that a large mean cancels nothing.
#include <shoal/ocean.hpp>

#include "support/fail.hpp"

namespace shoal {
namespace {

using Cells = std::span<const Expr>;

Expr centered2(Cells c) { return 0.5 * (c[0] + c[1]); }

Expr centered4(Cells c) { return 7.0 / 12 * (c[1] + c[2]) + -1.0 / 12 * (c[0] + c[3]); }

Expr upwind3(Cells c) { return c[1] + 1.0 / 6 * (c[1] - c[0]) + 1.0 / 3 * (c[2] - c[1]); }

std::array<Expr, 4> differences(Cells c) { return {c[1] - c[0], c[2] - c[1], c[3] - c[2], c[4] - c[3]}; }

Expr upwind5(Cells c) {
  const auto [d0, d1, d2, d3] = differences(c);
  return c[2] - 2.0 / 60 * d0 + 11.0 / 60 * d1 + 24.0 / 60 * d2 - 3.0 / 60 * d3;
}

/// Borges et al. (2008), with the power 2. The weights are brought over one denominator, which saves three divisions,
/// and they don't depend on the field's units.
Expr weno_z5(Cells c) {
  const auto [d0, d1, d2, d3] = differences(c);
  const bool is_double = c[2].dtype() == DType::float64;
  const auto roughness = [&](const Expr& curvature, const Expr& slope) {
    return 13.0 / 3 * curvature * curvature + (square(slope) + (is_double ? 1e-45 : 1e-30));
  };
  std::array rough{roughness(d1 - d0, 3 * d1 - d0), roughness(d2 - d1, d1 + d2), roughness(d3 - d2, 3 * d2 - d3)};
  if (!is_double) {
    // Their sixth powers would leave the range of a float.
    const Expr scale = 1 / (rough[0] + rough[1] + rough[2]);
    for (Expr& measure : rough) measure = measure * scale + 1e-8;
  }
  const Expr contrast = square(rough[0] - rough[2]);
  const Expr r0 = square(rough[0]), r1 = square(rough[1]), r2 = square(rough[2]);
  const Expr shared = r0 * (r1 * r2);
  const Expr w0 = fma(contrast, r1 * r2, shared), w1 = fma(contrast, r0 * r2, shared),
             w2 = fma(contrast, r0 * r1, shared);
  const Expr weighted = w0 * (5.0 / 6 * d1 + -1.0 / 3 * d0) + w1 * (d1 + 2 * d2) + w2 * (2 * d2 + -0.5 * d3);
  return c[2] + weighted * (1 / (w0 + 6 * w1 + 3 * w2));  // A GPU is slow to divide a zero.
}

}  // namespace

Ocean::Advection Ocean::Advection::centered(int order) {
  if (order != 2 && order != 4) fail("centred advection is of order 2 or 4, not {}", order);
  return {order / 2, false, order == 2 ? centered2 : centered4, order == 2 ? 1.73 : 1.26};
}

Ocean::Advection Ocean::Advection::upwind(int order) {
  if (order != 3 && order != 5) fail("upwind advection is of order 3 or 5, not {}", order);
  return {(order + 1) / 2, true, order == 3 ? upwind3 : upwind5, order == 3 ? 1.62 : 1.43};
}

Ocean::Advection Ocean::Advection::weno5() { return {3, true, weno_z5, 1.43}; }

}  // namespace shoal
