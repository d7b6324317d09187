#include "runtime/kernel_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <future>

#include "runtime/host.hpp"
#include "support/counters.hpp"
#include "support/interruption.hpp"

namespace shoal::runtime {

/// Compilers run for long and mostly in other processes, so they get threads of their own and not the kernels' pool.
/// The threads share this, since a driver's compiler can't be stopped and so may outlive the call that wanted it.
class KernelTable::Build {
 public:
  struct Job {
    std::shared_ptr<Slot> slot;
    KernelSource source;
  };

  Build(std::vector<Job> jobs, Builder builder) : jobs_(std::move(jobs)), builder_(std::move(builder)) {}

  static void perform(const std::shared_ptr<Build>& build) {
    using namespace std::chrono_literals;
    std::vector<std::future<void>> threads(std::min<std::size_t>(build->jobs_.size(), usable_threads()));
    for (auto& thread : threads) thread = std::async([build] { build->work(); });
    try {
      for (const auto& thread : threads)
        while (thread.wait_for(Interruptible::interval) == std::future_status::timeout) Interruptible::check();
    } catch (const Interrupted&) {
      // They are joined when this thread ends, and so before the driver's globals are destroyed.
      thread_local std::vector<std::future<void>> abandoned;
      build->is_stopped_ = true;
      const auto deadline = std::chrono::steady_clock::now() + 500ms;
      for (auto& thread : threads)
        if (thread.wait_until(deadline) == std::future_status::timeout) abandoned.push_back(std::move(thread));
      throw;
    }
    for (auto& thread : threads) thread.get();
  }

 private:
  void work() {
    const Interruptible interruptible([this] { return is_stopped_.load(); });
    for (std::size_t at = next_++; at < jobs_.size() && !is_stopped_; at = next_++) {
      const auto& [slot, source] = jobs_[at];
      const std::lock_guard lock(slot->building);
      if (slot->kernel) continue;
      try {
        slot->kernel = builder_(source);
      } catch (...) {
        next_ = jobs_.size();
        throw;
      }
      slot->kernel->source = source;
    }
  }

  std::vector<Job> jobs_;
  Builder builder_;
  std::atomic<std::size_t> next_{0};
  std::atomic<bool> is_stopped_{false};
};

std::string identity(const KernelSource& source) {
  return fmt::format("{} threads={} shared={} flush={} fast={}\n{}", source.name, source.block_threads,
                     source.shared_bytes, source.flush_subnormals, source.fast_math, source.text);
}

std::vector<const Kernel*> KernelTable::load(std::span<const KernelSource> sources, const Builder& build) {
  std::vector<std::string> keys;
  std::vector<const Slot*> slots;
  std::vector<Build::Job> missing;
  for (const KernelSource& source : sources) {
    const std::lock_guard lock(mutex_);
    auto& [key, entry] = *entries_.try_emplace(keys.emplace_back(identity(source))).first;
    if (entry.users++ == 0) std::erase(idle_, &key);
    slots.push_back(entry.slot.get());
    const std::unique_lock is_free(entry.slot->building, std::try_to_lock);
    if (!is_free || !entry.slot->kernel) missing.push_back({entry.slot, source});
  }

  if (!missing.empty()) {
    const auto start = std::chrono::steady_clock::now();
    try {
      Build::perform(std::make_shared<Build>(std::move(missing), build));
    } catch (...) {
      give_up(keys);
      throw;
    }
    counters.compile_nanoseconds += std::chrono::nanoseconds(std::chrono::steady_clock::now() - start).count();
  }
  std::vector<const Kernel*> kernels(slots.size());
  std::ranges::transform(slots, kernels.begin(), [](const Slot* slot) { return slot->kernel.get(); });
  return kernels;
}

void KernelTable::unload(std::span<const Kernel* const> kernels) {
  std::vector<std::string> keys(kernels.size());
  std::ranges::transform(kernels, keys.begin(), [](const Kernel* kernel) { return identity(kernel->source); });
  give_up(keys);
}

void KernelTable::give_up(std::span<const std::string> keys) {
  const std::lock_guard lock(mutex_);
  for (const std::string& given : keys) {
    auto& [key, entry] = *entries_.find(given);
    if (--entry.users == 0) idle_.push_back(&key);
  }
  for (; idle_.size() > most_idle; idle_.erase(idle_.begin())) entries_.erase(entries_.find(*idle_.front()));
}

}  // namespace shoal::runtime
