#pragma once

// Small symmetric systems, on the host.

#include <cstddef>
#include <span>
#include <vector>

namespace shoal::detail {

/// Only its lower triangle counts.
struct SymmetricMatrix {
  explicit SymmetricMatrix(std::size_t rows) : size(rows), values(rows * rows) {}

  double& operator()(std::size_t i, std::size_t j) { return values[i < j ? j * size + i : i * size + j]; }
  double operator()(std::size_t i, std::size_t j) const { return values[i < j ? j * size + i : i * size + j]; }
  /// Adds `weight` times the product of `row` with itself, as one more equation does to the normal equations.
  void add_outer(std::span<const double> row, double weight);
  void add(const SymmetricMatrix& other, double weight);
  [[nodiscard]] std::vector<double> times(std::span<const double> vector) const;
  [[nodiscard]] double trace() const;

  std::size_t size;
  std::vector<double> values;
};

/// The factor of a positive definite matrix.
class Cholesky {
 public:
  explicit Cholesky(SymmetricMatrix matrix);

  [[nodiscard]] std::vector<double> solve(std::vector<double> right) const;
  [[nodiscard]] double log_determinant() const;

 private:
  SymmetricMatrix factor_;
};

/// The x with no negative element at which x A x / 2 - b x is least, for a positive definite A. The search starts from
/// the elements that are above zero in `guess`.
std::vector<double> solve_nonnegative(const SymmetricMatrix& a, std::span<const double> b,
                                      std::span<const double> guess);

}  // namespace shoal::detail
