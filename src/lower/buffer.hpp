#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "ir/program.hpp"
#include "lower/identity.hpp"
#include "runtime/backend.hpp"

namespace shoal::detail {

/// The identity of an array. Views and programs hold this, so its memory can be traded without their knowing.
struct Buffer : Identity {
  Buffer(runtime::Backend& owner, const ir::Layout& placement, const Moment& when, const runtime::Memory& block);
  /// Takes new memory, with any contents. On a distributed device that is this rank's part. While a step is recorded
  /// it takes none yet, since the array may turn out to be scratch.
  Buffer(runtime::Backend& owner, const ir::Layout& placement, const Moment& when);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  [[nodiscard]] runtime::Memory& memory() const { return memory_.handle != nullptr ? memory_ : take_memory(); }
  [[nodiscard]] bool is_borrowed() const { return memory_.borrowed; }

  /// Gives all the elements of a dense one the host's values.
  void upload(const void* from) const;

  /// Declares that the outside knows the `bytes` at `address`, so the memory must stay where it is.
  void pin(const void* address, std::size_t bytes);
  [[nodiscard]] bool pinned() const { return end_ != 0; }
  /// Whether the two may share memory, as two wraps can.
  [[nodiscard]] bool overlaps(const Buffer& other) const { return begin_ < other.end_ && other.begin_ < end_; }
  /// The lowest, if it is pinned.
  [[nodiscard]] std::uintptr_t address() const { return begin_; }

  /// Expressions built before this call no longer have their values.
  void mark_written();
  [[nodiscard]] std::uint64_t version() const { return version_.load(std::memory_order_relaxed); }

  /// For messages: "eta, a float32 array of shape (3, 4)".
  [[nodiscard]] std::string describe() const;

  runtime::Backend& backend;
  const ir::Layout layout;
  std::string name;
  std::size_t upload_hash = 0;  ///< Of the values, if it is a constant that a step has uploaded.

 private:
  void advance_version();
  runtime::Memory& take_memory() const;

  mutable runtime::Memory memory_;
  std::atomic<std::uint64_t> version_{0};
  std::atomic<bool> has_aliases_{false};
  std::uintptr_t begin_ = 0;
  std::uintptr_t end_ = 0;
};

void require_unreplaced(const Buffer& buffer);

}  // namespace shoal::detail
