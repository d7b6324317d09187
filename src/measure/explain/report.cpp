// A diagnosis as text and as JSON.
#include <fmt/format.h>

#include <cmath>

#include "measure/escape.hpp"
#include "measure/explain/diagnosis.hpp"
#include "runtime/system.hpp"

namespace shoal::measure {
namespace {

using runtime::readable_bytes;
using runtime::readable_seconds;

constexpr std::size_t most_kernels_in_text = 10;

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
  std::string text = fmt::format("\n{}{}: {}-bound\n", kernel.name,
                                 run.machines.size() > 1 ? " on " + machine.name : "", name_of(diagnosis.bound));
  text += field("  writes", fmt::format("{}", fmt::join(kernel.statements, ", ")));
  text += field("  schedule", kernel.schedule);
  text += field("  not blocked", kernel.why_not_blocked);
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
    text += field("  arithmetic", fmt::format("{:.3g} operations, {:.3g} for each byte: {}, {:.0f}% of the limit",
                                              counts.operations, counts.operations / counts.bytes(),
                                              runtime::readable_rate(counts.operations / diagnosis.seconds),
                                              100 * diagnosis.arithmetic_share));
  }
  if (counts.steps > 1) {
    const auto steps = static_cast<double>(counts.steps);
    text += field(
        "  blocking",
        fmt::format(
            "{} steps to a pass, which single steps would match at {}/s; tiles compute {:.2f} times their own cells",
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

/// One object, on one line unless its members have several.
class JsonObject {
 public:
  JsonObject& raw(std::string_view key, std::string_view json) {
    members_.push_back(fmt::format("\"{}\": {}", key, json));
    return *this;
  }
  JsonObject& text(std::string_view key, std::string_view value) { return raw(key, json_string(value)); }
  JsonObject& flag(std::string_view key, bool value) { return raw(key, value ? "true" : "false"); }
  JsonObject& number(std::string_view key, double value) {
    return raw(key, std::isfinite(value) ? fmt::format("{}", value) : "null");
  }
  JsonObject& list(std::string_view key, const std::vector<std::string>& items, std::string_view between = ", ") {
    return raw(key, fmt::format("[{}]", fmt::join(items, between)));
  }
  [[nodiscard]] std::string str(std::string_view between = ", ") const {
    return fmt::format("{{{}}}", fmt::join(members_, between));
  }

 private:
  std::vector<std::string> members_;
};

std::string json_of(const Machine& machine) {
  JsonObject bandwidths;
  for (const Level& level : machine.limits.levels) bandwidths.number(level.name, level.bandwidth);
  return JsonObject()
      .text("name", machine.name)
      .text("hardware", machine.target.hardware)
      .number("units", machine.target.units)
      .raw("bytes_per_second", bandwidths.str())
      .number("float_operations_per_second", machine.limits.float_rate)
      .number("double_operations_per_second", machine.limits.double_rate)
      .number("launch_seconds", machine.limits.launch_seconds)
      .str();
}

std::string json_of(const KernelRecord& kernel, const KernelDiagnosis& diagnosis, const Machine& machine) {
  std::vector<std::string> statements;
  statements.reserve(kernel.statements.size());
  for (const std::string& statement : kernel.statements) statements.push_back(json_string(statement));
  const Counts& counts = kernel.counts;
  return JsonObject()
      .text("name", kernel.name)
      .text("device", machine.name)
      .text("bound", name_of(diagnosis.bound))
      .text("verdict", diagnosis.verdict)
      .list("statements", statements)
      .text("schedule", kernel.schedule)
      .text("why_not_blocked", kernel.why_not_blocked)
      .number("launches", kernel.launches)
      .number("steps_per_launch", static_cast<double>(counts.steps))
      .number("seconds", diagnosis.seconds)
      .number("bytes_read", counts.bytes_read)
      .number("bytes_written", counts.bytes_written)
      .number("operations", counts.operations)
      .number("overlap", counts.overlap)
      .text("level", machine.limits.levels[diagnosis.level].name)
      .number("bandwidth_share", diagnosis.bandwidth_share)
      .number("arithmetic_share", diagnosis.arithmetic_share)
      .number("coalescing", counts.coalescing)
      .number("vectorized", counts.vectorized)
      .number("tasks", static_cast<double>(kernel.tasks))
      .number("units", diagnosis.units)
      .number("registers", kernel.registers)
      .number("spilled_bytes", kernel.spilled_bytes)
      .number("occupancy", diagnosis.occupancy)
      .str();
}

std::string json_of(const Timing& timing) {
  return JsonObject()
      .number("median_seconds", timing.median_seconds)
      .number("spread", timing.spread)
      .number("cold_seconds", timing.cold_seconds)
      .number("compile_seconds", timing.compile_seconds)
      .number("samples", timing.samples)
      .flag("stable", timing.stable)
      .flag("crowded", timing.crowded)
      .number("launches", timing.launches)
      .number("device_allocations", timing.device_allocations)
      .number("host_allocations", timing.host_allocations.value_or(NAN))
      .number("bytes_transferred", timing.bytes_transferred)
      .str();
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
  if (diagnosis.host_seconds > 0.02 * run.timing.median_seconds)
    text += field("host alone", readable_seconds(diagnosis.host_seconds));

  const std::size_t shown = std::min(run.kernels.size(), most_kernels_in_text);
  double rest = run.kernel_seconds();
  for (std::size_t at = 0; at < shown; ++at) {
    text += text_of(run.kernels[at], diagnosis.kernels[at], run);
    rest -= run.kernels[at].seconds;
  }
  if (const auto others = static_cast<double>(run.kernels.size() - shown); others > 0)
    text += fmt::format("\nand {}, in {}\n", counted(others, "shorter kernel", "shorter kernels"),
                        readable_seconds(std::max(rest, 0.0)));

  text += "\n" + field("verdict", diagnosis.whole.verdict);
  if (!run.kernels.empty()) {
    const double gain = diagnosis.possible_gain;
    text += field("left to gain", gain < 1.05 ? "nothing, with these bytes and operations"
                                              : fmt::format("{:.{}f} times at most, with these bytes and operations",
                                                            gain, gain < 10 ? 1 : 0));
  }
  return text + field("try", diagnosis.whole.advice);
}

std::string json_of(const Diagnosis& diagnosis) {
  constexpr int version = 1;
  const Findings& run = diagnosis.findings;
  std::vector<std::string> machines, kernels;
  machines.reserve(run.machines.size());
  for (const Machine& machine : run.machines) machines.push_back(json_of(machine));
  for (std::size_t at = 0; at < run.kernels.size(); ++at)
    kernels.push_back(json_of(run.kernels[at], diagnosis.kernels[at], run.machines[run.kernels[at].machine]));
  return JsonObject()
             .number("version", version)
             .text("bound", name_of(diagnosis.whole.bound))
             .text("verdict", diagnosis.whole.verdict)
             .number("possible_gain", diagnosis.possible_gain)
             .text("advice", diagnosis.whole.advice)
             .number("steps", static_cast<double>(run.steps))
             .raw("timing", json_of(run.timing))
             .number("transfer_seconds", run.transfer_seconds())
             .number("host_seconds", diagnosis.host_seconds)
             .list("devices", machines)
             .list("kernels", kernels, ",\n  ")
             .str(",\n ") +
         "\n";
}

}  // namespace shoal::measure
