#pragma once

#include "runtime/backend.hpp"

namespace shoal::execute {

/// Gathers the launches of a fixed number of steps, and starts them together.
class LaunchBatch {
 public:
  LaunchBatch(std::int64_t steps, std::size_t launches, std::size_t words) : steps_(steps) {
    launches_.reserve(launches);
    words_.reserve(words);
  }

  [[nodiscard]] std::int64_t steps() const { return steps_; }
  [[nodiscard]] bool is_gathering() const { return is_gathering_; }

  void begin() {
    launches_.clear();
    words_.clear();
    is_gathering_ = true;
  }
  void add(runtime::Launch launch) {
    launch.words = {words_.insert(words_.end(), launch.words.begin(), launch.words.end()), words_.end()};
    launches_.push_back(launch);
  }
  /// Ends the first gathering. Returns whether the device has a use for batches.
  bool record(runtime::Backend& backend) {
    is_gathering_ = false;
    batch_ = backend.make_batch(launches_);
    return batch_ != nullptr;
  }
  /// Ends each later one.
  void run() {
    is_gathering_ = false;
    batch_->run(launches_);
  }

 private:
  std::int64_t steps_;
  bool is_gathering_ = false;
  std::vector<runtime::Launch> launches_;
  std::vector<std::uint64_t> words_;  // Never past its capacity, since the launches point into it.
  std::unique_ptr<runtime::Batch> batch_;
};

}  // namespace shoal::execute
