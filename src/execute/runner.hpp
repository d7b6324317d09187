#pragma once

#include "execute/executable.hpp"
#include "schedule/planner.hpp"

namespace shoal::execute {

/// For stages that run once, as a statement outside compile() does: quick to plan and to compile.
std::unique_ptr<Executable> build_once(ir::Program program, runtime::Backend& backend);

/// Runs one program for any number of steps, by the best plan that it knows.
class Runner {
 public:
  Runner(ir::Program program, runtime::Backend& backend, const Options& options)
      : program_(std::move(program)), backend_(backend), options_(options) {}

  /// Leaves the arrays as they are.
  void prepare(const Bindings& bindings, std::int64_t steps);
  /// Does now what runs of so many steps would otherwise stop for, at once or within that time.
  void look_ahead(const Bindings& bindings, std::int64_t steps, double seconds);
  /// Compiles for runs of so many steps, with no arrays and so no tuning. Returns the most steps that the plan suits.
  std::int64_t plan_ahead(std::int64_t steps);
  /// Does the compiling of a first look_ahead() for so many steps. It takes no memory on the device.
  void compile_ahead(std::int64_t steps);
  [[nodiscard]] bool has_compiled() const;
  void run(const Bindings& bindings, std::int64_t steps);
  /// A run after which the spares are given back.
  void run_and_release(const Bindings& bindings, std::int64_t steps);
  /// The same after plan_ahead(), with no stop for tuning.
  void run_as_planned(const Bindings& bindings, std::int64_t steps);

  /// The step as it was lowered.
  [[nodiscard]] const ir::Program& program() const { return program_; }
  /// The cost model's time for a run.
  [[nodiscard]] double modelled_seconds(std::int64_t steps) const { return modelled_plan(steps).seconds; }
  [[nodiscard]] runtime::Backend& backend() const { return backend_; }
  /// The plan in use; before any run, the one for a long run.
  const Executable& executable();
  /// The plan, the stages and the kernels, as text.
  std::string source();

 private:
  [[nodiscard]] bool is_planned_for(std::int64_t steps) const;
  [[nodiscard]] ir::Program after_passes(std::int64_t steps) const;
  [[nodiscard]] schedule::Plan modelled_plan(std::int64_t steps) const;
  [[nodiscard]] double expected_seconds(std::int64_t steps) const;
  void choose_plan(const Bindings& bindings, std::int64_t steps, bool tunes);
  void replan(const Bindings& bindings, std::int64_t steps, bool tunes);
  bool adopt(const ir::Program& program, schedule::Request& request);

  ir::Program program_;
  runtime::Backend& backend_;
  Options options_;
  std::unique_ptr<Executable> executable_;
  std::int64_t planned_steps_ = 0;
  std::int64_t compiled_steps_ = 0;  // Of a plan that has no memory yet.
  bool is_settled_ = false;          // Tuned, or never to be.
  double seconds_run_ = 0;
};

}  // namespace shoal::execute
