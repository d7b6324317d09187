// A diagnosis as text.
#include <fmt/format.h>

#include <cmath>

#include "measure/explain/diagnosis.hpp"
#include "support/readable.hpp"

namespace shoal::measure {
namespace {

constexpr std::size_t most_kernels_in_text = 12, most_targets = 4;
/// Of the time: a kernel that takes less gets one line, and a loss none.
constexpr double least_share_in_full = 0.05, least_share_shown = 0.01;

/// Folds `text` beside a label.
std::string field(std::string_view label, std::string_view text) {
  constexpr std::size_t label_width = 14, text_width = 96;
  std::string lines;
  for (; !text.empty(); label = "") {
    const std::size_t space = text.size() > text_width ? text.rfind(' ', text_width) : std::string_view::npos;
    const std::size_t length = space == std::string_view::npos ? text.size() : space;
    lines += fmt::format("{:<{}}{}\n", label, label_width, text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return lines;
}

std::string counted(double count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", std::round(count * 100) / 100, count == 1 ? one : many);
}

/// "u, v at wave.cpp:12; eta at wave.cpp:14"
std::string writes(const KernelRecord& kernel) {
  std::vector<std::string> places, lines;
  for (const Statement& first : kernel.statements) {
    if (std::ranges::count(places, first.place) > 0) continue;
    places.push_back(first.place);
    std::vector<std::string> targets;
    for (const Statement& statement : kernel.statements) {
      if (statement.place == first.place) targets.push_back(statement.target);
    }
    if (const std::size_t count = targets.size(); count > most_targets) {
      targets.resize(most_targets - 1);
      targets.back() += fmt::format(" and {} more", count - targets.size());
    }
    lines.push_back(Statement{fmt::format("{}", fmt::join(targets, ", ")), first.place}.text());
  }
  return fmt::format("{}", fmt::join(lines, "; "));
}

std::string brief_text_of(const KernelRecord& kernel, std::size_t at, const Findings& run) {
  return field(fmt::format("#{:<3}{:>4.0f}%", at + 1, 100 * kernel.seconds / run.timing.median_seconds),
               (kernel.statements.empty() ? kernel.name : writes(kernel)) +
                   (kernel.why_it_ends.empty() ? "" : ". Ends since " + kernel.why_it_ends[0]));
}

std::string resources(const KernelRecord& kernel, const KernelDiagnosis& diagnosis, const Target& target) {
  if (kernel.tasks == 0) return {};
  const auto tasks = static_cast<double>(kernel.tasks);
  if (!target.is_gpu())
    return fmt::format("{} on {} of {}", counted(tasks, "task", "tasks"), diagnosis.units,
                       counted(target.units, "thread", "threads"));
  std::string text = fmt::format("{} of {} threads on {} of {} multiprocessors", counted(tasks, "block", "blocks"),
                                 kernel.block_threads, diagnosis.units, target.units);
  if (kernel.registers > 0)
    text += fmt::format("; {} registers, {} bytes spilled", kernel.registers, kernel.spilled_bytes);
  if (diagnosis.occupancy > 0) text += fmt::format("; occupancy {:.0f}%", 100 * diagnosis.occupancy);
  return text;
}

std::string accesses(const Counts& counts, const Target& target) {
  std::string text = target.is_gpu() ? "" : fmt::format("{:.0f}% of cells in vectors; ", 100 * counts.vectorized);
  text += fmt::format("{:.0f}% coalesced", 100 * counts.coalescing);
  return is_uncoalesced(counts) ? text + "; uncoalesced where " + describe_scatter(counts) : text;
}

std::string text_of(const KernelRecord& kernel, const KernelDiagnosis& diagnosis, const Findings& run) {
  const Machine& machine = run.machines[kernel.machine];
  const Counts& counts = kernel.counts;
  const Level& level = machine.limits.levels[diagnosis.level];
  std::string text = fmt::format("\n{}{}: {}-bound\n", diagnosis.label,
                                 run.machines.size() > 1 ? " on " + machine.name : "", name_of(diagnosis.bound));
  text += field("  computes", writes(kernel));
  for (const std::string& reason : kernel.why_it_ends)
    text += field(reason == kernel.why_it_ends[0] ? "  ends since" : "  or since", reason);
  text += field("  schedule", kernel.schedule);
  if (!run.floor) text += field("  not blocked", kernel.why_not_blocked);
  text += field("  time",
                fmt::format("{} of {}; {:.0f}% of the run", counted(kernel.launches, "launch", "launches"),
                            readable_seconds(diagnosis.seconds), 100 * kernel.seconds / run.timing.median_seconds));
  if (counts.bytes() > 0) {
    text += field("  data", fmt::format("{} read, {} written: {}/s, {:.0f}% of the limit in {}",
                                        readable_bytes(counts.bytes_read), readable_bytes(counts.bytes_written),
                                        readable_bytes(counts.bytes() / diagnosis.seconds),
                                        100 * diagnosis.bandwidth_share, level.name));
  }
  if (counts.operations > 0) {
    text += field("  arithmetic",
                  fmt::format("{:.3g} operations, {:.3g} for each byte: {}, {:.0f}% of the limit", counts.operations,
                              counts.operations / counts.bytes(), readable_rate(counts.operations / diagnosis.seconds),
                              100 * diagnosis.arithmetic_share));
  }
  if (counts.steps > 1) {
    const auto steps = static_cast<double>(counts.steps);
    text += field(
        "  blocking",
        fmt::format(
            "{} turns to a pass, which single ones would match at {}/s; tiles compute {:.2f} times their own cells",
            counts.steps, readable_bytes(steps * counts.bytes() / diagnosis.seconds), counts.overlap));
  }
  if (!kernel.statements.empty()) text += field("  accesses", accesses(counts, machine.target));
  return text + field("  runs as", resources(kernel, diagnosis, machine.target));
}

std::string text_of(const char* label, const Transfers& transfers) {
  if (transfers.count == 0) return {};
  return field(label, fmt::format("{} in {}, {}", readable_bytes(transfers.bytes),
                                  counted(transfers.count, "copy", "copies"), readable_seconds(transfers.seconds)));
}

std::string heading(const Findings& run) {
  std::vector<std::string> devices;
  devices.reserve(run.machines.size());
  for (const Machine& machine : run.machines)
    devices.push_back(fmt::format("{} ({})", machine.name, machine.target.hardware));
  const std::string subject = run.subject == Findings::Subject::process ? "Shoal's profile"
                              : run.subject == Findings::Subject::callable
                                  ? "One call"
                                  : counted(static_cast<double>(run.steps), "step", "steps");
  return fmt::format("{}{}{}\n", subject, devices.empty() ? "" : " on ", fmt::join(devices, " and "));
}

std::string times(double ratio) { return fmt::format("{:.{}f} times", ratio, ratio < 10 ? 1 : 0); }

std::string loops_of(const Findings& run) {
  std::string text;
  for (const LoopRecord& loop : run.loops()) {
    if (loop.turns == 1) continue;
    const std::string how = loop.passes < loop.turns ? " in " + counted(loop.passes, "pass", "passes") + " over memory"
                            : loop.why_not_blocked.empty() ? ""
                                                           : ", not blocked since " + loop.why_not_blocked;
    text += field(text.empty() ? "loops" : "", loop.name + ": " + counted(loop.turns, "turn", "turns") + how);
  }
  return text;
}

std::string floor_of(const Diagnosis& diagnosis) {
  const Findings& run = diagnosis.findings;
  const Gap& gap = diagnosis.gap;
  const std::string seconds = readable_seconds(gap.floor_seconds);
  if (!run.floor) return field("floor", seconds + ", for these kernels' own bytes and operations");
  const Counts &needed = run.floor->counts, done = run.totals();
  const auto beside = [](double amount, double least) { return least > 0 ? " (" + times(amount / least) + ")" : ""; };
  return field("floor", fmt::format("{}: {} take {} in {}, and {:.3g} operations take {}", seconds,
                                    readable_bytes(needed.bytes()), readable_seconds(gap.memory_seconds),
                                    run.machines[0].limits.levels[gap.level].name, needed.operations,
                                    readable_seconds(gap.arithmetic_seconds))) +
         field("kernels", fmt::format("move {}{}, and do {:.3g} operations{}", readable_bytes(done.bytes()),
                                      beside(done.bytes(), needed.bytes()), done.operations,
                                      beside(done.operations, needed.operations)));
}

std::string gap_of(const Diagnosis& diagnosis) {
  const Gap& gap = diagnosis.gap;
  const double whole = diagnosis.findings.timing.median_seconds;
  std::vector<Loss> losses;
  for (std::size_t at = 0; at < loss_count; ++at) {
    if (gap.losses[at] >= least_share_shown * whole) losses.push_back(static_cast<Loss>(at));
  }
  std::ranges::stable_sort(losses, std::greater{}, [&](Loss loss) { return gap[loss]; });
  std::string text;
  for (const Loss loss : losses) {
    text += field(text.empty() ? "gap" : "",
                  fmt::format("{:>3.0f}% {}: {}", 100 * gap[loss] / whole, name_of(loss), meaning_of(loss)));
  }
  if (gap.library_seconds == 0) return text;
  return text + field("libraries", readable_seconds(gap.library_seconds) + ", which count as needed");
}

std::string gain_of(const Diagnosis& diagnosis) {
  const Findings& run = diagnosis.findings;
  const Gap& gap = diagnosis.gap;
  const double gain = diagnosis.possible_gain;
  const std::string text = gain < 1.05 ? "nothing" : times(gain) + " at most";
  if (!run.floor) return text + ", with these bytes and operations";
  const bool might_block = std::ranges::any_of(run.loops(), [](const LoopRecord& loop) { return loop.passes > 1; });
  const double blocked = run.timing.median_seconds / (gap.arithmetic_seconds + gap.library_seconds);
  if (!might_block || gap.arithmetic_seconds == 0 || blocked < 1.2 * gain) return text;
  return fmt::format("{}; up to {} if more turns could share a pass over memory", text, times(blocked));
}

}  // namespace

std::string text_of(const Timing& timing) {
  std::string text =
      field("time", fmt::format("{}, with a spread of {:.1f}% in {} samples{}; {} from cold caches",
                                readable_seconds(timing.median_seconds), 100 * timing.spread, timing.samples,
                                timing.stable ? "" : " (not settled)", readable_seconds(timing.cold_seconds)));
  if (timing.crowded) text += field("beware", "other work competed for the processor, so these times are too long");
  if (timing.compile_seconds > 0) text += field("compiling", readable_seconds(timing.compile_seconds) + " besides");
  const std::string on_host =
      timing.host_allocations ? fmt::format(" and {:.6g} on the host", *timing.host_allocations) : "";
  return text + field("each run", fmt::format("{}, {} on the device{}, {} transferred",
                                              counted(timing.launches, "launch", "launches"),
                                              counted(timing.device_allocations, "allocation", "allocations"), on_host,
                                              readable_bytes(timing.bytes_transferred)));
}

std::string text_of(const Diagnosis& diagnosis) {
  const Findings& run = diagnosis.findings;
  std::string text = heading(run);
  text += run.subject != Findings::Subject::process
              ? text_of(run.timing)
              : field("time", fmt::format("{}, and {} of compiling and tuning besides",
                                          readable_seconds(run.timing.median_seconds),
                                          readable_seconds(run.timing.compile_seconds)));
  text += text_of("uploads", run.up) + text_of("downloads", run.down);
  text += loops_of(run);

  std::size_t at = 0;
  const auto is_long = [&] { return run.kernels[at].seconds >= least_share_in_full * run.kernel_seconds(); };
  for (; at < run.kernels.size() && (at == 0 || is_long()); ++at)
    text += text_of(run.kernels[at], diagnosis.kernels[at], run);
  if (at < run.kernels.size()) text += "\n";
  for (; at < std::min(run.kernels.size(), most_kernels_in_text); ++at) text += brief_text_of(run.kernels[at], at, run);
  if (at < run.kernels.size()) {
    double rest = 0;
    for (const KernelRecord& kernel : std::span(run.kernels).subspan(at)) rest += kernel.seconds;
    text += fmt::format("and {}, in {}\n",
                        counted(static_cast<double>(run.kernels.size() - at), "shorter kernel", "shorter kernels"),
                        readable_seconds(rest));
  }

  text += "\n" + (diagnosis.gap.floor_seconds > 0 ? floor_of(diagnosis) : "") + gap_of(diagnosis);
  text += field("verdict", diagnosis.whole.verdict);
  if (!run.kernels.empty()) text += field("left to gain", gain_of(diagnosis));
  return text + field("try", diagnosis.whole.advice);
}

}  // namespace shoal::measure
