#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "support/interruption.hpp"

namespace shoal {

/// Calls `compile` with each item, on several threads. It must not tune, as the others would spoil the timings.
template <class Item, class Compile>
void compile_together(const std::vector<Item>& items, const Compile& compile) {
  constexpr std::size_t most_threads = 4;  // A compiler may take half a gigabyte.
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> is_stopped = false;
  const auto work = [&] {
    const Interruptible interruptible([&] { return is_stopped.load(); });
    for (std::size_t k = next++; k < items.size() && !is_stopped; k = next++) compile(items[k]);
  };
  std::vector<std::future<void>> threads(std::min(items.size(), most_threads));
  for (auto& thread : threads) thread = std::async(std::launch::async, work);
  try {
    for (auto& thread : threads) {
      while (thread.wait_for(Interruptible::interval) == std::future_status::timeout) Interruptible::check();
      thread.get();
    }
  } catch (...) {
    is_stopped = true;
    throw;
  }
}

}  // namespace shoal
