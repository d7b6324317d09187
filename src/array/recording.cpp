#include "array/recording.hpp"

#include <algorithm>
#include <utility>

#include "array/immediate.hpp"
#include "array/queue/handover.hpp"
#include "lower/lower.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

constexpr std::size_t deepest_nest = 8;

std::uint64_t fresh_id() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

struct OpenLoop {
  std::size_t position;         ///< Of its opening event.
  std::uint64_t rehearsal = 0;  ///< The number that it had in the call before.
};

/// What one thread is recording.
struct Recorder {
  Recording recording;
  std::vector<OpenLoop> open_loops;
  bool held = false;  ///< By compile() or submit_together(), beyond the end of any loop.
  std::uint64_t rehearsal = 0;

  Event& opening(const OpenLoop& loop) { return recording.events[loop.position]; }

  void start() {
    if (recording.id == 0) recording.id = fresh_id();
  }

  void forget_from(std::size_t position) {
    recording.events.resize(position);
    if (!held && open_loops.empty()) recording.id = 0;
  }

  /// Deals with the complete statement or loop that starts at `position`. If it is refused, it leaves no trace.
  void settle(std::size_t position) {
    try {
      if (held) return validate(recording, position);
      run_now(recording.id, recording.events);
    } catch (...) {
      forget_from(position);
      throw;
    }
    forget_from(0);
  }
};

thread_local Recorder recorder;

}  // namespace

Moment now() {
  return {recorder.recording.id, recorder.open_loops.empty() ? 0 : recorder.opening(recorder.open_loops.back()).loop,
          recorder.recording.events.size()};
}

bool is_recording() { return recorder.recording.id != 0; }

bool is_in_loop() {
  return !recorder.open_loops.empty() && !recorder.opening(recorder.open_loops.back()).opens_region();
}

bool is_in_parallel_loop() {
  return std::ranges::any_of(recorder.open_loops, [](const OpenLoop& loop) {
    return recorder.opening(loop).kind == Event::Kind::open_parallel;
  });
}

void refuse_while_recording(std::string_view what) {
  if (is_in_loop()) {
    fail("{} can't be used in the body of a parallel or serial loop, which runs once, on symbols; move it outside",
         what);
  }
  if (is_recording()) {
    fail(
        "{} can't be used under compile() or in the body of a repeat, which records statements and runs none; move it "
        "outside, or keep the value in an Expr",
        what);
  }
}

void submit(Event event) {
  if (!is_recording()) return run_now(0, {&event, 1});
  queue::flush_recorded();
  recorder.recording.events.push_back(std::move(event));
  if (recorder.open_loops.empty()) recorder.settle(recorder.recording.events.size() - 1);
}

std::span<const Event> recorded_events() {
  queue::flush_recorded();
  return recorder.recording.events;
}

bool was_made_in_rehearsal(const Identity& identity) {
  const Moment& made = identity.made;
  if (made.recording != recorder.recording.id) return made.recording != 0 && made.recording == recorder.rehearsal;
  return std::ranges::any_of(recorder.open_loops, [&](const OpenLoop& loop) {
    return loop.rehearsal != 0 && made.loop >= loop.rehearsal && made.loop < recorder.opening(loop).loop;
  });
}

void note_fixed(const std::shared_ptr<Cell>& cell) {
  if (recorder.held) recorder.recording.fixed.emplace_back(cell, cell->bits);
}

Recording record(const std::function<void()>& body, std::uint64_t rehearsal) {
  refuse_while_recording("compile()");
  recorder.start();
  recorder.held = true;
  recorder.rehearsal = rehearsal;
  try {
    body();
    queue::flush_recorded();
  } catch (...) {
    queue::discard_recorded();
    recorder = {};
    throw;
  }
  return std::exchange(recorder, {}).recording;
}

void outside_recording(const std::function<void()>& work) {
  Recorder suspended = std::exchange(recorder, {});
  try {
    work();
  } catch (...) {
    recorder = std::move(suspended);
    throw;
  }
  recorder = std::move(suspended);
}

void submit_together(const std::function<void()>& body) {
  if (is_recording()) return body();
  const Recording recording = record(body);
  run_now(recording.id, recording.events);
}

void open_loop(Event opening) {
  queue::flush_recorded();
  if (recorder.open_loops.size() == deepest_nest) fail("loops nest at most {} axes deep", deepest_nest);
  recorder.start();
  recorder.open_loops.push_back({recorder.recording.events.size()});
  opening.loop = fresh_id();
  recorder.recording.events.push_back(std::move(opening));
}

void restart_region() {
  OpenLoop& region = recorder.open_loops.back();
  recorder.recording.events.resize(region.position + 1);
  region.rehearsal = std::exchange(recorder.opening(region).loop, fresh_id());
}

void close_loops(int axes) {
  queue::flush_recorded();
  std::size_t opening = 0;
  for (int axis = 0; axis < axes; ++axis) {
    opening = recorder.open_loops.back().position;
    recorder.open_loops.pop_back();
    recorder.recording.events.push_back({.kind = Event::Kind::close});
  }
  if (recorder.open_loops.empty()) recorder.settle(opening);
}

void abandon_loops(int axes) noexcept {
  if (axes == 0) return;
  queue::discard_recorded();
  const std::size_t remaining = recorder.open_loops.size() - static_cast<std::size_t>(axes);
  const std::size_t opening = recorder.open_loops[remaining].position;
  recorder.open_loops.resize(remaining);
  recorder.forget_from(opening);
}

}  // namespace shoal::detail
