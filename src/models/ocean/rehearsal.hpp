#pragma once

#include "models/ocean/dependence.hpp"
#include "models/ocean/equations.hpp"

namespace shoal::models {

/// Finds a step that resolves the forcings and the walls' conditions, by trying it on them alone before it is taken.
///
/// The flow's own rates foresee nothing of a tide, of two fields that force each other, or of a threshold. So the first
/// two stages are taken with no transport, and the terms' second difference over the three estimates the error, as
/// Heun's method does when it is embedded in this one. What follows the time is also sampled between the stages.
class Rehearsal {
 public:
  /// `stages` is overwritten by each trial. The arguments must outlive this.
  Rehearsal(const Equations& equations, const OceanState& state, std::array<OceanState, 2>& stages,
            const Param<double>& time);

  void prepare();
  /// The longest step, of at most `longest`, for a model that has taken `steps` and is bound for `until`.
  double longest_step(double longest, double until, std::int64_t steps);

 private:
  /// A term that may change.
  struct Watched {
    Equations::Driver driver;
    bool follows_time, reads_fields, couples;
  };

  void record_trial(const OceanState& state, std::array<OceanState, 2>& stages);
  void record_scan(const OceanState& state, const Leaves& fields);
  [[nodiscard]] Expr rounding_in(const Watched& term, const Ocean::Flow& flow) const;
  bool passes(double dt, double until);

  const Equations& equations_;
  const Param<double>& time_;
  std::vector<Watched> watched_;
  Param<double> dt_, until_;
  Array<double> excess_;  // The largest error over its tolerance.
  std::optional<Program> trial_, scan_;
  std::optional<std::pair<std::int64_t, double>> held_back_since_;  // A count of steps, and its time.
};

}  // namespace shoal::models
