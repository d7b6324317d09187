#pragma once

#include <vector>

namespace shoal::models {

/// Airy's factor tanh(kh) / kh as 1 - x r(x), for x = 4 (kh)² / bound from 0 to 4. The polynomial r is in Newton's
/// form:
///
///     r = terms[0];  r = terms[k] + (nodes[k] - x) r    for k = 1, 2, ...
///
/// That takes one array on a grid, where Clenshaw's recurrence takes two. The nodes are Leja's, on an interval of
/// length 4, so no partial result grows large.
struct AiryPolynomial {
  /// With as few terms as the tolerance allows: 1% of the factor at kh = 1, which is 0.5% of the period; less for
  /// longer waves; and for the shortest, only what keeps it above zero.
  explicit AiryPolynomial(double bound, std::size_t fewest_terms = 1);

  std::vector<double> terms, nodes;
};

}  // namespace shoal::models
