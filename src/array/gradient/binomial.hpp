#pragma once

#include <cstdint>

namespace shoal::detail {

/// Griewank's rule: to reverse so many units, with room for so many checkpoints besides the one at their start, the
/// next one goes this far on. No other place takes fewer units forwards in all. With no room, it is at the last unit.
std::int64_t units_to_next_checkpoint(std::int64_t units, std::int64_t room);

}  // namespace shoal::detail
