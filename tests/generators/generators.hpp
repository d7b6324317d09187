#pragma once

#include "generators/script.hpp"

namespace shoal::test {

/// A few statements of any kind on arrays of any type, rank and layout, run at once or compiled.
void general_program(Script& script);

/// A time loop of stencils under a forced schedule.
void stencil_program(Script& script, Schedule schedule, int depth = 0);

enum class Cells : std::uint8_t {
  few,   ///< Enough for every pass.
  many,  ///< Mostly enough for several tiles, and for column sums.
};

/// A whole program: stencils among regions, reductions, components, two grids, strips, points, tapes and clocks.
/// The schedule changes nothing else about it.
void model_program(Script& script, Schedule schedule, Cells size = Cells::many);

/// A long loop on arrays that trade places, with borders that it leaves alone, or ghost cells that it copies by hand.
void bordered_program(Script& script, Schedule schedule);

/// Random exact operations, `depth` deep at most, on what `operand` gives.
Term arithmetic(Dice& dice, int depth, const std::function<Term()>& operand);
/// A random operation that has the shape of `a` and `b` together.
Term combined(Dice& dice, const Term& a, const Term& b);
/// Small whole numbers that depend on `a`. Their sums are exact in any order.
Term summable(Dice& dice, const Term& a, DType type);
/// `a` with a random boundary on each axis.
Term with_boundaries(Dice& dice, const Term& a);
Term random_number(Dice& dice);
DType random_type(Dice& dice);

/// A nest of parallel and serial loops that writes one or two of `arrays`. `scalars` may be read too.
void random_loop(Script& script, const std::vector<Place>& arrays, const std::vector<Term>& scalars);

}  // namespace shoal::test
