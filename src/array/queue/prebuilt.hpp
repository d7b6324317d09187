#pragma once

#include "array/queue/instruction.hpp"

namespace shoal::queue {

/// Runs the first of the instructions on the host, by prebuilt kernels, with as many more as can share its pass over
/// memory. Returns how many. `position` is its place in the queue.
std::size_t run_prebuilt(Instructions instructions, std::size_t position);

void run_reduction(const Instruction& reduction);
/// Whether generated code for the CPU is known to give the bits that run_prebuilt() does.
bool compiles_alike(const Instruction& instruction);

}  // namespace shoal::queue
