#pragma once

#include "schedule/builder.hpp"

/// How a reduction is cut up depends on its shape and the kind of device alone, so neither the number of threads nor
/// the schedule can change its result.
///
/// A floating-point sum over a grid starts with *column sums*: each cell of a row or plane adds up a segment of the
/// first axis, in order. Loops and tiles can both do that, whatever their lanes and their neighbours in the kernel.
namespace shoal::schedule {

/// Whether the order of a reduction's terms can change its bits.
bool is_ordered_sum(const ir::Program& program, const ir::Stage& reduction);
/// The rows of each of its column sums; 0 if it has none.
std::int64_t segment_of(const Builder& builder, const ir::Stage& reduction);
/// Whether a stage is a sum whose order may follow its loads through memory, so that no plan may change those.
bool must_keep_loads(const Builder& builder, const ir::Stage& stage);
/// Whether it takes a whole grid, and may share a kernel with the stages that make its terms.
bool can_be_fed(const Builder& builder, const ir::Stage& reduction);

/// A new field for what a kernel leaves of a reduction in each of so many turns, and the stage that finishes it.
/// That stage's first coordinate is the turn.
struct Partials {
  int field;
  ir::Stage rest;
};
Partials make_partials(ir::Program& program, const ir::Stage& reduction, std::int64_t turns, const Shape& each_turn);
/// The shape of its column sums.
Shape columns_of(const ir::Stage& reduction, std::int64_t segment);
Actions plan_rest(const Builder& builder, const ir::Stage& rest);

/// One or more kernels, the later ones over partial results. The first runs `parts`, of which one has the terms.
/// `reduction` is as it was before any stage was written out in it.
Actions plan_reduction(const Builder& builder, const ir::Stage& reduction, std::vector<Part> parts, Stages sources);

}  // namespace shoal::schedule
