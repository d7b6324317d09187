// A kernel is bound by the limit that it is nearest to, unless it is far from all and something else explains that.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "measure/explain/diagnosis.hpp"
#include "schedule/cost.hpp"
#include "support/readable.hpp"

namespace shoal::measure {
namespace {

/// Shares of a limit.
constexpr double at_limit = 0.75, near_limit = 0.4, far_from_limit = 0.25;

/// Data of about a cache's size is in it if it moves faster than the next level could serve it.
std::size_t level_holding(const KernelRecord& kernel, const Limits& limits, double device_share, double rate) {
  const auto scaled = [&](const Level& level, double amount) {
    return level.is_per_unit ? amount * device_share : amount;
  };
  std::size_t at = 0;
  for (; at + 1 < limits.levels.size(); ++at) {
    const Level &level = limits.levels[at], &next = limits.levels[at + 1];
    const double fill = kernel.working_set / std::max(scaled(level, level.capacity), 1.0);
    if (level.capacity > 0 && (fill <= 0.5 || (fill <= 2 && rate > 1.15 * scaled(next, next.bandwidth)))) break;
  }
  return at;
}

// A CPU's dividers work beside its other pipes, and their speed differs threefold between makes.
double divider_seconds(const Counts& counts, const Limits& limits) {
  if (limits.float_division_rate == 0) return 0;
  return counts.single_divisions / limits.float_division_rate + counts.double_divisions / limits.double_division_rate;
}

double pipe_seconds(const Counts& counts, const Limits& limits) {
  const double spared = limits.float_division_rate > 0 ? schedule::division_cost - 1 : 0;
  const double double_rate = limits.double_rate > 0 ? limits.double_rate : limits.float_rate;
  return 2 * ((counts.single_slots - spared * counts.single_divisions) / limits.float_rate +
              (counts.double_slots - spared * counts.double_divisions) / double_rate);
}

class KernelJudge {
 public:
  KernelJudge(const KernelRecord& kernel, const Machine& machine)
      : kernel_(kernel), counts_(kernel.counts), target_(machine.target), limits_(machine.limits) {}

  KernelDiagnosis judge() {
    compare_with_limits();
    if (is_launch_bound()) {
      blame_launch();
    } else if (kernel_.is_library) {
      blame_library();
    } else if (const std::string cause = cause_of_waiting(); !cause.empty()) {
      result_.bound = Bound::latency;
      result_.verdict =
          fmt::format("{}, and stays under {:.0f}% of every limit.", cause, std::floor(100 * share()) + 1);
    } else if (is_compute_bound()) {
      blame_arithmetic();
    } else {
      blame_bandwidth();
    }
    if (is_uncoalesced(counts_)) {
      result_.verdict += fmt::format(" Its accesses are uncoalesced: {}.", describe_scatter(counts_));
      if (result_.bound != Bound::launch && result_.bound != Bound::compute) {
        result_.advice = counts_.scattered_stride > 0
                             ? fmt::format("Store {} so that this axis is its last.", counts_.scattered_array)
                             : "Sort the indices, so that neighbouring cells use neighbouring elements.";
      }
    }
    return result_;
  }

 private:
  // A CPU gives a small kernel few threads on purpose, so it is held to what those can do.
  void compare_with_limits() {
    result_.seconds = std::max(kernel_.seconds / kernel_.launches, 1e-12);
    result_.units =
        kernel_.tasks > 0 ? static_cast<int>(std::min<std::int64_t>(kernel_.tasks, target_.units)) : target_.units;
    if (target_.dialect == Dialect::cuda)
      result_.occupancy =
          static_cast<double>(kernel_.blocks_per_unit * kernel_.block_threads) / target_.max_unit_threads;
    const double device_share = target_.is_gpu() ? 1 : static_cast<double>(result_.units) / target_.units;
    result_.level = level_holding(kernel_, limits_, device_share, rate());
    result_.bandwidth_share = rate() / (level().bandwidth * (level().is_per_unit ? device_share : 1));

    result_.arithmetic_share = counts_.overlap * arithmetic_seconds(counts_, limits_) / device_share / result_.seconds;
    result_.launch_seconds = cost_of_launch();
  }

  [[nodiscard]] const Level& level() const { return limits_.levels[result_.level]; }
  [[nodiscard]] double rate() const { return counts_.bytes() / result_.seconds; }
  [[nodiscard]] double share() const { return std::max(result_.bandwidth_share, result_.arithmetic_share); }
  [[nodiscard]] bool is_scalar() const { return !target_.is_gpu() && counts_.vectorized < 0.5; }
  [[nodiscard]] bool is_mostly_double() const { return counts_.double_slots > counts_.single_slots; }
  [[nodiscard]] double scalar_slowdown() const {
    return is_scalar() ? target_.vector_bytes / (is_mostly_double() ? 8.0 : 4.0) : 1;
  }

  [[nodiscard]] double cost_of_launch() const {
    return target_.is_gpu() || kernel_.tasks <= 1 ? limits_.launch_seconds : limits_.barrier_seconds;
  }

  [[nodiscard]] bool is_launch_bound() const {
    constexpr double first_misses_seconds = 0.5e-6;  // An empty kernel fetches neither code nor data.
    const double cost = std::max(cost_of_launch(), share() < 0.1 ? first_misses_seconds : 0);
    return share() < near_limit && result_.seconds < 4 * cost && share() * result_.seconds < cost;
  }

  // Between the passes of a blocked kernel over memory lies work on the chip, which the operations count only in part.
  [[nodiscard]] bool is_compute_bound() const {
    if (counts_.steps > 1 && result_.bandwidth_share < near_limit) return true;
    return result_.arithmetic_share * scalar_slowdown() > result_.bandwidth_share;
  }

  [[nodiscard]] std::string use_of_units() const {
    return fmt::format("can use only {} of the {} {}", result_.units, target_.units,
                       target_.is_gpu() ? "multiprocessors" : "threads");
  }

  void blame_launch() {
    result_.bound = Bound::launch;
    result_.verdict = fmt::format("takes {}, where an empty kernel takes {}", readable_seconds(result_.seconds),
                                  readable_seconds(cost_of_launch()));
    result_.verdict += 2 * result_.units <= target_.units ? ", and " + use_of_units() + "." : ".";
    result_.advice = "Give each launch more work.";
  }

  void blame_library() {
    blame_bandwidth();
    if (result_.bandwidth_share < far_from_limit) result_.bound = Bound::compute;
    result_.verdict = fmt::format("is a library's work, which takes as long as {:.2g} passes over its arrays in {}.",
                                  1 / result_.bandwidth_share, level().name);
    result_.advice = "Call it less often, or on sizes that suit it.";
  }

  /// Empty if there is none. Sets the advice.
  std::string cause_of_waiting() {
    if (share() >= near_limit) return {};
    const auto because = [&](std::string cause, const char* advice) {
      result_.advice = advice;
      return cause;
    };
    constexpr const char* widen = "Give it more cells at once, such as several problems along a new axis.";
    if (counts_.bytes() == 0) return because("does work that Shoal can't count", "");
    if (is_uncoalesced(counts_) && counts_.scattered_stride == 0) return "waits for addresses that come from data";
    if (!target_.is_gpu()) {
      if (!counts_.is_recurrence || !is_scalar()) return {};
      return because("runs a recurrence in which each cell waits for the last",
                     "Lay independent recurrences side by side along the last axis, so that they share vectors.");
    }
    if (2 * result_.units <= target_.units) return because(use_of_units(), widen);
    const auto threads = static_cast<double>(kernel_.tasks * kernel_.block_threads);
    if (threads > 0 && !target_.emulated && 8 * threads < target_.units * target_.max_unit_threads &&
        share() < far_from_limit && counts_.steps == 1)
      return because(fmt::format("has {:.0f} threads, too few to hide the wait for memory", threads), widen);
    if (share() >= far_from_limit || is_uncoalesced(counts_) || target_.emulated) return {};
    if (counts_.steps > 1 && kernel_.spilled_bytes == 0)
      return because("waits at the barriers between its steps", widen);
    if (kernel_.spilled_bytes > 0 || (result_.occupancy > 0 && result_.occupancy < 0.25)) {
      return because(fmt::format("needs {} registers and spills {} bytes, so too few threads run at once",
                                 kernel_.registers, kernel_.spilled_bytes),
                     "Split the longest expression by storing a part of it in an array.");
    }
    return because("waits on its own results, at barriers or at atomic updates", widen);
  }

  void blame_arithmetic() {
    result_.bound = Bound::compute;
    result_.verdict = fmt::format("does {}, which keeps the arithmetic units {:.0f}% busy.",
                                  readable_rate(counts_.operations / result_.seconds), 100 * result_.arithmetic_share);
    if (is_scalar()) {
      result_.advice = "It runs without vectors: write and read adjacent elements along the last axis.";
    } else if (counts_.slots() > 2 * counts_.operations ||
               divider_seconds(counts_, limits_) > pipe_seconds(counts_, limits_)) {
      result_.advice =
          "Divisions and functions take most of the time: compute those that don't change once, into an array.";
    } else if (result_.arithmetic_share < at_limit && counts_.chained > 0.8) {
      result_.advice = "Each operation waits for the one before: split the chain into independent parts.";
    } else if (counts_.overlap > 1.5) {
      result_.advice = fmt::format(
          "Its tiles compute {:.2g} times their own cells: a larger grid or a narrower stencil wastes less.",
          counts_.overlap);
    } else if (is_mostly_double() && limits_.double_rate > 0) {
      result_.advice = fmt::format("Use float, if it is exact enough: its arithmetic is {:.2g} times as fast here.",
                                   limits_.float_rate / limits_.double_rate);
    } else if (result_.arithmetic_share < near_limit) {
      result_.advice = "Read fewer neighbours or arrays for each cell: loads from the caches take time too.";
    } else {
      result_.advice = "Do fewer operations for each cell.";
    }
  }

  void blame_bandwidth() {
    const bool in_cache = result_.level + 1 < limits_.levels.size();
    result_.bound = in_cache ? Bound::cache : Bound::memory;
    result_.verdict = fmt::format("moves {}/s, {:.0f}% of the bandwidth of {}", readable_bytes(rate()),
                                  100 * result_.bandwidth_share, level().name);
    result_.verdict += in_cache ? fmt::format(", which holds its {}.", readable_bytes(kernel_.working_set)) : ".";
    if (is_scalar()) {
      result_.advice = "It runs without vectors: write and read adjacent elements along the last axis.";
    } else if (is_mostly_double()) {
      result_.advice = "Move fewer bytes: use float, if it is exact enough.";
    } else if (counts_.steps > 1) {
      result_.advice = "Move fewer bytes: keep fewer arrays, or try a greater depth in the options.";
    } else {
      result_.advice = "Move fewer bytes: do the next statement in the same pass, or keep fewer arrays.";
    }
  }

  const KernelRecord& kernel_;
  const Counts& counts_;
  const Target& target_;
  const Limits& limits_;
  KernelDiagnosis result_;
};

}  // namespace

double arithmetic_seconds(const Counts& counts, const Limits& limits) {
  return std::max(pipe_seconds(counts, limits), divider_seconds(counts, limits));
}

bool is_uncoalesced(const Counts& counts) { return counts.coalescing < 0.6; }

std::string describe_scatter(const Counts& counts) {
  if (counts.scattered_stride == 0)
    return fmt::format("indices from data pick the elements of {}", counts.scattered_array);
  return fmt::format("neighbouring cells lie {:.0f} elements apart in {}", counts.scattered_stride,
                     counts.scattered_array);
}

KernelDiagnosis diagnose(const KernelRecord& kernel, const Machine& machine, const std::string& label) {
  KernelDiagnosis diagnosis = KernelJudge(kernel, machine).judge();
  diagnosis.label = label;
  diagnosis.verdict = label + " " + diagnosis.verdict;
  return diagnosis;
}

}  // namespace shoal::measure
