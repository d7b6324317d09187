#include "schedule/loops/map.hpp"

#include <ranges>

#include "ir/dependence.hpp"
#include "schedule/cluster.hpp"
#include "schedule/cost.hpp"
#include "schedule/frames.hpp"
#include "schedule/loops/flatten.hpp"
#include "schedule/loops/reduce.hpp"
#include "transform/inliner.hpp"
#include "transform/normalize.hpp"

namespace shoal::schedule {
namespace {

using ir::Stage;
using ir::Value;

/// A kernel visits the hull of its boxes, which should hold little else.
constexpr double most_hull_per_point = 1.5, free_points = 4096;
/// Of a kernel that feeds a reduction. A larger one needs the blocks and carried rows of a plain map.
constexpr std::size_t most_values_with_fold = 160;

void specialize(ir::Graph& graph, Stage& stage) {
  stage.change_roots([&](std::span<Value> roots) { ir::Bounds(graph, stage.box).specialize(roots); });
}

/// The stages that give a stage's other cells the values of its base: one for each side.
std::vector<Stage> rest_of(ir::Program& program, const Stage& stage) {
  const ir::Field& field = program.field_of(stage.target);
  Stage rest{.box = stage.box, .target = stage.target, .value = program.own_cell(stage.base), .origin = stage.origin};
  const ir::Box whole = field.extent();
  for (int axis = 0; axis < field.rank(); ++axis) rest.box[axis] = whole[axis];
  std::vector<Stage> sides;
  for (int axis = 0; axis < field.rank(); ++axis) {
    const ir::Interval written = stage.box[axis];
    for (const ir::Interval beyond :
         {ir::Interval::below(written.first), ir::Interval{written.end(), whole[axis].last}}) {
      rest.box[axis] = beyond;
      if (!beyond.empty()) sides.push_back(rest);
    }
    rest.box[axis] = written;
  }
  return sides;
}

class MapBuilder {
 public:
  /// With `inlines_bases`, a stage that writes most of its field computes the rest too, in place of overwriting it.
  MapBuilder(const Builder& builder, const Group& group, bool inlines_bases)
      : builder_(builder), program_(builder.program), graph_(program_.graph), group_(group) {
    for (const Stage& stage : group.stages) makers_[program_.target_of(stage)] = &stage;
    ir::FieldSet bases;
    for (const Stage& stage : group.stages | std::views::reverse) {
      const int field = program_.target_of(stage);
      if (!group.live.contains(field) && !bases.contains(field) && (program_.uses(stage) & ir::uses_check) == 0)
        continue;
      stored_.insert(field);
      const bool inlines = makers_.contains(stage.base) && !is_thin(program_, stage) &&
                           transform::can_inline(program_, *makers_.at(stage.base)) &&
                           (inlines_bases || makers_.at(stage.base)->base == ir::no_field);
      if (inlines) with_rest_.insert(field);
      if (!inlines) bases.insert(stage.base);
    }
  }

  std::optional<Actions> run() && {
    for (const Stage& stage : group_.stages) {
      if (!stored_.contains(program_.target_of(stage))) continue;
      if (!add(stages_, stage, true)) return {};
      for (const Stage& side :
           with_rest_.contains(program_.target_of(stage)) ? rest_of(program_, stage) : std::vector<Stage>()) {
        if (!add(rests_, side, false)) return {};
      }
    }
    if (stages_.empty() || !choose_memories() || !has_dense_hull()) return {};
    return as_kernels();
  }

 private:
  /// Restates a stage on what the group reads, and on the stored values of the same cell.
  bool add(std::vector<Stage>& into, Stage stage, bool loads_stored) {
    bool is_sound = true;
    transform::Inliner inliner(program_, stage.box, [&](Value load) -> const Stage* {
      const int field = graph_[load].id();
      if (!makers_.contains(field) || (loads_stored && stored_.contains(field) && load == program_.own_cell(field)))
        return nullptr;
      is_sound = is_sound && transform::can_inline(program_, *makers_.at(field));
      return is_sound ? makers_.at(field) : nullptr;
    });
    stage.value = inliner(stage.value);
    specialize(graph_, stage);
    into.push_back(std::move(stage));
    return is_sound && !inliner.has_overflowed();
  }

  [[nodiscard]] int memory_of(int field) const {
    for (auto taken = taken_by_.find(field); taken != taken_by_.end(); taken = taken_by_.find(field))
      field = taken->second;
    return field;
  }

  /// Whether a stage may write over `field`: no other cell needs that, nor does a later part of the same cell.
  bool can_overwrite(std::size_t writer, int field) {
    const Stage& stage = stages_[writer];
    const int target = program_.target_of(stage);
    if (!group_.dies(field) || taken_by_.contains(field) ||
        !program_.field(field).can_trade_with(program_.field(target)))
      return false;
    const auto is_safe = [&](const Stage& reader, bool loads_first) {
      return std::ranges::all_of(program_.reads(reader), [&](Value load) {
        if (memory_of(graph_[load].id()) != field) return true;
        const Value there = graph_.load(target, graph_[load].type, graph_[load].operands());
        return there == stage.target && loads_first
                   ? true
                   : !ir::may_overlap(program_, {stage.target, stage.box}, {there, reader.box}, ir::uses_counters);
      });
    };
    bool is_same_part = true;
    for (std::size_t at = 0; at < stages_.size(); ++at) {
      if (at > writer) is_same_part = is_same_part && stages_[at].box == stage.box && !has_index_from_data(stages_[at]);
      if (!is_safe(stages_[at], is_same_part)) return false;
    }
    return std::ranges::all_of(rests_, [&](const Stage& rest) { return is_safe(rest, true); });
  }

  [[nodiscard]] bool has_index_from_data(const Stage& stage) const {
    return std::ranges::any_of(program_.reads(stage),
                               [&](Value load) { return !graph_.loads(graph_[load].operands()).empty(); });
  }

  /// The inputs that a stage with no base might replace, earlier versions of its array first.
  [[nodiscard]] std::vector<int> replaceable_by(const Stage& stage) const {
    const ir::Field& target = program_.field_of(stage.target);
    std::vector<int> inputs;
    for (const Stage& other : stages_) {
      for (const Value load : program_.reads(other)) {
        const int field = graph_[load].id();
        const bool is_kin = program_.field(field).version_of == target.version_of && target.version_of != ir::no_field;
        const bool is_a_base = std::ranges::count(stages_, field, &Stage::base) > 0;
        if (!makers_.contains(field) && !is_a_base && (is_kin || target.cells() > 1))
          inputs.insert(is_kin ? inputs.begin() : inputs.end(), field);
      }
    }
    return inputs;
  }

  bool choose_memories() {
    for (std::size_t at = 0; at < stages_.size(); ++at) {
      const Stage& stage = stages_[at];
      const int field = program_.target_of(stage);
      if (stage.kind != Stage::Kind::assign || with_rest_.contains(field)) continue;
      const std::vector<int> sources = stage.base == ir::no_field ? replaceable_by(stage) : std::vector{stage.base};
      std::set<int> tried;
      const auto source =
          std::ranges::find_if(sources, [&](int old) { return tried.insert(old).second && can_overwrite(at, old); });
      if (source != sources.end()) {
        taken_by_[*source] = field;
      } else if (makers_.contains(stage.base) || frame_of(program_, stage)) {
        return false;
      } else if (stage.base != ir::no_field) {
        std::ranges::move(rest_of(program_, stage), std::back_inserter(rests_));
      }
    }
    return true;
  }

  [[nodiscard]] bool has_dense_hull() const {
    ir::Box hull = stages_[0].box;
    double points = 0;
    for (const std::vector<Stage>* list : {&stages_, &rests_}) {
      for (const Stage& stage : *list) {
        hull = ir::hull(hull, stage.box);
        points += static_cast<double>(stage.box.points());
      }
    }
    return static_cast<double>(hull.points()) <= most_hull_per_point * points + free_points;
  }

  std::optional<Actions> as_kernels() {
    // Sides of one box share a part.
    std::vector<Stage> in_order;
    for (const Stage& rest : rests_) in_order.insert(std::ranges::find(in_order, rest.box, &Stage::box), rest);
    in_order.insert(in_order.end(), stages_.begin(), stages_.end());
    const auto is_reduction = [](const Stage& stage) { return stage.kind == Stage::Kind::reduce; };
    if (std::ranges::count_if(in_order, is_reduction) > 1) return {};
    LoopKernel kernel;
    for (const Stage& stage : in_order) add_stage(program_, kernel.parts, stage, true);
    for (Part& part : kernel.parts) move_to_memories(part);

    Actions actions;
    if (const auto reduction = std::ranges::find_if(in_order, is_reduction); reduction == in_order.end()) {
      flatten(program_, kernel);
      actions.push_back(builder_.launch_loops("map", std::move(kernel), stages_));
    } else {
      const bool is_fed = in_order.size() > 1;
      if (is_fed && graph_.walk_to_loads(kernel.roots()).size() > most_values_with_fold) return {};
      if (is_ordered_sum(program_, *reduction) && kernel.parts.size() > 1) return {};
      actions = plan_reduction(builder_, *makers_.at(program_.target_of(*reduction)), std::move(kernel.parts), stages_);
    }
    for (const auto& [field, taker] : taken_by_) {
      if (!makers_.contains(field)) actions[0].handovers.push_back({field, memory_of(taker)});
    }
    return actions;
  }

  /// Names each field after the last that takes its memory.
  void move_to_memories(Part& part) {
    part.change_roots([&](std::span<Value> roots) {
      graph_.rewrite(roots, [&](Value old, Value rebuilt) {
        if (graph_[old].op != ir::Op::load) return rebuilt;
        return graph_.load(memory_of(graph_[old].id()), graph_[old].type, graph_[rebuilt].operands());
      });
    });
    std::vector<Store> last;
    for (const Store& store : part.stores) {
      std::erase_if(last, [&](const Store& earlier) { return earlier.element == store.element; });
      last.push_back(store);
    }
    part.stores = std::move(last);
  }

  const Builder& builder_;
  ir::Program& program_;
  ir::Graph& graph_;
  const Group& group_;
  std::map<int, const Stage*> makers_;
  ir::FieldSet stored_;
  ir::FieldSet with_rest_;
  std::vector<Stage> stages_;
  std::vector<Stage> rests_;  // They read only what the group does, and come first.
  std::map<int, int> taken_by_;
};

/// Stages with the effect of one that writes in place, none of which reads what another of its points writes.
std::vector<Stage> without_overlap(ir::Program& program, Stage stage) {
  ir::Graph& graph = program.graph;
  const Stage original = stage;
  const auto is_disturbed = [&](Value load) { return ir::disturbs(program, original, load, original.box); };
  if (stage.box.points() == 1 || std::ranges::none_of(program.reads(stage), is_disturbed)) return {stage};
  std::vector<Stage> result;
  if (stage.kind == Stage::Kind::reduce) {
    Stage& copy = result.emplace_back(Stage{.box = stage.box, .target = stage.target, .origin = stage.origin});
    for (const int folded : ir::variables_in(stage.folded)) copy.box[folded] = {};
    copy.value = stage.target =
        program.temporary_over(copy.box, ir::variables_in(ir::uses_coordinates), graph[stage.target].type, "reduced");
    result.insert(result.begin(), stage);
    return result;
  }
  const auto hold = [&](Value value) {
    const Value held = program.temporary_over(stage.box, ir::variables_in(graph[value].uses & ir::uses_coordinates),
                                              graph[value].type, "new_" + program.field_of(stage.target).name);
    Stage& copy = result.emplace_back(Stage{.box = stage.box, .target = held, .value = value, .origin = stage.origin});
    for (const int unused : ir::variables_in(ir::uses_coordinates & ~graph[value].uses)) copy.box[unused] = {};
    transform::normalize(program, copy);
    return held;
  };
  stage.value = hold(stage.value);
  graph.rewrite({&stage.target, 1}, [&](Value old, Value rebuilt) {
    return graph[old].op == ir::Op::load && old != original.target && is_disturbed(old) ? hold(old) : rebuilt;
  });
  result.push_back(stage);
  return result;
}

}  // namespace

std::optional<Actions> plan_map(const Builder& builder, const Group& group) {
  const Stage& first = group.stages[0];
  if (group.stages.size() == 1 && (!is_on_grid(builder, first) || frame_of(builder.program, first) ||
                                   (first.base != ir::no_field && is_thin(builder.program, first))))
    return plan_alone(builder, first);
  std::optional<Actions> best = MapBuilder(builder, group, false).run();
  ir::FieldSet made;
  bool has_choice = false;
  for (const Stage& stage : group.stages) {
    has_choice = has_choice || (made.contains(stage.base) && !is_thin(builder.program, stage));
    if (stage.base != ir::no_field) made.insert(builder.program.target_of(stage));
  }
  std::optional<Actions> other = has_choice ? MapBuilder(builder, group, true).run() : std::nullopt;
  return other && (!best || estimated_seconds(builder, *other) < estimated_seconds(builder, *best)) ? other : best;
}

Actions plan_alone(const Builder& builder, Stage stage) {
  ir::Program& program = builder.program;
  const Action::Handover handover{stage.base, program.target_of(stage)};
  if (handover.from != ir::no_field)
    program.rename(stage, [&](int field) { return field == handover.from ? handover.to : field; });
  specialize(program.graph, stage);
  Actions actions;
  for (const Stage& safe : without_overlap(program, stage)) {
    if (safe.kind == Stage::Kind::scatter) {
      append(actions, plan_scatter(builder, safe));
      continue;
    }
    LoopKernel kernel;
    add_stage(program, kernel.parts, safe, false);
    if (safe.kind == Stage::Kind::reduce) {
      append(actions, plan_reduction(builder, safe, std::move(kernel.parts), {&safe, 1}));
    } else {
      flatten(program, kernel);
      actions.push_back(builder.launch_loops("map", std::move(kernel), {&safe, 1}));
    }
  }
  if (handover.from != ir::no_field) actions[0].handovers.push_back(handover);
  return actions;
}

}  // namespace shoal::schedule
