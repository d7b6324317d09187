#pragma once

#include "distribute/mpi.hpp"
#include "distribute/partition.hpp"
#include "runtime/backend.hpp"

namespace shoal::distribute {

/// Copy the elements at `place` in a device's memory to or from the host's, where they are dense.
void download(runtime::Backend& device, std::byte* to, const runtime::Memory& from, const ir::Layout& place);
void upload(runtime::Backend& device, const runtime::Memory& to, const ir::Layout& place, const std::byte* from);

/// The size of the elements alone.
std::size_t dense_bytes(const ir::Layout& place);

/// Messages that travel together, as often as asked. They go straight from and to the device's memory if MPI can
/// reach it, and else through pinned memory.
class Exchange {
 public:
  Exchange(const Messages& messages, runtime::Backend& device);

  /// Returns when this rank's messages have left and arrived. It does not allocate.
  void perform(std::span<runtime::Memory* const> stores);

 private:
  struct Parcel {
    Message message;
    mpi::Pattern pattern;
    std::size_t staged_at;
  };

  std::byte* address(const Parcel& parcel, std::span<runtime::Memory* const> stores) const;

  runtime::Backend& device_;
  std::vector<Parcel> sent_, received_;
  std::shared_ptr<std::byte> staging_;
  std::vector<void*> requests_;
};

}  // namespace shoal::distribute
