#include "schedule/time_loop.hpp"

#include <fmt/core.h>

#include <utility>

#include "schedule/frames.hpp"
#include "schedule/loops/reduce.hpp"
#include "schedule/side_loops.hpp"
#include "schedule/tiles/build_chain.hpp"
#include "transform/versions.hpp"

namespace shoal::schedule {
namespace {

using ir::FieldSet;
using ir::Op;
using ir::Stage;
using ir::Value;

/// A field with this many times fewer cells than the largest is small.
constexpr std::int64_t small_ratio = 16;
/// Points are looked up one by one, so they must be few beside the cells.
constexpr std::int64_t fewest_cells_per_point = 8, free_points = 4096, most_points = 1 << 22;
/// Elements of the tables that have a row for each turn of a pass, and the most rows that they are given.
constexpr std::int64_t room_for_tables = 1 << 22, most_rows = 8192, fewest_rows = 32;

std::size_t count_checks(const ir::Graph& graph, std::span<const Value> roots) {
  return static_cast<std::size_t>(
      std::ranges::count(graph.walk(roots), Op::checked, [&](Value value) { return graph[value].op; }));
}

/// Whether a GPU's threads may rather compute a stage again than wait for their neighbours' values of it.
bool is_light_line(ir::Graph& graph, const Chain& chain) {
  constexpr double few_operations = 40;
  return chain.frame.axes().size() == 1 && operations_per_cell(graph, chain) < few_operations;
}

class Finder {
 public:
  Finder(const Builder& builder, const Stage& loop, std::int64_t most_turns)
      : builder_(builder), program_(builder.program), graph_(program_.graph), loop_(loop), most_turns_(most_turns) {
    for (const ir::Carry& carry : loop.carried) {
      if (carry.next == carry.argument) continue;
      carried_.push_back(carry);
      needs_[carry.argument] = {carry.next};
    }
    for (const Stage& stage : loop.body) {
      for (const int field : program_.outputs(stage)) needs_[field] = program_.inputs(stage);
      if (program_.writes_own_cell(stage) && (largest_ == nullptr || stage.box.points() > largest_->box.points()))
        largest_ = &stage;
      if (stage.stores() && graph_[stage.target].varies_with(loop.counter))
        by_turn_.insert({stage.base, program_.target_of(stage)});
    }
  }

  TimeLoop run() && {
    if (largest_ == nullptr || largest_->box.points() == 1) throw NoTile{"no stage writes a grid cell by cell"};
    find_grid_fields();
    sort_stages();
    std::vector<std::pair<int, int>> same;
    for (const ir::Carry& carry : carried_) {
      if (!on_grid_.contains(carry.argument)) continue;
      if (!on_grid_.contains(carry.next))
        throw NoTile{program_.field(carry.argument).name + " is the same in every turn but the first"};
      request_.inputs.push_back(carry.argument);
      request_.outputs.push_back(carry.next);
      same.emplace_back(carry.argument, carry.next);
    }
    if (same.empty()) throw NoTile{"no turn depends on the one before"};
    embedding_.emplace(program_, stages_, same);
    for (const Stage& stage : stages_) {
      if (program_.writes_own_cell(stage)) continue;
      add_site(stage.target, stage.box, stage.combine ? PointTable::Site::Use::add : PointTable::Site::Use::overwrite,
               stage);
    }
    for (Stage& stage : std::exchange(small_, {})) take_from_grid(stage);
    size_tables();
    plan_side_loops();
    make_chain();
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool is_large(int field) const {
    const ir::Field& grid = program_.field_of(largest_->target);
    return !by_turn_.contains(field) && program_.field(field).rank() == grid.rank() &&
           small_ratio * program_.field(field).cells() >= grid.cells();
  }

  /// `fields` and all that they need, in this turn or from those before.
  [[nodiscard]] FieldSet with_needs(FieldSet fields) const {
    for (std::vector<int> pending(fields.begin(), fields.end()); !pending.empty();) {
      const int field = pending.back();
      pending.pop_back();
      for (const int needed : needs_.contains(field) ? needs_.at(field) : FieldSet()) {
        if (needs_.contains(needed) && fields.insert(needed).second) pending.push_back(needed);
      }
    }
    return fields;
  }

  /// The stencils' fields, and those that both feed them and are fed by them.
  void find_grid_fields() {
    for (const Stage& stage : loop_.body) {
      if (program_.writes_own_cell(stage) && is_large(program_.target_of(stage)))
        on_grid_.insert(program_.target_of(stage));
    }
    for (const ir::Carry& carry : carried_) {
      if (on_grid_.contains(carry.next)) on_grid_.insert(carry.argument);
    }
    feeds_grid_ = with_needs(on_grid_);
    for (std::size_t before = 0; before != on_grid_.size();) {
      before = on_grid_.size();
      for (const int field : feeds_grid_) {
        if (is_large(field) ||
            std::ranges::any_of(needs_.at(field), [&](int needed) { return on_grid_.contains(needed); }))
          on_grid_.insert(field);
      }
      for (const ir::Carry& carry : carried_) {
        if (on_grid_.contains(carry.next) && feeds_grid_.insert(carry.argument).second) on_grid_.insert(carry.argument);
      }
    }
  }

  /// No tile could take it, and this names the cause.
  void refuse_strides(const Stage& stage) const {
    for (const Value load : program_.writes_own_cell(stage) ? program_.reads(stage) : std::vector<Value>()) {
      const auto is_strided = [&](Value index) {
        const std::optional<int> axis = ir::sole_axis(graph_[index]);
        return axis && stage.box[*axis].count() > 2 * ir::longest_offset + 1 && graph_.stride(index, *axis) > 1;
      };
      if (on_grid_.contains(graph_[load].id()) && std::ranges::any_of(graph_[load].operands(), is_strided))
        throw NoTile{fmt::format("{} reads {} with a stride, as from a finer grid", describe(program_, stage),
                                 program_.field_of(load).name)};
    }
  }

  void sort_stages() {
    for (const Stage& stage : loop_.body) {
      if (std::ranges::none_of(program_.outputs(stage), [&](int field) { return on_grid_.contains(field); })) {
        small_.push_back(stage);
      } else if (stage.kind == Stage::Kind::reduce) {
        throw NoTile{"each turn waits for " + describe(program_, stage) + ", which needs every cell"};
      } else if (!stage.stores() || (stage.base == ir::no_field && !program_.writes_own_cell(stage))) {
        throw NoTile{why_it_stands_alone(program_, stage)};
      } else {
        refuse_strides(stage);
        stages_.push_back(stage);
      }
    }
    result_.group.sources = stages_;
  }

  /// Adds the points that `element` names over `box`, and returns the number of each.
  Value add_site(Value element, const ir::Box& box, PointTable::Site::Use use, const Stage& stage) {
    const Frame& frame = embedding_->frame;
    const auto changes = [&](Value load) { return needs_.contains(graph_[load].id()); };
    if (graph_[element].varies_with(loop_.counter) ||
        std::ranges::any_of(graph_.loads(graph_[element].operands()), changes))
      throw NoTile{fmt::format("the cells of {} that {} names move from turn to turn", program_.field_of(element).name,
                               describe(program_, stage))};
    const Value number = point_number(graph_, box, points_);
    points_ += box.points();
    if (points_ > std::clamp(frame.cells() / fewest_cells_per_point, free_points, most_points))
      throw NoTile{describe(program_, stage) + " names too many cells one by one"};
    result_.group.sites.push_back({use, box.points()});

    Value cell = ir::Graph::zero;
    const ir::Node on_frame = graph_[embedding_->with_frame_indices(element)];
    for (int axis = 0; axis < frame.rank; ++axis)
      cell = graph_.apply(Op::add,
                          {graph_.affine(cell, frame.extent[axis], 0), on_frame.in[static_cast<std::size_t>(axis)]});
    if (const Value is_inside = program_.passes_checks(element); is_inside != ir::no_value)
      cell = graph_.apply(Op::select, {is_inside, cell, graph_.integer(-1)});
    if (result_.cells == ir::no_field) {
      result_.cells = program_.add_temporary({}, "cells");
      result_.numbers = program_.add_temporary({}, "numbers");
    }
    result_.to_cells.push_back({.box = box,
                                .target = graph_.load(result_.cells, DType::int64, {&number, 1}),
                                .value = cell,
                                .origin = stage.origin});
    return number;
  }

  [[nodiscard]] bool is_stencil(const Stage& stage) const {
    ir::Taps taps(program_);
    const int rank = embedding_->frame.rank;
    return small_ratio * stage.box.points() >= embedding_->frame.cells() &&
           ir::hull(embedding_->frame.whole(), stage.box) == embedding_->frame.whole() &&
           std::ranges::all_of(graph_.loads({&stage.value, 1}), [&](Value load) {
             const int field = graph_[load].id();
             return on_grid_.contains(field) ? taps.reach(load, stage.box, rank) != ir::Reach::anywhere
                                             : !needs_.contains(field) || feeds_grid_.contains(field);
           });
  }

  /// A stage that writes the whole grid to a place that moves with the turn, on the grid's coordinates.
  std::optional<ChainRequest::Tape> as_tape(const Stage& given) {
    const int axes = embedding_->frame.rank;
    const std::optional<Stage> stage = loop_.limit == ir::no_field ? on_its_grid(program_, given, axes) : std::nullopt;
    const auto changes = [&](Value load) { return needs_.contains(graph_[load].id()); };
    if (!stage || !is_stencil(*stage) || std::ranges::any_of(graph_.loads(graph_[stage->target].operands()), changes))
      return {};
    return ChainRequest::Tape{*stage, in_first_frame(program_, *stage, axes)};
  }

  /// Lets a small stage have what it reads of the grid from the tiles.
  void take_from_grid(Stage stage) {
    const Value turn = graph_.variable(ir::turn_in_pass);
    const auto is_on_grid = [&](int field) { return on_grid_.contains(field); };
    if (std::ranges::none_of(program_.inputs(stage), is_on_grid)) return small_.push_back(stage);
    if (!stage.stores() || is_on_grid(stage.base))
      throw NoTile{describe(program_, stage) + " needs the whole grid at every turn"};
    result_.group.sources.push_back(stage);
    if (stage.kind == Stage::Kind::reduce && can_be_fed(builder_, stage) &&
        std::popcount(stage.folded) == embedding_->frame.rank && is_stencil(stage)) {
      stages_.push_back(stage);
      const DType type = graph_[stage.target].type;
      const int totals = *from_tiles_.insert(program_.add_temporary(ir::Layout::dense(type, {1}), "totals")).first;
      result_.group.reductions.emplace_back(stage).target = graph_.load(totals, type, {{graph_.variable(0)}});
      small_.push_back(
          {.target = stage.target, .value = graph_.load(totals, type, {&turn, 1}), .origin = stage.origin});
      return;
    }
    if (const std::optional<ChainRequest::Tape> tape = as_tape(stage)) return request_.tapes.push_back(*tape);
    if (must_keep_loads(builder_, stage))
      throw NoTile{describe(program_, stage) + " would add in another order from samples of the grid"};

    const auto sampled = [&](Value old, Value rebuilt) {
      const ir::Node& load = graph_[old];
      if (load.op != Op::load || !is_on_grid(load.id())) return rebuilt;
      ir::Box box = stage.box;
      for (const int unused : ir::variables_in(ir::uses_coordinates & ~load.uses)) box[unused] = {};
      const Value point = add_site(old, box, PointTable::Site::Use::sample, stage);
      const Value number = graph_.cast(graph_.load(result_.numbers, DType::int32, {&point, 1}), DType::int64);
      return graph_.load(samples_of(load.id()), load.type, {{turn, number}});
    };
    stage.change_roots([&](std::span<Value> roots) { graph_.rewrite(roots, sampled); });
    small_.push_back(stage);
  }

  int samples_of(int field) {
    auto known = std::ranges::find(request_.sampled, field, &ChainRequest::Sampled::field);
    if (known != request_.sampled.end()) return known->samples;
    const ir::Field grid = program_.field(field);
    const int samples = program_.add_temporary(ir::Layout::dense(grid.layout.type, {1, 1}), "samples_" + grid.name);
    from_tiles_.insert(samples);
    request_.sampled.push_back({field, samples});
    return samples;
  }

  void size_tables() {
    const bool has_tables = !small_.empty();
    deepest_ = !has_tables ? beyond_any_axis
                           : std::min(std::max(most_turns_, fewest_rows),
                                      std::clamp(room_for_tables / (points_ + 1), fewest_rows, most_rows));
    for (const int field : from_tiles_) {
      ir::Layout& layout = program_.field(field).layout;
      layout = ir::Layout::dense(layout.type, layout.shape.rank() == 1 ? Shape{deepest_} : Shape{deepest_, points_});
    }
    if (points_ == 0) return;
    program_.field(result_.cells).layout = ir::Layout::dense(DType::int64, {points_});
    program_.field(result_.numbers).layout = ir::Layout::dense(DType::int32, {points_});
    transform::Versions versions(program_, true);
    result_.to_cells = versions.convert(result_.to_cells);
    result_.cells = versions.current(result_.cells);
  }

  /// A tape's versions all lie in the memory of its carry, which nothing else in the loop may look at.
  void hand_over_tapes(std::vector<ir::Carry>& small_carries) {
    std::map<int, int> final_of;
    for (auto tape = request_.tapes.rbegin(); tape != request_.tapes.rend(); ++tape) {
      const int field = program_.target_of(tape->stage);
      const int last = final_of[tape->stage.base] = final_of.contains(field) ? final_of.at(field) : field;
      const auto is_apart = [&](const ChainRequest::Tape& other) {
        const ir::Node &a = graph_[tape->stage.target], &b = graph_[other.stage.target];
        const auto is_same = [&](Value i, Value j) { return i == j || !graph_.as_integer(i) || !graph_.as_integer(j); };
        return graph_[other.element].id() != last || !std::ranges::equal(a.operands(), b.operands(), is_same);
      };
      const auto looks = [&](const Stage& stage) {
        return program_.inputs(stage).contains(field) || program_.inputs(stage).contains(tape->stage.base);
      };
      if (std::ranges::any_of(small_, looks) || !std::all_of(request_.tapes.rbegin(), tape, is_apart))
        throw NoTile{describe(program_, tape->stage) + " is written or read more than once in a turn"};
      tape->element = graph_.load(last, graph_[tape->element].type, graph_[tape->element].operands());
    }
    std::erase_if(small_carries, [&](const ir::Carry& carry) {
      const bool is_tape = final_of.contains(carry.argument) && final_of.at(carry.argument) == carry.next;
      if (is_tape) result_.group.handovers.push_back({carry.argument, carry.next});
      return is_tape;
    });
    for (const ChainRequest::Tape& tape : request_.tapes) {
      if (std::ranges::count(result_.group.handovers, graph_[tape.element].id(), &Action::Handover::to) == 0)
        throw NoTile{describe(program_, tape.stage) + " starts afresh in each turn"};
    }
  }

  void plan_side_loops() {
    std::vector<ir::Carry> carries = carried_;
    std::erase_if(carries, [&](const ir::Carry& carry) { return on_grid_.contains(carry.argument); });
    hand_over_tapes(carries);
    FieldSet clocks, limit;
    for (const Stage& stage : stages_) clocks.merge(program_.inputs(stage));
    for (const ChainRequest::Tape& tape : request_.tapes) {
      for (const Value load : graph_.loads({&tape.stage.value, 1})) clocks.insert(graph_[load].id());
    }
    std::erase_if(clocks, [&](int field) { return !needs_.contains(field) || on_grid_.contains(field); });

    SideLoops side(program_, small_, carries, loop_.counter, deepest_);
    result_.before = side.take(clocks);
    const Value turn = graph_.apply(Op::sub, {graph_.variable(loop_.counter), graph_.variable(ir::pass_variable)});
    for (Stage& stage : stages_) side.read_tables(stage, turn);
    for (ChainRequest::Tape& tape : request_.tapes) side.read_tables(tape.stage, turn);
    if (loop_.limit != ir::no_field) {
      const int next = needs_.at(loop_.limit).empty() ? ir::no_field : *needs_.at(loop_.limit).begin();
      result_.to_limits = side.take({next});
      result_.limits = side.table_of(next);
    }
    result_.after = side.take_rest();
    for (const ir::Carry& carry : loop_.carried) result_.yields.push_back(side.yield_of(carry));
  }

  void make_chain() {
    request_.stages = stages_;
    Chain& chain = result_.group.chain = build(true);
    std::vector<Value> made, wanted;
    for (const Chain::Field& field : chain.fields) made.insert(made.end(), {field.value, field.update});
    for (const Stage& stage : stages_) wanted.push_back(stage.value);
    if (!chain.reads_every_output()) throw NoTile{"it writes an array that no turn reads"};
    if (count_checks(graph_, made) == 0 && count_checks(graph_, wanted) > 0 && points_ == 0)
      throw NoTile{"an index must be checked for a value that nothing needs"};
    const auto checks = [&](const Stage& stage) { return (program_.uses(stage) & ir::uses_check) != 0; };
    if (loop_.limit != ir::no_field && (count_checks(graph_, made) > 0 || std::ranges::any_of(result_.before, checks) ||
                                        std::ranges::any_of(result_.to_limits, checks)))
      throw NoTile{"it checks an index, which a pass might do for a turn past the last"};
    if (!builder_.target.is_gpu() || !is_light_line(graph_, chain)) return;
    if (Chain unshared = build(false); unshared.size() != chain.size()) result_.unshared = std::move(unshared);
  }

  /// A pass writes fields of its own, since one field may be the next of two carries, or an argument.
  Chain build(bool shares_stages) {
    request_.shares_stages = shares_stages;
    Chain chain = build_chain(builder_, *embedding_, request_);
    chain.counter = loop_.counter;
    chain.points = points_;
    chain.deepest = deepest_;
    for (std::size_t at = 0; at < chain.outputs.size(); ++at) {
      const auto carry =
          std::ranges::find(loop_.carried, request_.inputs[at], &ir::Carry::argument) - loop_.carried.begin();
      int& yield = result_.yields[static_cast<std::size_t>(carry)];
      if (shares_stages) yield = program_.add_version(request_.inputs[at]);
      const ir::Node element = graph_[chain.outputs[at].element];
      chain.outputs[at].element = graph_.load(yield, element.type, element.operands());
    }
    return chain;
  }

  const Builder& builder_;
  ir::Program& program_;
  ir::Graph& graph_;
  const Stage& loop_;
  std::int64_t most_turns_;
  std::vector<ir::Carry> carried_;
  std::map<int, FieldSet> needs_;  // Of each field that changes from turn to turn.
  const Stage* largest_ = nullptr;
  FieldSet on_grid_, feeds_grid_, from_tiles_;
  FieldSet by_turn_;  // Written where the turn says, as a trace is. That is no grid, however large.
  std::vector<Stage> stages_, small_;
  std::optional<Embedding> embedding_;
  ChainRequest request_;
  std::int64_t points_ = 0;
  std::int64_t deepest_ = 1;
  TimeLoop result_;
};

}  // namespace

TimeLoop find_time_loop(const Builder& builder, const Stage& loop, std::int64_t most_turns) {
  return Finder(builder, loop, most_turns).run();
}

}  // namespace shoal::schedule
