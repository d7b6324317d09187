#include "runtime/cuda/staging.hpp"

#include <algorithm>
#include <limits>

#include "runtime/host_backend.hpp"

namespace shoal::runtime::cuda {
namespace {

/// Long enough on the bus to hide the cost of starting it, and short enough that the pool's threads stay awake.
constexpr std::size_t slot_bytes = std::size_t{8} << 20;
constexpr std::size_t longest_pitch = std::numeric_limits<int>::max();

/// As much of a transfer as one call moves: whole rows, or a part of one.
struct Piece {
  std::size_t host_offset = 0;
  Rows rows;
  [[nodiscard]] std::size_t bytes() const { return rows.bytes * rows.count; }
};

/// A transfer, cut into pieces of at most `limit` bytes.
class Pieces {
 public:
  Pieces(const Rows& rows, std::size_t limit)
      : rows_(rows.pitch == rows.bytes ? Rows{.bytes = rows.bytes * rows.count} : rows),
        width_(std::min(rows_.bytes, limit)),
        across_((rows_.bytes + width_ - 1) / width_),
        height_(rows_.pitch > longest_pitch ? 1 : std::min(rows_.count, limit / width_)) {}

  [[nodiscard]] std::size_t size() const { return (rows_.count + height_ - 1) / height_ * across_; }
  Piece operator[](std::size_t index) const {
    const std::size_t row = index / across_ * height_, column = index % across_ * width_;
    return {row * rows_.bytes + column,
            {row * rows_.pitch + column, std::min(width_, rows_.bytes - column), std::min(height_, rows_.count - row),
             rows_.pitch}};
  }

 private:
  Rows rows_;
  std::size_t width_;
  std::size_t across_;
  std::size_t height_;
};

enum class Direction : std::uint8_t { up, down };

void enqueue(Direction direction, const std::byte* pinned, Address device, const Rows& rows, Stream stream) {
  Copy2D copy{.from = {.type = MemoryType::unified, .device = address_of(pinned), .pitch = rows.bytes},
              .to = {.type = MemoryType::unified, .device = device + rows.offset, .pitch = rows.pitch},
              .width = rows.bytes,
              .height = rows.count};
  if (direction == Direction::down) std::swap(copy.from, copy.to);
  check(rows.count == 1 ? driver().copy(copy.to.device, copy.from.device, rows.bytes, stream)
                        : driver().copy_2d(&copy, stream),
        "copy between host and device");
}

/// Does a large transfer whose host side is pinned already, and says whether it was one.
bool transfer_directly(Direction direction, const std::byte* host, Address device, const Rows& rows, Stream stream) {
  const std::size_t bytes = rows.bytes * rows.count;
  if (bytes < slot_bytes / 16) return false;
  const PointerFacts first = facts_about(address_of(host));
  if (first.type != MemoryType::host || first.buffer == 0 ||
      facts_about(address_of(host + bytes - 1)).buffer != first.buffer)
    return false;
  const Pieces pieces(rows, bytes);
  for (std::size_t index = 0; index < pieces.size(); ++index)
    enqueue(direction, host + pieces[index].host_offset, device, pieces[index].rows, stream);
  check(driver().stream_wait(stream), "finish a copy");
  return true;
}

/// The driver reads a little ordinary memory at once, into the queue itself, which spares the device a trip over the
/// bus.
bool upload_in_queue(Address to, const Rows& rows, const std::byte* from, Stream stream) {
  constexpr std::size_t most_bytes = std::size_t{16} << 10;
  if (rows.count > 1 || rows.bytes > most_bytes || facts_about(address_of(from)).type != MemoryType::unknown)
    return false;
  check(driver().copy_up(to, from, rows.bytes, stream), "copy between host and device");
  return true;
}

}  // namespace

Staging::Staging(const Queue& queue) : stream_(queue.stream) {
  const ContextScope scope(queue);
  void* pinned = nullptr;
  check(driver().allocate_pinned(&pinned, slots_.size() * slot_bytes, 0), "pin host memory");
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    slots_[index].bytes = static_cast<std::byte*>(pinned) + index * slot_bytes;
    check(driver().event_create(&slots_[index].done, event_without_timing), "make an event");
  }
}

std::byte* Staging::room_to_upload(std::size_t bytes) {
  constexpr std::size_t alignment = 256;
  if (filled_ + bytes > slot_bytes) {
    check(driver().event_record(slots_[current_].done, stream_), "record an event");
    current_ = (current_ + 1) % slots_.size();
    filled_ = 0;
    check(driver().event_wait(slots_[current_].done), "finish its work");
  }
  std::byte* const room = slots_[current_].bytes + filled_;
  filled_ += (bytes + alignment - 1) / alignment * alignment;
  return room;
}

void Staging::upload(Address to, const Rows& rows, const std::byte* from) {
  if (upload_in_queue(to, rows, from, stream_) || transfer_directly(Direction::up, from, to, rows, stream_)) return;
  const std::lock_guard lock(mutex_);
  const Pieces pieces(rows, slot_bytes);
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    const Piece piece = pieces[index];
    std::byte* const room = room_to_upload(piece.bytes());
    copy_bytes(room, from + piece.host_offset, piece.bytes());
    enqueue(Direction::up, room, to, piece.rows, stream_);
  }
}

void Staging::download(std::byte* to, Address from, const Rows& rows) {
  if (transfer_directly(Direction::down, to, from, rows, stream_)) return;
  const std::lock_guard lock(mutex_);
  // Any slot may be the target: the stream finishes the uploads from it first.
  const Pieces pieces(rows, slot_bytes);
  const bool pipelined = pieces.size() > 1;
  for (std::size_t index = 0, requested = 0; index < pieces.size(); ++index) {
    for (; requested < std::min(pieces.size(), index + slots_.size()); ++requested) {
      const Slot& slot = slots_[requested % slots_.size()];
      enqueue(Direction::down, slot.bytes, from, pieces[requested].rows, stream_);
      if (pipelined) check(driver().event_record(slot.done, stream_), "record an event");
    }
    const Slot& slot = slots_[index % slots_.size()];
    check(pipelined ? driver().event_wait(slot.done) : driver().stream_wait(stream_), "finish its work");
    copy_bytes(to + pieces[index].host_offset, slot.bytes, pieces[index].bytes());
  }
  filled_ = 0;
}

}  // namespace shoal::runtime::cuda
