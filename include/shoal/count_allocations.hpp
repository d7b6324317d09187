#pragma once

/// Include this in one file of a program, and benchmark() counts the host's allocations too. It replaces the global
/// operator new, which a library must not do unasked.

#include <cstdlib>
#include <new>

namespace shoal::detail {

/// Null if there is no room. std::free releases it.
void* counted_block(std::size_t bytes, std::align_val_t alignment = {}) noexcept;

inline void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

}  // namespace shoal::detail

// Replacements can't be inline. The forms for arrays call these.
// NOLINTBEGIN(misc-definitions-in-headers)
void* operator new(std::size_t bytes) { return shoal::detail::or_throw(shoal::detail::counted_block(bytes)); }
void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept { return shoal::detail::counted_block(bytes); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return shoal::detail::or_throw(shoal::detail::counted_block(bytes, alignment));
}
void* operator new(std::size_t bytes, std::align_val_t alignment, const std::nothrow_t&) noexcept {
  return shoal::detail::counted_block(bytes, alignment);
}
[[gnu::noinline]] void operator delete(void* block) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::align_val_t) noexcept { std::free(block); }
[[gnu::noinline]] void operator delete(void* block, std::size_t, std::align_val_t) noexcept { std::free(block); }
// NOLINTEND(misc-definitions-in-headers)
