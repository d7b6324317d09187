#pragma once

#include "plan/builder.hpp"

/// The schedules of the statements that are not maps: reduce.cpp, scatter.cpp and sweep.cpp.
namespace shoal::plan {

/// One or more kernels, the later ones over partial results. The first also runs `producers`, from Fuser.
void plan_reduction(Builder& builder, const ir::Statement& reduction, std::vector<Action>& actions,
                    std::vector<ir::Statement> producers = {});
/// Lets a reduction write straight to the array that the next statement would copy it to.
void forward_reductions(ir::Program& program);

void plan_scatter(Builder& builder, const ir::Statement& scatter, std::vector<Action>& actions);

/// How often a serial loop goes round.
enum class Turns : std::uint8_t {
  whole_box,
  steps_of_pass,  ///< Once for each step that the present pass takes; its box allows for the deepest.
};

/// One kernel for a whole serial loop, if each of its columns depends on no other.
std::optional<Action> plan_sweep(Builder& builder, const ir::Statement& repeat, Turns turns);

}  // namespace shoal::plan
