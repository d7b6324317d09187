// The parts of a random whole program that work on grids.
#include <algorithm>

#include "generators/model.hpp"

namespace shoal::test {
namespace {

Box whole(const Model& model, const Place& field) { return {model.grid.zero(), field.shape()}; }

/// Every other cell from `first` on, so many along each axis.
Subscripts strided(const Shape& first, const Shape& counts) {
  Subscripts ranges;
  for (int axis = 0; axis < first.rank(); ++axis)
    ranges.emplace_back(range(first[axis], first[axis] + 2 * counts[axis] - 1, 2));
  return ranges;
}

Shape random_corner(Model& model) {
  Shape corner = model.grid.zero();
  for (int axis = 0; axis < corner.rank(); ++axis) corner[axis] = model.dice.below(2);
  return corner;
}

/// With no regard for the grid's own boundaries.
Term smoothed(Model& model, const Term& values, int axis) {
  const Term bounded = call(model.dice.pick({"periodic", "periodic", "clamped", "mirrored"}), values);
  return model.blend(values, model.blend(shift(bounded, axis, 1), shift(bounded, axis, -1)));
}

}  // namespace

Part relaxation(Model& model) {
  return [&model, field = model.any_field()] {
    const Box box = model.grid.updated_box(field.shape());
    model.script.assign(field(slices(box)), model.relaxed(field, box));
  };
}

Part stencil_of_stencil(Model& model) {
  return [&model, field = model.any_field()] {
    Dice& dice = model.dice;
    const bool is_stored = dice.chance(0.5);
    const int levels = model.grid.cells().count() < 3000 && model.turns.empty() ? dice.pick({2, 2, 3, 11}) : 2;
    const Dice start = dice;
    Term values = field;
    for (int level = 0; level < levels; ++level) {
      dice = start;
      const Term next = smoothed(model, values, dice.below(field.rank()));
      if (!is_stored) {
        values = model.script.let(next);
        continue;
      }
      const Place stored = model.script.scratch(field.dtype(), field.shape());
      model.script.assign(stored, next);
      values = stored;
    }
    model.script.assign(field, dice.chance(0.5) ? values : model.blend(field, values));
  };
}

Part red_black(Model& model) {
  return [&model, field = model.any_field()] {
    Shape counts = field.shape();
    for (int axis = 0; axis < field.rank(); ++axis) counts[axis] = (counts[axis] - 2) / 2;
    for (int colours = model.dice.between(1, 4); colours > 0; --colours) {
      Shape first = random_corner(model);
      for (int axis = 0; axis < field.rank(); ++axis) ++first[axis];
      Shape beside = first;
      beside[model.dice.below(field.rank())] += model.dice.pick({-1, 1});
      const Place cells = field(strided(first, counts));
      model.script.assign(cells, model.blend(cells, field(strided(beside, counts))));
    }
  };
}

Part exchange(Model& model) {
  const Place field = model.any_field(), old = model.declare_like("old", field);
  const Place older = model.dice.chance(0.3) ? model.declare_like("older", field) : old;
  if (model.dice.chance(0.3)) model.fields.push_back(old);
  return [=, &model] {
    Script& script = model.script;
    const Box box = model.grid.updated_box(field.shape());
    const int kind = model.dice.below(5);
    if (older.memory != old.memory) kind % 2 == 0 ? script.swap(older, old) : script.assign(older, old);
    if (kind < 2) {
      const Term next = model.relaxed(field, box);
      script.assign(old(slices(box)), kind == 0 ? next : model.blend(next, older(slices(box))));
      script.swap(field, old);
    } else if (kind == 2) {
      script.swap(field, old);
    } else {
      script.assign(old, field);
      if (kind == 3) script.assign(field(slices(box)), model.relaxed(older, box));
    }
  };
}

Part ghost_cells(Model& model) {
  return [&model, field = model.any_field()] {
    const bool wraps = model.dice.chance(0.6);
    for (int axis = 0; axis < field.rank(); ++axis) {
      if (model.dice.chance(0.2)) continue;
      model.script.assign(field(along(axis, 0)), field(along(axis, wraps ? -2 : 1)));
      model.script.assign(field(along(axis, -1)), model.dice.chance(0.8)
                                                      ? field(along(axis, wraps ? 1 : -2))
                                                      : model.blend(field(along(axis, -1)), model.factor()));
    }
  };
}

Part components(Model& model) {
  const Place field = model.any_field();
  const int axis = model.dice.chance(0.5) ? 0 : field.rank();
  const std::int64_t count = model.dice.pick({2, 2, 3, 4});
  std::vector<std::int64_t> lengths(field.shape().begin(), field.shape().end());
  lengths.insert(lengths.begin() + axis, count);
  const Place vector = model.declare("vector", field.dtype(), lengths);
  const Place other = model.dice.chance(0.4) ? model.declare_like("other", vector) : vector;
  for (int shared = model.dice.below(3); shared > 0; --shared) model.fields.push_back(vector(along(axis, shared - 1)));
  return [=, &model] {
    Script& script = model.script;
    Dice& dice = model.dice;
    const int space = (axis == 0 ? 1 : 0) + dice.below(field.rank());
    std::vector<Term> parts;
    switch (dice.below(5)) {
      case 0:
        script.assign(other, model.blend(vector(along(axis, reversed(all))), smoothed(model, vector, space)));
        break;
      case 1:
        for (std::int64_t q = 0; q < count; ++q)
          parts.push_back(smoothed(model, vector(along(axis, range((q + 1) % count, (q + 1) % count + 1))), space));
        script.assign(other, concatenate(parts, axis));
        break;
      case 2:
        script.assign(vector, smoothed(model, vector, space));
        script.assign(field, model.blend(field, call_along("amax", vector, axis)));
        break;
      default:
        for (std::int64_t q = dice.chance(0.8) ? 0 : 1; q < count; ++q) {
          const Box box = model.grid.updated_box(field.shape());
          script.assign(other(along(axis, q))(slices(box)), model.relaxed(vector(along(axis, dice.below(count))), box));
        }
    }
    if (other.memory != vector.memory) dice.chance(0.6) ? script.swap(vector, other) : script.assign(vector, other);
  };
}

Part two_grids(Model& model) {
  const Place fine = model.any_field();
  Shape halves = fine.shape();
  for (int axis = 0; axis < fine.rank(); ++axis) halves[axis] /= 2;
  const Place kept = model.declare("coarse", fine.dtype(), halves);
  return [=, &model] {
    Script& script = model.script;
    Dice& dice = model.dice;
    const Place coarse = dice.chance(0.3) ? script.scratch(fine.dtype(), halves) : kept;
    const Term residual = dice.chance(0.5) ? script.let(model.relaxed(fine, whole(model, fine))) : fine.term();
    const Term first = residual(strided(random_corner(model), halves));
    const Term restricted = model.blend(first, residual(strided(random_corner(model), halves)));
    script.assign(coarse, dice.chance(0.3) ? model.blend(coarse, restricted) : restricted);
    for (int sweeps = dice.below(3); sweeps > 0; --sweeps)
      script.assign(coarse, smoothed(model, coarse, dice.below(fine.rank())));
    if (dice.chance(0.2)) return;
    if (dice.chance(0.4)) {
      const Place cells = fine(strided(random_corner(model), halves));
      return script.assign(cells, model.blend(cells, coarse));
    }
    std::vector<Script::LoopAxis> axes;
    for (const std::int64_t half : halves) axes.push_back({range(0, 2 * half)});
    script.loop(axes, [&](const std::vector<Term>& at) {
      Subscripts above;
      for (const Term& index : at) above.emplace_back(call("floor_div", index, 2));
      const Place cell = fine({at.begin(), at.end()});
      script.assign(cell, model.blend(cell, coarse(above)));
    });
  };
}

/// An absorbing layer with a field of its own, or the saved values of one edge.
Part strip(Model& model) {
  Dice& dice = model.dice;
  const Place field = model.any_field();
  const int axis = dice.below(field.rank());
  const std::int64_t length = field.shape()[axis], width = dice.between(1, std::min<std::int64_t>(length / 3, 20));
  const std::int64_t start = dice.pick({std::int64_t{0}, length - width, dice.between(0, length - width)});
  const bool is_edge = dice.chance(0.3);
  const auto layer = [=](std::int64_t first) {
    return field(along(axis, is_edge ? Subscript(first) : Subscript(range(first, first + width))));
  };
  const Place own = layer(start), beside = layer(start == 0 ? 1 : start - 1);
  const Place memory = model.declare_like("psi", own);
  return [=, &model] {
    const Term change = model.blend(beside, own);
    const Term old = memory.rank() > 0 && model.dice.chance(0.3)
                         ? smoothed(model, memory, model.dice.below(memory.rank()))
                         : memory.term();
    const bool feeds_first = model.dice.chance(0.4);
    if (feeds_first) model.script.assign(own, model.blend(own, memory));
    model.script.assign(memory, model.dice.chance(0.7) ? model.blend(old, change) : change);
    if (!feeds_first && model.dice.chance(0.9)) model.script.assign(own, model.blend(own, memory));
  };
}

Part scan(Model& model) {
  return [&model, field = model.any_field()] {
    const int axis = model.dice.below(field.rank());
    const std::int64_t end = std::min<std::int64_t>(field.shape()[axis], model.dice.pick({4, 30}));
    model.script.loop({{range(1, end), true}}, [&](const std::vector<Term>& at) {
      model.script.assign(field(along(axis, at[0])),
                          model.blend(field(along(axis, at[0])), field(along(axis, at[0] - 1))));
    });
  };
}

}  // namespace shoal::test
