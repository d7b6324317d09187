#pragma once

#include "lower/buffer.hpp"

namespace shoal::detail {

/// Refuses a negative length.
void check_lengths(const Shape& shape);
std::shared_ptr<Buffer> allocate_buffer(runtime::Backend& backend, DType type, const Shape& shape);
std::shared_ptr<Buffer> borrow_buffer(runtime::Backend& backend, void* address, DType type, const Shape& shape,
                                      const Shape* strides);

}  // namespace shoal::detail
