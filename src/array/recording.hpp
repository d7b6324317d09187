#pragma once

#include <span>

#include "array/make_node.hpp"
#include "lower/event.hpp"

namespace shoal::detail {

/// Where this thread's recording stands; all zero if it is not recording.
Moment now();
/// Whether statements are being kept for later, by compile() or by a loop.
bool is_recording();
/// In a parallel or serial one.
bool is_in_loop();
bool is_in_parallel_loop();
/// Throws if this thread is recording, where `what` would see arrays that are not up to date.
void refuse_while_recording(std::string_view what);

/// Runs the statement now, or keeps it if this thread is recording.
void submit(Event event);
/// Makes the statements of `body` one unit, in which expressions keep their old values.
void submit_together(const std::function<void()>& body);
/// The statements that `body` makes, of which none runs. `rehearsal` is the recording of its call before, if any.
Recording record(const std::function<void()>& body, std::uint64_t rehearsal = 0);
/// Runs `work` as if this thread were not recording.
void outside_recording(const std::function<void()>& work);
std::span<const Event> recorded_events();
/// Whether an earlier call of the step, or of the body of an open region, made it.
bool was_made_in_rehearsal(const Identity& identity);
/// The host has read a Param, which thus may have become a plain number of the step being recorded.
void note_fixed(const std::shared_ptr<Cell>& cell);

/// Starts the body of a loop over one axis, or of a region.
void open_loop(Event opening);
/// `first` + `stride` * the iteration of the innermost loop.
Index loop_index(std::int64_t first, std::int64_t stride);
/// Forgets the statements of the innermost region so far, which were a rehearsal, and starts its body again.
void restart_region();
/// Ends the body of the innermost `axes` loops. After the outermost, its statements run or are kept.
void close_loops(int axes);
/// Forgets those loops with their statements.
void abandon_loops(int axes) noexcept;

}  // namespace shoal::detail
