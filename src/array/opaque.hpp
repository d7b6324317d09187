#pragma once

#include <shoal/view.hpp>

#include "support/opaque_work.hpp"

namespace shoal::detail {

/// A statement that hands whole arrays to `work`: now, or in each step of the program that is being recorded.
void submit_opaque(const std::shared_ptr<OpaqueWork>& work, std::initializer_list<AnyView> arrays);

}  // namespace shoal::detail
