#include "solvers/dense.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/interruption.hpp"

namespace shoal::detail {
namespace {

/// The solution with all elements but the free ones held at zero.
std::vector<double> solve_for(const std::vector<bool>& is_free, const SymmetricMatrix& a, std::span<const double> b) {
  std::vector<std::size_t> free;
  for (std::size_t i = 0; i < a.size; ++i) {
    if (is_free[i]) free.push_back(i);
  }
  SymmetricMatrix part(free.size());
  std::vector<double> right(free.size()), x(a.size);
  for (std::size_t i = 0; i < free.size(); ++i) {
    right[i] = b[free[i]];
    for (std::size_t j = 0; j <= i; ++j) part(i, j) = a(free[i], free[j]);
  }
  right = Cholesky(std::move(part)).solve(std::move(right));
  for (std::size_t i = 0; i < free.size(); ++i) x[free[i]] = right[i];
  return x;
}

}  // namespace

void SymmetricMatrix::add_outer(std::span<const double> row, double weight) {
  const double* const given = row.data();
  for (std::size_t i = 0; i < size; ++i) {
    const double factor = weight * given[i];
    double* const sums = values.data() + i * size;
    for (std::size_t j = 0; factor != 0 && j <= i; ++j) sums[j] += factor * given[j];
  }
}

void SymmetricMatrix::add(const SymmetricMatrix& other, double weight) {
  for (std::size_t k = 0; k < values.size(); ++k) values[k] += weight * other.values[k];
}

std::vector<double> SymmetricMatrix::times(std::span<const double> vector) const {
  std::vector<double> product(size);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) product[i] += (*this)(i, j) * vector[j];
  }
  return product;
}

double SymmetricMatrix::trace() const {
  double sum = 0;
  for (std::size_t i = 0; i < size; ++i) sum += (*this)(i, i);
  return sum;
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

/// By block principal pivoting (Júdice and Pires 1994): all the elements that are on the wrong side change sides at
/// once, for as long as that makes them fewer, and otherwise only the last does, which can't cycle.
std::vector<double> solve_nonnegative(const SymmetricMatrix& a, std::span<const double> b,
                                      std::span<const double> guess) {
  std::vector<bool> is_free(a.size);
  double slack = 0;
  for (std::size_t i = 0; i < a.size; ++i) {
    is_free[i] = guess[i] > 0;
    slack = std::max(slack, 1e-10 * std::abs(b[i]));
  }
  constexpr int patience = 5;
  std::size_t fewest = a.size + 1;
  for (int chances = patience;;) {
    Interruptible::check();
    std::vector<double> x = solve_for(is_free, a, b);
    const std::vector<double> product = a.times(x);
    std::vector<std::size_t> wrong;
    for (std::size_t i = 0; i < a.size; ++i) {
      if (is_free[i] ? x[i] < 0 : product[i] < b[i] - slack) wrong.push_back(i);
    }
    if (wrong.empty()) return x;
    chances = wrong.size() < fewest ? patience : chances - 1;
    fewest = std::min(fewest, wrong.size());
    for (const std::size_t i : std::span(wrong).last(chances < 0 ? 1 : wrong.size())) is_free[i] = !is_free[i];
  }
}

}  // namespace shoal::detail
