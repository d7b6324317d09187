#pragma once

#include "array/access.hpp"

namespace shoal::detail {

/// A new array whose rows are not padded.
AnyView allocate_dense(DType type, const Shape& shape, const Device& device);
/// The same, filled from the host at once, even while statements are being recorded.
AnyView uploaded(const void* from, DType type, const Shape& shape, const Device& device);

}  // namespace shoal::detail
