#pragma once

#include "transform/partition/halos.hpp"

/// Which stages need no messages between them, within a turn and from one turn to the next.
namespace shoal::partition {

/// Cuts a body into the stages of one phase after another. A region stands alone.
std::vector<std::span<const DividedStage>> group(ir::Program& program, std::span<const DividedStage> stages, int ranks);

/// A loop's body in a turn where no every() is due, and that is not the last.
struct UsualTurn {
  std::vector<DividedStage> kept;
  std::vector<DividedStage> dropped;  ///< The every()s, and what makes scalars that a later turn overwrites unread.
};
UsualTurn usual_turn(const ir::Program& program, std::span<const DividedStage> body);

/// Deepens the halos for as many turns as pays, up to `most`, and returns that number.
std::int64_t deepen(const ir::Program& program, Halos& halos, std::int64_t most);

}  // namespace shoal::partition
