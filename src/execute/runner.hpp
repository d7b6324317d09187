#pragma once

#include "execute/executable.hpp"
#include "plan/planner.hpp"

namespace shoal::execute {

/// Runs one program for any number of steps, by the best plan that it knows.
class Runner {
 public:
  Runner(ir::Program program, runtime::Backend& backend, const Options& options);

  /// Leaves the arrays as they are.
  void prepare(const Bindings& bindings, std::int64_t steps);
  /// Does now what runs of so many steps would otherwise stop for, at once or within that time.
  void look_ahead(const Bindings& bindings, std::int64_t steps, double seconds);
  void run(const Bindings& bindings, std::int64_t steps);

  /// The cost model's time for a run.
  double modelled_seconds(std::int64_t steps) { return planner_.seconds(planner_.likeliest(steps).pass, steps); }
  [[nodiscard]] runtime::Backend& backend() const { return backend_; }
  /// The plan in use; before any run, the one for a long run.
  const Executable& executable();
  /// The statements, the plan and the kernels, as text.
  std::string source();

 private:
  [[nodiscard]] bool is_planned_for(std::int64_t steps) const;
  void replan(const Bindings& bindings, std::int64_t steps, bool tunes);
  void adopt(plan::Strategy strategy);
  std::unique_ptr<Executable> build(plan::Plan plan) const;

  ir::Program program_;
  runtime::Backend& backend_;
  Options options_;
  plan::Planner planner_;
  std::unique_ptr<Executable> executable_;
  std::int64_t planned_steps_ = 0;
  bool is_settled_ = false;    // Tuned, or never to be.
  double seconds_a_step_ = 0;  // By the cost model.
  double seconds_run_ = 0;
};

}  // namespace shoal::execute
