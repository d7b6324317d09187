#pragma once

#include "array/queue/instruction.hpp"

/// Instructions wait here until a value is needed or they are many. Then the dead ones are dropped, the repeats are
/// found (repeats.hpp), and each piece runs compiled (compiled.hpp) or, until it is, by prebuilt kernels
/// (prebuilt.hpp). A thread that is recording has a queue of its own, whose pieces become statements of the recording.
///
/// Where the queue is cut depends on the instructions alone, and never on time.
namespace shoal::queue {

void push(Instruction& instruction);
/// Runs everything. If it throws, the rest stays queued. `cause` is for the profile.
void flush(const char* cause = "a flush");
/// The same for what was queued outside any recording, if it names an array of the library's.
void flush_shared(const char* cause);

/// The next instructions will keep so much memory from being freed.
void note_held_bytes(std::size_t bytes);
/// Whether the latest instructions, and many of them, were on single elements.
bool is_on_elements();
/// Whether nothing is lost by running what is queued now.
bool is_cheap_to_flush();
/// Whether values with no axes must stay in the queue, and never pass through the host.
bool keeps_scalars();

/// That of the instructions to come, where the caller knows it.
inline Line line_of_statement;

/// Who runs the pieces: SHOAL_QUEUE, or as set here.
enum class Kernels : std::uint8_t { automatic, prebuilt, compiled };
Kernels& kernels();

}  // namespace shoal::queue
