#include "runtime/host_backend.hpp"

#include <sys/mman.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>

#include "runtime/host.hpp"
#include "runtime/tally.hpp"
#include "runtime/thread_pool.hpp"

namespace shoal::runtime {
namespace {

constexpr std::size_t line = 64, page = 4096, huge_page = std::size_t{2} << 20;
constexpr std::size_t bytes_per_task = std::size_t{256} << 10;

std::size_t round_up(std::size_t bytes, std::size_t unit) { return (bytes + unit - 1) / unit * unit; }

/// Equal elements of arrays that start at equal offsets in a page would fight for the same cache sets.
std::size_t next_stagger(std::size_t unit) {
  static std::atomic<std::size_t> turn{0};
  return turn.fetch_add(1, std::memory_order_relaxed) % 32 * unit;
}

/// Kept in the line before each block.
struct Origin {
  void* start = nullptr;
  std::size_t mapped_bytes = 0;  ///< 0 for a block from the heap.
};

void* with_origin(std::byte* block, const Origin& origin) {
  std::memcpy(block - line, &origin, sizeof origin);
  return block;
}

void* from_heap(std::size_t bytes) {
  const bool staggered = bytes >= 4 * page;
  const std::size_t lead = line + (staggered ? next_stagger(10 * line) % page : 0);
  void* start = nullptr;
  if (::posix_memalign(&start, staggered ? page : line, lead + round_up(bytes, line)) != 0) return nullptr;
  return with_origin(static_cast<std::byte*>(start) + lead, {start, 0});
}

void* from_huge_pages(std::size_t bytes) {
  const std::size_t lead = line + next_stagger(page + 10 * line);
  const std::size_t used = round_up(lead + bytes, huge_page), mapped = used + huge_page;
  void* const start = ::mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  std::byte* const aligned = static_cast<std::byte*>(start) + (round_up(address, huge_page) - address);
  // A last huge page that would stay mostly empty is left to small ones.
  ::madvise(aligned, (lead + bytes + huge_page / 2) / huge_page * huge_page, MADV_HUGEPAGE);
  return with_origin(aligned + lead, {start, mapped});
}

void* obtain(std::size_t bytes) {
  if (bytes >= checked_host_bytes && bytes > static_cast<std::size_t>(available_host_bytes())) return nullptr;
  return bytes < huge_page / 2 ? from_heap(bytes) : from_huge_pages(bytes);
}

void dispose(const Memory& memory) {
  Origin origin;
  std::memcpy(&origin, static_cast<std::byte*>(memory.handle) - line, sizeof origin);
  if (origin.mapped_bytes > 0) {
    ::munmap(origin.start, origin.mapped_bytes);
  } else {
    std::free(origin.start);
  }
}

/// Calls `body(first_byte, bytes)` for parts of a block.
template <class Body>
void for_parts(std::size_t bytes, const Body& body) {
  if (bytes == 0) return;
  if (bytes < 2 * bytes_per_task) return body(0, bytes);
  const auto tasks = static_cast<std::int64_t>(round_up(bytes, bytes_per_task) / bytes_per_task);
  thread_pool().for_ranges(tasks, [&](std::int64_t first_task, std::int64_t end_task) {
    const std::size_t first = static_cast<std::size_t>(first_task) * bytes_per_task;
    body(first, std::min(bytes, static_cast<std::size_t>(end_task) * bytes_per_task) - first);
  });
}

/// Calls `body(dense_offset, pitched_offset, bytes)` for runs that are contiguous on both sides.
template <class Body>
void for_runs(const Rows& rows, const Body& body) {
  for_parts(rows.bytes * rows.count, [&](std::size_t first, std::size_t bytes) {
    if (rows.count == 1 || rows.pitch == rows.bytes) return body(first, first, bytes);
    std::size_t row = first / rows.bytes, column = first % rows.bytes;
    for (const std::size_t end = first + bytes; first < end; ++row, column = 0) {
      const std::size_t run = std::min(rows.bytes - column, end - first);
      body(first, row * rows.pitch + column, run);
      first += run;
    }
  });
}

std::byte* bytes_of(const Memory& memory) { return static_cast<std::byte*>(memory.handle); }

}  // namespace

void copy_bytes(std::byte* to, const std::byte* from, std::size_t bytes) { scatter_rows(to, from, {.bytes = bytes}); }

void scatter_rows(std::byte* pitched, const std::byte* dense, const Rows& rows) {
  for_runs(rows, [&](std::size_t from, std::size_t to, std::size_t bytes) {
    std::memcpy(pitched + to, dense + from, bytes);
  });
}

void gather_rows(std::byte* dense, const std::byte* pitched, const Rows& rows) {
  for_runs(rows, [&](std::size_t to, std::size_t from, std::size_t bytes) {
    std::memcpy(dense + to, pitched + from, bytes);
  });
}

void copy_past_caches(std::byte* to, const std::byte* from, std::size_t bytes) {
  std::size_t done = 0;
#ifdef __SSE2__
  done = std::min(-reinterpret_cast<std::uintptr_t>(to) % line, bytes);
  std::memcpy(to, from, done);
  for (const std::size_t end = bytes - (bytes - done) % line; done < end; done += sizeof(__m128i))
    _mm_stream_si128(reinterpret_cast<__m128i*>(to + done),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + done)));
  _mm_sfence();
#endif
  std::memcpy(to + done, from + done, bytes - done);
}

void populate(std::byte* block, std::size_t bytes) {
  if (bytes < 2 * huge_page) return;
  const auto address = reinterpret_cast<std::uintptr_t>(block);
  const std::size_t lead = round_up(address, huge_page) - address;
  ::madvise(block + lead, (bytes - lead) / huge_page * huge_page, MADV_HUGEPAGE);
  for_parts(bytes, [&](std::size_t first, std::size_t count) {
    for (std::size_t at = first; at < first + count; at += page) block[at] = {};
  });
}

HostBackend::HostBackend(std::string name, Target target)
    : name_(std::move(name)),
      target_(std::move(target)),
      recycler_(name_, target_.memory_bytes, {obtain, dispose, available_host_bytes}) {}

void HostBackend::release(const Memory& memory) noexcept {
  if (!memory.borrowed) recycler_.release(memory);
}

void HostBackend::zero(const Memory& memory) {
  for_parts(memory.bytes,
            [&](std::size_t first, std::size_t bytes) { std::memset(bytes_of(memory) + first, 0, bytes); });
}

void HostBackend::copy(const Memory& to, const Memory& from) {
  if (to.borrowed && from.borrowed && from.bytes > 0) {
    std::memmove(to.handle, from.handle, from.bytes);  // Only these can overlap.
  } else {
    copy_bytes(bytes_of(to), bytes_of(from), from.bytes);
  }
}

void HostBackend::upload(const Memory& to, const Rows& rows, const void* from) {
  scatter_rows(bytes_of(to) + rows.offset, static_cast<const std::byte*>(from), rows);
  count_transfer(rows);
}

void HostBackend::download(void* to, const Memory& from, const Rows& rows) {
  gather_rows(static_cast<std::byte*>(to), bytes_of(from) + rows.offset, rows);
  count_transfer(rows);
}

}  // namespace shoal::runtime
