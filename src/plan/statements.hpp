#pragma once

#include "plan/loop_schedules.hpp"

/// Walks through normalized statements, and hands each to its schedule.
namespace shoal::plan {

using Statements = std::span<const ir::Statement>;

/// The runs of consecutive statements that swap arrays or write their own cells, on grids of one rank.
/// Each may be able to go in one tiled kernel.
std::vector<Statements> stencil_runs(const ir::Program& program, Statements statements);

/// Is offered each of those runs, and may take it off the map schedule's hands.
using RunPlanner = std::function<std::optional<std::vector<Action>>(Statements run)>;

std::vector<Action> plan_statements(Builder& builder, Statements statements, const RunPlanner& plan_run = {});

/// A sweep if it can be, and else a loop on the host.
Action plan_repeat(Builder& builder, const ir::Statement& repeat, Turns turns);

}  // namespace shoal::plan
