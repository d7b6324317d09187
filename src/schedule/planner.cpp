#include "schedule/planner.hpp"

#include <fmt/ranges.h>

#include "schedule/block.hpp"
#include "schedule/storage.hpp"

namespace shoal::schedule {
namespace {

Planned plan_run(const Context& context) {
  const ir::Program& program = context.builder.program;
  ir::FieldSet arrays, results;
  for (const auto [array, field] : program.results) {
    arrays.insert(array);
    results.insert(field);
  }
  return plan_block(context, program.stages, results, arrays, 1);
}

/// By the kernels of the way that takes most steps.
void describe(Plan& plan, const Target& target) {
  const auto is_over_steps = [](const Action& action) {
    const auto* loop = std::get_if<Loop>(&action.what);
    return loop != nullptr && loop->counter == ir::step_variable;
  };
  const auto steps = std::ranges::find_if(plan.actions, is_over_steps);
  const Actions& actions =
      steps == plan.actions.end() ? plan.actions : std::get<Loop>(steps->what).ways[0].block.actions;
  std::vector<std::string> tilings;
  for_each_action(actions, [&](const Action& action) {
    const auto* launch = std::get_if<Launch>(&action.what);
    const auto* tiled = launch == nullptr ? nullptr : std::get_if<TiledKernel>(&launch->kernel->body);
    if (tiled != nullptr) tilings.push_back(describe(tiled->tiling, target));
  });
  if (steps != plan.actions.end()) plan.why_not_blocked = std::get<Loop>(steps->what).why_not_blocked;
  plan.description = tilings.empty() ? "map" : fmt::format("{}", fmt::join(tilings, "; "));
}

}  // namespace

Plan make_plan(ir::Program program, const Request& request) {
  Plan plan{.program = std::move(program)};
  Planned planned = plan_run({{plan.program, request.target}, request});
  plan.actions = std::move(planned.actions);
  plan.seconds = planned.seconds;
  describe(plan, request.target);
  assign_storage(plan, request.target);
  return plan;
}

std::vector<Trial> list_trials(ir::Program& program, const Request& request) {
  std::vector<Trial> trials;
  plan_run({{program, request.target}, request, &trials});
  return trials;
}

}  // namespace shoal::schedule
