// The parts of a random whole program that drive its fields, or watch them.
#include <algorithm>

#include "generators/model.hpp"

namespace shoal::test {
namespace {

using Cell = std::vector<std::int64_t>;

/// Each has a neighbour after it along every axis. With `may_meet`, some are the same.
std::vector<Cell> random_cells(Model& model, const Place& field, std::int64_t count, bool may_meet) {
  std::vector<Cell> cells;
  for (; count > 0; --count) {
    Cell cell;
    for (const std::int64_t length : field.shape()) cell.push_back(model.grid.position(length - 1));
    if (!cells.empty() && model.dice.chance(0.15)) cell = model.dice.pick(cells);
    if (may_meet || std::ranges::count(cells, cell) == 0) cells.push_back(cell);
  }
  return cells;
}

/// An array of positions for each axis.
std::vector<Place> declare_positions(Model& model, const std::vector<Cell>& cells) {
  std::vector<Place> arrays;
  for (std::size_t axis = 0; axis < cells[0].size(); ++axis) {
    Cell positions;
    for (const Cell& cell : cells) positions.push_back(cell[axis]);
    arrays.push_back(model.script.positions(positions));
  }
  return arrays;
}

/// The cells, or those after them along an axis.
Subscripts at_positions(const std::vector<Place>& positions, int after = -1) {
  Subscripts cells;
  for (const Place& array : positions) cells.emplace_back(std::ssize(cells) == after ? array + 1 : array.term());
  return cells;
}

/// A row of a record with so many, which a loop may come round to again.
Term row_of(Model& model, std::int64_t rows) {
  const Term time = model.time();
  const bool is_step = time.text == "step_index()";
  if (is_step && rows >= model.steps && model.dice.chance(0.7)) return time;
  return (model.dice.chance(0.3) ? call("floor_div", time, 2) : time) % rows;
}

Shape with_rows(Model& model, const Shape& each) {
  std::vector<std::int64_t> lengths{model.dice.pick<std::int64_t>({model.steps, model.steps, 1, 3})};
  lengths.insert(lengths.end(), each.begin(), each.end());
  return lengths;
}

}  // namespace

Part sources(Model& model) {
  // On a GPU, more points than these add to one cell in any order.
  constexpr std::int64_t few_points = 16;
  const Place field = model.any_field();
  const std::int64_t count = model.dice.pick({1, 3, 12, 50});
  const std::vector<Cell> cells = random_cells(model, field, count, count <= few_points);
  const std::vector<Place> positions = declare_positions(model, cells);
  const Place signal = model.declare("signal", field.dtype(), with_rows(model, {cells.size()}));
  return [=, &model] {
    Script& script = model.script;
    Dice& dice = model.dice;
    const Term amounts =
        dice.chance(0.5) ? signal({row_of(model, signal.shape()[0])}).term() : model.blend(signal({0}), model.factor());
    const Place target = field(at_positions(positions, dice.chance(0.3) ? dice.below(field.rank()) : -1));
    if (dice.chance(0.5) && field.dtype() != DType::boolean) {
      script.scatter_add(target, amounts);
    } else {
      script.assign(target, dice.chance(0.7) ? model.blend(target, amounts) : amounts);
    }
    if (dice.chance(0.1)) script.assign(positions[0], (positions[0] + 1) % (field.shape()[0] - 1));
  };
}

Part receivers(Model& model) {
  const Place field = model.any_field();
  const std::vector<Cell> cells = random_cells(model, field, model.dice.pick({1, 3, 12, 50}), true);
  const std::vector<Place> positions = declare_positions(model, cells);
  const Place trace = model.declare("trace", field.dtype(), with_rows(model, {cells.size()}));
  const Place weights = model.declare("weights", field.dtype(), {cells.size()});
  if (model.dice.chance(0.1)) model.scalars.push_back(weights({0}));
  return [=, &model] {
    Dice& dice = model.dice;
    Term values = field(at_positions(positions));
    for (int axis = 0; axis < field.rank() && dice.chance(0.6); ++axis)
      values = model.blend(values, model.blend(field(at_positions(positions, axis)), weights));
    if (dice.chance(0.2)) values = model.blend(values, model.factor());
    if (dice.chance(0.25)) model.script.assign(weights, model.blend(weights, values));
    const Place row = trace({row_of(model, trace.shape()[0])});
    model.script.assign(row, dice.chance(0.2) ? model.blend(row, values) : values);
  };
}

/// A loop of the host's over cells or rows.
Part like_statements(Model& model) {
  const Place field = model.any_field();
  const std::vector<Cell> cells = random_cells(model, field, model.dice.pick({4, 10, 25, 60}), true);
  const Place trace = model.declare("trace", field.dtype(), with_rows(model, {cells.size()}));
  return [=, &model] {
    Dice& dice = model.dice;
    const int fixed_axes = dice.chance(0.7) ? field.rank() : 1, kind = dice.below(5);
    const Term row = row_of(model, trace.shape()[0]);
    const Dice start = dice;
    for (std::int64_t number = 0; number < std::ssize(cells); ++number) {
      dice = start;
      const Cell& cell = cells[static_cast<std::size_t>(number)];
      Subscripts some(cell.begin(), cell.begin() + fixed_axes);
      const Place target = field(some);
      some[0] = cell[0] + 1;
      const Term amount = kind == 0 ? field(some) : kind == 1 ? trace({row, number}).term() : Term(0.01 * number);
      if (kind < 4) model.script.assign(target, model.blend(target, amount));
      if (kind > 2) model.script.assign(trace({row, number}), field({cell.begin(), cell.end()}));
    }
  };
}

/// All of a field at each step, or a part, or a function of it.
Part tape(Model& model) {
  const Place field = model.any_field();
  const int kind = model.dice.below(8);
  const Box box = kind == 0 ? model.grid.updated_box(field.shape()) : Box{model.grid.zero(), field.shape()};
  const Subscripts part = kind == 1   ? along(model.dice.below(field.rank()), 3)
                          : kind == 2 ? Subscripts(field.shape().size(), range(0, -1, 2))
                                      : slices(box);
  const bool has_margins = kind == 0 && model.dice.chance(0.5);
  const Place frames =
      model.declare("frames", field.dtype(), with_rows(model, has_margins ? field.shape() : field(part).shape()));
  return [=, &model] {
    const Place frame = frames({row_of(model, frames.shape()[0])})(has_margins ? part : Subscripts());
    const Term values = kind < 1 || kind == 3 ? model.relaxed(field, box) : field(part).term();
    if (model.dice.chance(0.1)) return model.script.assign(field(part), model.blend(field(part), frame));
    model.script.assign(frame, model.dice.chance(0.1) ? model.blend(frame, values) : values);
  };
}

Part clock(Model& model) {
  const DType type = model.dice.pick({DType::float32, DType::float64, DType::float64, DType::int32, DType::int64});
  const Place time = model.declare("t", type, {}), other = model.declare("t", type, {});
  const Place phases = model.declare("phases", type, {model.dice.pick({1, 3, 20})});
  const Place history = model.declare("history", type, with_rows(model, {}));
  const Place field = model.any_field();
  model.scalars.insert(model.scalars.end(), {time, model.dice.chance(0.5) ? other : phases({0})});
  return [=, &model] {
    Script& script = model.script;
    for (int count = model.dice.between(1, 4); count > 0; --count) {
      const Place cell = field(Subscripts(field.shape().size(), Subscript(model.dice.below(5))));
      switch (model.dice.below(8)) {
        case 0: script.assign(other, model.blend(other, time)); break;
        case 1: model.dice.chance(0.5) ? script.swap(time, other) : script.assign(other, time); break;
        case 2:
          script.assign(phases, model.blend(shift(call("periodic", phases), 0, model.dice.below(2)), time));
          break;
        case 3: script.assign(history({row_of(model, history.shape()[0])}), time); break;
        case 4: script.assign(cell, model.blend(cell, model.factor())); break;
        default: script.assign(time, model.dice.chance(0.6) ? time + 1 : model.blend(time, model.factor()));
      }
    }
  };
}

Part reduction(Model& model) {
  Dice& dice = model.dice;
  const Place field = model.any_field();
  const std::string name = dice.pick({"sum", "sum", "sum", "mean", "amax", "amax", "amin"});
  const int axis = dice.chance(0.15) ? dice.below(field.rank()) : -1;
  const Box box =
      axis < 0 && dice.chance(0.4) ? model.grid.updated_box(field.shape()) : Box{model.grid.zero(), field.shape()};
  const Shape each = axis < 0 ? Shape{} : field(along(axis, 0)).shape();
  const DType type = dice.chance(0.5) ? DType::float64 : model.type == DType::boolean ? DType::int64 : model.type;
  const bool is_series = dice.chance(0.4);
  const Place result = model.declare("result", type, is_series ? with_rows(model, each) : each);
  if (result.rank() == 0 && dice.chance(0.3)) model.scalars.push_back(result);
  return [=, &model] {
    Script& script = model.script;
    const Place cells = field(slices(box));
    const int kind = model.dice.below(6);
    const Term next = script.let(model.relaxed(field, box));
    Term terms = kind < 2 ? model.blend(next, cells) : cells.term();
    if (terms.is_floating() && model.dice.chance(0.4)) terms = call("abs", terms);
    if (terms.is_floating() && name[0] != 'a' && !script.may_round_sums)
      terms = summable(model.dice, terms, field.dtype());
    if (model.dice.chance(0.08)) terms = call(">", terms, 0);
    const Term total = script.let(axis < 0 ? call(name, terms) : call_along(name, terms, axis));
    const Place target = is_series ? result({row_of(model, result.shape()[0])}) : result;
    if (kind == 0) script.assign(cells, next);
    script.assign(target, model.dice.chance(0.2) ? model.blend(target, total) : total);
    if (kind == 1) script.assign(cells, next);
    if (kind != 2 || axis >= 0) return;
    const Term scale = cast(total, DType::float64);
    script.assign(cells, model.blend(next, call("/", scale, call("abs", scale) + 1)));
  };
}

}  // namespace shoal::test
