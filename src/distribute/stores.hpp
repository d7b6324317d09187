#pragma once

#include "distribute/partition.hpp"
#include "runtime/backend.hpp"

namespace shoal::distribute {

/// The memory of a partition's stores. One that is not the caller's is allocated when it is first asked for.
class Stores {
 public:
  Stores(const Partition& partition, runtime::Backend& device)
      : bytes_(partition.store_bytes), device_(device), owned_(bytes_.size()) {}
  Stores(const Stores&) = delete;
  Stores& operator=(const Stores&) = delete;
  ~Stores();

  /// The caller's arrays, for the calls that follow.
  void bind(std::span<runtime::Memory* const> arrays) { arrays_ = arrays; }
  runtime::Memory& operator[](int store);
  void allocate(int store) { static_cast<void>((*this)[store]); }

 private:
  std::span<const std::size_t> bytes_;
  runtime::Backend& device_;
  std::vector<runtime::Memory> owned_;
  std::span<runtime::Memory* const> arrays_;
};

}  // namespace shoal::distribute
