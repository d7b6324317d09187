#pragma once

#include <optional>
#include <span>

#include "emit/common/unit.hpp"

namespace shoal::emit {

/// A float32 division or square root in a CUDA tile, correctly rounded with no branch; nothing for any other node.
///
/// The compiler's own branches at each one, to a slow path for zeros, NaNs and subnormals. A tile has too few warps to
/// hide that, and still water or dry land takes the slow path at every cell.
std::optional<std::string> branchless_operation(Unit& unit, const ir::Node& node, std::span<const std::string> in);

}  // namespace shoal::emit
