#pragma once

#include "emit/gpu_cells.hpp"

/// How the tiled kernels of a GPU get at arrays.
namespace shoal::emit {

/// How many cells of an array move as one: a thread's packet where the rows are aligned for that, else one.
int cells_moved_together(const Tiles& tiles, const Placement& array, bool stores);

/// The packet of `count` cells at `cell`, to be read or assigned.
std::string array_packet(Unit& unit, const Placement& array, const Cell& cell, int count, bool stores);

/// Stores a thread's cells of an output, where the tile owns them.
void print_own_stores(Tiles& tiles, std::size_t output, const GpuCells::Names& names, const std::string& z);

}  // namespace shoal::emit
