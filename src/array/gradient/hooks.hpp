#pragma once

#include <span>

#include "lower/survey.hpp"

/// What the rest of the library must do while a gradient is taken. An array is varied if its values depend on what is
/// differentiated. All that is done with one goes on the tape, or is refused.
namespace shoal::detail {

struct Recorded;

/// Whether any thread has an open tape. It is cheap to ask.
bool is_taping();
bool is_varied(const Buffer& buffer);

/// Throws if the host is about to take numbers whose derivative would be lost, unless this thread only glances.
void refuse_if_varied(const Buffer& buffer);

/// Marks a write that is only queued. Until it runs, the array keeps its derivative.
void mark_write_ahead(Buffer& buffer);

/// While one lives, its thread may read varied arrays: to print them, or to decide something by them.
class Glance {
 public:
  /// One that is not `allowed` suspends those around it.
  explicit Glance(bool allowed = true);
  Glance(const Glance&) = delete;
  Glance& operator=(const Glance&) = delete;
  ~Glance();

 private:
  bool was_allowed_;
};

/// If anything that they name is varied, these run the steps, mark what was written, and return true.
bool run_on_tape(std::uint64_t recording, std::span<const Event> events, const Survey& survey, std::int64_t steps);
bool run_on_tape(Recorded& program, std::int64_t steps);

/// If this thread records the function of an adjoint(), makes the run a statement of that, and returns true.
bool record_run(Recorded& program, std::int64_t steps);

}  // namespace shoal::detail
