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

}  // namespace shoal::ir
