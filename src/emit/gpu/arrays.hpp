#pragma once

#include "emit/gpu/cells.hpp"

/// How the tiled kernels of a GPU get at arrays.
namespace shoal::emit {

/// How many cells of an array move as one: a vector of at most `cells` where the rows are aligned for that, else one.
int cells_moved_together(const Tiles& tiles, const Placement& array, bool stores, int cells);
/// The same for a load of whole vectors, which must not cross a periodic seam.
int cells_loaded_together(const Tiles& tiles, const Placement& array, int cells);

/// The vector of `count` cells at `cell`, to be read or assigned.
std::string array_vector(Unit& unit, const Placement& array, const Cell& cell, int count, bool stores);

/// Where a thread's cells go, if the tile owns them and they are among `cells`.
struct OwnStores {
  ir::Value element;
  ir::Box cells;
  GpuCells::Names names;
  std::string z;
  std::string offset;  ///< Further on, in elements.
  std::string row;     ///< Along the march, if not their own.
};
void print_own_stores(Tiles& tiles, std::span<const OwnStores> all);

}  // namespace shoal::emit
