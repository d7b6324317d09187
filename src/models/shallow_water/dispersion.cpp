#include "models/shallow_water/dispersion.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/shallow_water/airy_polynomial.hpp"
#include "models/shallow_water/fixed_coast.hpp"
#include "models/shallow_water/solver.hpp"

namespace shoal::models {
namespace {

/// The compiler writes out a loop of up to 8 turns. From 6 terms on, that is slower than a longer loop in one pass.
constexpr std::size_t most_terms_written_out = 5, fewest_terms_in_a_loop = 10;

/// (kh)² / k² on the faces along an axis.
Field squared_depth(const GridArray& still_depth, Axis axis, double gravity, double dt) {
  const Boundary coast = Boundary::outside(land);
  const Field depth = max(interpolate(Field(still_depth).with(axis, coast, coast), axis), 0);
  // The scheme slows short waves by itself, as if (dx² - c² dt²) / 4 were added here.
  const Expr dx = 1 / depth.grid().inverse_spacing(axis, faces(axis));
  return where(depth > 0, max(depth * (depth + gravity * dt * dt / 4) - dx * dx / 4, 0), 0);
}

/// A column with a value for each row of cells, or of faces.
template <class Value>
Array<Dynamic> by_row(const Grid& grid, Location where, const Value& value_of) {
  const Shape shape = grid.axes().size() == 1 ? Shape{1} : Shape{grid.shape(where)[0], 1};
  std::vector<double> values;
  for (std::int64_t row = 0; row < shape[0]; ++row) values.push_back(value_of(row));
  Array<Dynamic> column = zeros(shape, grid.precision(), grid.device());
  column.upload(values);
  return column;
}

Array<Dynamic> table_of(const Grid& grid, const std::vector<double>& values, const std::string& name) {
  Array<Dynamic> table = zeros({values.size()}, grid.precision(), grid.device()).named(name);
  table.upload(values);
  return table;
}

}  // namespace

Dispersion::Dispersion(const GridArray& depth, double gravity, double dt) {
  const Grid& grid = depth.grid();
  Expr row_sum = 0;  // Gershgorin's bound on the eigenvalues of L.
  for (const Axis axis : grid.axes()) {
    weights_.emplace_back(grid, faces(axis), "dispersion") = squared_depth(depth, axis, gravity, dt);
    row_sum += 4 * interpolate(weights_.back(), axis).values() * square(grid.inverse_spacing(axis));
  }
  // Rounded up, so that devices and similar models get the same polynomial.
  const double bound = std::exp2(std::ceil(8 * std::log2(std::max(1.01 * amax(row_sum).item(), 0.1))) / 8);
  AiryPolynomial polynomial(bound);
  if (const std::size_t terms = polynomial.terms.size();
      terms > most_terms_written_out && terms < fewest_terms_in_a_loop)
    polynomial = AiryPolynomial(bound, fewest_terms_in_a_loop);
  terms_ = table_of(grid, polynomial.terms, "dispersion_terms");
  nodes_ = table_of(grid, polynomial.nodes, "dispersion_nodes");

  for (const Axis axis : grid.axes()) {
    const Expr lengths = by_row(grid, faces(axis), [&](std::int64_t row) { return face_length(grid, axis, row); });
    GridArray& weight = weights_[index_of(axis)];
    weight = weight * (lengths * grid.inverse_spacing(axis, faces(axis)));
  }
  inverse_areas_ = by_row(grid, centers, [&](std::int64_t row) { return 4 / bound / cell_area(grid, row); });
}

bool Dispersion::has_loop() const { return std::cmp_greater(terms_.size(), most_terms_written_out); }

Field Dispersion::curvature(const Field& f) const {
  const auto along = [&](Axis axis) { return difference(weights_[index_of(axis)] * difference(f, axis), axis); };
  return (weights_.size() == 1 ? along(Axis::x) : along(Axis::x) + along(Axis::y)) * Expr(inverse_areas_);
}

Field Dispersion::head(const GridArray& surface) const {
  // Starting from the curvature keeps the rounding as small as that is.
  GridArray bend(surface.grid()), correction(surface.grid());
  bend = curvature(surface);
  correction = Expr(terms_(0)) * bend;
  repeat(terms_.size() - 1, [&](const Index& turn) {
    correction = Expr(terms_(turn + 1)) * bend + (Expr(nodes_(turn + 1)) * correction + curvature(correction));
  });
  return (surface + correction).with(Axis::x, {}, {}).with(Axis::y, {}, {});
}

}  // namespace shoal::models
