#include "models/shallow_water/linear_sides.hpp"

#include <algorithm>

#include "grid/places.hpp"
#include "models/shallow_water/gauges.hpp"
#include "support/fail.hpp"

namespace shoal::models {

LinearSides::LinearSides(Flow& flow, const ShallowWater::Setup& setup, const FixedCoast& coast,
                         const Surroundings* surroundings, bool has_nests)
    : grid_(flow[0].grid()),
      flow_(flow),
      gravity_(setup.gravity),
      sea_level_(setup.sea_level),
      surroundings_(surroundings) {
  const Field sea = coast.diked ? where(*coast.diked, 0, max(coast.depth, 0)) : max(coast.depth, 0);
  for (const GridSide& at : sides_of(grid_)) {
    const ShallowWater::Edge& kind = at.of(setup);
    bool is_land = false;
    if (surroundings != nullptr && surroundings->has(at)) {
      nested_.push_back(open(at, kind, sea));
    } else if (kind.wall) {
      walls_.push_back(at);
    } else if (kind.discharge) {
      is_land = rivers_.emplace_back(grid_, at, kind, coast.depth > 0).largest_share() == 0;
    } else {
      const Open& side = (kind.level ? held_ : radiating_).emplace_back(open(at, kind, sea));
      is_land = is_forced(kind) && amax(abs(side.speed)).item() == 0;
    }
    if (!is_land || has_nests) continue;
    fail(
        "{} comes in at the {} side, which is all land{}, but the linear equations keep land dry; choose "
        "equations = \"nonlinear\"",
        kind.discharge ? "a river"
        : kind.level   ? "a tide"
                       : "a wave",
        at.name(), kind.discharge ? " there" : "");
  }
}

LinearSides::Open LinearSides::open(const GridSide& at, const ShallowWater::Edge& kind, const Field& sea) const {
  const Expr speed = sqrt(gravity_ * edge(sea, at.axis, at.side));
  const auto array = [&](const Shape& shape) { return zeros(shape, grid_.precision(), grid_.device()); };
  Open side{at, array(speed.shape()), array(speed.shape()), kind.wave, kind.level, array({batch_steps}), array({})};
  side.speed = -at.inwards(speed);
  return side;
}

bool LinearSides::is_wall(const GridSide& side) const { return std::ranges::count(walls_, side) > 0; }

Expr LinearSides::flow_at(const GridSide& at) const { return edge(flow_[index_of(at.axis)], at.axis, at.side); }

void LinearSides::set_flow(const GridSide& at, const Expr& values) {
  flow_[index_of(at.axis)].set_edge(at.axis, at.side, values);
}

void LinearSides::close() {
  for (const GridSide& at : walls_) set_flow(at, 0);
  for (const std::vector<Open>* sides : {&radiating_, &held_}) {
    for (const Open& side : *sides) set_flow(side.at, where(side.speed != 0, flow_at(side.at), 0));
  }
}

Expr LinearSides::relaxation(const GridSide& at, const Expr& speed, const Expr& span) const {
  const Expr courant = abs(speed) * grid_.inverse_spacing(at.axis) * span;
  return 2 * courant / (1 + courant);
}

/// The momentum of the half cell inside the edge, with the surface on the edge that of the waves that cross it.
Expr LinearSides::relaxed(const GridSide& at, const Expr& relaxation, const Expr& target) const {
  const Expr now = flow_at(at);
  return now + relaxation * (target - now);
}

void LinearSides::fit(double dt) {
  for (Open& side : radiating_) side.relaxation = relaxation(side.at, side.speed, dt);
}

void LinearSides::tabulate(const std::vector<double>& times) {
  for (Open& side : radiating_) {
    if (side.wave) side.heights = side.wave(from_vector(times, {batch_steps}, grid_.device()));
  }
}

void LinearSides::radiate(const Field& head) {
  for (const Open& side : radiating_) {
    Expr outgoing = edge(head, side.at.axis, side.at.side);
    if (side.wave) outgoing -= 2 * side.heights(batch_row());
    set_flow(side.at, relaxed(side.at, side.relaxation, side.speed * outgoing));
  }
}

void LinearSides::radiate(const Field& head, const Expr& time, const Expr& span) {
  const Expr ahead = max(span, 0);
  for (Open& side : radiating_) {
    Expr outgoing = edge(head, side.at.axis, side.at.side);
    if (side.wave) {
      side.height = side.wave(time);
      outgoing -= 2 * side.height;
    }
    set_flow(side.at, relaxed(side.at, relaxation(side.at, side.speed, ahead), side.speed * outgoing));
  }
  for (const Open& side : nested_) {
    const GridSide& at = side.at;
    const Outside outside = surroundings_->at(at);
    const Expr depth = min(square(side.speed) / gravity_, outside.most_depth), speed = sqrt(gravity_ * depth);
    const Expr target = depth * outside.velocity[index_of(at.axis)] +
                        at.inwards(speed * (outside.surface - edge(head, at.axis, at.side)));
    const Expr inflow = at.inwards(relaxed(at, relaxation(at, speed, ahead), target));
    set_flow(at, where(depth > 0, at.inwards(min(inflow, outside.most_inflow)), 0));
  }
}

void LinearSides::hold_levels(const Field& head, const Expr& time, const Expr& span) {
  for (Open& side : held_) {
    const GridSide& at = side.at;
    side.height = side.level(time) - sea_level_;
    const Expr slope = 2 * (side.height - edge(head, at.axis, at.side)) * grid_.inverse_spacing(at.axis);
    set_flow(at, flow_at(at) + at.inwards(span * square(side.speed) * slope));
  }
}

void LinearSides::pour_rivers(const Expr& start, const Expr& dt) {
  for (River& river : rivers_) {
    river.update(start, dt);
    set_flow(river.at, river.flow());
  }
}

}  // namespace shoal::models
