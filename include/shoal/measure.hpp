#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <shoal/program.hpp>
#include <string>

namespace shoal {

namespace detail {
struct Diagnosis;
struct ExplanationFactory;
}  // namespace detail

/// Totals since the process started.
struct Stats {
  std::int64_t launches = 0;
  std::int64_t compilations = 0;  ///< Kernels that were in no cache.
  std::int64_t allocations = 0;   ///< Of device memory.
  std::int64_t bytes_transferred = 0;
};

Stats stats();

/// What one run takes, until the device has finished it.
struct Timing {
  double median_seconds = 0;   ///< With warm caches, among runs that follow each other as in a loop.
  double spread = 0;           ///< The range of the middle half of the samples, over their median.
  double cold_seconds = 0;     ///< Of a lone run, after the caches were filled with other data.
  double compile_seconds = 0;  ///< Compiling or loading kernels beforehand; it is in none of the other times.
  int samples = 0;
  bool stable = false;   ///< Whether the median settled in the time allowed.
  bool crowded = false;  ///< Whether the thread had to wait for a core, which makes the times too long.

  // Means over the timed runs.
  double launches = 0;
  double device_allocations = 0;
  std::optional<double> host_allocations;  ///< Known if the program includes <shoal/count_allocations.hpp>.
  double bytes_transferred = 0;
};

/// Times `program.run(steps)` on copies of the arrays that it writes, so it changes none.
Timing benchmark(const Program& program, std::int64_t steps = 1);
/// Calls `work` many times, and waits for every device. What `work` changes stays changed.
Timing benchmark(const std::function<void()>& work);

/// What sets a program's speed.
enum class Bound : std::uint8_t {
  memory,    ///< The bandwidth of the device's main memory.
  cache,     ///< The bandwidth of a cache that holds the data.
  compute,   ///< Arithmetic.
  latency,   ///< Waiting: too little runs at once to reach any of the device's limits.
  launch,    ///< Starting kernels that are too short.
  transfer,  ///< Copies between host and device.
};

/// Where a run's time goes, and what could be done about it. The wording may change between versions.
class Explanation {
 public:
  Bound bound = Bound::latency;
  std::string verdict;
  /// The speed-up if only the bytes and operations that the program can't avoid were left, at the device's limits.
  /// A function is held to those of its kernels.
  double possible_gain = 1;
  std::string advice;  ///< The one change most likely to gain it.
  Timing timing;

  /// These also have the floor, where the rest of the time goes, and each kernel's statements and why it ends.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string roofline_svg() const;

 private:
  friend detail::ExplanationFactory;
  explicit Explanation(std::shared_ptr<const detail::Diagnosis> diagnosis);

  std::shared_ptr<const detail::Diagnosis> diagnosis_;
};

/// Runs as benchmark() does. The first call for a device also takes a few seconds to measure its limits.
Explanation explain(const Program& program, std::int64_t steps = 1);
Explanation explain(const std::function<void()>& work);

std::ostream& operator<<(std::ostream& out, Bound bound);
std::ostream& operator<<(std::ostream& out, const Timing& timing);
std::ostream& operator<<(std::ostream& out, const Explanation& explanation);

}  // namespace shoal
