#include "execute/scratch_copy.hpp"

namespace shoal::execute {

ScratchCopy::ScratchCopy(const ir::Program& program, runtime::Backend& backend, const Bindings& originals)
    : backend_(backend),
      originals_(originals),
      copies_(originals.arrays.size()),
      arrays_(originals.arrays.begin(), originals.arrays.end()) {
  const ir::FieldSet written = program.written(program.stages);
  try {
    for (std::size_t array = 0; array < arrays_.size(); ++array) {
      if (!written.contains(static_cast<int>(array))) continue;
      const runtime::Memory& original = *arrays_[array];
      copies_[array] = backend.allocate(program.fields[array].layout.bytes());
      runtime::Memory same_place = copies_[array];
      same_place.offset = original.offset;
      same_place.bytes = original.bytes;
      backend.copy(same_place, original);
      arrays_[array] = &copies_[array];
    }
  } catch (...) {
    release();
    throw;
  }
}

void ScratchCopy::release() noexcept {
  for (const runtime::Memory& copy : copies_) {
    if (copy.handle != nullptr) backend_.release(copy);
  }
}

}  // namespace shoal::execute
