#include "execute/ranks/memories.hpp"

namespace shoal::execute {

Memories::~Memories() {
  for (const runtime::Memory& memory : owned_) {
    if (memory.handle != nullptr) device_.release(memory);
  }
}

runtime::Memory& Memories::operator[](int memory) {
  const auto at = static_cast<std::size_t>(memory);
  if (at < arrays_.size()) return *arrays_[at];
  if (owned_[at].handle == nullptr) {
    owned_[at] = device_.allocate(bytes_[at]);
    device_.zero(owned_[at]);  // Kernels compute with cells that no message fills, and stray subnormals are slow.
  }
  return owned_[at];
}

}  // namespace shoal::execute
