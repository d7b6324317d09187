#pragma once

#include <vector>

#include "runtime/backend.hpp"
#include "runtime/opencl/api.hpp"

namespace shoal::runtime::opencl {

/// Buffers made over the caller's memory. The caller of these functions holds the back end's lock.
///
/// A driver may work on a copy of such a buffer in the device's memory. So the host's values are sent before the first
/// command that uses it, and fetched when the host waits; where there is no copy, neither moves anything. Buffers must
/// not overlap, so a block inside an existing buffer shares it.
class BorrowedBuffers {
 public:
  BorrowedBuffers(cl_context context, cl_command_queue queue) : context_(context), queue_(queue) {}

  Memory borrow(void* address, std::size_t bytes);
  /// Waits for the work on it.
  void give_back(const Memory& memory) noexcept;

  /// To be called before each command with every handle that it uses, borrowed or not.
  void send(const void* handle);
  /// Waits for the work on every borrowed buffer, and makes the host's memory current.
  void fetch_all();

 private:
  struct Region {
    cl_mem buffer = nullptr;
    std::byte* host = nullptr;
    std::size_t bytes = 0;
    std::vector<Memory> blocks;  ///< Only these parts are still the caller's to lend.
    bool on_device = false;
  };
  cl_int fetch(Region& region) const;

  cl_context context_;
  cl_command_queue queue_;
  std::vector<Region> regions_;
};

}  // namespace shoal::runtime::opencl
