// Keeps what the probes found, since they take seconds.
#include "measure/timing/limits.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <sstream>

#include "measure/timing/crowding.hpp"
#include "runtime/tuning_store.hpp"

namespace shoal::measure {
namespace {

std::string key_for(std::string_view what, const runtime::Backend& device) {
  constexpr int version = 3;
  const Target& target = device.target();
  return fmt::format("{} {}: {} {}, {} units, {} {} {} {} bytes", what, version, device.name(), target.hardware,
                     target.units, target.vector_bytes, target.l2_bytes, target.l3_bytes, target.memory_bytes);
}

/// The text under `key`, from this process, the disk or `measure`. One probe runs at a time.
/// What was found on a crowded machine is kept only until a process finds the machine quiet.
template <class Measure>
std::istringstream known(const std::string& key, Recall recall, const Measure& measure) {
  static std::mutex mutex;
  static auto& texts = *new std::map<std::string, std::string>;
  const std::lock_guard lock(mutex);
  std::string& text = texts[key];
  if (text.empty()) {
    text = runtime::recall(key).value_or("");
    if (text.starts_with("crowded") && !is_machine_crowded()) text.clear();
  }
  if (text.empty() || recall == Recall::measure_anew) {
    const CrowdWatch watch;
    text = measure();
    text.insert(0, watch.was_crowded() ? "crowded\n" : "quiet\n");
    runtime::remember(key, text);
  }
  std::istringstream stream(text.substr(text.find('\n') + 1));
  stream.imbue(std::locale::classic());
  return stream;
}

}  // namespace

Limits limits_of(runtime::Backend& device, Recall recall) {
  std::istringstream in = known(key_for("limits", device), recall, [&] {
    const Limits found = probe_limits(device.direct());
    std::string text =
        fmt::format("{} {} {} {} {} {} {}\n", found.float_rate, found.double_rate, found.float_division_rate,
                    found.double_division_rate, found.launch_seconds, found.wait_seconds, found.barrier_seconds);
    for (const Level& level : found.levels)
      text += fmt::format("{} {} {} {:d}\n", level.name, level.capacity, level.bandwidth, level.is_per_unit);
    return text;
  });
  Limits limits;
  in >> limits.float_rate >> limits.double_rate >> limits.float_division_rate >> limits.double_division_rate >>
      limits.launch_seconds >> limits.wait_seconds >> limits.barrier_seconds;
  for (Level level; in >> level.name >> level.capacity >> level.bandwidth >> level.is_per_unit;)
    limits.levels.push_back(level);
  return limits;
}

std::vector<TransferTimes> transfers_of(runtime::Backend& device, Recall recall) {
  std::istringstream in = known(key_for("transfers", device), recall, [&] {
    const bool has_bus = device.target().is_gpu() && !device.target().emulated;
    std::string text;
    for (const TransferTimes& row : probe_transfers(device.direct(), std::size_t{1} << (has_bus ? 30U : 25U))) {
      text += fmt::format("{} {} {} {} {}\n", row.bytes, row.pageable_up, row.pageable_down, row.pinned_up,
                          row.pinned_down);
    }
    return text;
  });
  std::vector<TransferTimes> rows;
  for (TransferTimes row; in >> row.bytes >> row.pageable_up >> row.pageable_down >> row.pinned_up >> row.pinned_down;)
    rows.push_back(row);
  return rows;
}

}  // namespace shoal::measure
