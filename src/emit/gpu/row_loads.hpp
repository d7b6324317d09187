#pragma once

#include <map>

#include "emit/common/tiles.hpp"

namespace shoal::emit {

/// The names of a thread's cells in one row, for each load.
using RowLoads = std::map<ir::Value, std::vector<std::string>>;

/// Takes in vectors, from `x` on, those loads in `root` that are no taps but run along the rows, as a tape's do.
RowLoads print_row_loads(Tiles& tiles, const Values& outer, ir::Value root, const std::string& z, const std::string& y);

}  // namespace shoal::emit
