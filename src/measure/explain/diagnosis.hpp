#pragma once

#include "measure/explain/gap.hpp"

namespace shoal::measure {

struct Judgement {
  Bound bound = Bound::latency;
  std::string verdict;
  std::string advice;
};

/// How near one kernel comes to the device's limits.
struct KernelDiagnosis : Judgement {
  std::string label;      ///< Its name, after its number if there are several.
  double seconds = 0;     ///< Of one launch.
  std::size_t level = 0;  ///< Where its data lives.
  double bandwidth_share = 0;
  double arithmetic_share = 0;
  double launch_seconds = 0;  ///< Of an empty kernel with as many tasks.
  int units = 0;              ///< The threads or multiprocessors that it has work for.
  double occupancy = 0;       ///< The share of a multiprocessor's threads that its blocks can fill; 0 if unknown.
};

}  // namespace shoal::measure

struct shoal::detail::Diagnosis {
  measure::Findings findings;                     ///< With the kernels in order of time, the longest first.
  std::vector<measure::KernelDiagnosis> kernels;  ///< In the same order.
  measure::Gap gap;
  measure::Judgement whole;
  double possible_gain = 1;
};

namespace shoal::measure {

using detail::Diagnosis;

/// Timing each piece slows a run, and the machine's speed varies. This makes the pieces fit the run's true `timing`.
void fit_to(const Timing& timing, Findings& findings);

/// On the whole device at its limits, without halos.
double arithmetic_seconds(const Counts& counts, const Limits& limits);

KernelDiagnosis diagnose(const KernelRecord& kernel, const Machine& machine, const std::string& label);
Diagnosis diagnose(Findings findings);

/// Whether lanes waste so much of what they fetch that it is worth a word.
bool is_uncoalesced(const Counts& counts);
/// "neighbouring cells lie 4096 elements apart in a"
std::string describe_scatter(const Counts& counts);

std::string_view name_of(Bound bound);
std::string text_of(const Timing& timing);
std::string text_of(const Diagnosis& diagnosis);
std::string json_of(const Diagnosis& diagnosis);
std::string roofline_of(const Diagnosis& diagnosis);

}  // namespace shoal::measure
