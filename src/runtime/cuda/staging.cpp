#include "runtime/cuda/staging.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <optional>

#include "runtime/host_backend.hpp"
#include "runtime/thread_pool.hpp"

namespace shoal::runtime::cuda {
namespace {

/// Long enough on the bus to hide the cost of starting it.
constexpr std::size_t slot_bytes = std::size_t{2} << 20;
/// A smaller transfer is cut finer, so that the host's copies and the bus's still overlap.
constexpr std::size_t least_piece_bytes = std::size_t{256} << 10;
/// Enough to fill any bus.
constexpr std::size_t most_lanes = 16;
/// The caller would not find a larger download in cache anyway.
constexpr std::size_t cached_bytes = std::size_t{32} << 20;
constexpr std::size_t longest_pitch = std::numeric_limits<int>::max();

/// As much of a transfer as one call moves: whole rows, or a part of one.
struct Piece {
  std::size_t host_offset = 0;
  Rows rows;
  [[nodiscard]] std::size_t bytes() const { return rows.bytes * rows.count; }
};

/// A transfer, cut into pieces of at most `limit` bytes.
class Cut {
 public:
  Cut(const Rows& rows, std::size_t limit)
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
  if (bytes <= least_piece_bytes) return false;
  const PointerFacts first = facts_about(address_of(host));
  if (first.type != MemoryType::host || first.buffer == 0 ||
      facts_about(address_of(host + bytes - 1)).buffer != first.buffer)
    return false;
  const Cut pieces(rows, bytes);
  for (std::size_t index = 0; index < pieces.size(); ++index)
    enqueue(direction, host + pieces[index].host_offset, device, pieces[index].rows, stream);
  check(driver().stream_wait(stream), "finish a copy");
  return true;
}

/// The driver reads a little ordinary memory at once, into the queue itself, which spares the device a trip over the
/// bus.
bool upload_in_queue(Address to, const Rows& rows, const std::byte* from, Stream stream) {
  constexpr std::size_t most_bytes = std::size_t{64} << 10;
  if (rows.count > 1 || rows.bytes > most_bytes || facts_about(address_of(from)).type != MemoryType::unknown)
    return false;
  check(driver().copy_up(to, from, rows.bytes, stream), "copy between host and device");
  return true;
}

}  // namespace

/// Hands out the pieces of a transfer to any thread.
class Staging::Pieces {
 public:
  Pieces(const Rows& rows, std::size_t limit) : cut_(rows, limit), bytes_(rows.bytes * rows.count) {}

  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  std::optional<Piece> take() {
    const std::size_t index = next_.fetch_add(1, std::memory_order_relaxed);
    return index < cut_.size() ? std::optional(cut_[index]) : std::nullopt;
  }

 private:
  Cut cut_;
  std::size_t bytes_;
  std::atomic<std::size_t> next_{0};
};

Staging::Lane::Lane(Stream stream) : stream_(stream) {
  void* pinned = nullptr;
  check(driver().allocate_pinned(&pinned, slots_.size() * slot_bytes, 0), "pin host memory");
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    slots_[index].bytes = static_cast<std::byte*>(pinned) + index * slot_bytes;
    check(driver().event_create(&slots_[index].done, event_without_timing), "make an event");
  }
}

std::byte* Staging::Lane::room_to_upload(std::size_t bytes) {
  constexpr std::size_t alignment = 256;
  if (filled_ + bytes > slot_bytes) {
    check(driver().event_record(slots_[current_].done, stream_), "record an event");
    current_ = 1 - current_;
    filled_ = 0;
    check(driver().event_wait(slots_[current_].done), "finish its work");
  }
  std::byte* const room = slots_[current_].bytes + filled_;
  filled_ += (bytes + alignment - 1) / alignment * alignment;
  return room;
}

void Staging::Lane::upload(Address to, Pieces& pieces, const std::byte* from) {
  while (const std::optional<Piece> piece = pieces.take()) {
    std::byte* const room = room_to_upload(piece->bytes());
    std::memcpy(room, from + piece->host_offset, piece->bytes());
    enqueue(Direction::up, room, to, piece->rows, stream_);
  }
}

// Either slot may be the target: the stream finishes the uploads from it first.
void Staging::Lane::download(std::byte* to, Address from, Pieces& pieces) {
  const auto request = [&](const Slot& slot) {
    const std::optional<Piece> piece = pieces.take();
    if (!piece) return piece;
    enqueue(Direction::down, slot.bytes, from, piece->rows, stream_);
    if (piece->bytes() < pieces.bytes()) check(driver().event_record(slot.done, stream_), "record an event");
    return piece;
  };
  std::size_t turn = 0;
  for (std::optional<Piece> piece = request(slots_[0]), next; piece; piece = next, turn = 1 - turn) {
    next = request(slots_[1 - turn]);
    const bool is_whole = piece->bytes() == pieces.bytes();
    check(is_whole ? driver().stream_wait(stream_) : driver().event_wait(slots_[turn].done), "finish its work");
    filled_ = 0;
    if (pieces.bytes() > cached_bytes) {
      copy_past_caches(to + piece->host_offset, slots_[turn].bytes, piece->bytes());
    } else {
      std::memcpy(to + piece->host_offset, slots_[turn].bytes, piece->bytes());
    }
  }
}

Staging::Staging(const Queue& queue) : queue_(queue) {
  const ContextScope scope(queue);
  lanes_.emplace_back(queue.stream);
}

template <class Work>
void Staging::share_out(const Rows& rows, const Work& work) {
  const std::lock_guard lock(mutex_);
  const std::size_t bytes = rows.bytes * rows.count;
  if (bytes <= slot_bytes) {
    Pieces pieces(rows, least_piece_bytes);
    return work(lanes_[0], pieces);
  }
  const std::size_t lanes =
      std::min({static_cast<std::size_t>(thread_pool().workers()), most_lanes, bytes / (2 * least_piece_bytes)});
  while (lanes_.size() < lanes) lanes_.emplace_back(queue_.stream);
  // The pool's threads must not all spin behind long kernels.
  check(driver().stream_wait(queue_.stream), "finish its work");

  constexpr std::size_t pieces_in_lane = 4;
  Pieces pieces(rows, std::clamp(std::bit_floor(bytes / lanes / pieces_in_lane), least_piece_bytes, slot_bytes));
  std::array<std::exception_ptr, most_lanes> failures;
  thread_pool().for_ranges(static_cast<std::int64_t>(lanes), [&](std::int64_t first, std::int64_t /*end*/) {
    const auto lane = static_cast<std::size_t>(first);
    try {
      const ContextScope scope(queue_);
      work(lanes_[lane], pieces);
    } catch (...) {
      failures[lane] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

void Staging::upload(Address to, const Rows& rows, const std::byte* from) {
  if (upload_in_queue(to, rows, from, queue_.stream) || transfer_directly(Direction::up, from, to, rows, queue_.stream))
    return;
  share_out(rows, [&](Lane& lane, Pieces& pieces) { lane.upload(to, pieces, from); });
}

void Staging::download(std::byte* to, Address from, const Rows& rows) {
  if (transfer_directly(Direction::down, to, from, rows, queue_.stream)) return;
  share_out(rows, [&](Lane& lane, Pieces& pieces) { lane.download(to, from, pieces); });
}

}  // namespace shoal::runtime::cuda
