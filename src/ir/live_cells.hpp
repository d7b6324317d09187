#pragma once

#include <map>

#include "ir/boxes.hpp"
#include "ir/program.hpp"

namespace shoal::ir {

/// For each field, boxes that hold all of its cells that matter.
using LiveCells = std::map<int, Boxes>;

/// Follows back through stages with versions the cells on which the whole of `results` depends, or a check.
LiveCells live_cells(Program& program, std::span<const Stage> stages, const FieldSet& results);

}  // namespace shoal::ir
