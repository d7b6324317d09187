#include "plan/plan.hpp"

#include <utility>

#include "plan/fuse.hpp"
#include "plan/normalize.hpp"

namespace shoal::plan {
namespace {

using ir::Statement;

Action plan_repeat(Builder& builder, const Statement& repeat) {
  if (const std::optional<Action> sweep = plan_sweep(builder, repeat)) return *sweep;
  std::vector<Statement> body = repeat.body;
  normalize_all(builder.program(), body);
  const auto plan_run = std::exchange(builder.plan_run, {});
  Action action{.kind = Action::Kind::repeat,
                .counter = repeat.counter,
                .count = repeat.box[repeat.counter].count(),
                .body = plan_statements(builder, body)};
  builder.plan_run = plan_run;
  return action;
}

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
    if (safe.kind == Statement::Kind::repeat) actions.push_back(plan_repeat(builder, safe));
    if (safe.kind == Statement::Kind::opaque) actions.push_back({.kind = Action::Kind::opaque, .call = safe.call});
  }
}

/// The rank of the grid on which a statement swaps arrays or writes its own cells; else 0.
int grid_rank(const ir::Program& program, const Statement& statement) {
  if (statement.kind == Statement::Kind::swap) return program.buffer(statement.swapped[0]).layout.shape.rank();
  return statement.stores() && writes_own_cell(program.graph, statement) ? program.graph[statement.target].arity : 0;
}

}  // namespace

void normalize_all(ir::Program& program, std::vector<Statement>& statements) {
  for (Statement& statement : statements) {
    if (statement.kind == Statement::Kind::assign) normalize(program, statement);
  }
}

std::vector<Action> plan_statements(Builder& builder, std::span<const Statement> statements) {
  std::vector<Action> actions;
  Fuser fuser(builder, actions);
  while (!statements.empty()) {
    const auto rank = [&](const Statement& statement) { return grid_rank(builder.program(), statement); };
    const std::span run(statements.begin(), std::ranges::find_if(statements, [&](const Statement& s) {
                          return rank(s) != rank(statements[0]);
                        }));
    if (const auto taken = builder.plan_run && rank(run[0]) > 0 ? builder.plan_run(run) : std::nullopt) {
      fuser.flush();
      actions.insert(actions.end(), taken->begin(), taken->end());
    } else {
      for (const Statement& statement : run) plan_one(builder, statement, fuser, actions);
    }
    statements = statements.subspan(run.size());
  }
  fuser.flush();
  return actions;
}

Pass::Share Pass::share_of(std::int64_t steps) const {
  const std::int64_t granules = std::max<std::int64_t>(steps - last_steps, 0) / granule;
  const std::int64_t most = depth / granule;
  std::int64_t passes = ir::ceil_div(granules, most);
  if (in_pairs && passes % 2 == 1) passes += passes < granules ? 1 : -1;
  const std::int64_t taken = std::min(granules, passes * most) * granule;
  return taken > 1 ? Share{passes, taken} : Share{};
}

std::vector<int> buffers_read(const ir::Graph& graph, const Kernel& kernel) {
  std::vector<ir::Value> roots;
  if (const auto* tiled = std::get_if<TiledKernel>(&kernel.body)) {
    for (const Chain::Field& field : tiled->chain.fields) roots.insert(roots.end(), {field.value, field.element});
    roots.insert(roots.end(), tiled->chain.probe_cell.begin(), tiled->chain.probe_cell.end());
  } else {
    for (const Part& part : std::get<LoopKernel>(kernel.body).parts) {
      roots.push_back(part.term);
      for (const Store& store : part.stores)
        roots.insert(roots.end(), {store.value, store.condition, graph[store.element].in[0]});
    }
  }
  std::vector<int> buffers;
  for (const ir::Value load : graph.loads(roots)) {
    if (!loads_field(graph[load])) buffers.push_back(graph[load].id());
  }
  return buffers;
}

Plan make_plan(ir::Program program, const Target& target) {
  Plan plan{.program = std::move(program)};
  if (target.dialect == Dialect::reference) return plan;
  Builder builder{plan, target};
  forward_reductions(plan.program);
  std::vector<Statement> statements = plan.program.statements;
  normalize_all(plan.program, statements);
  plan.step = plan_statements(builder, statements);
  remove_dead_stores(plan);
  return plan;
}

}  // namespace shoal::plan
