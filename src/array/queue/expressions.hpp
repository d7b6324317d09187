#pragma once

#include "lower/event.hpp"

/// From the library's own statements to instructions. These return false, and have then written nothing, for what has
/// no instructions with the same bits, and for mistakes.
namespace shoal::queue {

bool queue_assignment(const detail::Event& statement);
bool queue_swap(const std::shared_ptr<detail::Buffer>& a, const std::shared_ptr<detail::Buffer>& b);

}  // namespace shoal::queue
