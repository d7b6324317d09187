#pragma once

#include "models/run/clock.hpp"
#include "models/run/simulation.hpp"

namespace shoal::models {

/// Turns samples at a model's own steps into samples at the multiples of an interval, by linear interpolation.
/// How often a series is written then has no effect on the steps.
class Resampler {
 public:
  /// `last` is the one sample that the model starts or resumes from, and `done` counts the rows already given.
  Resampler(Ticks ticks, Samples last, std::int64_t done) : ticks_(ticks), last_(std::move(last)), done_(done) {}

  /// The rows that these samples complete.
  Samples take(const Samples& samples);

 private:
  Ticks ticks_;
  Samples last_;
  std::int64_t done_;
};

}  // namespace shoal::models
