#pragma once

#include "measure/trace/tally.hpp"

namespace shoal::measure {

/// While it lives, what the devices do is timed piece by piece and added to a tally. There may be one at a time.
class Observation {
 public:
  struct Rules {
    bool only_this_thread = false;
    bool flush_subnormals = false;  ///< On the CPU. It changes results, so it is for copies of the user's arrays.
  };

  Observation(Tally& tally, Rules rules);
  Observation(const Observation&) = delete;
  Observation& operator=(const Observation&) = delete;
  /// Waits for the last times.
  ~Observation();
};

}  // namespace shoal::measure
