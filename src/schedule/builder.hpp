#pragma once

#include "schedule/plan.hpp"

namespace shoal::schedule {

using Stages = std::span<const ir::Stage>;
using Actions = std::vector<Action>;

/// Stages that may become one kernel.
struct Group {
  Stages stages;
  const ir::FieldSet& live;   ///< What is needed after them.
  const ir::FieldSet& owned;  ///< The fields of their block, whose memory is free once they are not.

  [[nodiscard]] bool dies(int field) const { return owned.contains(field) && !live.contains(field); }
};

/// Makes kernels for one program on one device.
struct Builder {
  ir::Program& program;
  const Target& target;

  /// The launch of a kernel named for its `schedule` and for what `stages` write.
  [[nodiscard]] Action launch(std::string_view schedule, decltype(Kernel::body) body, Stages stages) const;
  /// The same for a loop kernel that is flat already, and has yet to be peeled and tiled.
  [[nodiscard]] Action launch_loops(std::string_view schedule, LoopKernel kernel, Stages stages) const;
  [[nodiscard]] Action copy(int to, int from) const;
};

inline void append(Actions& actions, Actions more) { std::ranges::move(more, std::back_inserter(actions)); }

/// "eta at wave.cpp:12"
std::string describe(const ir::Program& program, const ir::Stage& stage);
/// Of a stage that no kernel on a grid can take: "the loop at wave.cpp:12 has kernels of its own".
std::string why_it_stands_alone(const ir::Program& program, const ir::Stage& stage);

}  // namespace shoal::schedule
