#pragma once

#include "emit/common/values.hpp"

/// Map, sweep and reduce kernels.
namespace shoal::emit {

Emitted emit_cpu_loops(Unit& unit, const schedule::LoopKernel& kernel, const std::string& name);
Emitted emit_gpu_loops(Unit& unit, const schedule::LoopKernel& kernel, const std::string& name);
Emitted emit_gpu_ordered_scatter(Unit& unit, const schedule::LoopKernel& kernel, const std::string& name);

/// Declares `first_i` and `end_i` for each of `axes`: the bounds of tile number `index`.
void print_tile_bounds(Unit& unit, const schedule::LoopKernel& kernel, std::span<const int> axes,
                       const std::string& index);
/// Opens a loop over the tile's bounds along each of `axes`.
void open_tile_loops(Unit& unit, Values& values, std::span<const int> axes);
/// Opens the serial loops that start at `part`.
void open_serial_loops(Unit& unit, Values& values, const schedule::Part& part);
/// Opens a block for the points of `part`, as far as `axes` tell.
void open_part(Unit& unit, const schedule::LoopKernel& kernel, const schedule::Part& part, std::span<const int> axes);
/// One point of a part, on scalars: its term, which goes to `total`, and its stores.
void print_point(Unit& unit, Values values, const schedule::LoopKernel& kernel, const schedule::Part& part);
/// Loads come before stores.
void print_stores(Unit& unit, Values& values, std::span<const schedule::Store> stores, bool atomic);
/// `total = combine(total, term);`
void print_gather(Unit& unit, const schedule::Fold& fold, const std::string& total, const std::string& term);
std::string identity_of(Unit& unit, const schedule::Fold& fold);
void print_result(Unit& unit, Values values, const schedule::Fold& fold, const std::string& total);

}  // namespace shoal::emit
