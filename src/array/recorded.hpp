#pragma once

#include "array/recording.hpp"
#include "execute/ranks/distributed_runner.hpp"
#include "execute/runner.hpp"
#include "lower/survey.hpp"

namespace shoal::detail {

/// What a Program is: a recording, the arrays and Params that it names, and its plan.
struct Recorded {
  Recorded(Recording events, const Options& chosen);
  Recorded(const Recorded&) = delete;
  Recorded& operator=(const Recorded&) = delete;
  ~Recorded() { count_as_user(-1); }

  /// The runner, made anew if an array's address has been handed out since. Null if there are no statements.
  /// A distributed program has none, and throws.
  execute::Runner* runner();
  /// The arrays and the Params' present values.
  execute::Bindings bindings();
  [[nodiscard]] const std::vector<bool>& is_scratch() const { return is_scratch_; }

  Recording recording;
  Options options;
  Survey survey;
  std::int64_t steps_run = 0;
  std::optional<execute::DistributedRunner> distributed;

 private:
  std::size_t count_pinned() const;
  void count_as_user(int change) const;

  std::unique_ptr<execute::Runner> runner_;
  std::size_t pinned_ = 0;
  std::vector<bool> is_scratch_;
  std::vector<Buffer*> buffers_;  // Those that are not.
  std::vector<runtime::Memory*> arrays_;
  std::vector<ir::Scalar> scalars_;
  std::vector<std::uint64_t> versions_;
};

}  // namespace shoal::detail
