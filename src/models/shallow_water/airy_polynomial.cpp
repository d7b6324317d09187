#include "models/shallow_water/airy_polynomial.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>

#include "solvers/dense.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Row = std::vector<double>;

/// The angles of Chebyshev's points, at which x = 2 + 2 cos(angle).
Row sample_angles(std::size_t terms) {
  Row angles(8 * terms + 64);
  for (std::size_t k = 0; k < angles.size(); ++k)
    angles[k] = std::numbers::pi * (static_cast<double>(k) + 0.5) / static_cast<double>(angles.size());
  return angles;
}

double position(double angle) { return 2 + 2 * std::cos(angle); }

/// A series for r in so many of Chebyshev's polynomials, if one is within the tolerance everywhere. Least squares tend
/// to the least greatest error as each round weighs the samples by their last errors (Lawson's algorithm).
std::optional<Row> fit(double bound, std::size_t terms) {
  std::vector<Row> equations;
  Row wanted;
  for (const double angle : sample_angles(terms)) {
    const double x = position(angle), kh = std::sqrt(bound * x / 4), factor = std::tanh(kh) / kh;
    const double tolerance = factor * std::min(0.01 * std::max(kh * kh, std::pow(kh, 5)), 0.9);
    Row& row = equations.emplace_back(terms);
    for (std::size_t j = 0; j < terms; ++j) row[j] = std::cos(static_cast<double>(j) * angle) * x / tolerance;
    wanted.push_back((1 - factor) / tolerance);
  }
  // A round takes time as the cube of the terms.
  const int rounds = terms <= 64 ? 20 : 1;
  Row weights(wanted.size(), 1);
  for (int round = 0; round < rounds; ++round) {
    detail::SymmetricMatrix normal(terms);
    Row right(terms);
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      normal.add_outer(equations[k], weights[k]);
      for (std::size_t j = 0; j < terms; ++j) right[j] += weights[k] * equations[k][j] * wanted[k];
    }
    const Row series = detail::Cholesky(std::move(normal)).solve(std::move(right));
    double worst = 0;
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      const double error = std::abs(std::inner_product(series.begin(), series.end(), equations[k].begin(), -wanted[k]));
      worst = std::max(worst, error);
      weights[k] *= error;
    }
    if (worst <= 1) return series;
  }
  return {};
}

Row shortest_series(double bound, std::size_t fewest_terms) {
  constexpr double largest_bound = 2e5;
  if (bound > largest_bound) {
    fail("for dispersion the cells are too small beside the depth: take them at least {:.2g} times as large",
         std::sqrt(bound / largest_bound));
  }
  for (auto terms = std::max(static_cast<std::size_t>(0.95 * std::sqrt(bound)), fewest_terms);;
       terms += 1 + terms / 16) {
    if (auto series = fit(bound, terms)) return std::move(*series);
  }
}

/// Each is the sample whose distances to the earlier ones have the greatest product.
Row leja_angles(std::size_t count) {
  const Row samples = sample_angles(count);
  Row chosen{samples.back()}, products(samples.size(), 1);
  while (chosen.size() < count) {
    for (std::size_t k = 0; k < samples.size(); ++k)
      products[k] *= std::abs(position(samples[k]) - position(chosen.back()));
    chosen.push_back(samples[std::ranges::max_element(products) - products.begin()]);
  }
  return chosen;
}

}  // namespace

AiryPolynomial::AiryPolynomial(double bound, std::size_t fewest_terms) {
  const Row series = shortest_series(bound, fewest_terms);
  for (const double angle : leja_angles(series.size())) {
    double term = 0;
    for (std::size_t j = 0; j < series.size(); ++j) term += series[j] * std::cos(static_cast<double>(j) * angle);
    for (std::size_t k = 0; k < terms.size(); ++k) term = (term - terms[k]) / (nodes[k] - position(angle));
    terms.push_back(term);
    nodes.push_back(position(angle));
  }
  std::ranges::reverse(terms);
  std::ranges::reverse(nodes);
}

}  // namespace shoal::models
