#pragma once

#include <functional>
#include <limits>
#include <mutex>
#include <vector>

#include "runtime/backend.hpp"

namespace shoal::runtime {

/// Keeps released blocks for the next request of their size: statements make and drop temporaries all the time, and
/// fresh memory costs page faults or a wait for the device. A back end does its work in order, so a block may be
/// handed out again while work on its old contents is still queued.
class Recycler {
 public:
  /// `obtain` gives null where there is no room; `dispose` must let queued work finish with the block.
  struct Supplier {
    std::function<void*(std::size_t bytes)> obtain;
    std::function<void(const Memory&)> dispose;
    std::function<std::int64_t()> unused_bytes;
    std::size_t largest_block = std::numeric_limits<std::size_t>::max();
    std::size_t idle_one_in = 8;  ///< At most this part of the device is kept.
  };

  /// `device` is the name for messages.
  Recycler(std::string device, std::int64_t device_bytes, Supplier supplier);

  /// Throws OutOfMemory.
  Memory allocate(std::size_t bytes);
  void release(const Memory& memory) noexcept;
  std::int64_t available_bytes();

 private:
  [[nodiscard]] std::size_t room() const;
  void keep_at_most(std::size_t bytes, std::size_t blocks) noexcept;
  void* obtain(std::size_t bytes);

  std::string device_;
  std::size_t device_bytes_;
  Supplier supplier_;
  std::mutex mutex_;
  std::vector<Memory> idle_;  ///< Oldest first.
  std::size_t idle_bytes_ = 0;
  std::size_t live_bytes_ = 0;
};

}  // namespace shoal::runtime
