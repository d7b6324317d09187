#include "runtime/backend.hpp"

#include <new>

#include "runtime/host.hpp"

namespace shoal::runtime {

std::shared_ptr<std::byte> Backend::allocate_pinned(std::size_t bytes) {
  static constexpr std::align_val_t page{4096};
  require_host_room(bytes);
  return {static_cast<std::byte*>(::operator new(bytes, page)),
          [](std::byte* block) { ::operator delete(block, page); }};
}

void Backend::upload_aside(const Memory& to, const void* from) {
  upload(to, {.offset = to.offset, .bytes = to.bytes}, from);
}

void Backend::download_aside(void* to, const Memory& from) {
  download(to, from, {.offset = from.offset, .bytes = from.bytes});
}

std::unique_ptr<SideCopy> Backend::start_upload(const Memory& to, const void* from) {
  upload(to, {.offset = to.offset, .bytes = to.bytes}, from);
  return nullptr;
}

std::unique_ptr<SideCopy> Backend::start_download(void* to, const Memory& from) {
  download(to, from, {.offset = from.offset, .bytes = from.bytes});
  return nullptr;
}

}  // namespace shoal::runtime
