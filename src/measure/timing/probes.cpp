// A limit is the best of many short timings: whatever else the machine does can only slow a probe.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>

#include "measure/timing/limits.hpp"
#include "measure/timing/probe_sources.hpp"
#include "measure/timing/stopwatch.hpp"
#include "runtime/host.hpp"

namespace shoal::measure {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;
constexpr double sample_seconds = 1e-3;

template <class Work>
double best_seconds(const Work& work, double budget = 0.08) {
  constexpr int most = 200;
  const double start = now();
  double best = seconds_of(work);
  const int fewest = best > 0.05 ? 2 : 3;
  for (int done = 1; done < fewest || (done < most && now() - start < budget); ++done)
    best = std::min(best, seconds_of(work));
  return best;
}

std::int64_t power_of_two_within(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(value, 1))));
}

/// Of each of the two arrays that are too large for any cache.
std::size_t streamed_bytes(runtime::Backend& device) {
  const Target& target = device.target();
  const std::int64_t least = (target.is_gpu() && !target.emulated ? 512 : 128) * mebibyte;
  const std::int64_t wanted = std::clamp(4 * target.last_cache_bytes(), least, 1024 * mebibyte);
  return static_cast<std::size_t>(
      power_of_two_within(std::max(std::min(wanted, device.available_bytes() / 8), 4 * mebibyte)));
}

class Prober {
 public:
  explicit Prober(runtime::Backend& device)
      : device_(device), target_(device.target()), x_(device, streamed_bytes(device)), y_(device, x_.bytes) {
    device.zero(x_);
    device.zero(y_);
    using enum Probe;
    std::vector<Probe> probes{empty, copy, float_arithmetic, target_.is_gpu() ? reread : update};
    if (target_.has_double) probes.push_back(double_arithmetic);
    if (target_.is_gpu()) {
      probes.push_back(barrier);
    } else {
      probes.insert(probes.end(), {float_division, double_division});
    }
    std::vector<KernelSource> sources;
    sources.reserve(probes.size());
    for (const Probe probe : probes) sources.push_back(probe_source(probe, target_));
    const std::vector<const runtime::Kernel*> kernels = device.load(sources);
    for (std::size_t at = 0; at < probes.size(); ++at) kernels_[probes[at]] = kernels[at];
    threads_ = std::max(sources[0].block_threads, 1);
  }

  Limits limits() {
    const auto barrier = [&](std::int64_t repeats) { launch(Probe::barrier, 1, 0, repeats); };
    const auto round_trip = [&] {
      launch(Probe::empty, 1);
      device_.wait();
    };
    return {.levels = target_.is_gpu() ? gpu_levels() : cpu_levels(),
            .float_rate = 2 * links_per_second(Probe::float_arithmetic, 4),
            .double_rate = target_.has_double ? 2 * links_per_second(Probe::double_arithmetic, 8) : 0,
            .float_division_rate = target_.is_gpu() ? 0 : links_per_second(Probe::float_division, 4),
            .double_division_rate = target_.is_gpu() ? 0 : links_per_second(Probe::double_division, 8),
            .launch_seconds = launch_seconds(1),
            .wait_seconds = best_seconds(round_trip),
            .barrier_seconds = target_.is_gpu() ? seconds_each(barrier) : launch_seconds(target_.units)};
  }

 private:
  void launch(Probe probe, std::int64_t tasks, std::int64_t n = 0, std::int64_t repeats = 0) {
    const std::array<std::uint64_t, 4> words{reinterpret_cast<std::uintptr_t>(x_.handle),
                                             reinterpret_cast<std::uintptr_t>(y_.handle), static_cast<std::uint64_t>(n),
                                             static_cast<std::uint64_t>(repeats)};
    device_.launch({kernels_.at(probe), tasks, words, 2});
  }

  /// The time of one of the repeats that `start` queues, with enough of them to outweigh the launch and the wait.
  template <class Start>
  double seconds_each(const Start& start, std::int64_t repeats = 1) {
    constexpr std::int64_t most_repeats = 1 << 24;
    const auto run = [&] {
      start(repeats);
      device_.wait();
    };
    while (repeats < most_repeats && best_seconds(run, 0) < sample_seconds) repeats *= 2;
    return best_seconds(run, 0.15) / static_cast<double>(repeats);
  }

  double launch_seconds(std::int64_t tasks) {
    return seconds_each([&](std::int64_t repeats) {
      while (repeats-- > 0) launch(Probe::empty, tasks);
    });
  }

  [[nodiscard]] std::int64_t tasks_to_fill() const { return target_.units * (target_.is_gpu() ? 8 : 1); }

  double links_per_second(Probe probe, int number_bytes) {
    const double seconds = seconds_each([&](std::int64_t repeats) { launch(probe, tasks_to_fill(), 0, repeats); }, 8);
    const std::int64_t chains = tasks_to_fill() * threads_ * arithmetic_chains;
    return static_cast<double>(chains * arithmetic_lanes(target_, number_bytes)) / seconds;
  }

  /// With `bytes` in all. An update has the one array that a copy's two would make.
  double cpu_bandwidth(std::int64_t bytes) {
    double best = 0;
    for (const Probe probe : {Probe::copy, Probe::update}) {
      const std::int64_t each = std::min<std::int64_t>(probe == Probe::copy ? bytes / 2 : bytes, x_.bytes);
      const std::int64_t n = std::max<std::int64_t>(each / target_.units / target_.vector_bytes / 8, 1) * 8;
      const double seconds = seconds_each([&](std::int64_t repeats) { launch(probe, target_.units, n, repeats); });
      best = std::max(best, static_cast<double>(2 * n * target_.units * target_.vector_bytes) / seconds);
    }
    return best;
  }

  std::vector<Level> cpu_levels() {
    std::vector<Level> levels;
    const std::int64_t l1 = target_.l1_bytes * target_.units, l2 = target_.l2_bytes * target_.units;
    if (l1 > 0) levels.push_back({"L1", static_cast<double>(l1), cpu_bandwidth(l1 / 2), true});
    if (l2 > l1) levels.push_back({"L2", static_cast<double>(l2), cpu_bandwidth(l2 / 2), true});
    if (const std::int64_t l3 = target_.l3_bytes; l3 > l2)
      levels.push_back({"L3", static_cast<double>(l3), cpu_bandwidth(std::min(4 * l2, (l2 + l3) / 2))});
    levels.push_back({"memory", static_cast<double>(target_.memory_bytes), cpu_bandwidth(2 * x_.bytes)});
    return levels;
  }

  /// With two arrays of `bytes`, a power of two.
  double gpu_bandwidth(std::int64_t bytes) {
    const std::int64_t in_block = threads_ * vectors_per_thread;
    const std::int64_t n = std::max(bytes / vector_bytes(target_), in_block);
    const double seconds = seconds_each([&](std::int64_t repeats) { launch(Probe::copy, repeats * n / in_block, n); });
    return static_cast<double>(2 * n * vector_bytes(target_)) / seconds;
  }

  std::vector<Level> gpu_levels() {
    const auto reread = [&](std::int64_t repeats) { launch(Probe::reread, tasks_to_fill(), 2 * threads_, repeats); };
    const auto reread_bytes = static_cast<double>(tasks_to_fill() * threads_ * vector_bytes(target_));
    std::vector<Level> levels{{"L1", 0, reread_bytes / seconds_each(reread, 8), true}};
    if (const std::int64_t l2 = std::min<std::int64_t>(target_.l2_bytes, x_.bytes); l2 > 0)
      levels.push_back({"L2", static_cast<double>(target_.l2_bytes), gpu_bandwidth(power_of_two_within(l2 / 5))});
    levels.push_back({"memory", static_cast<double>(target_.memory_bytes), gpu_bandwidth(x_.bytes)});
    return levels;
  }

  runtime::Backend& device_;
  const Target& target_;
  Block x_, y_;
  std::map<Probe, const runtime::Kernel*> kernels_;
  std::int64_t threads_ = 1;
};

}  // namespace

Limits probe_limits(runtime::Backend& device) { return Prober(device).limits(); }

std::vector<TransferTimes> probe_transfers(runtime::Backend& device, std::size_t most_bytes) {
  constexpr std::size_t growth = 32;
  constexpr double budget = 0.03;
  const auto room = static_cast<std::size_t>(std::min(device.available_bytes(), runtime::available_host_bytes()) / 4);
  std::size_t largest = 1;
  while (largest * growth <= std::min(most_bytes, room)) largest *= growth;

  const Block block(device, largest);
  const std::shared_ptr<std::byte> pinned = device.allocate_pinned(largest);
  std::memset(pinned.get(), 0, largest);
  std::vector<std::byte> pageable(largest);
  std::vector<TransferTimes> rows;
  for (std::size_t bytes = 1; bytes <= largest; bytes *= growth) {
    const auto up = [&](const std::byte* from) {
      const auto arrive = [&] {
        device.upload(block, {.bytes = bytes}, from);
        device.wait();
      };
      return best_seconds(arrive, budget);
    };
    const auto down = [&](std::byte* to) {
      return best_seconds([&] { device.download(to, block, {.bytes = bytes}); }, budget);
    };
    rows.push_back(
        {static_cast<double>(bytes), up(pageable.data()), down(pageable.data()), up(pinned.get()), down(pinned.get())});
  }
  return rows;
}

}  // namespace shoal::measure
