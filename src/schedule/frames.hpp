#pragma once

#include <optional>

#include "ir/program.hpp"

/// Stages that write a grid into one frame of an array with more axes, as a tape or a series of snapshots does.
namespace shoal::schedule {

/// Restates such a stage on the coordinates of the grid, which has so many `axes`:
///
///     tape[step, i1, i2] = u[i1, i2]    becomes    tape[step, i0, i1] = u[i0, i1]
std::optional<ir::Stage> on_its_grid(ir::Program& program, ir::Stage stage, int axes);

/// The same for any number of axes, if the stage could then share a kernel with others on that grid. Else it is left.
ir::Stage as_frame_store(ir::Program& program, ir::Stage stage);

/// The shape of one frame, if as_frame_store() has restated the stage.
std::optional<Shape> frame_of(const ir::Program& program, const ir::Stage& stage);

/// The element of each cell in the first frame.
ir::Value in_first_frame(ir::Program& program, const ir::Stage& stage, int axes);

}  // namespace shoal::schedule
