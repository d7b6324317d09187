#pragma once

#include <chrono>
#include <string>

#include "array/queue/instruction.hpp"

/// What SHOAL_PROFILE tells of the queue as the process ends.
namespace shoal::queue {

bool is_profiling();
/// Books a call that ran outside Shoal on the caller's line.
void note_fallback(const std::string& name, double seconds);
std::string profile_text();

/// While it lives, the caller's line waits for the queue. With no cause it books nothing.
class Wait {
 public:
  explicit Wait(const char* cause);
  Wait(const Wait&) = delete;
  Wait& operator=(const Wait&) = delete;
  ~Wait();

 private:
  const char* cause_;
  std::chrono::steady_clock::time_point start_;
};

/// How some turns of a piece ran.
struct LoopNote {
  LoopNote(Instructions body, bool repeats);

  void describe(const schedule::Plan& plan);
  void book() const;

  Line first, last;
  bool is_loop;
  std::int64_t prebuilt_turns = 0;
  std::int64_t compiled_turns = 0;
  std::string schedule;
  std::string failure;
  std::chrono::steady_clock::time_point start;
};

}  // namespace shoal::queue
