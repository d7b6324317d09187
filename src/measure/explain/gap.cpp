#include "measure/explain/gap.hpp"

#include "measure/explain/diagnosis.hpp"

namespace shoal::measure {
namespace {

/// The most host time that is put down to stating one statement, and to the new memory for one byte of a transfer.
constexpr double statement_seconds = 50e-6, fresh_byte_seconds = 2e-9;

constexpr std::array<std::array<std::string_view, 2>, loss_count> words{{
    {"transfers", "between host and device"},
    {"own code", "the device waits for the host"},
    {"launches", "starting kernels, and waiting for them"},
    {"copies", "kernels that only copy or fill"},
    {"halos", "tiles repeat their neighbours' arithmetic"},
    {"cache lines", "the unwanted bytes that come with wanted ones"},
    {"recomputation", "the same value is computed more than once"},
    {"intermediates", "bytes that one kernel stores or loads, and another loads again"},
    {"below limits", "the work that is needed runs below the device's limits"},
}};

/// All the launches of a kernel, as the waste is taken out of them.
struct Load {
  const KernelRecord& kernel;
  double memory, arithmetic;  ///< Seconds at the device's limits.
  double slowness;            ///< How many times as long as the greater it takes.

  [[nodiscard]] double seconds() const { return slowness * std::max(memory, arithmetic); }
  [[nodiscard]] double bytes() const { return kernel.launches * kernel.counts.bytes_used; }
};

class GapFinder {
 public:
  GapFinder(const Findings& run, std::span<const KernelDiagnosis> kernels) : run_(run) {
    charge_host();
    for (std::size_t at = 0; at < kernels.size(); ++at) add(run.kernels[at], kernels[at]);
    left_ = total(&Load::seconds);
  }

  Gap find() && {
    if (loads_.empty()) return gap_;
    find_floor();
    take_out(Loss::halos, [](Load& load) { load.arithmetic /= load.kernel.counts.overlap; });
    take_out(Loss::cache_lines,
             [](Load& load) { load.memory *= load.kernel.counts.bytes_used / load.kernel.counts.bytes(); });
    if (run_.floor) take_out_what_the_program_avoids(*run_.floor);
    gap_[Loss::below_limits] += left_ - gap_.floor_seconds;
    return gap_;
  }

 private:
  template <class Amount>
  [[nodiscard]] double total(const Amount& amount) const {
    double sum = 0;
    for (const Load& load : loads_) sum += std::invoke(amount, load);
    return sum;
  }

  // A program's only transfers fetch the end of a loop or the places of points, and it has no code of its own.
  void charge_host() {
    double host = run_.host_seconds();
    const auto take = [&](double most) {
      const double taken = std::min(host, most);
      host -= taken;
      return taken;
    };
    if (run_.subject == Findings::Subject::program) {
      gap_[Loss::launches] = host + run_.transfer_seconds();
      return;
    }
    gap_[Loss::transfers] = run_.transfer_seconds() + take(fresh_byte_seconds * (run_.up.bytes + run_.down.bytes));
    gap_[Loss::launches] = take(statement_seconds * run_.launches());
    gap_[Loss::own_code] = host;
  }

  void add(const KernelRecord& kernel, const KernelDiagnosis& diagnosis) {
    if (kernel.is_library || kernel.counts.bytes() == 0) {
      gap_.library_seconds += kernel.seconds;
      return;
    }
    const Limits& limits = run_.machines[kernel.machine].limits;
    Load load{kernel, kernel.launches * kernel.counts.bytes() / limits.levels[diagnosis.level].bandwidth,
              kernel.launches * kernel.counts.overlap * arithmetic_seconds(kernel.counts, limits), 1};
    const double spare = std::max(kernel.seconds - load.seconds(), 0.0);
    const double starting =
        diagnosis.bound == Bound::launch ? spare : std::min(spare, kernel.launches * diagnosis.launch_seconds);
    gap_[Loss::launches] += starting;
    load.slowness = (kernel.seconds - starting) / load.seconds();
    loads_.push_back(load);
  }

  void find_floor() {
    const Limits& limits = run_.machines[loads_[0].kernel.machine].limits;
    const auto memory = [](const Load& load) {
      return load.memory * load.kernel.counts.bytes_used / load.kernel.counts.bytes();
    };
    const auto arithmetic = [](const Load& load) { return load.arithmetic / load.kernel.counts.overlap; };
    double least = total([&](const Load& load) { return std::max(memory(load), arithmetic(load)); });
    gap_.memory_seconds = total(memory);
    gap_.arithmetic_seconds = total(arithmetic);
    if (run_.floor) {
      // The data must fit twice over, as a kernel's must before a cache is believed to hold it.
      const auto holds = [&](const Level& level) { return 2 * run_.floor->working_set <= level.capacity; };
      gap_.level = static_cast<std::size_t>(std::find_if(limits.levels.begin(), limits.levels.end() - 1, holds) -
                                            limits.levels.begin());
      gap_.memory_seconds = run_.floor->counts.bytes() / limits.levels[gap_.level].bandwidth;
      gap_.arithmetic_seconds = arithmetic_seconds(run_.floor->counts, limits);
      least = std::min(least, std::max(gap_.memory_seconds, gap_.arithmetic_seconds));
    }
    // No run is shorter than one launch.
    const double first_launch = std::clamp(limits.launch_seconds - left_, 0.0, gap_[Loss::launches]);
    gap_[Loss::launches] -= first_launch;
    left_ += first_launch;
    gap_.floor_seconds = std::min(std::max(least, limits.launch_seconds), left_);
  }

  void take_out_what_the_program_avoids(const Floor& floor) {
    const auto is_copy = [](const Load& load) { return load.kernel.counts.operations == 0; };
    const double needed = floor.counts.bytes(), bytes = total(&Load::bytes);
    const double copied = total([&](const Load& load) { return is_copy(load) ? load.bytes() : 0; });
    const double needless = std::clamp(bytes - needed, 0.0, copied);
    take_out(Loss::copies, [&](Load& load) { load.memory *= is_copy(load) ? 1 - share(needless, copied) : 1; });
    const double distinct = share(gap_.arithmetic_seconds, total(&Load::arithmetic));
    take_out(Loss::recomputation, [&](Load& load) { load.arithmetic *= distinct; });
    take_out(Loss::intermediates, [&](Load& load) { load.memory *= share(needed, bytes - needless); });
  }

  [[nodiscard]] static double share(double part, double whole) { return part < whole ? part / whole : 1; }

  template <class Change>
  void take_out(Loss loss, const Change& change) {
    const double before = total(&Load::seconds);
    std::ranges::for_each(loads_, change);
    gap_[loss] = std::min(before - total(&Load::seconds), left_ - gap_.floor_seconds);
    left_ -= gap_[loss];
  }

  const Findings& run_;
  std::vector<Load> loads_;
  Gap gap_;
  double left_ = 0;
};

}  // namespace

std::string_view name_of(Loss loss) { return words[static_cast<std::size_t>(loss)][0]; }
std::string_view meaning_of(Loss loss) { return words[static_cast<std::size_t>(loss)][1]; }

Gap find_gap(const Findings& run, std::span<const KernelDiagnosis> kernels) { return GapFinder(run, kernels).find(); }

}  // namespace shoal::measure
