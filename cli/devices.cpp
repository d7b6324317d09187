#include <nlohmann/json.hpp>

#include "commands.hpp"
#include "runtime/cpu/system_compiler.hpp"
#include "runtime/registry.hpp"
#include "runtime/system.hpp"
#include "support/fail.hpp"

namespace shoal::cli {
namespace {

using Json = nlohmann::ordered_json;

/// One line of a device's description.
struct Fact {
  const char* key;
  const char* label;
  Json value;
  std::string text;
};

Fact count(const char* key, const char* label, int value) { return {key, label, value, std::to_string(value)}; }
Fact words(const char* key, const char* label, const std::string& value) { return {key, label, value, value}; }
Fact size(const char* key, const char* label, std::int64_t bytes) {
  const bool is_round = bytes % 1024 == 0 && bytes < (1 << 30);  // As caches are.
  return {key, label, bytes,
          is_round ? fmt::format("{} KiB", bytes / 1024) : runtime::readable_bytes(static_cast<double>(bytes))};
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

struct Description {
  runtime::DeviceStatus status;
  std::vector<Fact> facts;
};

Description describe(const runtime::DeviceStatus& status) {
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
  return {status, facts};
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
}

Json to_json(const Description& device) {
  const runtime::DeviceStatus& status = device.status;
  if (!status.backend) return {{"name", status.name}, {"available", false}, {"reason", status.why_missing}};
  Json entry{{"name", status.name}, {"available", true}, {"hardware", status.backend->target().hardware}};
  for (const Fact& fact : device.facts) entry[fact.key] = fact.value;
  return entry;
}

}  // namespace

int devices_command(const DevicesOptions& options) {
  const std::string chosen = default_name();
  Json report{{"default", chosen.empty() ? Json() : Json(chosen)}, {"devices", Json::array()}};
  for (const runtime::DeviceStatus& status : runtime::survey_devices()) {
    const Description device = describe(status);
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
