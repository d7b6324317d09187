#include "runtime/kernel_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <system_error>
#include <thread>

#include "runtime/host.hpp"
#include "support/counters.hpp"

namespace shoal::runtime {
namespace {

/// Compilers run for long and mostly in other processes, so they get threads of their own and not the kernels' pool.
void for_each_in_parallel(std::size_t count, const std::function<void(std::size_t)>& job) {
  std::atomic<std::size_t> next{0};
  std::vector<std::exception_ptr> failures(count);
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) {
      try {
        job(index);
      } catch (...) {
        failures[index] = std::current_exception();
        next = count;
      }
    }
  };
  const std::size_t threads = count > 1 ? std::min<std::size_t>(count, usable_threads()) : 1;
  std::vector<std::thread> helpers;
  try {
    while (helpers.size() + 1 < threads) helpers.emplace_back(work);
  } catch (const std::system_error&) {  // Those that did start do it all.
  }
  work();
  for (std::thread& helper : helpers) helper.join();
  for (const std::exception_ptr& failure : failures)
    if (failure) std::rethrow_exception(failure);
}

}  // namespace

std::string identity(const KernelSource& source) {
  return fmt::format("{} threads={} shared={} flush={} fast={}\n{}", source.name, source.block_threads,
                     source.shared_bytes, source.flush_subnormals, source.fast_math, source.text);
}

KernelTable::Slot& KernelTable::slot_for(const KernelSource& source) {
  std::string key = identity(source);
  const std::lock_guard lock(mutex_);
  return slots_[std::move(key)];
}

std::vector<const Kernel*> KernelTable::load(std::span<const KernelSource> sources, const Builder& build) {
  std::vector<const Kernel*> kernels(sources.size());
  std::vector<std::size_t> missing;
  for (std::size_t index = 0; index < sources.size(); ++index) {
    Slot& slot = slot_for(sources[index]);
    if (const std::unique_lock lock(slot.building, std::try_to_lock); lock) kernels[index] = slot.kernel.get();
    if (!kernels[index]) missing.push_back(index);
  }
  if (missing.empty()) return kernels;

  const auto start = std::chrono::steady_clock::now();
  for_each_in_parallel(missing.size(), [&](std::size_t job) {
    const KernelSource& source = sources[missing[job]];
    Slot& slot = slot_for(source);
    const std::lock_guard lock(slot.building);
    if (!slot.kernel) {
      slot.kernel = build(source);
      slot.kernel->source = source;
    }
    kernels[missing[job]] = slot.kernel.get();
  });
  counters.compile_nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  return kernels;
}

}  // namespace shoal::runtime
