#include "plan/tiled_kernel.hpp"

#include <map>
#include <utility>

#include "plan/cpu_layout.hpp"
#include "support/fail.hpp"

namespace shoal::plan {
namespace {

/// One group for each array that is written, in order; or just one, if any statement reads another's array.
std::vector<std::vector<ir::Statement>> unrelated_groups(const ir::Program& program,
                                                         const std::vector<ir::Statement>& statements) {
  std::map<int, std::vector<ir::Statement>> by_target;
  for (const ir::Statement& statement : statements)
    by_target[program.graph[statement.target].id()].push_back(statement);
  std::vector<std::vector<ir::Statement>> groups;
  for (const auto& [target, group] : by_target) {
    for (const ir::Statement& statement : group) {
      for (const ir::Value load : program.reads(statement)) {
        if (program.graph[load].id() != target && by_target.contains(program.graph[load].id())) return {statements};
      }
    }
    groups.push_back(group);
  }
  return groups;
}

/// Statements on single cells then have the same columns, and can share a sweep.
void drop_thin_axes(ir::Graph& graph, ir::Statement& statement) {
  for (int axis = 0; axis < ir::max_coordinates; ++axis) {
    if (!statement.box[axis].is_point()) continue;
    const ir::Value position = graph.integer(std::exchange(statement.box[axis], {}).first);
    statement.target = graph.substitute(statement.target, axis, position);
    statement.value = graph.substitute(statement.value, axis, position);
  }
}

}  // namespace

bool can_write_in_place(const ir::Graph& graph, const Chain& chain, const Chain::Output& output) {
  return output.input < 0 || chain.reaches(graph)[static_cast<std::size_t>(output.input)] == ir::Box();
}

std::vector<Action> plan_tiled(Builder& builder, const Chain& chain, const Tiling& tiling,
                               std::span<const ir::Statement> statements) {
  ir::Graph& graph = builder.graph();
  const bool is_gpu = builder.target.is_gpu();
  TiledKernel kernel{.chain = unrolled(graph, chain, tiling.granule()), .tiling = tiling};
  if (tiling.depth > tiling.granule() && !kernel.chain.reads_every_output())
    internal_error("a chain that repeats does not read all that it writes");
  kernel.lags =
      choose_lags(graph, kernel.chain, tiling.march_axis, is_gpu ? tiling.groups > 1 : tiling.depth > 1, is_gpu);
  if (!is_gpu) {
    const SlotSize slot = slot_size(chain, chain.reach(graph), chain.needed(), tiling);
    const std::int64_t bytes = CpuLayout(graph, chain, tiling, kernel.lags).bytes_per_cell * slot.rows * slot.pitch;
    kernel.scratch = builder.program().add_temporary(
        ir::Layout::dense(DType::boolean, {builder.target.units, ir::round_up(bytes, 4096)}), "rings");
  }

  std::vector<Action> actions(1);
  for (const Chain::Output& output : chain.outputs) {
    const bool in_place = tiling.depth == 1 && can_write_in_place(graph, chain, output);
    kernel.destinations.push_back(in_place ? output.buffer : builder.spares.of(builder.program(), output.buffer));
    if (!in_place)
      actions.push_back({.kind = Action::Kind::swap, .swapped = {output.buffer, kernel.destinations.back()}});
  }
  actions[0] =
      builder.launch(tiling.schedule == Schedule::stream ? "stream" : "resident", std::move(kernel), statements);
  return actions;
}

std::vector<Action> plan_recorders(Builder& builder, const BuiltChain& loop, std::int64_t depth) {
  for (const Chain::Sample& sample : loop.chain.samples) {
    ir::Layout& layout = builder.program().buffers[static_cast<std::size_t>(sample.buffer)].layout;
    layout = ir::Layout::dense(layout.type, {depth, loop.chain.probes});
  }
  std::vector<Action> actions;
  for (std::vector<ir::Statement>& recorders : unrelated_groups(builder.program(), loop.recorders)) {
    ir::Statement repeat{
        .kind = ir::Statement::Kind::repeat, .counter = ir::first_counter, .body = std::move(recorders)};
    repeat.box[repeat.counter] = ir::Interval::below(depth);
    for (ir::Statement& recorder : repeat.body) {
      drop_thin_axes(builder.graph(), recorder);
      recorder.box[repeat.counter] = repeat.box[repeat.counter];
    }
    Action& action = actions.emplace_back(plan_statements(builder, {&repeat, 1}).front());
    if (action.kind == Action::Kind::repeat) {
      action.count = 0;
    } else {
      std::get<LoopKernel>(builder.plan.kernels[action.kernel].body).parts[0].opens[0].end =
          builder.graph().variable(ir::depth_variable);
    }
  }
  return actions;
}

}  // namespace shoal::plan
