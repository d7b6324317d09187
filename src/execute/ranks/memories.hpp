#pragma once

#include "runtime/backend.hpp"
#include "transform/partition/partition.hpp"

namespace shoal::execute {

/// The memories of a partition. One that is not the caller's is allocated when it is first asked for.
class Memories {
 public:
  Memories(const partition::Partition& partition, runtime::Backend& device)
      : bytes_(partition.memory_bytes), device_(device), owned_(bytes_.size()) {}
  Memories(const Memories&) = delete;
  Memories& operator=(const Memories&) = delete;
  ~Memories();

  /// The caller's arrays, for the calls that follow.
  void bind(std::span<runtime::Memory* const> arrays) { arrays_ = arrays; }
  runtime::Memory& operator[](int memory);
  void allocate(int memory) { static_cast<void>((*this)[memory]); }

 private:
  std::span<const std::size_t> bytes_;
  runtime::Backend& device_;
  std::vector<runtime::Memory> owned_;
  std::span<runtime::Memory* const> arrays_;
};

}  // namespace shoal::execute
