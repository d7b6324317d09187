// 1 / cosh(sqrt(A)) as a Chebyshev series in the operator A, which takes about eight terms for each cell in a depth.
#include "models/shallow_water/kajiura.hpp"

#include <cmath>
#include <numbers>

namespace shoal::models {
namespace {

/// Of the function on eigenvalues from 0 to `top`, to about 1e-5. They add up to 1 at an eigenvalue of 0.
std::vector<double> chebyshev_series(double top) {
  constexpr double pi = std::numbers::pi;
  const auto terms = static_cast<std::size_t>(4 + 12 * std::sqrt(top) / pi), nodes = 2 * terms;
  std::vector<double> coefficients(terms);
  for (std::size_t node = 0; node < nodes; ++node) {
    const double angle = pi * (static_cast<double>(node) + 0.5) / static_cast<double>(nodes);
    const double value = 1 / std::cosh(std::sqrt(top) * std::sin(angle / 2));
    for (std::size_t k = 1; k < terms && value > 1e-12; ++k)
      coefficients[k] += 2 * value * std::cos(static_cast<double>(k) * angle) / static_cast<double>(nodes);
  }
  coefficients[0] = 1;
  for (std::size_t k = 1; k < terms; ++k) coefficients[0] -= coefficients[k];
  return coefficients;
}

}  // namespace

KajiuraFilter::KajiuraFilter(const Field& depth, bool is_cut)
    : depth_(depth.grid()), rate_(depth.grid()), older_(depth.grid()), newer_(depth.grid()), sum_(depth.grid()) {
  const Grid& grid = depth.grid();
  depth_ = max(depth, 0);
  for (const Axis axis : grid.axes())  // Gershgorin's bound on the eigenvalues.
    rate_ += 4 * interpolate(diffusivity(axis), axis) * square(grid.inverse_spacing(axis));
  const double top = 1.05 * amax(rate_.values()).item() + 1e-3;
  rate_ = 4 / top;
  for (const Axis axis : grid.axes()) {
    if (!is_cut || grid[axis].topology() != Topology::bounded) continue;
    for (const Side side : {Side::lower, Side::upper}) rate_.set_edge(axis, side, 0);
  }
  coefficients_ = chebyshev_series(top);
  table_ = zeros({coefficients_.size()}, grid.precision(), grid.device());
  table_.upload(coefficients_);
  term_ = compile([this] { record_term(); }, {.tune = false});
}

Field KajiuraFilter::diffusivity(Axis axis) const {
  return square(min(neighbor(depth_, axis, Side::lower), neighbor(depth_, axis, Side::upper)));
}

/// T(k + 1) = 2 B T(k) - T(k - 1), where B = 1 - 2 A / top. The first term is half of that, with T(-1) taken as 0.
void KajiuraFilter::record_term() {
  const Grid& grid = depth_.grid();
  std::vector<Field> flux;
  for (const Axis axis : grid.axes()) flux.push_back(diffusivity(axis) * derivative(newer_, axis));
  const Index k = step_index() % (coefficients_.size() - 1);
  older_ = cast(where(k == 0, 0.5, 1.0), grid.precision()) * (2 * newer_ - older_ + rate_ * divergence(flux));
  swap(older_, newer_);
  sum_ += table_(k + 1) * newer_;
}

void KajiuraFilter::apply(GridArray& rise) {
  older_ = 0;
  newer_ = rise;
  sum_ = table_(0) * rise;
  term_.set_steps_run(0);
  term_.run(std::ssize(coefficients_) - 1);
  rise = sum_;
}

}  // namespace shoal::models
