// The built-in closures. A user's own is a function of the same kind.
#include <cmath>

#include "grid/places.hpp"
#include "models/ocean/operators.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace {

using models::moved;
using models::Total;

/// The geometric mean of a cell's sides, squared.
Expr filter_area(const Grid& grid) {
  double even_sides = 1;
  for (const Axis axis : grid.axes()) even_sides *= grid[axis].is_stretched() ? 1 : grid[axis].width(0);
  const double power = 2.0 / static_cast<double>(grid.axes().size());
  if (!grid[Axis::z].is_stretched()) return std::pow(even_sides, power);
  return pow(even_sides / grid.inverse_spacing(Axis::z), power);
}

/// The derivatives at the centres, along each axis that is not flat.
std::vector<Field> centered_gradient(const Field& f) {
  std::vector<Field> slopes = gradient(f);
  for (Field& slope : slopes) slope = moved(slope, centers);
  return slopes;
}

/// What the flow's gradients produce of small scales in some fields, over the variance of the fields' gradients.
Field least_mixing(const Ocean::Flow& flow, std::span<const Field> fields, double coefficient) {
  const Grid& grid = flow.velocity[0].grid();
  const std::vector<Axis>& axes = grid.axes();
  Total production, variance;
  for (const Field& field : fields) {
    const std::vector<Field> slopes = centered_gradient(field);
    for (std::size_t k = 0; k < axes.size(); ++k) {
      Total stretching;
      for (std::size_t i = 0; i < axes.size(); ++i) {
        stretching += centered_gradient(flow.velocity[index_of(axes[i])])[k] * slopes[i];
      }
      const Expr area = grid[axes[k]].is_stretched() ? 1 / square(grid.inverse_spacing(axes[k]))
                                                     : Expr(square(grid[axes[k]].width(0)));
      production += area * slopes[k] * stretching.field();
      variance += square(slopes[k]);
    }
  }
  return where(production.field() < 0 && variance.field() > 0, -coefficient * production.field() / variance.field(), 0);
}

}  // namespace

Ocean::Closure Ocean::smagorinsky(double coefficient, double prandtl) {
  if (!(coefficient > 0 && prandtl > 0)) fail("Smagorinsky's coefficient and Prandtl number must be above zero");
  return [=](const Flow& flow) {
    const Grid& grid = flow.velocity[0].grid();
    Total strain_squared;
    for (const Axis j : grid.axes()) {
      for (const Axis i : every_axis) {
        if (i > j && grid[i].topology() != Topology::flat) continue;  // Each pair counts once.
        strain_squared += (i == j ? 0.5 : 1) * moved(square(models::twice_strain(flow, i, j)), centers);
      }
    }
    Field rate_squared = strain_squared.field();
    if (flow.buoyancy) {
      const Field stability = max(moved(derivative(*flow.buoyancy, Axis::z), centers), 0);
      rate_squared = max(rate_squared - (1 / prandtl) * stability, 0);
    }
    return Mixing{square(coefficient) * filter_area(grid) * sqrt(rate_squared), {}, prandtl};
  };
}

// Rozema et al. (2015) for the viscosity, and Abkar, Bae and Moin (2016) for the diffusivities.
Ocean::Closure Ocean::minimum_dissipation(double coefficient) {
  if (!(coefficient > 0)) fail("the coefficient of minimum dissipation must be above zero");
  return [=](const Flow& flow) {
    Mixing mixing{least_mixing(flow, flow.velocity, coefficient)};
    for (const Field& tracer : flow.tracers)
      mixing.diffusivities.push_back(least_mixing(flow, {&tracer, 1}, coefficient));
    return mixing;
  };
}

}  // namespace shoal
