#pragma once

#include "runtime/backend.hpp"

namespace shoal::execute {

/// Gathers the launches of a fixed number of steps, and starts them together. It allocates only in the first gathering.
class LaunchBatch {
 public:
  explicit LaunchBatch(std::int64_t steps) : steps_(steps) {}

  [[nodiscard]] std::int64_t steps() const { return steps_; }
  [[nodiscard]] std::span<const runtime::Launch> launches() const { return launches_; }

  void begin() { launches_.clear(); }
  void add(runtime::Launch launch) {
    if (words_.size() == launches_.size()) words_.emplace_back();
    std::vector<std::uint64_t>& words = words_[launches_.size()];
    words.assign(launch.words.begin(), launch.words.end());
    launch.words = words;
    launches_.push_back(launch);
  }
  /// Ends the first gathering. Returns whether the device has a use for batches.
  bool record(runtime::Backend& backend) {
    batch_ = backend.make_batch(launches_);
    return batch_ != nullptr;
  }
  /// Ends each later one.
  void run() { batch_->run(launches_); }

 private:
  std::int64_t steps_;
  std::vector<runtime::Launch> launches_;
  std::vector<std::vector<std::uint64_t>> words_;
  std::unique_ptr<runtime::Batch> batch_;
};

}  // namespace shoal::execute
