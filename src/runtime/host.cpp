#include "runtime/host.hpp"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "runtime/system.hpp"
#include "runtime/transport/launcher.hpp"
#include "support/fail.hpp"
#include "support/readable.hpp"

namespace shoal::runtime {
namespace {

namespace fs = std::filesystem;

std::optional<std::int64_t> number_in(const fs::path& file) { return first_number(read_file(file).value_or("")); }

/// The number on the line that starts with `label`.
std::optional<std::int64_t> labelled_number(const std::string& text, std::string_view label) {
  for (const std::string& line : split(text, '\n'))
    if (line.starts_with(label)) return first_number(std::string_view(line).substr(label.size()));
  return std::nullopt;
}

/// The folders of this process's control group and its ancestors, in both versions of the hierarchy.
std::vector<fs::path> control_groups(const std::string& controller) {
  std::vector<fs::path> folders;
  for (const std::string& line : split(read_file("/proc/self/cgroup").value_or(""), '\n')) {
    const std::size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const auto controllers = split(line.substr(first + 1, second - first - 1), ',');
    fs::path folder = "/sys/fs/cgroup";
    if (!controllers.empty()) {
      if (std::find(controllers.begin(), controllers.end(), controller) == controllers.end()) continue;
      folder /= controller;
    }
    folders.push_back(folder);
    for (const std::string& part : split(line.substr(second + 1), '/')) folders.push_back(folder /= part);
  }
  return folders;
}

std::optional<std::int64_t> quota_in_cores(const fs::path& group) {
  auto quota = number_in(group / "cpu.cfs_quota_us"), period = number_in(group / "cpu.cfs_period_us");
  if (const auto both = split(read_file(group / "cpu.max").value_or(""), ' '); both.size() == 2) {
    quota = first_number(both[0]);
    period = first_number(both[1]);
  }
  if (quota.value_or(0) <= 0 || period.value_or(0) <= 0) return std::nullopt;
  return (*quota + *period - 1) / *period;
}

std::optional<std::int64_t> memory_limit(const fs::path& group) {
  const auto limit = number_in(group / "memory.max");
  return limit ? limit : number_in(group / "memory.limit_in_bytes");
}

/// Cached files count as used, but give way to a program that asks.
std::int64_t memory_in_use(const fs::path& group) {
  const auto current = number_in(group / "memory.current");
  std::int64_t used = current ? *current : number_in(group / "memory.usage_in_bytes").value_or(0);
  const std::string statistics = read_file(group / "memory.stat").value_or("");
  for (const char* kind : {"active_file", "inactive_file"})
    used -= labelled_number(statistics, fmt::format("{}{} ", current ? "" : "total_", kind)).value_or(0);
  return std::max<std::int64_t>(used, 0);
}

std::int64_t physical_bytes() { return std::int64_t{::sysconf(_SC_PHYS_PAGES)} * ::sysconf(_SC_PAGESIZE); }

std::int64_t cores_in_affinity_mask() {
  std::array<cpu_set_t, 8> mask{};
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0) return std::thread::hardware_concurrency();
  return CPU_COUNT_S(sizeof mask, mask.data());
}

}  // namespace

int usable_threads() {
  std::int64_t threads = cores_in_affinity_mask();
  for (const fs::path& group : control_groups("cpu"))
    threads = std::min(threads, quota_in_cores(group).value_or(threads));
  // Ranks that their launcher has not bound to cores of their own would each take them all.
  if (const int ranks = transport::this_launch().ranks_on_host; ranks > 1)
    threads = std::min<std::int64_t>(threads, std::thread::hardware_concurrency() / ranks);
  threads = std::min(threads, positive_environment("SHOAL_THREADS").value_or(threads));
  return static_cast<int>(std::max<std::int64_t>(threads, 1));
}

std::int64_t total_host_bytes() {
  std::int64_t bytes = physical_bytes();
  for (const fs::path& group : control_groups("memory")) bytes = std::min(bytes, memory_limit(group).value_or(bytes));
  return bytes;
}

std::int64_t available_host_bytes() {
  std::int64_t bytes = physical_bytes();
  const std::string summary = read_file("/proc/meminfo").value_or("");
  if (const auto kilobytes = labelled_number(summary, "MemAvailable:"))
    bytes = (*kilobytes + labelled_number(summary, "SwapFree:").value_or(0)) * 1024;
  for (const fs::path& group : control_groups("memory"))
    if (const auto limit = memory_limit(group); limit && *limit < physical_bytes())
      bytes = std::min(bytes, *limit - memory_in_use(group));
  return std::max<std::int64_t>(bytes, 0);
}

void require_host_room(std::size_t bytes) {
  if (bytes < checked_host_bytes) return;
  const auto available = static_cast<std::size_t>(available_host_bytes());
  if (bytes <= available) return;
  throw OutOfMemory(fmt::format("out of memory on the host: {} asked for, but {} available; move the data in parts",
                                readable_bytes(static_cast<double>(bytes)),
                                readable_bytes(static_cast<double>(available))));
}

std::int64_t cache_bytes(int level) {
  for (int index = 0; index < 8; ++index) {
    const fs::path cache = fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}", index);
    if (number_in(cache / "level") != level || read_file(cache / "type") == "Instruction\n") continue;
    if (const auto kilobytes = number_in(cache / "size")) return *kilobytes * 1024;
  }
#ifdef _SC_LEVEL1_DCACHE_SIZE
  constexpr std::array names{_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE};
  return std::max<std::int64_t>(::sysconf(names.at(level - 1)), 0);
#else
  return 0;
#endif
}

std::string processor_field(const std::string& field) {
  static const auto& lines = *new std::vector(split(read_file("/proc/cpuinfo").value_or(""), '\n'));
  for (const std::string& line : lines) {
    const std::size_t colon = line.find(": ");
    if (colon != std::string::npos && line.starts_with(field) && line.find_first_not_of(" \t", field.size()) == colon)
      return line.substr(colon + 2);
  }
  return "";
}

}  // namespace shoal::runtime
