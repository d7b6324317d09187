#pragma once

#include "array/queue/store.hpp"

/// Between queued arrays and the host's memory.
namespace shoal::queue {

/// An array in the host's memory.
struct HostArray {
  std::byte* data = nullptr;
  DType type = DType::boolean;
  Shape shape;
  Steps steps{};
};

/// Whether the host can read a store, or write it, with no wait.
bool can_touch(const Store& store, bool writes);
/// The same, after a wait if that is cheaper than queuing the access to one element.
bool prepare_element(Store& store, bool writes);
/// Waits for the instructions that concern it. The address is good until the next instruction.
HostArray on_host(const Strided& array, bool writes);

/// Of the first element. Both may wait.
ir::Scalar value_of(const Strided& array);
void set_value(const Strided& array, ir::Scalar value);
/// Of an array of integers, which is not empty.
std::pair<std::int64_t, std::int64_t> extremes(const Strided& array);

Strided from_host(const HostArray& source);
/// A copy that nobody may write. While the values stay the same so does the copy, and a loop that reads it repeats.
Strided snapshot(const HostArray& source);
/// Lets go of those that no instruction reads.
void forget_snapshots();
/// On the memory itself, which `owner` keeps alive.
Strided borrow(const HostArray& source, std::shared_ptr<void> owner);

}  // namespace shoal::queue
