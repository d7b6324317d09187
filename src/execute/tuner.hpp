#pragma once

#include "execute/executable.hpp"
#include "schedule/planner.hpp"

namespace shoal::execute {

/// The trials that are worth their time to compile: at most about `budget`, from the choices that take most of a run.
std::vector<schedule::Trial> most_promising(std::vector<schedule::Trial> trials, std::size_t budget);

/// Times the likely ways to run each group and loop of a program. It needs no more memory than one spare of each array
/// that a kernel writes, and changes no array.
///
/// SHOAL_TUNING=n times n of them instead of a few, forgets earlier results, and prints each time to standard error.
class Tuner {
 public:
  /// Gives the seconds that `work` takes.
  using Stopwatch = std::function<double(const schedule::Choice& choice, const std::function<void()>& work)>;

  /// `program` has been through the passes.
  Tuner(const ir::Program& program, runtime::Backend& backend, const schedule::Request& request,
        Stopwatch stopwatch = {});

  struct Findings {
    schedule::Timings timings;
    bool is_tuned = false;  ///< Else they only name the options that turned out not to fit.
  };
  /// What the kernel cache has.
  [[nodiscard]] Findings recall() const;
  void remember(const Findings& findings) const;
  schedule::Timings measure(const Bindings& bindings);

 private:
  std::unique_ptr<Executable> build(const ir::Program& program, schedule::Actions actions, double guess) const;
  double time(Executable& executable, const schedule::Trial& trial, const Bindings& bindings);

  const ir::Program& program_;
  runtime::Backend& backend_;
  const schedule::Request& request_;
  Stopwatch stopwatch_;
  std::string key_;
  int asked_for_;
};

}  // namespace shoal::execute
