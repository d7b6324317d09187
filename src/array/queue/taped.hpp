#pragma once

#include "array/queue/operations.hpp"
#include "array/queue/piece.hpp"

/// The queue while a gradient is taken. A piece that names a varied store is always compiled, and runs on the tape.
namespace shoal::queue {

bool is_varied(const Store& store);
/// Throws if the host is about to take numbers whose derivative would be lost.
void refuse_if_varied(const Store& store);

/// Whether they must run on a tape. If not, the tape forgets what their targets hold, since they are about to run.
bool claim_for_tape(Instructions instructions);
/// Runs the first few of the turns, which start at `position` in the queue, and returns how many.
std::size_t run_taped(const Piece& piece, Instructions turns, std::size_t position);

/// A copy through which no derivative passes. It is a cast that has an axis.
Strided stop_gradient(const Strided& array);
inline bool stops_gradient(const Instruction& map) { return map.op == ir::Op::cast && map.axis != 0; }

}  // namespace shoal::queue
