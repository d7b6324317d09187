#pragma once

#include <array>
#include <mutex>

#include "runtime/backend.hpp"
#include "runtime/cuda/driver.hpp"

namespace shoal::runtime::cuda {

/// Moves data between the host and a device through a ring of pinned slots.
///
/// The bus reaches only pinned memory, and one thread can't fill that as fast as the bus drains it. So all of the
/// pool's threads copy one slot while the bus moves another. Small uploads share a slot and don't wait for the device.
/// The caller makes the context current, and adds Rows::offset to the device's address.
class Staging {
 public:
  explicit Staging(const Queue& queue);

  void upload(Address to, const Rows& rows, const std::byte* from);
  void download(std::byte* to, Address from, const Rows& rows);

 private:
  struct Slot {
    std::byte* bytes = nullptr;
    Event done = nullptr;  ///< The bus has finished with it.
  };
  std::byte* room_to_upload(std::size_t bytes);

  Stream stream_;
  std::mutex mutex_;
  std::array<Slot, 4> slots_;
  std::size_t current_ = 0;
  std::size_t filled_ = 0;  ///< Bytes of the current slot that uploads have taken.
};

}  // namespace shoal::runtime::cuda
