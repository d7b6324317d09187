// Stages whose points may write one element. A CPU takes the points in order; a GPU uses atomics, unless
// a sum must keep its order.
#include "ir/ordered_scatter.hpp"
#include "schedule/loops/flatten.hpp"
#include "schedule/loops/map.hpp"
#include "support/fail.hpp"

namespace shoal::schedule {

using ir::Op;
using ir::Stage;
using ir::Value;

namespace {

/// Every block of a GPU goes through all the points, and takes those whose elements it owns.
void share_elements(ir::Graph& graph, LoopKernel& kernel) {
  constexpr std::int64_t owners = 509;  // A prime, so that no stride favours one.
  Part& part = kernel.parts[0];
  Store& store = part.stores[0];
  kernel.domain[ir::chunk_variable] = part.box[ir::chunk_variable] = ir::Interval::below(owners);
  const Value owner = graph.apply(Op::mod, {graph[store.element].in[0], graph.integer(owners)});
  const Value owns = graph.apply(Op::equal, {owner, graph.variable(ir::chunk_variable)});
  store.condition = store.condition == ir::no_value ? owns : graph.apply(Op::bit_and, {store.condition, owns});
}

}  // namespace

Actions plan_scatter(const Builder& builder, const Stage& scatter) {
  constexpr std::int64_t few_points = 16;
  ir::Program& program = builder.program;
  ir::Graph& graph = program.graph;
  const bool must_add_in_order =
      ir::is_kept_in_order(scatter) && scatter.combine && ir::is_float(graph[scatter.target].type);
  const bool is_for_one_thread = !builder.target.is_gpu() || scatter.box.points() <= few_points;
  const bool in_order = is_for_one_thread || must_add_in_order;
  Actions actions;
  const auto run = [&](const Stage& stage, Value condition) {
    LoopKernel kernel{.in_order = in_order, .is_for_blocks = in_order && !is_for_one_thread};
    add_stage(program, kernel.parts, stage, false);
    Value& existing = kernel.parts[0].stores[0].condition;
    if (condition != ir::no_value)
      existing = existing == ir::no_value ? condition : graph.apply(Op::bit_and, {existing, condition});
    flatten(program, kernel);
    if (kernel.is_for_blocks && scatter.box.points() > points_added_together) share_elements(graph, kernel);
    actions.push_back(builder.launch_loops("scatter", std::move(kernel), {&scatter, 1}));
  };
  if (in_order || scatter.combine) {
    run(scatter, ir::no_value);
    return actions;
  }

  // The last point must win, as in a plain loop: each claims its element with its number, and the highest writes.
  if (scatter.box.points() > std::numeric_limits<std::int32_t>::max()) {
    fail("a scatter on a GPU has at most 2^31 - 1 points, not {}; split it", scatter.box.points());
  }
  Value number = ir::Graph::zero;
  for (int axis = 0; axis < ir::max_coordinates; ++axis) {
    number = graph.apply(Op::add, {graph.affine(number, scatter.box[axis].count(), 0), graph.variable(axis)});
  }
  const int claims =
      program.add_temporary(ir::Layout::owned(DType::int32, program.field_of(scatter.target).layout.shape), "claims");
  Stage claim = scatter;
  claim.target = graph.load(claims, DType::int32, graph[scatter.target].operands());
  claim.value = graph.constant({}, DType::int32);
  run(claim, ir::no_value);
  claim.value = graph.cast(number, DType::int32);
  claim.combine = Op::max;
  run(claim, ir::no_value);
  run(scatter, graph.apply(Op::equal, {claim.target, claim.value}));
  return actions;
}

}  // namespace shoal::schedule
