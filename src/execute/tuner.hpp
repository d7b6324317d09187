#pragma once

#include "execute/executable.hpp"
#include "plan/planner.hpp"

namespace shoal::execute {

/// Chooses among a planner's strategies for runs of one length.
///
/// SHOAL_TUNING=n times n tilings instead of a few, forgets earlier results, and prints each time to standard error.
class Tuner {
 public:
  Tuner(plan::Planner& planner, const ir::Program& program, runtime::Backend& backend, const Options& options,
        std::int64_t steps);

  /// What an earlier tuning found, else the cost model's choice.
  plan::Strategy likeliest();
  /// Times the likely ones, leaving the arrays as they are, and remembers the winner.
  plan::Strategy fastest(const Bindings& bindings);

 private:
  struct Timed {
    plan::Strategy strategy;
    double seconds;
  };

  [[nodiscard]] std::string key() const;
  [[nodiscard]] std::string name(const plan::Strategy& strategy) const;
  std::optional<plan::Strategy> recalled();
  [[nodiscard]] std::vector<plan::Strategy> varied_passes(std::size_t count);
  std::vector<std::unique_ptr<Executable>> compile(std::span<const plan::Strategy> strategies);
  /// The time of one step, or of one full pass, for each that can run.
  std::vector<Timed> time_all(std::span<const plan::Strategy> strategies, const Bindings& bindings);
  Timed fastest_single_step(const Bindings& bindings, int count);
  double time(Executable& executable, const Bindings& bindings, double expected);

  plan::Planner& planner_;
  const ir::Program& program_;
  runtime::Backend& backend_;
  const Options& options_;
  std::int64_t steps_;
  std::vector<plan::Tiling> passes_;
  int asked_for_;
};

}  // namespace shoal::execute
