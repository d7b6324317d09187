#pragma once

#include "ir/stage.hpp"

/// A scatter that must add in the order of its points on every device is marked by its period, which it has no other
/// use for. Only a GPU's schedule need heed the mark.
namespace shoal::ir {

inline void keep_in_order(Stage& scatter) { scatter.period = 0; }
inline bool is_kept_in_order(const Stage& scatter) { return scatter.period == 0; }

}  // namespace shoal::ir
