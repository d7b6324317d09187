#include "runtime/opencl/borrowed_buffers.hpp"

#include <algorithm>

namespace shoal::runtime::opencl {
namespace {

bool overlap(const std::byte* a, std::size_t a_bytes, const std::byte* b, std::size_t b_bytes) {
  return a < b + b_bytes && b < a + a_bytes;
}

}  // namespace

Memory BorrowedBuffers::borrow(void* address, std::size_t bytes) {
  if (bytes == 0) return {.borrowed = true};
  auto* const host = static_cast<std::byte*>(address);
  for (Region& region : regions_) {
    if (!overlap(host, bytes, region.host, region.bytes)) continue;
    if (host < region.host || host + bytes > region.host + region.bytes)
      fail(
          "the {} bytes to wrap overlap {} that are wrapped already, without lying inside them, and OpenCL can't keep "
          "two such buffers in step: wrap the whole memory first, and take views of it",
          bytes, region.bytes);
    check(fetch(region), "update wrapped memory");
    return region.blocks.emplace_back(Memory{region.buffer, static_cast<std::size_t>(host - region.host), bytes, true});
  }
  cl_int result = CL_SUCCESS;
  cl_mem buffer = api().clCreateBuffer(context_, CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, address, &result);
  check(result, "wrap host memory");
  const Memory block{buffer, 0, bytes, true};
  regions_.push_back({buffer, host, bytes, {block}});
  return block;
}

void BorrowedBuffers::give_back(const Memory& memory) noexcept {
  const auto region =
      std::find_if(regions_.begin(), regions_.end(), [&](const Region& each) { return each.buffer == memory.handle; });
  if (region == regions_.end()) return;
  fetch(*region);
  std::vector<Memory>& blocks = region->blocks;
  blocks.erase(std::find_if(blocks.begin(), blocks.end(), [&](const Memory& block) {
    return block.offset == memory.offset && block.bytes == memory.bytes;
  }));
  if (!blocks.empty()) return;
  api().clReleaseMemObject(region->buffer);
  regions_.erase(region);
}

void BorrowedBuffers::send(const void* handle) {
  for (Region& region : regions_) {
    if (region.buffer != handle || region.on_device) continue;
    for (const Memory& block : region.blocks)
      check(api().clEnqueueWriteBuffer(queue_, region.buffer, CL_NON_BLOCKING, block.offset, block.bytes,
                                       region.host + block.offset, 0, nullptr, nullptr),
            "send wrapped memory to the device");
    region.on_device = true;
  }
}

cl_int BorrowedBuffers::fetch(Region& region) const {
  if (!region.on_device) return CL_SUCCESS;
  for (const Memory& block : region.blocks) {
    const cl_int result = api().clEnqueueReadBuffer(queue_, region.buffer, CL_BLOCKING, block.offset, block.bytes,
                                                    region.host + block.offset, 0, nullptr, nullptr);
    if (result != CL_SUCCESS) return result;
  }
  region.on_device = false;
  return CL_SUCCESS;
}

void BorrowedBuffers::fetch_all() {
  for (Region& region : regions_) check(fetch(region), "update wrapped memory");
}

}  // namespace shoal::runtime::opencl
