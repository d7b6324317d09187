#include "solvers/dense.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace shoal::detail {

void SymmetricMatrix::add_outer(std::span<const double> row, double weight) {
  const double* const given = row.data();
  for (std::size_t i = 0; i < size; ++i) {
    const double factor = weight * given[i];
    double* const sums = values.data() + i * size;
    for (std::size_t j = 0; factor != 0 && j <= i; ++j) sums[j] += factor * given[j];
  }
}

Cholesky::Cholesky(SymmetricMatrix matrix) : factor_(std::move(matrix)) {
  const std::size_t n = factor_.size;
  for (std::size_t i = 0; i < n; ++i) {
    double* const row = factor_.values.data() + i * n;
    for (std::size_t j = 0; j <= i; ++j) {
      const double* const above = factor_.values.data() + j * n;
      const double rest = row[j] - std::transform_reduce(row, row + j, above, 0.0);
      // Rounding may take all of a pivot that is nearly zero.
      row[j] = j < i ? rest / above[j] : std::sqrt(std::max(rest, 1e-15 * row[j] + 1e-300));
    }
  }
}

std::vector<double> Cholesky::solve(std::vector<double> right) const {
  const std::size_t n = factor_.size;
  for (std::size_t i = 0; i < n; ++i) {
    const double* const row = factor_.values.data() + i * n;
    right[i] = (right[i] - std::transform_reduce(row, row + i, right.data(), 0.0)) / row[i];
  }
  for (std::size_t i = n; i-- > 0;) {
    right[i] /= factor_(i, i);
    for (std::size_t j = 0; j < i; ++j) right[j] -= factor_(i, j) * right[i];
  }
  return right;
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (std::size_t i = 0; i < factor_.size; ++i) sum += 2 * std::log(factor_(i, i));
  return sum;
}

}  // namespace shoal::detail
