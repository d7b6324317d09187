#include "plan/plan.hpp"

#include "plan/fuse.hpp"
#include "plan/normalize.hpp"

namespace shoal::plan {
namespace {

using ir::Statement;

std::vector<Action> plan_statements(Builder& builder, const std::vector<Statement>& statements);

Action plan_repeat(Builder& builder, const Statement& repeat) {
  if (const std::optional<Action> sweep = plan_sweep(builder, repeat)) return *sweep;
  return {.kind = Action::Kind::repeat,
          .counter = repeat.counter,
          .count = repeat.box[repeat.counter].count(),
          .body = plan_statements(builder, repeat.body)};
}

std::vector<Action> plan_statements(Builder& builder, const std::vector<Statement>& statements) {
  ir::Program& program = builder.program();
  std::vector<Action> actions;
  Fuser fuser(builder, actions);
  for (Statement statement : statements) {
    if (statement.kind == Statement::Kind::assign) normalize(program, statement);
    if (statement.stores()) specialize(program.graph, statement);
    const bool may_overlap = statement.kind == Statement::Kind::assign || statement.kind == Statement::Kind::scatter;
    for (const Statement& safe :
         may_overlap ? without_overlap(program, builder.spares, statement) : std::vector{statement}) {
      if (safe.kind == Statement::Kind::assign || safe.kind == Statement::Kind::swap) {
        fuser.add(safe);
        continue;
      }
      fuser.flush();
      if (safe.kind == Statement::Kind::reduce) plan_reduction(builder, safe, actions);
      if (safe.kind == Statement::Kind::scatter) plan_scatter(builder, safe, actions);
      if (safe.kind == Statement::Kind::repeat) actions.push_back(plan_repeat(builder, safe));
      if (safe.kind == Statement::Kind::opaque) actions.push_back({.kind = Action::Kind::opaque, .call = safe.call});
    }
  }
  fuser.flush();
  return actions;
}

}  // namespace

std::vector<int> buffers_read(const ir::Graph& graph, const Kernel& kernel) {
  std::vector<ir::Value> roots;
  for (const Part& part : std::get<LoopKernel>(kernel.body).parts) {
    roots.push_back(part.term);
    for (const Store& store : part.stores)
      roots.insert(roots.end(), {store.value, store.condition, graph[store.element].in[0]});
  }
  std::vector<int> buffers;
  for (const ir::Value load : graph.loads(roots)) buffers.push_back(graph[load].id());
  return buffers;
}

Plan make_plan(ir::Program program, const Target& target) {
  Plan plan{.program = std::move(program)};
  if (target.dialect == Dialect::reference) return plan;
  Builder builder{plan, target};
  forward_reductions(plan.program);
  plan.step = plan_statements(builder, plan.program.statements);
  remove_dead_stores(plan);
  return plan;
}

}  // namespace shoal::plan
