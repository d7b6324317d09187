#include "plan/recorders.hpp"

#include <map>
#include <utility>

#include "plan/statements.hpp"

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
    actions.push_back(plan_repeat(builder, repeat, Turns::steps_of_pass));
  }
  return actions;
}

}  // namespace shoal::plan
