#pragma once

#include "array/queue/piece.hpp"
#include "lower/node.hpp"

/// From pieces to the library's own statements.
namespace shoal::queue {

/// For each variable. Those of the inputs, and of what a block keeps, are given; others are added where needed.
using Buffers = std::vector<std::shared_ptr<detail::Buffer>>;

/// An array of this thread's recording, with no memory yet.
std::shared_ptr<detail::Buffer> recorded_buffer(DType type, const Frame& frame);

/// Submits one turn to this thread's recording. A temporary becomes a part of the expressions that read it, unless it
/// is worth a stage of its own. With `fills`, an array that is written by parts starts as zeros.
void submit_turn(const Piece& piece, Buffers& buffers, std::span<const detail::NodePtr> numbers, bool fills);

/// Submits all the turns, on the buffers of their stores.
void record_piece(const Piece& piece, Instructions turns);

}  // namespace shoal::queue
