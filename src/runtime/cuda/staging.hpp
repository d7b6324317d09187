#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/cuda/driver.hpp"

namespace shoal::runtime::cuda {

/// Moves data between the host and a device through pinned slots.
///
/// The bus reaches only pinned memory, and one thread can't fill that as fast as the bus drains it. So each of the
/// pool's threads has a lane of two slots: it copies one while the bus moves the other, and takes the next piece of
/// the transfer when it is ready, without waiting for the other threads. Small uploads share a slot and don't wait for
/// the device. The caller makes the context current, and adds Rows::offset to the device's address.
class Staging {
 public:
  explicit Staging(const Queue& queue);

  void upload(Address to, const Rows& rows, const std::byte* from);
  void download(std::byte* to, Address from, const Rows& rows);

 private:
  class Pieces;

  class Lane {
   public:
    explicit Lane(Stream stream);
    /// Each goes on until no piece is left.
    void upload(Address to, Pieces& pieces, const std::byte* from);
    void download(std::byte* to, Address from, Pieces& pieces);

   private:
    struct Slot {
      std::byte* bytes = nullptr;
      Event done = nullptr;  ///< The bus has finished with it.
    };
    std::byte* room_to_upload(std::size_t bytes);

    Stream stream_;
    std::array<Slot, 2> slots_;
    std::size_t current_ = 0;
    std::size_t filled_ = 0;  ///< Bytes of the current slot that uploads have taken.
  };

  /// Calls `work(lane, pieces)` on as many threads as the transfer repays.
  template <class Work>
  void share_out(const Rows& rows, const Work& work);

  Queue queue_;
  std::mutex mutex_;
  std::vector<Lane> lanes_;  // Pinning is slow, so all but the first wait for a transfer that needs them.
};

}  // namespace shoal::runtime::cuda
