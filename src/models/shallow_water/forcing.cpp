#include "models/shallow_water/forcing.hpp"

#include <algorithm>

#include "models/shallow_water/solver.hpp"

namespace shoal::models {

Array<double> sample_points(const Device& device) {
  std::vector<double> points(32);
  for (std::size_t k = 0; k < points.size(); ++k)
    points[k] = (static_cast<double>(k) + 0.5) / static_cast<double>(points.size());
  return from_vector(points, {points.size()}, device);
}

Expr mean_over(const OverTime& function, const Array<double>& sample_points, const Expr& start, const Expr& dt) {
  const Expr values = cast<double>(function(start + dt * sample_points));
  return values.rank() == 0 ? values : mean(values, 0);
}

std::array<double, 2> span_on(const Grid& grid, const GridSide& side, const ShallowWater::Edge& kind) {
  const GridAxis& along = grid[side.along()];
  if (along.topology() == Topology::flat) return {0, 1};
  const double lower = std::max(kind.span[0], along.face(0));
  return {lower, std::max(lower, std::min(kind.span[1], along.face(along.cells())))};
}

River::River(const Grid& grid, const GridSide& side, const ShallowWater::Edge& kind, const std::optional<Field>& takes)
    : at(side),
      function_(kind.discharge),
      points_(sample_points(grid.device())),
      discharge_(zeros({}, grid.precision(), grid.device()).named("discharge")) {
  const Perimeter line(grid, all_cells(grid), {side});
  const GridAxis& along = grid[side.along()];
  const std::array<double, 2> span = span_on(grid, side, kind);
  const Array<Dynamic> overlaps = line.line(DType::float64, [&](const GridSide&, std::int64_t k) {
    if (along.topology() == Topology::flat) return 1.0;
    return std::max(std::min(span[1], along.face(k + 1)) - std::max(span[0], along.face(k)), 0.0) / along.width(0);
  });
  Expr weights = line.part(overlaps, side);
  if (takes) weights = where(edge(*takes, side.axis, side.side), weights, 0);
  const Expr width = sum(weights) * face_length(grid, side.axis, line.faces(side).south);
  shares_ = zeros(weights.shape(), grid.precision(), grid.device()).named("river");
  shares_ = where(width > 0, weights / width, 0);
}

void River::update(const Expr& start, const Expr& dt) { discharge_ = mean_over(function_, points_, start, dt); }

Rain::Rain(const Grid& grid, RainRate rate) : rate_(std::move(rate)), points_(sample_points(grid.device())) {
  const std::int64_t nx = grid[Axis::x].cells(), ny = grid[Axis::y].cells();
  x_ = from_vector(positions(grid[Axis::x], false), {nx}, grid.device());
  y_ = from_vector(positions(grid[Axis::y], false), grid.axes().size() == 1 ? Shape{1} : Shape{ny, 1}, grid.device());
  const Shape shape = rate_(x_, y_, points_(0)).rank() == 0 ? Shape{} : grid.shape();
  total_ = zeros<double>(shape, grid.device()).named("rain_so_far");
  in_step_ = zeros(shape, grid.precision(), grid.device()).named("rain");
}

Expr Rain::fall(const Expr& start, const Expr& dt) {
  const auto rate_at = [&](const Expr& time) { return max(cast<double>(rate_(x_, y_, time)), 0); };
  const Expr rate = total_.rank() == 0 ? mean_over(rate_at, points_, start, dt) : rate_at(start + 0.5 * dt);
  const Expr before = total_, after = before + dt * rate;
  // A step's rain is near the last digit of a float's depth, and would be rounded the same way every time. In whole
  // drops of a micrometre it adds exactly to any height under 16 m.
  constexpr double drop = 0x1p-20;
  const auto drops = [](const Expr& depth) { return floor(depth * (1 / drop) + 0.5); };
  in_step_ = in_step_.dtype() == DType::float32 ? drop * (drops(after) - drops(before)) : dt * rate;
  total_ = after;
  return in_step_;
}

}  // namespace shoal::models
