// Ghost cells that are copied from the far side make a grid periodic. The loop gets fields of its own for the cells
// between them, the core, and reads those through wrapped indices:
//
//     u[0] = u[-2];  u[-1] = u[1];  u[in] = f(u)    becomes    core = f(periodic(core))
//
// The stages on whole arrays stay, but each turn starts them from the cores. So only the last must run them.
#include <bit>
#include <map>
#include <utility>

#include "ir/boxes.hpp"
#include "ir/taps.hpp"
#include "transform/loops.hpp"
#include "transform/passes.hpp"

namespace shoal::transform {
namespace {

using ir::Box;
using ir::Boxes;
using ir::Carry;
using ir::Interval;
using ir::Op;
using ir::Stage;
using ir::Value;

/// How far each index of the load that a stage copies lies from its cell, if that is the same all over its box.
std::optional<std::vector<std::int64_t>> copy_offsets(ir::Program& program, const Stage& stage) {
  ir::Graph& graph = program.graph;
  if (!program.writes_own_cell(stage) || graph[stage.value].op != Op::load ||
      (graph[stage.value].uses & ir::uses_check) != 0 ||
      program.field_of(stage.value).layout.shape != program.field_of(stage.target).layout.shape) {
    return {};
  }
  std::vector<std::int64_t> offsets;
  for (const Value index : graph[stage.value].operands()) {
    const Value cell = graph.variable(static_cast<int>(offsets.size()));
    const Interval offset = ir::Bounds(graph, stage.box).of(graph.apply(Op::sub, {index, cell}));
    if (!offset.is_point()) return {};
    offsets.push_back(offset.first);
  }
  return offsets;
}

struct Grid {
  Shape shape;
  Box whole, core;
  std::vector<int> periodic;  ///< The axes with ghost cells.
};

/// From the copies into the first cells of an axis, which come from nearly its other end.
std::optional<Grid> find_grid(ir::Program& program, const Stage& loop) {
  std::optional<Grid> grid;
  for (const Stage& stage : loop.body) {
    const auto offsets = copy_offsets(program, stage);
    if (!offsets) continue;
    const ir::Field& field = program.field_of(stage.target);
    if (grid && grid->shape != field.layout.shape) continue;
    for (int axis = 0; axis < field.rank(); ++axis) {
      const std::int64_t period = (*offsets)[static_cast<std::size_t>(axis)];
      const std::int64_t ghosts = field.extent()[axis].count() - period;
      if (ghosts > ir::longest_offset || period <= 2 * ghosts || stage.box[axis].end() > ghosts) continue;
      if (!grid) grid = {field.layout.shape, field.extent(), field.extent()};
      if (std::ranges::count(grid->periodic, axis) == 0) grid->periodic.push_back(axis);
      grid->core[axis] = Interval::below(period).shifted(std::max(grid->core[axis].first, stage.box[axis].end()));
      if (grid->core[axis].last > grid->whole[axis].last) return {};
    }
  }
  return grid;
}

class Wrapper {
 public:
  Wrapper(ir::Program& program, const Stage& loop, Grid grid)
      : program_(program), graph_(program.graph), loop_(loop), grid_(std::move(grid)) {
    for (int axis = 0; axis < grid_.shape.rank(); ++axis) core_shape_.push_back(grid_.core[axis].count());
  }

  /// Returns the stages that go before the new loop, or none if it would still need the whole arrays in every turn.
  std::vector<Stage> run() {
    std::erase_if(carried_ = loop_.carried, [&](const Carry& carry) {
      return !is_on_grid(carry.argument) || program_.field(carry.argument).alias_group >= 0;
    });
    for (const Carry& carry : carried_)
      states_[carry.argument] = {add_core(carry.argument), ir::outside({grid_.whole}, grid_.core)};
    for (const Stage& stage : loop_.body) follow(stage);
    if (std::ranges::any_of(carried_, [&](const Carry& carry) { return !states_.contains(carry.next); })) return {};

    is_first_turn_ = graph_.within(turns_taken(program_, loop_, before_), 0, 1);
    std::vector<Stage> body;
    for (Stage stage : loop_.body) {
      if (stage.stores() && states_.contains(program_.target_of(stage))) {
        if (!add_core_stage(stage, body)) return {};
      } else if (stage.stores() && !is_long_sum(stage)) {
        stage.change_roots([&](std::span<Value> roots) { read_cores(roots, stage.box); });
      }
      body.push_back(std::move(stage));
    }
    loop_.body = std::move(body);
    for (const Carry& carry : carried_) start_from_core(carry);

    return needs_whole_arrays() ? std::vector<Stage>() : before_;
  }

  [[nodiscard]] const Stage& loop() const { return loop_; }

 private:
  struct State {
    int core;
    Boxes stale;  ///< The ghost cells that may differ from the cells that they stand for.
  };

  [[nodiscard]] bool is_on_grid(int field) const { return program_.field(field).layout.shape == grid_.shape; }

  /// The order of its terms follows the layout of what it reads.
  [[nodiscard]] bool is_long_sum(const Stage& stage) const {
    return stage.kind == Stage::Kind::reduce && stage.combine == Op::add && ir::is_float(graph_[stage.value].type) &&
           std::popcount(stage.folded) > 1;
  }

  /// In a turn that is not among the last, and in which no every() is due.
  bool needs_whole_arrays() {
    Stage usual = with_pruned_carries(program_, loop_);
    for (Stage& stage : usual.body) {
      if (stage.kind == Stage::Kind::every) stage.body.clear();
    }
    ir::FieldSet needed;
    for (const Carry& carry : usual.carried) {
      if (!carry.is_pruned) needed.insert(carry.next);
    }
    static_cast<void>(program_.slice(usual.body, needed));
    return std::ranges::any_of(needed, [&](int field) { return states_.contains(field); });
  }

  int add_core(int field) {
    return program_.add_temporary(ir::Layout::owned(program_.field(field).layout.type, core_shape_),
                                  program_.field(field).name);
  }

  /// The ghost cells that stand for some cells of the core.
  [[nodiscard]] Boxes images_of(const Box& cells) const {
    Boxes images{cells};
    for (const int axis : grid_.periodic) {
      for (const Box& box : Boxes(images)) {
        for (const std::int64_t shift : {-grid_.core[axis].count(), grid_.core[axis].count()}) {
          images.push_back(box);
          images.back()[axis] = box[axis].shifted(shift) & grid_.whole[axis];
        }
      }
    }
    return ir::outside(images, grid_.core);
  }

  Box cells_read(Value load, const Box& box) {
    Box cells;
    int axis = 0;
    for (const Value index : graph_[load].operands()) cells[axis++] = ir::Bounds(graph_, box).of(index);
    return cells;
  }

  /// Whether what a stage gives the cells of `box` depends only on the cores, and on their places in the period.
  bool is_periodic(const Stage& stage, const Box& box) {
    ir::Uses periodic = 0;
    for (const int axis : grid_.periodic) periodic |= ir::bit(axis);
    return std::ranges::all_of(graph_.walk_to_loads({&stage.value, 1}), [&](Value part) {
      const ir::Node& node = graph_[part];
      if ((node.uses & periodic) == 0 || (node.op != Op::load && node.op != Op::variable)) return true;
      if (node.op == Op::variable || !states_.contains(node.id())) return false;
      for (int axis = 0; axis < node.arity; ++axis) {
        const Value index = node.in[static_cast<std::size_t>(axis)];
        const bool moves = (graph_[index].uses & periodic) != 0;
        if (moves && ((periodic & ir::bit(axis)) == 0 || ir::sole_axis(graph_[index]) != axis ||
                      graph_.stride(index, axis) != 1)) {
          return false;
        }
      }
      return !ir::meets(states_.at(node.id()).stale, cells_read(part, box));
    });
  }

  /// Whether a stage copies cells from a whole number of periods away, which hold what `core` does.
  bool fills_ghosts(const Stage& stage, int core) {
    const auto offsets = copy_offsets(program_, stage);
    const auto source = offsets ? states_.find(graph_[stage.value].id()) : states_.end();
    if (source == states_.end() || source->second.core != core) return false;
    for (int axis = 0; axis < grid_.shape.rank(); ++axis) {
      if ((*offsets)[static_cast<std::size_t>(axis)] % grid_.core[axis].count() != 0) return false;
    }
    return true;
  }

  void follow(const Stage& stage) {
    if (!program_.writes_own_cell(stage) || !is_on_grid(program_.target_of(stage))) return;
    const Box within = ir::common(stage.box, grid_.core);
    const auto base = states_.find(stage.base);
    if (base == states_.end() && (stage.base != ir::no_field || within.points() == 0)) return;
    State state = base != states_.end() ? base->second : State{.stale = ir::outside({grid_.whole}, grid_.core)};
    const auto spoil = [&](const Boxes& cells) { state.stale.insert(state.stale.end(), cells.begin(), cells.end()); };

    if (within.points() == 0 && fills_ghosts(stage, state.core)) {
      state.stale = ir::outside(state.stale, stage.box);
      const Box source = cells_read(stage.value, stage.box);
      for (const Box& cells : states_.at(graph_[stage.value].id()).stale) {
        Box copied = ir::common(cells, source);
        for (const int axis : grid_.periodic)
          copied[axis] = copied[axis].shifted(stage.box[axis].first - source[axis].first);
        spoil({copied});
      }
    } else {
      spoil(ir::outside({stage.box}, grid_.core));
    }
    if (within.points() > 0) {
      state.core = add_core(program_.target_of(stage));
      const Boxes images = images_of(within);
      spoil(images);
      for (const Box& image : is_periodic(stage, within) ? images : Boxes()) {
        const Box written = ir::common(stage.box, image);
        if (written.points() > 0 && is_periodic(stage, written)) state.stale = ir::outside(state.stale, written);
      }
    }
    states_[program_.target_of(stage)] = std::move(state);
  }

  Value from_core(const ir::Node& load) {
    std::vector<Value> indices(load.operands().begin(), load.operands().end());
    for (const int axis : grid_.periodic) {
      Value& index = indices[static_cast<std::size_t>(axis)];
      index = graph_.apply(
          Op::mod, {graph_.affine(index, 1, -grid_.core[axis].first), graph_.integer(grid_.core[axis].count())});
    }
    return graph_.load(states_.at(load.id()).core, load.type, indices);
  }

  /// The turn before has filled a carry's ghost cells, but the first turn finds whatever the caller left in them.
  Value from_core_or_caller(const ir::Node& load, const Carry& carry) {
    Value in_core = graph_.truth(true);
    for (const int axis : grid_.periodic) {
      const Value index = load.in[static_cast<std::size_t>(axis)];
      in_core =
          graph_.apply(Op::bit_and, {in_core, graph_.within(index, grid_.core[axis].first, grid_.core[axis].end())});
    }
    const Value wrapped = from_core(load), given = graph_.load(carry.initial, load.type, load.operands());
    return graph_.apply(Op::select, {in_core, wrapped, graph_.apply(Op::select, {is_first_turn_, given, wrapped})});
  }

  /// Returns whether no load of a whole array that changes is left.
  bool read_cores(std::span<Value> roots, const Box& box) {
    bool is_complete = true;
    graph_.rewrite(roots, [&](Value old, Value rebuilt) {
      const int field = graph_[old].id();
      if (graph_[old].op != Op::load || !states_.contains(field)) return rebuilt;
      const Box cells = cells_read(old, box);
      if (!ir::meets(states_.at(field).stale, cells)) return from_core(graph_[rebuilt]);
      const auto carry = std::ranges::find(carried_, field, &Carry::argument);
      if (carry != carried_.end() && !ir::meets(states_.at(carry->next).stale, cells))
        return from_core_or_caller(graph_[rebuilt], *carry);
      is_complete = false;
      return rebuilt;
    });
    ir::Bounds(graph_, box).specialize(roots);
    return is_complete;
  }

  /// Moves a stage's box and value from the cells of the grid to those of the core.
  void move_to_core(Stage& stage) {
    ir::Graph::Substitution cells = ir::Graph::no_substitution();
    for (const int axis : grid_.periodic) {
      cells[static_cast<std::size_t>(axis)] = graph_.affine(graph_.variable(axis), 1, grid_.core[axis].first);
      stage.box[axis] = stage.box[axis].shifted(-grid_.core[axis].first);
    }
    graph_.substitute({&stage.value, 1}, cells);
  }

  bool add_core_stage(Stage stage, std::vector<Stage>& body) {
    stage.box = ir::common(stage.box, grid_.core);
    if (stage.box.points() == 0) return true;
    if (!read_cores({&stage.value, 1}, stage.box)) return false;
    move_to_core(stage);
    stage.target = program_.own_cell(states_.at(program_.target_of(stage)).core);
    const bool has_base = stage.base != ir::no_field && !program_.writes_whole(stage);
    stage.base = has_base ? states_.at(stage.base).core : ir::no_field;
    body.push_back(std::move(stage));
    return true;
  }

  /// Carries the core too, and has the stages on the whole array start from it.
  void start_from_core(const Carry& carry) {
    const int core = states_.at(carry.argument).core;
    const Carry own{program_.add_version(core), core, states_.at(carry.next).core, program_.add_version(core)};
    loop_.carried.push_back(own);
    Stage first{.box = loop_.box, .target = program_.own_cell(own.initial), .origin = loop_.origin};
    for (int axis = 0; axis < grid_.shape.rank(); ++axis) first.box[axis] = grid_.core[axis];
    first.value = program_.own_cell(carry.initial);
    Stage restore = first;
    move_to_core(first);
    before_.push_back(first);

    Boxes known = {grid_.whole};
    for (const Box& stale : states_.at(carry.next).stale) known = ir::outside(known, stale);
    const ir::Node cell = graph_[program_.own_cell(carry.argument)];
    const bool has_ghosts = !ir::outside(known, grid_.core).empty();
    std::vector<Stage> restores;
    int version = carry.argument;
    for (const Box& cells : has_ghosts ? known : Boxes{grid_.core}) {
      for (int axis = 0; axis < grid_.shape.rank(); ++axis) restore.box[axis] = cells[axis];
      restore.value = ir::Bounds(graph_, restore.box).specialize(from_core_or_caller(cell, carry));
      restore.base = std::exchange(version, program_.add_version(version));
      restore.target = program_.own_cell(version);
      restores.push_back(restore);
    }
    const auto restored = [&](int field) { return field == carry.argument ? version : field; };
    for (Stage& stage : loop_.body) program_.rename(stage, restored);
    for (Carry& other : loop_.carried) other.next = restored(other.next);
    loop_.body.insert(loop_.body.begin(), restores.begin(), restores.end());
  }

  ir::Program& program_;
  ir::Graph& graph_;
  Stage loop_;
  Grid grid_;
  Shape core_shape_;
  std::vector<Carry> carried_;  // Those on the grid.
  std::map<int, State> states_;
  std::vector<Stage> before_;
  Value is_first_turn_ = ir::no_value;
};

}  // namespace

void wrap_ghost_cells(ir::Program& program, const Settings& settings) {
  for_each_long_loop(program, settings.steps, [&](Stage& loop) {
    const std::optional<Grid> grid = loop.limit == ir::no_field ? find_grid(program, loop) : std::nullopt;
    if (!grid) return std::vector<Stage>();
    Wrapper wrapper(program, loop, *grid);
    std::vector<Stage> before = wrapper.run();
    if (!before.empty()) loop = wrapper.loop();
    return before;
  });
  remove_dead_stages(program);
}

}  // namespace shoal::transform
