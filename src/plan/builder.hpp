#pragma once

#include "plan/overlap.hpp"
#include "plan/plan.hpp"

namespace shoal::plan {

/// A plan in the making.
struct Builder {
  Plan& plan;
  const Target& target;
  Spares spares;
  /// Is offered each run of assignments and swaps on one grid, and may take it off the map schedule's hands.
  std::function<std::optional<std::vector<Action>>(std::span<const ir::Statement>)> plan_run;

  [[nodiscard]] ir::Program& program() { return plan.program; }
  [[nodiscard]] ir::Graph& graph() { return plan.program.graph; }

  /// Adds a kernel named for its `schedule` and for what `statements` write, and returns its launch.
  Action launch(std::string_view schedule, decltype(Kernel::body) body, std::span<const ir::Statement> statements);
  /// The same for a loop kernel that is flat already, and has yet to be peeled and tiled.
  Action launch_loops(std::string_view schedule, LoopKernel kernel, std::span<const ir::Statement> statements);
};

/// Normalizes the assignments among `statements`.
void normalize_all(ir::Program& program, std::vector<ir::Statement>& statements);
/// They must be normalized.
std::vector<Action> plan_statements(Builder& builder, std::span<const ir::Statement> statements);

/// One or more kernels, the later ones over partial results. The first also runs `producers`, from Fuser.
void plan_reduction(Builder& builder, const ir::Statement& reduction, std::vector<Action>& actions,
                    std::vector<ir::Statement> producers = {});
/// Lets a reduction write straight to the array that the next statement would copy it to.
void forward_reductions(ir::Program& program);

void plan_scatter(Builder& builder, const ir::Statement& scatter, std::vector<Action>& actions);

/// One kernel for a whole serial loop, if each of its columns depends on no other.
std::optional<Action> plan_sweep(Builder& builder, const ir::Statement& repeat);

}  // namespace shoal::plan
