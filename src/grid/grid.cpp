#include <algorithm>
#include <cmath>
#include <shoal/grid.hpp>

#include "grid/internals.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace {

/// An array of one value for each point along an axis, shaped to broadcast.
Expr line(const Grid& grid, Axis axis, const std::vector<double>& values) {
  Shape shape;
  for (std::size_t k = grid.axes().size(); k-- > 0;) {
    shape.push_back(grid.axes()[k] == axis ? static_cast<std::int64_t>(values.size()) : 1);
  }
  auto array = zeros(shape, grid.precision(), grid.device());
  array.upload(values);
  return array;
}

AxisMetrics axis_metrics(const Grid& grid, Axis axis, double metres_per_unit) {
  const GridAxis& cells = grid[axis];
  if (!cells.is_stretched()) {
    const double inverse = cells.topology() == Topology::flat ? 0 : 1 / (cells.width(0) * metres_per_unit);
    return {{inverse, inverse}, std::nullopt};
  }
  std::vector<double> at_centers, at_faces, upper_weights;
  for (std::int64_t i = 0; i <= cells.cells(); ++i) {
    // The cell beyond an end mirrors the one inside it.
    const double below = cells.width(std::max<std::int64_t>(i - 1, 0));
    const double above = cells.width(std::min(i, cells.cells() - 1));
    if (i < cells.cells()) at_centers.push_back(1 / (above * metres_per_unit));
    at_faces.push_back(2 / ((below + above) * metres_per_unit));
    upper_weights.push_back(below / (below + above));
  }
  return {{line(grid, axis, at_centers), line(grid, axis, at_faces)}, line(grid, axis, upper_weights)};
}

void check_sphere(const Geometry& geometry) {
  const GridAxis &lon = geometry.x, &lat = geometry.y;
  if (lon.topology() == Topology::flat || lat.topology() != Topology::bounded) {
    fail("a grid on a sphere needs longitudes, and latitudes that are bounded");
  }
  if (lon.is_stretched() || lat.is_stretched()) fail("on a sphere only z can be stretched");
  if (lat.face(0) < -90 || lat.face(lat.cells()) > 90) {
    fail("latitudes run from {:g} to {:g}, but must lie between -90 and 90", lat.face(0), lat.face(lat.cells()));
  }
  const double span = lon.face(lon.cells()) - lon.face(0);
  if (span > 360 + 1e-6) fail("longitudes span {:g} degrees, but a sphere has 360", span);
}

}  // namespace

GridAxis::GridAxis(double lower, double upper, std::int64_t cells, Topology topology) {
  if (topology == Topology::flat) return;
  if (!(lower < upper) || !std::isfinite(upper - lower) || cells < 1) {
    fail("an axis needs a lower end below its upper one, and at least one cell; this has {} from {:g} to {:g}", cells,
         lower, upper);
  }
  topology_ = topology;
  lower_ = lower;
  upper_ = upper;
  cells_ = cells;
}

GridAxis GridAxis::stretched(std::vector<double> face_positions) {
  const auto disorder = std::ranges::adjacent_find(face_positions, [](double a, double b) { return !(a < b); });
  if (face_positions.size() < 2 || disorder != face_positions.end()) {
    fail("a stretched axis needs two faces or more, in ascending order");
  }
  GridAxis axis(face_positions.front(), face_positions.back(), static_cast<std::int64_t>(face_positions.size()) - 1);
  axis.faces_ = std::move(face_positions);
  return axis;
}

double GridAxis::face(std::int64_t i) const {
  if (!is_stretched()) return i == cells_ ? upper_ : lower_ + width(i) * static_cast<double>(i);
  if (i < 0 || i > cells_) fail("a stretched axis of {0} cells has the faces 0 to {0}, but not {1}", cells_, i);
  return faces_[static_cast<std::size_t>(i)];
}

double GridAxis::width(std::int64_t i) const {
  return is_stretched() ? face(i + 1) - face(i) : (upper_ - lower_) / static_cast<double>(cells_);
}

Grid::Grid(Geometry geometry, DType precision, const Device& device) {
  if (precision != DType::float32 && precision != DType::float64) fail("a grid's precision is float32 or float64");
  if (!(geometry.radius >= 0)) fail("a grid's radius is above zero, or 0 for a plane");
  const double degree = geometry.radius * radians_per_degree;
  if (degree > 0) check_sphere(geometry);

  const auto state = std::make_shared<State>(State{std::move(geometry), precision, device});
  state_ = state;
  for (const Axis axis : every_axis) {
    if ((*this)[axis].topology() != Topology::flat) state->axes.push_back(axis);
  }
  if (state->axes.empty()) fail("a grid needs an axis that is not flat");
  for (const Axis axis : every_axis) {
    state->metrics[index_of(axis)] = axis_metrics(*this, axis, degree > 0 && axis != Axis::z ? degree : 1);
  }
  if (degree == 0) return;

  const auto cosine = [](double lat) { return std::abs(lat) < 90 ? std::cos(lat * radians_per_degree) : 0; };
  for (const std::size_t on_faces : {0, 1}) {
    const Location where = on_faces != 0 ? faces(Axis::y) : centers;
    const auto over_cosine = [&](Axis axis) {
      const double length = (*this)[axis].width(0) * degree;
      return profile(Axis::y, where, [&](double lat) { return cosine(lat) > 0 ? 1 / (length * cosine(lat)) : 0; });
    };
    state->inverse_dx[on_faces] = over_cosine(Axis::x);
    state->inverse_dy_over_cosine[on_faces] = over_cosine(Axis::y);
  }
  const auto cosines = [&](double cells_north) {
    const double offset = cells_north * state->geometry.y.width(0);
    return profile(Axis::y, faces(Axis::y), [&](double lat) { return cosine(lat + offset); });
  };
  state->cosine_at_faces = cosines(0);
  state->cosine_beside_faces = {cosines(-0.5), cosines(0.5)};
}

const Geometry& Grid::geometry() const { return state_->geometry; }
const std::vector<Axis>& Grid::axes() const { return state_->axes; }
DType Grid::precision() const { return state_->precision; }
const Device& Grid::device() const { return state_->device; }

const GridAxis& Grid::operator[](Axis axis) const {
  return axis == Axis::x ? geometry().x : axis == Axis::y ? geometry().y : geometry().z;
}

Shape Grid::shape(Location where) const {
  Shape lengths;
  for (auto axis = axes().rbegin(); axis != axes().rend(); ++axis) {
    lengths.push_back(point_count((*this)[*axis], where.on_faces(*axis)));
  }
  return lengths;
}

Expr Grid::profile(Axis axis, Location where, const std::function<double(double)>& function) const {
  std::vector<double> values = positions((*this)[axis], where.on_faces(axis));
  std::ranges::transform(values, values.begin(), function);
  const bool constant = std::ranges::all_of(values, [&](double value) { return value == values[0]; });
  return constant ? Expr(values[0]) : line(*this, axis, values);
}

Expr Grid::inverse_spacing(Axis axis, Location where) const {
  if (axis == Axis::x && geometry().radius > 0) return state_->inverse_dx[where.on_faces(Axis::y) ? 1 : 0];
  return state_->metrics[index_of(axis)].inverse_spacing[where.on_faces(axis) ? 1 : 0];
}

}  // namespace shoal
