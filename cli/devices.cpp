#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "measure/timing/limits.hpp"
#include "runtime/cpu/system_compiler.hpp"
#include "runtime/registry.hpp"
#include "runtime/system.hpp"
#include "support/fail.hpp"
#include "support/readable.hpp"

namespace shoal::cli {
namespace {

using Json = nlohmann::ordered_json;

/// One line of a device's description.
struct Fact {
  std::string key;
  std::string label;
  Json value;
  std::string text;
};

Fact count(const char* key, const char* label, int value) { return {key, label, value, std::to_string(value)}; }
Fact words(const char* key, const char* label, const std::string& value) { return {key, label, value, value}; }
Fact size(const char* key, const char* label, std::int64_t bytes) {
  const bool is_round = bytes % 1024 == 0 && bytes < (1 << 30);  // As caches are.
  return {key, label, bytes,
          is_round ? fmt::format("{} KiB", bytes / 1024) : readable_bytes(static_cast<double>(bytes))};
}

std::vector<Fact> cpu_facts(const Target& target) {
  return {count("units", "threads", target.units),
          count("vector_bytes", "bytes in a vector", target.vector_bytes),
          size("l1_bytes", "L1 cache of a core", target.l1_bytes),
          size("l2_bytes", "L2 cache of a core", target.l2_bytes),
          size("l3_bytes", "L3 cache", target.l3_bytes),
          words("compiler", "compiler", runtime::find_compiler())};
}

std::vector<Fact> gpu_facts(const Target& target) {
  std::vector<Fact> facts{count("units", "compute units", target.units),
                          count("max_block_threads", "threads in a block", target.max_block_threads),
                          size("block_shared_bytes", "shared memory of a block", target.block_shared_bytes),
                          size("l2_bytes", "cache", target.l2_bytes),
                          {"double", "double precision", target.has_double, target.has_double ? "yes" : "no"}};
  if (target.dialect == Dialect::cuda) {
    facts.push_back(count("warp", "threads in a warp", target.warp));
    facts.push_back(words("capability", "compute capability",
                          fmt::format("{}.{}", target.architecture / 10, target.architecture % 10)));
  }
  return facts;
}

Fact time(const char* key, const char* label, double seconds) {
  return {key, label, seconds, readable_seconds(seconds)};
}

Fact arithmetic(const std::string& type, double rate) {
  return {type + "_operations_per_second", type + " arithmetic", rate, readable_rate(rate)};
}

void add_limits(std::vector<Fact>& facts, const measure::Limits& limits, bool is_gpu) {
  for (const measure::Level& level : limits.levels) {
    std::string key = level.name + "_bytes_per_second";
    key[0] = static_cast<char>(std::tolower(key[0]));
    facts.push_back({key, level.name + " bandwidth", level.bandwidth, readable_bytes(level.bandwidth) + "/s"});
  }
  facts.push_back(arithmetic("float", limits.float_rate));
  if (limits.double_rate > 0) facts.push_back(arithmetic("double", limits.double_rate));
  facts.push_back(time("launch_seconds", "launch", limits.launch_seconds));
  if (is_gpu) facts.push_back(time("wait_seconds", "launch and wait", limits.wait_seconds));
  facts.push_back(
      time("barrier_seconds", is_gpu ? "barrier in a block" : "barrier of all threads", limits.barrier_seconds));
}

struct Description {
  runtime::DeviceStatus status;
  std::vector<Fact> facts;
  std::vector<measure::TransferTimes> transfers;
};

Description describe(const runtime::DeviceStatus& status, measure::Recall recall) {
  if (!status.backend) return {status};
  const Target& target = status.backend->target();
  std::vector<Fact> facts;
  try {
    if (target.dialect == Dialect::cpu) facts = cpu_facts(target);
  } catch (const Error& no_compiler) {
    return {{status.name, nullptr, no_compiler.what()}};
  }
  if (target.is_gpu()) facts = gpu_facts(target);
  facts.insert(facts.begin(), size("memory_bytes", "memory", target.memory_bytes));
  Description description{status, facts};
  if (target.dialect == Dialect::reference) return description;
  try {
    add_limits(description.facts, measure::limits_of(*status.backend, recall), target.is_gpu());
    if (target.is_gpu()) description.transfers = measure::transfers_of(*status.backend, recall);
  } catch (const Error& error) {
    runtime::warn_once(fmt::format("can't measure {}: {}", status.name, error.what()));
  }
  return description;
}

/// Empty if SHOAL_DEVICE names a missing one: this command is where its user comes to find out why.
std::string default_name() {
  try {
    return runtime::default_backend().name();
  } catch (const Error& error) {
    runtime::warn_once(error.what());
    return "";
  }
}

void print_text(const Description& device, bool is_default) {
  const runtime::DeviceStatus& status = device.status;
  if (!status.backend) return fmt::print("{:<10} missing: {}\n", status.name, status.why_missing);
  fmt::print("{:<10} {}{}\n", status.name, status.backend->target().hardware, is_default ? "  [default]" : "");
  for (const Fact& fact : device.facts) fmt::print("{:<10} {:<26}{}\n", "", fact.label, fact.text);
  if (device.transfers.empty()) return;
  constexpr auto row = "{:<10} {:<26}{:<12}{:<12}{:<12}{}\n";
  fmt::print(row, "", "transfer of", "up", "down", "pinned up", "pinned down");
  for (const measure::TransferTimes& times : device.transfers) {
    fmt::print(row, "", "  " + readable_bytes(times.bytes), readable_seconds(times.pageable_up),
               readable_seconds(times.pageable_down), readable_seconds(times.pinned_up),
               readable_seconds(times.pinned_down));
  }
}

Json to_json(const Description& device) {
  const runtime::DeviceStatus& status = device.status;
  if (!status.backend) return {{"name", status.name}, {"available", false}, {"reason", status.why_missing}};
  Json entry{{"name", status.name}, {"available", true}, {"hardware", status.backend->target().hardware}};
  for (const Fact& fact : device.facts) entry[fact.key] = fact.value;
  for (const measure::TransferTimes& times : device.transfers) {
    entry["transfer_seconds"].push_back({{"bytes", static_cast<std::int64_t>(times.bytes)},
                                         {"pageable_up", times.pageable_up},
                                         {"pageable_down", times.pageable_down},
                                         {"pinned_up", times.pinned_up},
                                         {"pinned_down", times.pinned_down}});
  }
  return entry;
}

}  // namespace

int devices_command(const DevicesOptions& options) {
  const std::string chosen = default_name();
  Json report{{"default", chosen.empty() ? Json() : Json(chosen)}, {"devices", Json::array()}};
  for (const runtime::DeviceStatus& status : runtime::survey_devices()) {
    const Description device =
        describe(status, options.measure ? measure::Recall::measure_anew : measure::Recall::if_known);
    if (options.json) {
      report["devices"].push_back(to_json(device));
    } else {
      print_text(device, status.name == chosen);
    }
  }
  if (options.json) fmt::print("{}\n", report.dump(2, ' ', false, Json::error_handler_t::replace));
  return exit_done;
}

}  // namespace shoal::cli
