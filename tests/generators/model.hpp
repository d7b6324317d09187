#pragma once

#include "generators/generators.hpp"
#include "generators/stencil_grid.hpp"

namespace shoal::test {

/// What the parts of a random whole program share: a grid, fields on it, and numbers that change.
struct Model {
  Model(Script& of, Cells size);

  /// Now and then it is wrapped memory.
  Place declare(const std::string& stem, DType of, const Shape& shape);
  Place declare_like(const std::string& stem, const Place& other) {
    return declare(stem, other.dtype(), other.shape());
  }
  Place any_field() { return dice.pick(fields); }

  /// A value of the type of `a`, in which an error of either lasts, and which is no larger than they are.
  Term blend(const Term& a, const Term& b);
  /// What `own` becomes in `box`, from its neighbours and those in other fields.
  Term relaxed(const Term& own, const Box& box);
  /// A number of size 1 at most, with no axes: a constant, a clock, or a function of the step or a turn.
  Term factor();
  /// A whole number that changes with a turn around here, or else with the step.
  Term time();

  Script& script;
  Dice& dice;
  StencilGrid grid;
  DType type;
  bool is_compiled;
  std::int64_t steps = 1;  ///< Of all runs together.
  std::vector<Place> fields;
  std::vector<Place> scalars;
  std::optional<Term> param;
  std::vector<Term> turns;  ///< Of the loops around the statement that is being made.
};

/// Makes some statements of a step. The function that gives it has declared their arrays.
using Part = std::function<void()>;

// model_stencils.cpp
Part relaxation(Model& model);
Part stencil_of_stencil(Model& model);
Part red_black(Model& model);
Part exchange(Model& model);
Part ghost_cells(Model& model);
Part components(Model& model);
Part two_grids(Model& model);
Part strip(Model& model);
Part scan(Model& model);

// model_instruments.cpp
Part sources(Model& model);
Part receivers(Model& model);
Part like_statements(Model& model);
Part tape(Model& model);
Part clock(Model& model);
Part reduction(Model& model);

/// `subscript` along one axis, and all of those before it.
Subscripts along(int axis, const Subscript& subscript);

}  // namespace shoal::test
