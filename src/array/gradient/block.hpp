#pragma once

#include "execute/runner.hpp"
#include "transform/differentiate/differentiate.hpp"

namespace shoal::detail {

/// A step without regions, with the runners of its derivatives. Its variables are its arrays, then its watched scalars.
class Block {
 public:
  using Flags = transform::Dataflow::Flags;
  using Operand = transform::DerivedStep::Operand;

  struct Sweep {
    Sweep(transform::DerivedStep step, runtime::Backend& backend, const Options& options)
        : operands(std::move(step.operands)), runner(std::move(step.program), backend, options) {}

    std::vector<Operand> operands;
    execute::Runner runner;
    bool has_run = false;
  };
  struct Reversal {
    std::optional<Sweep> taping;
    std::deque<Sweep> adjoint;  ///< One after the other.
    std::vector<ir::Layout> tapes;
    std::int64_t most_tape_bytes = 0;  ///< Of any way to take the adjoint.
    std::set<int> needs;               ///< The arrays whose values at the start it reads.

    [[nodiscard]] std::int64_t tape_bytes() const;
  };

  /// The step has so many `scalars`, of which the `watched` may have derivatives.
  Block(ir::Program step, runtime::Backend& backend, const Options& options, int scalars, std::vector<int> watched);

  [[nodiscard]] int arrays() const { return arrays_; }
  [[nodiscard]] const ir::Field& array(int number) const { return forward.program().field(number); }
  [[nodiscard]] bool writes(int array) const { return written_.contains(array); }
  /// Whether what the variable holds at the start matters.
  bool reads(int variable) { return !writes(variable) || flow().reads[variable] || !flow().writes[variable]; }
  [[nodiscard]] std::int64_t state_bytes() const;
  /// A gradient is seldom taken once, so a long one is tuned at its first call and not amid a later one.
  [[nodiscard]] double seconds_to_come(std::int64_t steps) const;

  /// Which variables are varied before any of so many steps, and which after the last.
  std::pair<Flags, Flags> spread(const Flags& varied, std::int64_t steps);
  /// Which are useful after any step of a long run.
  Flags ever_useful(Flags useful);
  Reversal& reversal(const transform::Activity& activity);

  /// The plans and kernels of the sweeps that have run.
  std::string source();

  runtime::Backend& backend;
  execute::Runner forward;

 private:
  const transform::Dataflow& flow();

  Options options_;
  int arrays_;
  int scalars_;
  std::vector<int> watched_;
  ir::FieldSet written_;
  std::optional<transform::Dataflow> flow_;
  std::map<Flags, Flags> varied_after_, ever_useful_;
  std::map<transform::Activity, Reversal> reversals_;
};

}  // namespace shoal::detail
