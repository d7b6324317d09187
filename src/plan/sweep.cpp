// The sweep schedule: each thread or lane carries one column through a whole serial loop.
#include "ir/dependence.hpp"
#include "plan/flatten.hpp"
#include "plan/loop_schedules.hpp"
#include "plan/normalize.hpp"

namespace shoal::plan {
namespace {

using ir::Statement;

bool has_same_columns(const Statement& a, const Statement& b) {
  return std::ranges::all_of(ir::variables_in(ir::uses_coordinates),
                             [&](int axis) { return a.box[axis] == b.box[axis]; });
}

bool columns_are_independent(ir::Program& program, const std::vector<Statement>& statements) {
  for (const Statement& other : statements) {
    std::vector<ir::Value> touched = program.reads(other);
    touched.push_back(other.target);
    for (const Statement& writer : statements) {
      for (const ir::Value element : touched) {
        for (int axis = 0; axis < ir::max_coordinates; ++axis) {
          if (ir::may_collide(program, {writer.target, writer.box}, {element, other.box}, ir::bit(axis) - 1, axis))
            return false;
        }
      }
    }
  }
  return true;
}

void add_loop(ir::Program& program, const Statement& repeat, Turns turns, std::vector<Part>& parts) {
  const std::size_t first_part = parts.size();
  std::vector<Statement> joined;
  for (Statement statement : repeat.body) {
    if (statement.kind == Statement::Kind::repeat) {
      add_loop(program, statement, Turns::whole_box, parts);
      joined.clear();
      continue;
    }
    specialize(program.graph, statement);
    const bool joins = !joined.empty() && std::ranges::all_of(joined, [&](const Statement& earlier) {
      return meet_only_pointwise(program, earlier, statement);
    });
    if (!joins) joined.clear();
    add_statement(program, parts, statement, joins);
    joined.push_back(statement);
  }
  std::vector<SerialLoop>& opens = parts[first_part].opens;
  const ir::Value end = turns == Turns::whole_box ? program.graph.integer(repeat.box[repeat.counter].end())
                                                  : program.graph.variable(ir::depth_variable);
  opens.insert(opens.begin(), {repeat.counter, end});
  ++parts.back().closes;
}

}  // namespace

std::optional<Action> plan_sweep(Builder& builder, const Statement& repeat, Turns turns) {
  std::vector<Statement> statements;
  ir::for_each_statement(repeat.body, [&](const Statement& statement) {
    if (statement.kind != Statement::Kind::repeat) statements.push_back(statement);
  });
  const auto fits = [&](const Statement& statement) {
    return statement.kind == Statement::Kind::assign && has_same_columns(statement, statements[0]);
  };
  if (!std::ranges::all_of(statements, fits) || !columns_are_independent(builder.program(), statements)) return {};

  LoopKernel kernel;
  add_loop(builder.program(), repeat, turns, kernel.parts);
  flatten(builder.program(), kernel);
  return builder.launch_loops("sweep", std::move(kernel), statements);
}

}  // namespace shoal::plan
