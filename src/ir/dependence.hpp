#pragma once

#include "ir/program.hpp"

/// Whether two accesses can meet in memory. "No" is always a proof; "yes" may be caution.
namespace shoal::ir {

/// The elements that a load or a target names over a box.
struct Access {
  Value element;
  Box box;
};

/// Whether some point of `a` and some point of `b` name one element, with the variables in `shared` equal.
bool may_overlap(Program& program, const Access& a, const Access& b, Uses shared);

/// The same, for two points that differ along `axis`.
bool may_collide(Program& program, const Access& a, const Access& b, Uses shared, int axis);

/// Whether a point of `writer` may write the `element` that a different point of a stage over `box` names.
bool disturbs(Program& program, const Stage& writer, Value element, const Box& box);
/// Whether two assignments may run in one kernel: wherever they touch one element, it is at one point.
bool meet_only_pointwise(Program& program, const Stage& first, const Stage& second);

/// Whether a loop that writes in place is made of columns, none of which depends on another.
bool is_scan(Program& program, const Stage& loop);

}  // namespace shoal::ir
