#pragma once

#include <functional>
#include <shoal/measure.hpp>
#include <vector>

#include "runtime/backend.hpp"

namespace shoal::measure {

/// Something to time.
struct Subject {
  std::function<void()> run;
  std::function<void()> wait;
  /// Puts back the first values, since numbers that decay or blow up over many runs change the speed. May be empty.
  std::function<void()> reset;
  /// Those that it may use. Asked after the first run.
  std::function<std::vector<runtime::Backend*>()> devices;
  /// It has a loop that ends by itself, so a run that follows another may find nothing left to do.
  bool needs_first_values = false;
};

/// Leaves Timing::compile_seconds to the caller.
Timing time_runs(const Subject& subject);

/// How many runs of this length make a sample in which the last wait, or the clock, counts for little.
int runs_in_sample(const Subject& subject, double seconds);
/// Resets the subject, and leaves the caches as a loop of such runs would.
void start_afresh(const Subject& subject, double seconds);
/// Runs it several times and waits. Returns the seconds of one run.
double sample(const Subject& subject, int runs);

/// Spent by compilers since the process started.
double compile_seconds();

}  // namespace shoal::measure
