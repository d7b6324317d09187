#pragma once

#include "transform/differentiate/dataflow.hpp"

/// Reverse-mode differentiation of a step. The results are ordinary steps, so they are blocked in time like any other:
///
///     u = u + m * lap(u)    becomes    taping:   tape[k] = lap(u);  u = u + m * lap(u)
///                                      adjoint:  dm += du * tape[last - k];  du = du + lap(m * du)
namespace shoal::transform {

/// Which derivative of a step is wanted.
struct Activity {
  Dataflow::Flags varied;  ///< The variables that depend on what is differentiated, before some step of the run.
  Dataflow::Flags useful;  ///< Those on which the result depends, after some step.
  /// The steps that a tape holds. With 0 there is just one step, which needs no tape.
  std::int64_t rows = 0;
  bool has_finite_scalars = true;

  friend auto operator<=>(const Activity&, const Activity&) = default;
};

/// A step, and what each of its arrays is for.
struct DerivedStep {
  struct Operand {
    enum class Role : std::uint8_t { primal, tape, cotangent } role;
    int number;  ///< Of the variable, or of the tape.
  };

  ir::Program program;
  std::vector<Operand> operands;
};

/// Both steps take two more scalars than the original: the first step of the run that is reversed, and the last.
struct Derivative {
  /// Runs forwards, on the original's step numbers. It is absent if there are no tapes.
  std::optional<DerivedStep> taping;
  /// Its steps count from 0 if it has rows. It finds the primal arrays as `taping` has left them, and may change those
  /// that `taping` changes.
  DerivedStep adjoint;
  std::vector<ir::Layout> tapes;
  /// Another way to take the adjoint, with the same bits, if the state's cotangents need no tape. The first step takes
  /// those back and tapes them, and the second adds up what the constants get. Each holds less, so blocks deeper.
  std::vector<DerivedStep> in_two;
  std::vector<ir::Layout> tapes_between;  ///< Numbered after the others.
};

/// The step has so many `scalars`.
Derivative differentiate(Dataflow flow, const Activity& activity, int scalars);

}  // namespace shoal::transform
