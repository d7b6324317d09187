#pragma once

#include "plan/overlap.hpp"
#include "plan/plan.hpp"

namespace shoal::plan {

/// A plan in the making.
struct Builder {
  Plan& plan;
  const Target& target;
  Spares spares;

  [[nodiscard]] ir::Program& program() { return plan.program; }
  [[nodiscard]] ir::Graph& graph() { return plan.program.graph; }

  /// Adds a kernel named for its `schedule` and for what `statements` write, and returns its launch.
  Action launch(std::string_view schedule, decltype(Kernel::body) body, std::span<const ir::Statement> statements);
  /// The same for a loop kernel that is flat already, and has yet to be peeled and tiled.
  Action launch_loops(std::string_view schedule, LoopKernel kernel, std::span<const ir::Statement> statements);
};

}  // namespace shoal::plan
