#include "models/shallow_water/dispersion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "grid/places.hpp"
#include "models/shallow_water/fixed_coast.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Row = std::vector<double>;

/// Of a symmetric, positive definite matrix, whose last column is the right side.
Row solve(std::vector<Row> matrix) {
  const std::size_t n = matrix.size();
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = i + 1; j < n; ++j) {
      const double factor = matrix[i][j] / matrix[i][i];
      for (std::size_t k = j; k <= n; ++k) matrix[j][k] -= factor * matrix[i][k];
    }
  }
  Row x(n);
  for (std::size_t i = n; i-- > 0;) {
    x[i] = matrix[i][n];
    for (std::size_t k = i + 1; k < n; ++k) x[i] -= matrix[i][k] * x[k];
    x[i] /= matrix[i][i];
  }
  return x;
}

/// Least squares with so many terms, if the result is within the tolerance everywhere: 0.6% of the factor at kh = 1,
/// which is 0.3% of the period; less for longer waves; and for the shortest, only what keeps it above zero.
std::optional<Row> fit(double bound, std::size_t terms) {
  const std::size_t samples = 8 * terms + 64;
  std::vector<Row> equations(samples, Row(terms + 1)), normal(terms, Row(terms + 1));
  for (std::size_t k = 0; k < samples; ++k) {
    const double angle = std::numbers::pi * (static_cast<double>(k) + 0.5) / static_cast<double>(samples);
    const double kh = std::sqrt(bound) * std::cos(angle / 2), factor = std::tanh(kh) / kh;
    const double tolerance = factor * std::min(0.006 * std::max(kh * kh, std::pow(kh, 5)), 0.9);
    Row& row = equations[k];
    for (std::size_t j = 0; j < terms; ++j) row[j] = std::cos(static_cast<double>(j) * angle) * kh * kh / tolerance;
    row[terms] = (1 - factor) / tolerance;
    for (std::size_t i = 0; i < terms; ++i) {
      for (std::size_t j = i; j <= terms; ++j) normal[i][j] += row[i] * row[j];
    }
  }
  const Row series = solve(std::move(normal));
  const auto is_close = [&](const Row& row) {
    return std::abs(std::inner_product(series.begin(), series.end(), row.begin(), -row[terms])) <= 1;
  };
  return std::ranges::all_of(equations, is_close) ? std::optional(series) : std::nullopt;
}

Row shortest_series(double bound) {
  constexpr double largest_bound = 2e5;
  if (bound > largest_bound) {
    fail("for dispersion the cells are too small beside the depth: take them at least {:.2g} times as large",
         std::sqrt(bound / largest_bound));
  }
  for (auto terms = std::max<std::size_t>(static_cast<std::size_t>(1.25 * std::sqrt(bound)), 1);;
       terms += 1 + terms / 16) {
    if (auto series = fit(bound, terms)) return std::move(*series);
  }
}

}  // namespace

Dispersion::Dispersion(const GridArray& depth, double gravity, double dt) : depth_(depth), gravity_(gravity), dt_(dt) {
  const Grid& grid = depth.grid();
  Expr row_sum = 0;  // Gershgorin's bound.
  for (const Axis axis : grid.axes())
    row_sum += 4 * interpolate(squared_depth(axis), axis).values() * square(grid.inverse_spacing(axis));
  // Rounded up, so that devices and similar models get the same polynomial.
  bound_ = std::exp2(std::ceil(8 * std::log2(std::max(1.01 * amax(row_sum).item(), 0.1))) / 8);
  terms_ = shortest_series(bound_);
  table_ = zeros({terms_.size()}, grid.precision(), grid.device()).named("dispersion");
  table_.upload(terms_);
}

Field Dispersion::squared_depth(Axis axis) const {
  const Boundary coast = Boundary::outside(land);
  const Field depth = max(interpolate(Field(depth_).with(axis, coast, coast), axis), 0);
  // The scheme slows short waves by itself, as if (dx² - c² dt²) / 4 were added here.
  const Expr dx = 1 / depth.grid().inverse_spacing(axis, faces(axis));
  return where(depth > 0, max(depth * (depth + gravity_ * dt_ * dt_ / 4) - dx * dx / 4, 0), 0);
}

Field Dispersion::curvature(const Field& f, double scale) const {
  const Grid& grid = f.grid();
  std::vector<Field> flux;
  for (const Axis axis : grid.axes())
    flux.push_back(squared_depth(axis) * (scale * grid.inverse_spacing(axis, faces(axis))) * difference(f, axis));
  return divergence(flux);
}

Field Dispersion::head(const GridArray& surface) const {
  // Clenshaw's recurrence in X = 2 L / bound - 1, whose eigenvalues lie between -1 and 1.
  const double scale = 4 / bound_;
  const auto twice_x = [&](const Field& f) { return -curvature(f, scale) - 2 * f; };
  GridArray bend(surface.grid()), last(surface.grid()), before(surface.grid());
  bend = curvature(surface, scale);
  const auto recur = [&](const Expr& term) {
    before = term * bend + twice_x(last) - before;
    swap(last, before);
  };
  const auto highest = std::ssize(terms_) - 1;
  if (highest == 0) return (surface + terms_[0] / scale * bend).with(Axis::x, {}, {}).with(Axis::y, {}, {});
  last = terms_.back() * bend;
  // A short recurrence is written out, so that it fuses with the rest of the step.
  if (constexpr std::int64_t most_written_out = 16; highest <= most_written_out) {
    for (std::size_t k = terms_.size() - 2; k > 0; --k) recur(terms_[k]);
  } else {
    repeat(highest - 1, [&](const Index& turn) { recur(table_(highest - 1 - turn)); });
  }
  before = surface + (terms_[0] * bend + 0.5 * twice_x(last) - before) * (1 / scale);
  return before;
}

}  // namespace shoal::models
