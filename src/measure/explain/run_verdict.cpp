// Every second of a run is charged to one bound, and the one with the most is the verdict.
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "measure/explain/diagnosis.hpp"
#include "support/readable.hpp"

namespace shoal::measure {
namespace {

using Subject = Findings::Subject;

/// The most that the marks around a kernel add to its time.
constexpr double marking_seconds = 3e-6;
constexpr double notable_slowdown = 1.3;
/// Of the run's time.
constexpr double notable_share = 0.2;

void scale_pieces(Findings& findings, double factor) {
  for (KernelRecord& kernel : findings.kernels) kernel.seconds *= factor;
  findings.up.seconds *= factor;
  findings.down.seconds *= factor;
}

class RunJudge {
 public:
  explicit RunJudge(const Diagnosis& diagnosis)
      : diagnosis_(diagnosis), findings_(diagnosis.findings), whole_(std::max(findings_.timing.median_seconds, 1e-12)) {
    for (std::size_t at = 0; at < diagnosis.kernels.size(); ++at)
      seconds(diagnosis.kernels[at].bound) += findings_.kernels[at].seconds;
    const Gap& gap = diagnosis.gap;
    seconds(Bound::transfer) += gap[Loss::transfers];
    seconds(Bound::launch) +=
        findings_.host_seconds() + findings_.transfer_seconds() - gap[Loss::transfers] - gap[Loss::own_code];
  }

  Judgement judge() {
    if (findings_.is_interpreted)
      return {Bound::compute, "the reference device interprets each statement, to check others.",
              "Use another device."};
    if (findings_.machines.empty()) return {Bound::latency, "nothing ran on a device that Shoal can time.", ""};
    if (findings_.subnormal_slowdown >= notable_slowdown) {
      return {Bound::compute,
              fmt::format("subnormal numbers make the kernels {:.2g} times slower than when they count as zero.",
                          findings_.subnormal_slowdown),
              flush_advice};
    }
    const auto bound = static_cast<Bound>(std::ranges::max_element(seconds_) - seconds_.begin());
    if (const double own_code = diagnosis_.gap[Loss::own_code]; own_code > seconds(bound)) {
      return {
          Bound::latency,
          fmt::format("the device waits for the program's own code, which takes {} of the time.", percent(own_code)),
          "Move that work into statements, or do it less often."};
    }
    return bound == Bound::transfer ? blame_transfers()
           : bound == Bound::launch ? blame_launches()
                                    : blame_kernel(bound);
  }

 private:
  static constexpr const char* flush_advice =
      "Compile with {.flush_subnormals = true}, if numbers so small don't matter.";

  double& seconds(Bound bound) { return seconds_[static_cast<std::size_t>(bound)]; }
  [[nodiscard]] double bytes_transferred() const { return findings_.up.bytes + findings_.down.bytes; }
  [[nodiscard]] std::string percent(double seconds) const { return fmt::format("{:.0f}%", 100 * seconds / whole_); }

  Judgement blame_transfers() {
    const double copies = findings_.up.count + findings_.down.count;
    const bool are_small = bytes_transferred() < 64e3 * copies;
    const bool needs_room = seconds(Bound::transfer) > 2 * findings_.transfer_seconds();
    return {Bound::transfer,
            fmt::format("copying {} to or from the host takes {} of the time, and the kernels {}.",
                        readable_bytes(bytes_transferred()), percent(seconds(Bound::transfer)),
                        percent(findings_.kernel_seconds())),
            are_small ? "Each small copy waits for the device: gather the values in an array there, and fetch it once."
            : needs_room ? "Keep the data on the device and copy it less often. Most of a copy's time goes to new host "
                           "memory, so copy into memory that you keep."
                         : "Keep the data on the device and copy it less often, or overlap the copies with Pinned."};
  }

  Judgement blame_launches() {
    const double launches = findings_.launches();
    std::string verdict = fmt::format("{} of the time goes to starting kernels, {:.0f} of them at {} each.",
                                      percent(seconds(Bound::launch)), launches,
                                      readable_seconds(seconds(Bound::launch) / std::max(launches, 1.0)));
    if (!diagnosis_.kernels.empty() &&
        (diagnosis_.kernels[0].bound == Bound::launch || is_uncoalesced(findings_.kernels[0].counts)))
      verdict += " " + diagnosis_.kernels[0].verdict;
    if (findings_.subject != Subject::program)
      return {Bound::launch, verdict,
              "Write statements on whole arrays, put them in compile(), and run many steps at a call."};
    return {Bound::launch, verdict,
            findings_.steps == 1 ? "Run many steps at a call, so that they can share a launch."
                                 : "Join small statements into ones on whole arrays, or give each more cells."};
  }

  Judgement blame_kernel(Bound bound) {
    const auto place = std::ranges::find(diagnosis_.kernels, bound, &KernelDiagnosis::bound);
    if (place == diagnosis_.kernels.end()) return {Bound::latency, "too little ran to be timed.", ""};
    const KernelRecord& kernel = findings_.kernels[static_cast<std::size_t>(place - diagnosis_.kernels.begin())];
    Judgement judgement{bound, place->verdict, place->advice};
    if (kernel.seconds < 0.9 * whole_)
      judgement.verdict += fmt::format(" It takes {} of the time.", percent(kernel.seconds));
    if (bound == Bound::memory && !is_uncoalesced(kernel.counts) && kernel.counts.steps == 1)
      advise_fewer_passes(kernel, judgement);
    const bool is_slow = std::max(place->bandwidth_share, place->arithmetic_share) < 0.2;
    if (kernel.met_subnormals && findings_.subnormal_slowdown == 0 && is_slow) {
      judgement.verdict +=
          " It meets subnormal numbers, which slow some processors; explain() its Program to find out.";
      judgement.advice = flush_advice;
    }
    if (findings_.floor) blame_waste(*findings_.floor, kernel, judgement);
    return judgement;
  }

  /// Kernels may run at the device's limits, and yet do much that the program does not need.
  void blame_waste(const Floor& floor, const KernelRecord& kernel, Judgement& judgement) const {
    const Gap& gap = diagnosis_.gap;
    const Loss loss = std::ranges::max({Loss::intermediates, Loss::recomputation, Loss::copies}, {},
                                       [&](Loss each) { return gap[each]; });
    if (gap[loss] < notable_share * whole_) return;
    const Counts done = findings_.totals();
    judgement.verdict += loss == Loss::recomputation
                             ? fmt::format(" The kernels do {:.2g} times the arithmetic that the program needs.",
                                           done.operations / floor.counts.operations)
                             : fmt::format(" The kernels move {:.2g} times the bytes that the program needs.",
                                           done.bytes() / floor.counts.bytes());
    if (loss == Loss::recomputation) {
      judgement.advice = "Assign to an array of its own a costly value that is read at several cells or lines.";
    } else if (loss == Loss::copies) {
      judgement.advice = "Copy less: exchange arrays with swap(), or run more steps at a call.";
    } else if (!kernel.why_it_ends.empty()) {
      judgement.advice = fmt::format("Let more statements share a pass over memory. This kernel ends since {}.",
                                     kernel.why_it_ends[0]);
    } else {
      judgement.advice = "Let more statements share a pass over memory: each kernel says why it ends.";
    }
  }

  void advise_fewer_passes(const KernelRecord& kernel, Judgement& judgement) const {
    if (findings_.subject != Subject::program && findings_.launches() > 1) {
      judgement.advice =
          "Put the statements in one compile(), and run many steps at a call, so that they share passes over memory.";
    } else if (kernel.evolves && findings_.steps == 1 && findings_.loops().size() < 2) {
      judgement.advice = "Run many steps at a call, so that they can share a pass over memory.";
    } else if (kernel.evolves && !kernel.why_not_blocked.empty()) {
      judgement.advice =
          fmt::format("Move fewer bytes. Its loop is not blocked in time, since {}.", kernel.why_not_blocked);
    }
  }

  const Diagnosis& diagnosis_;
  const Findings& findings_;
  double whole_;
  std::array<double, static_cast<std::size_t>(Bound::transfer) + 1> seconds_{};
};

double possible_gain(const Diagnosis& diagnosis) {
  const Findings& findings = diagnosis.findings;
  const double least = diagnosis.gap.floor_seconds + diagnosis.gap.library_seconds;
  return least > 0 ? std::max({findings.timing.median_seconds / least, findings.subnormal_slowdown, 1.0}) : 1;
}

}  // namespace

std::string_view name_of(Bound bound) {
  static constexpr std::array names{"memory", "cache", "compute", "latency", "launch", "transfer"};
  return names.at(static_cast<std::size_t>(bound));
}

void fit_to(const Timing& timing, Findings& findings) {
  const double observed = findings.timing.median_seconds, whole = timing.median_seconds;
  findings.timing = timing;
  if (observed > 0 && observed < whole) scale_pieces(findings, whole / observed);
  const auto busy = [&] { return findings.kernel_seconds() + findings.transfer_seconds(); };
  if (busy() <= whole) return;
  const double each = std::min((busy() - whole) / std::max(findings.launches(), 1.0), marking_seconds);
  for (KernelRecord& kernel : findings.kernels)
    kernel.seconds = std::max(kernel.seconds - each * kernel.launches, kernel.seconds / 4);
  if (busy() > whole) scale_pieces(findings, whole / busy());
}

Diagnosis diagnose(Findings findings) {
  std::ranges::stable_sort(findings.kernels, std::greater{}, &KernelRecord::seconds);
  Diagnosis diagnosis{.findings = std::move(findings)};
  const Findings& run = diagnosis.findings;
  for (const KernelRecord& kernel : run.kernels) {
    const std::string number = run.kernels.size() > 1 ? fmt::format("#{} ", diagnosis.kernels.size() + 1) : "";
    diagnosis.kernels.push_back(diagnose(kernel, run.machines[kernel.machine], number + kernel.name));
  }
  diagnosis.gap = find_gap(run, diagnosis.kernels);
  diagnosis.possible_gain = possible_gain(diagnosis);
  diagnosis.whole = RunJudge(diagnosis).judge();
  diagnosis.whole.verdict = fmt::format("{}-bound: {}", name_of(diagnosis.whole.bound), diagnosis.whole.verdict);
  return diagnosis;
}

}  // namespace shoal::measure
