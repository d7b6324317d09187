#include "models/shallow_water/open_sides.hpp"

#include <algorithm>
#include <cmath>

#include "models/shallow_water/solver.hpp"

namespace shoal::models {
namespace {

/// The water at the start, and what kind it is where it meets a side: sea, a sheet on a slope, or a reservoir.
class Start {
 public:
  Start(const Field& w, const Basin& basin, const std::vector<GridSide>& open)
      : depth(depth_of(w, basin)), surface(w + max(basin.bed, 0)), wet(depth > basin.dry_depth), basin_(basin) {
    const auto lowest = [](const Expr& heights) { return amin(heights).item(); };
    const Field levels = where(wet, surface, never);
    const double low = lowest(levels.values()), high = -lowest(where(wet, -surface, never).values());
    is_still_sea = low > high || (low == 0 && high == 0);
    if (is_still_sea) return;
    lowest_dry_ = lowest(where(wet, never, basin.bed).values());
    base_level_ = sum(cast<double>(where(wet, surface, 0).values())).item() / sum(wet.values()).item();
    for (const auto& [axis, side] : open) base_level_ = std::min(base_level_, lowest(edge(levels, axis, side)));
    ripple_ = 0.2 * (high - low) + basin.dry_depth;
  }

  /// Water that is not the sea, and stands above dry ground.
  [[nodiscard]] Field may_flood() const {
    return wet && abs(surface) > 0.2 * depth && surface > lowest_dry_ + basin_.dry_depth;
  }
  /// That, or water that stands well above both the sea and other water.
  [[nodiscard]] Field has_head() const {
    return may_flood() || (wet && min(abs(surface), surface - base_level_) > ripple_);
  }

  /// How much `f` gains from one wet cell to the next. A cell at a side has the gain at its inner face.
  [[nodiscard]] Field gain(const Field& f, Axis axis) const {
    const Field thinner = min(neighbor(depth.with(axis, {}, {}), axis, Side::lower),
                              neighbor(depth.with(axis, {}, {}), axis, Side::upper));
    const Field gains = where(thinner > basin_.dry_depth, difference(f.with(axis, {}, {}), axis), 0);
    const Field below = neighbor(gains, axis, Side::lower), above = neighbor(gains, axis, Side::upper);
    return where(abs(below) > abs(above), below, above);
  }

  /// Whether the surface slopes with the ground where it crosses a side.
  [[nodiscard]] bool is_sheet(const GridSide& at) const {
    const auto change = [&](const Field& f) { return sum(abs(edge(gain(f, at.axis), at.axis, at.side))); };
    return (change(depth) - 0.25 * change(surface)).item() < 0;
  }

  /// The velocity at which friction balances the slope of the ground, or zero.
  [[nodiscard]] Field manning_velocity(Axis axis) const {
    const auto slope = [&](Axis along) {
      const Field rise = gain(basin_.bed, along);
      return depth.grid()[along].topology() == Topology::flat ? rise : rise * depth.grid().inverse_spacing(along);
    };
    const Field resistance = sqrt(square(slope(Axis::x)) + square(slope(Axis::y))) * *basin_.friction *
                             friction_power(max(depth, basin_.dry_depth).values());
    return where(resistance > 0, -slope(axis) * sqrt(basin_.gravity / resistance), 0);
  }

  Field depth, surface, wet;
  bool is_still_sea;

 private:
  const Basin& basin_;
  double lowest_dry_ = never, base_level_ = 0;
  double ripple_ = 0;  // A difference of levels that is only a wave's tail.
};

OpenSide open_side(const GridSide& at, const ShallowWater::Edge& kind, const Start& start,
                   std::array<Field, 2> velocity, const Basin& basin) {
  const Grid& grid = basin.bed.grid();
  const auto kept = [&](const Field& field) {
    const Expr values = edge(field, at.axis, at.side);
    auto array = zeros(values.shape(), grid.precision(), grid.device());
    array = values;
    return array;
  };
  const bool is_sheet = !start.is_still_sea && start.is_sheet(at), endless = kind.open || kind.wave;
  for (Field& component : velocity) component = where(start.wet, component, 0);
  if (is_sheet && basin.friction) {
    // A sheet that starts at rest does not stay so beyond the side either.
    const Field resting = abs(velocity[0]) + abs(velocity[1]) <= 0;
    const Field runs = endless ? resting : where(start.may_flood(), false, resting);
    for (const Axis axis : grid.axes())
      velocity[index_of(axis)] = where(runs, start.manning_velocity(axis), velocity[index_of(axis)]);
  }
  // Dry ground stays dry outside however it sinks, unless a wave comes in over it.
  const Field surface = where(start.depth > 0, start.surface, kind.wave ? min(basin.bed, 0).values() : -never);
  OpenSide open{.at = at,
                .surface = kept(surface),
                .u = kept(velocity[0]),
                .v = kept(velocity[1]),
                .wave = kind.wave,
                .wave_height = zeros({}, grid.precision(), grid.device()).named("wave")};
  if (is_sheet) open.climb = kept(start.gain(basin.bed, at.axis));
  if (start.is_still_sea || endless) return open;

  Array<Dynamic> reservoir = kept(where(start.has_head() && abs(velocity[index_of(at.axis)]) <= 0, 1.0, 0.0));
  if (amax(reservoir).item() == 0) return open;
  if (open.climb) *open.climb = where(reservoir > 0, 0, *open.climb);
  open.reservoir = std::move(reservoir);
  return open;
}

}  // namespace

OpenSea OpenSide::sea(const Basin& basin) const {
  const Expr bed = edge(basin.bed, at.axis, at.side), empty = min(bed, 0);
  const Expr level = surface - max(bed, 0);
  OpenSea sea{max(level, empty), {u, v}};
  if (climb) sea.climb = *climb;
  if (reservoir) sea.reservoir = *reservoir > 0;
  if (!wave) return sea;
  // A simple wave: the water moves at twice the gain in celerity, written so that nothing cancels.
  const Expr raised = max(level + wave_height, empty);
  const double g = basin.gravity;
  const Expr speed = 2 * g * (raised - sea.w) / (sqrt(g * (raised - empty)) + sqrt(g * (sea.w - empty)) + 1e-30);
  sea.velocity[index_of(at.axis)] += at.side == Side::lower ? speed : -speed;
  sea.w = raised;
  return sea;
}

OpenSea held_sea(const GridSide& at, const Expr& level, const Water& water, const Basin& basin) {
  const auto at_side = [&](const Field& f) { return edge(f, at.axis, at.side); };
  const Expr bed = at_side(basin.bed), empty = min(bed, 0), inside = at_side(water.w);
  OpenSea sea{max(level - max(bed, 0), empty), {0.0, 0.0}};
  // It moves so that the wave which leaves is unchanged, but comes in no faster than a wave can run back.
  const double g = basin.gravity;
  const Expr celerity = sqrt(g * (sea.w - empty));
  const Expr gain = 2 * g * (sea.w - inside) / (celerity + sqrt(g * (inside - empty)) + 1e-30);
  const Expr speed = at.inwards(at_side(velocity_of(water, basin)[index_of(at.axis)])) + gain;
  sea.velocity[index_of(at.axis)] = at.inwards(min(speed, celerity));
  return sea;
}

OpenSea parents_sea(const GridSide& at, const Outside& outside, const Basin& basin) {
  const Expr bed = edge(basin.bed, at.axis, at.side);
  return {.w = outside.surface - max(bed, 0),
          .velocity = outside.velocity,
          .depth = min(max(outside.surface - bed, 0), outside.most_depth),
          .most_inflow = outside.most_inflow};
}

std::vector<OpenSide> open_sides(const Field& w, const std::array<Field, 2>& velocity, const Basin& basin,
                                 const ShallowWater::Setup& setup) {
  std::vector<GridSide> sides = sides_of(w.grid());
  std::erase_if(sides, [&](const GridSide& side) {
    const ShallowWater::Edge& kind = side.of(setup);
    return kind.wall || kind.level || kind.discharge;
  });
  if (sides.empty()) return {};
  const Start start(w, basin, sides);
  std::vector<OpenSide> open;
  open.reserve(sides.size());
  for (const GridSide& side : sides) open.push_back(open_side(side, side.of(setup), start, velocity, basin));
  return open;
}

}  // namespace shoal::models
