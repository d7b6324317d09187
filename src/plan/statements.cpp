#include "plan/statements.hpp"

#include "plan/fuse.hpp"
#include "plan/normalize.hpp"

namespace shoal::plan {
namespace {

using ir::Statement;

void plan_one(Builder& builder, Statement statement, Fuser& fuser, std::vector<Action>& actions) {
  ir::Program& program = builder.program();
  if (statement.stores()) specialize(program.graph, statement);
  const bool may_overlap = statement.kind == Statement::Kind::assign || statement.kind == Statement::Kind::scatter;
  for (const Statement& safe :
       may_overlap ? without_overlap(program, builder.spares, statement) : std::vector{statement}) {
    if (safe.kind == Statement::Kind::assign || safe.kind == Statement::Kind::swap) {
      fuser.add(safe);
      continue;
    }
    const auto producers = safe.kind == Statement::Kind::reduce ? fuser.take_producers(safe) : std::vector<Statement>();
    fuser.flush();
    if (safe.kind == Statement::Kind::reduce) plan_reduction(builder, safe, actions, producers);
    if (safe.kind == Statement::Kind::scatter) plan_scatter(builder, safe, actions);
    if (safe.kind == Statement::Kind::repeat) actions.push_back(plan_repeat(builder, safe, Turns::whole_box));
    if (safe.kind == Statement::Kind::opaque) actions.push_back({.kind = Action::Kind::opaque, .call = safe.call});
  }
}

/// The rank of the grid on which a statement swaps arrays or writes its own cells; else 0.
int grid_rank(const ir::Program& program, const Statement& statement) {
  if (statement.kind == Statement::Kind::swap) return program.buffer(statement.swapped[0]).layout.shape.rank();
  return statement.stores() && writes_own_cell(program.graph, statement) ? program.graph[statement.target].arity : 0;
}

/// Cuts the statements wherever that rank changes.
std::vector<Statements> runs_of_one_rank(const ir::Program& program, Statements statements) {
  std::vector<Statements> runs;
  while (!statements.empty()) {
    const int rank = grid_rank(program, statements[0]);
    const auto differs = [&](const Statement& statement) { return grid_rank(program, statement) != rank; };
    runs.emplace_back(statements.begin(), std::ranges::find_if(statements, differs));
    statements = statements.subspan(runs.back().size());
  }
  return runs;
}

}  // namespace

std::vector<Statements> stencil_runs(const ir::Program& program, Statements statements) {
  std::vector<Statements> runs = runs_of_one_rank(program, statements);
  std::erase_if(runs, [&](Statements run) { return grid_rank(program, run[0]) == 0; });
  return runs;
}

std::vector<Action> plan_statements(Builder& builder, Statements statements, const RunPlanner& plan_run) {
  std::vector<Action> actions;
  Fuser fuser(builder, actions);
  for (const Statements run : runs_of_one_rank(builder.program(), statements)) {
    const bool is_offered = plan_run && grid_rank(builder.program(), run[0]) > 0;
    if (const auto taken = is_offered ? plan_run(run) : std::nullopt) {
      fuser.flush();
      actions.insert(actions.end(), taken->begin(), taken->end());
    } else {
      for (const Statement& statement : run) plan_one(builder, statement, fuser, actions);
    }
  }
  fuser.flush();
  return actions;
}

Action plan_repeat(Builder& builder, const Statement& repeat, Turns turns) {
  if (const std::optional<Action> sweep = plan_sweep(builder, repeat, turns)) return *sweep;
  Action loop{.kind = Action::Kind::repeat,
              .counter = repeat.counter,
              .body = plan_statements(builder, normalized(builder.program(), repeat.body))};
  if (turns == Turns::whole_box) loop.count = repeat.box[repeat.counter].count();
  return loop;
}

}  // namespace shoal::plan
