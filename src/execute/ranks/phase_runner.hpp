#pragma once

#include <deque>

#include "execute/ranks/exchange.hpp"
#include "execute/runner.hpp"

namespace shoal::execute {

/// The turns of a loop that one exchange serves. They are the steps of its routines.
struct Round {
  Memories& memories;
  std::span<const ir::Scalar> scalars;
  std::int64_t first_step = 0;
  std::int64_t steps = 1;
};

/// Runs a routine on the local device.
class RoutineRunner {
 public:
  /// Without options, it is planned as a stage outside compile() is.
  RoutineRunner(const partition::Routine& routine, runtime::Backend& device, const Options* options);

  void prepare(const Round& round);
  void run(const Round& round);
  double modelled_seconds(std::int64_t steps) { return runner_ ? runner_->modelled_seconds(steps) : 0; }
  std::string source() { return runner_ ? runner_->source() : ""; }

 private:
  Bindings bind(const Round& round);

  const partition::Routine& routine_;
  std::vector<runtime::Memory*> arrays_;
  std::optional<Runner> runner_;
  std::unique_ptr<Executable> plain_;
};

/// Runs a phase. Each rank plans and tunes its routines by itself, which is safe because none sends a message.
class PhaseRunner {
 public:
  PhaseRunner(const partition::Phase& phase, runtime::Backend& device, const Options* options);
  ~PhaseRunner();

  /// Times the exchange of halos, and from then on overlaps it if that pays. Every rank must call it.
  void choose_overlap(const Round& round);
  [[nodiscard]] const partition::Overlap* chosen_overlap() const { return overlapped_ ? &*phase_.overlap : nullptr; }

  void prepare(const Round& round);
  void run(const Round& round);
  std::string source();

 private:
  struct Overlapped;

  bool overlap_pays(double exchange_seconds, std::int64_t steps);

  const partition::Phase& phase_;
  runtime::Backend& device_;
  const Options* options_;
  Exchange before_, after_;
  RoutineRunner work_;
  std::unique_ptr<Overlapped> overlapped_;
};

}  // namespace shoal::execute
