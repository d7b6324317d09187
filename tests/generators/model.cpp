#include "generators/model.hpp"

#include <algorithm>
#include <numeric>

namespace shoal::test {
namespace {

Shape random_cells(Dice& dice, Cells size) {
  using Lengths = std::vector<std::int64_t>;
  const Lengths most = size == Cells::few ? dice.pick<Lengths>({{200}, {14, 24}, {24, 14}, {10, 10, 10}})
                                          : dice.pick<Lengths>({{300},
                                                                {6000},
                                                                {12, 14},
                                                                {48, 70},
                                                                {48, 70},
                                                                {70, 140},
                                                                {24, 420},
                                                                {150, 40},
                                                                {12, 14, 40},
                                                                {24, 30, 24}});
  Shape cells;
  for (const std::int64_t limit : most) {
    const std::int64_t length = dice.between(limit / 2, limit);
    cells.push_back(length > 16 && dice.chance(0.2) ? length / 16 * 16 : length);
  }
  return cells;
}

/// Puts parts together. Each program has only a few kinds of them, or hardly any would be blocked in time.
class Composer {
 public:
  explicit Composer(Model& model) : model_(model), script_(model.script), dice_(model.dice) {
    for (int count = dice_.between(1, 4); count > 0; --count) {
      kinds_.push_back(dice_.pick<Kind>({stencil_of_stencil,
                                         red_black,
                                         exchange,
                                         exchange,
                                         ghost_cells,
                                         components,
                                         two_grids,
                                         strip,
                                         strip,
                                         scan,
                                         sources,
                                         sources,
                                         receivers,
                                         receivers,
                                         like_statements,
                                         tape,
                                         tape,
                                         clock,
                                         clock,
                                         reduction,
                                         reduction,
                                         reduction}));
    }
  }

  /// `room` is how many more times over the interpreter can afford to run it.
  Part block(int count, std::int64_t room) {
    std::vector<Part> parts;
    const int with_stencil = dice_.below(count + 1);
    for (int at = 0; at < count; ++at) {
      const bool is_region = room > 1 && regions_left_ > 0 && dice_.chance(0.4);
      regions_left_ -= is_region ? 1 : 0;
      parts.push_back(is_region                                 ? region(room)
                      : at == with_stencil || dice_.chance(0.2) ? relaxation(model_)
                                                                : dice_.pick(kinds_)(model_));
    }
    return [parts] {
      for (const Part& part : parts) part();
    };
  }

 private:
  using Kind = Part (*)(Model&);

  Part region(std::int64_t room) {
    const int kind = dice_.below(10);
    const std::int64_t turns = kind < 4 ? 1 : std::min<std::int64_t>(dice_.pick({0, 2, 3, 9, 10, 13, 17}), room);
    const Part body = block(dice_.between(1, 3), room / std::max<std::int64_t>(turns, 1));
    if (kind < 3) return [this, body, period = dice_.pick({1, 2, 3, 5, 7})] { script_.every(period, body); };
    if (kind == 3) return outliving(body);
    if (kind < 6) return converging(body, turns);
    if (kind < 8) return unrolled(body, turns);
    return [this, body, turns] { script_.repeat(turns, [&](const Term& turn) { in_turn(turn, body); }); };
  }

  void in_turn(const Term& turn, const Part& body) {
    model_.turns.push_back(turn);
    body();
    model_.turns.pop_back();
  }

  /// A loop of the host's, whose turns differ only in numbers.
  Part unrolled(const Part& body, std::int64_t turns) {
    return [this, body, turns] {
      const bool is_even = dice_.chance(0.5);
      const Dice start = dice_;
      for (std::int64_t turn = 0; turn < turns; ++turn) {
        dice_ = start;
        in_turn(is_even ? turn : turn * turn % 7, body);
      }
    };
  }

  /// A loop that ends at a turn which depends on the fields.
  Part converging(const Part& body, std::int64_t most) {
    const Place field = model_.any_field(), size = model_.declare("size", DType::float64, {});
    const Place taken = model_.declare("taken", DType::int64, {});
    return [=, this] {
      const auto measure = [&] { return call("amax", call("abs", cast(field, DType::float64))); };
      const int kind = dice_.below(4);
      const std::int64_t odds = dice_.pick({3, 11, 11, 23});
      const auto test = [&] {
        const Term number = kind == 0 ? measure() : kind == 1 ? field(Subscripts(field.rank(), Subscript(2))) : size;
        return call("!=", cast(number * 1234567.0, DType::int64) % odds, 0);
      };
      const Term turns = script_.repeat_while(
          test,
          [&] {
            body();
            if (kind > 1) script_.assign(size, kind == 2 ? measure() : model_.blend(size, 0.7));
          },
          most);
      script_.assign(taken, taken * 3 + turns);
    };
  }

  /// An expression that is used after its arrays may have changed.
  Part outliving(const Part& body) {
    return [this, body, field = model_.any_field()] {
      const Box box = model_.grid.updated_box(field.shape());
      const Term earlier = script_.let(model_.relaxed(field, box));
      body();
      script_.assign(field(slices(box)), model_.blend(field(slices(box)), earlier));
    };
  }

  Model& model_;
  Script& script_;
  Dice& dice_;
  std::vector<Kind> kinds_;
  int regions_left_ = dice_.pick({0, 0, 1, 1, 1, 2, 3});
};

}  // namespace

Model::Model(Script& of, Cells size)
    : script(of),
      dice(of.dice),
      grid(dice, random_cells(dice, size), 2),
      type(dice.chance(0.8) ? dice.pick({DType::float32, DType::float32, DType::float64}) : random_type(dice)),
      is_compiled(dice.chance(0.94)) {
  for (int count = dice.pick({1, 1, 2, 2, 3}); count > 0; --count)
    fields.push_back(declare("f", dice.chance(0.05) ? random_type(dice) : type, grid.field_shape()));
  if (dice.chance(0.04))
    std::ranges::copy(script.wrapped("f", type, grid.cells(), Values::ordinary, 2), std::back_inserter(fields));
  if (dice.chance(0.2)) param = script.param(DType::float32);
}

Place Model::declare(const std::string& stem, DType of, const Shape& shape) {
  return dice.chance(0.08) ? script.wrapped(stem, of, shape, Values::ordinary).front()
                           : script.array(stem, of, shape, Values::ordinary);
}

Term Model::blend(const Term& a, const Term& b) {
  const DType own = a.value.dtype();
  Term other = b;
  if (b.is_floating() && !a.is_floating()) other = cast(b * 100, DType::int32);
  if (!b.is_floating() && !b.is_boolean() && (a.is_floating() || a.is_boolean())) other = other % 3 - 1;
  if (other.value.dtype() != own) other = cast(other, own);
  const bool adds = dice.chance(0.7);
  if (a.is_floating()) return call(adds ? "+" : "-", a * 0.6, other * 0.4);
  return a.is_boolean() || !adds ? call("^", a, other) : a + other * 3;
}

Term Model::relaxed(const Term& own, const Box& box) {
  Term next = own(slices(box));
  for (int taps = dice.between(1, grid.rank() + 1); taps > 0; --taps) {
    const Shape offset = grid.offset();
    const std::optional<Term> other = grid.read({any_field(), grid.zero()}, box, offset);
    const Term tap = other && dice.chance(0.5) ? *other : *grid.read({own, grid.zero()}, box, offset);
    next = blend(next, dice.chance(0.2) ? blend(tap, factor()) : tap);
  }
  return next;
}

Term Model::factor() {
  if (!scalars.empty() && dice.chance(0.7)) {
    const Term scalar = cast(dice.pick(scalars), DType::float64);
    return call("/", scalar, call("abs", scalar) + 1);
  }
  return dice.chance(0.3) ? param.value_or(0.7) : time() % 5 * 0.25;
}

Term Model::time() {
  if (!turns.empty() && dice.chance(0.8)) return dice.pick(turns);
  return is_compiled ? Term(step_index(), "step_index()") : Term(1);
}

Subscripts along(int axis, const Subscript& subscript) {
  Subscripts subscripts(static_cast<std::size_t>(axis), all);
  subscripts.push_back(subscript);
  return subscripts;
}

void model_program(Script& script, Schedule schedule, Cells size) {
  const std::int64_t most_cell_turns = size == Cells::few ? 60'000 : 600'000;
  Dice& dice = script.dice;
  Model model(script, size);
  const Options options{.contract = dice.chance(0.8),
                        .schedule = schedule,
                        .depth = dice.pick({0, 0, 0, 1, 2, 2, 3, 4, 4, 5, 6, 8}),
                        .tile_width = dice.pick({0, 0, 16, 40, 64, 128}),
                        .tile_height = dice.pick({0, 0, 5, 8, 16, 33}),
                        .tune = false};
  std::vector<std::int64_t> runs{dice.pick({2, 5, 7, 8, 9, 11, 13, 16}), dice.between(1, 7)};
  if (dice.chance(0.15)) runs.push_back(dice.between(2, 20));
  model.steps = std::reduce(runs.begin(), runs.end());
  Composer composer(model);
  const Part step = composer.block(dice.between(1, 5), most_cell_turns / model.steps / model.grid.cells().count() + 9);
  if (model.is_compiled) return script.compile_and_run(step, options, runs);
  script.repeat(runs[1], [&](const Term& /*turn*/) { step(); });
  script.take_snapshots();
}

}  // namespace shoal::test
