#pragma once

#include "ir/program.hpp"
#include "runtime/backend.hpp"

/// Each of these copies between the elements at `place` in some memory and the same elements, dense, on the host.
namespace shoal::execute {

void download(runtime::Backend& device, std::byte* to, const runtime::Memory& from, const ir::Layout& place);
void upload(runtime::Backend& device, const runtime::Memory& to, const ir::Layout& place, const std::byte* from);
void gather(std::byte* to, const std::byte* from, const ir::Layout& place);
void scatter(std::byte* to, const ir::Layout& place, const std::byte* from);

/// The size of the elements alone.
std::size_t dense_bytes(const ir::Layout& place);

}  // namespace shoal::execute
