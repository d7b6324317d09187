#pragma once

#include <optional>
#include <shoal/measure.hpp>
#include <string>
#include <vector>

#include "measure/explain/floor.hpp"
#include "measure/timing/limits.hpp"

/// All that was counted and timed. It is plain data, so verdicts can be tested on figures from absent hardware.
namespace shoal::measure {

struct Machine {
  std::string name;
  Target target;
  Limits limits;
};

struct Statement {
  std::string target;
  std::string place;  ///< "model.cpp:12", if it is known.

  [[nodiscard]] std::string text() const { return place.empty() ? target : target + " at " + place; }
  friend bool operator==(const Statement&, const Statement&) = default;
};

/// The launches of one kernel on one size of problem.
struct KernelRecord {
  std::size_t machine = 0;
  std::string name;
  std::vector<Statement> statements;
  std::string schedule;
  std::vector<std::string> why_it_ends;  ///< One kernel may serve several groups.
  std::string why_not_blocked;
  bool evolves = false;  ///< It reads an array that its step writes, so steps might share a pass over memory.
  Counts counts;
  double working_set = 0;   ///< The bytes that the device touches before it comes back to this kernel's data.
  bool is_library = false;  ///< Its arithmetic is unknown, and it may pass over its data several times.

  std::int64_t tasks = 0;  ///< 0 where a driver or a library does the work.
  int block_threads = 0, registers = 0, spilled_bytes = 0, blocks_per_unit = 0;

  double launches = 0;
  double seconds = 0;  ///< Of them all.
  bool met_subnormals = false;
};

struct Transfers {
  double count = 0, bytes = 0, seconds = 0;
};

/// Of one run.
struct Findings {
  enum class Subject : std::uint8_t { program, callable, process };

  Subject subject = Subject::program;
  std::int64_t steps = 1;
  Timing timing;
  std::vector<Machine> machines;
  std::vector<KernelRecord> kernels;
  Transfers up, down;
  std::optional<Floor> floor;  ///< Of a program.
  bool is_interpreted = false;
  /// How many times longer the kernels take than with subnormal numbers flushed; 0 if that was not tried.
  double subnormal_slowdown = 0;

  [[nodiscard]] double transfer_seconds() const { return up.seconds + down.seconds; }
  [[nodiscard]] double kernel_seconds() const {
    double seconds = 0;
    for (const KernelRecord& kernel : kernels) seconds += kernel.seconds;
    return seconds;
  }
  /// In which the devices neither compute nor copy.
  [[nodiscard]] double host_seconds() const {
    return std::max(timing.median_seconds - kernel_seconds() - transfer_seconds(), 0.0);
  }
  [[nodiscard]] double launches() const {
    double count = 0;
    for (const KernelRecord& kernel : kernels) count += kernel.launches;
    return count;
  }
  /// The bytes and operations of all launches, but for libraries' and those of halos.
  [[nodiscard]] Counts totals() const {
    Counts sum;
    for (const KernelRecord& kernel : kernels) {
      for (double Counts::*amount :
           {&Counts::bytes_read, &Counts::bytes_written, &Counts::bytes_used, &Counts::operations})
        sum.*amount += kernel.is_library ? 0 : kernel.launches * kernel.counts.*amount;
    }
    return sum;
  }
  [[nodiscard]] std::span<const LoopRecord> loops() const {
    return floor ? std::span(floor->loops) : std::span<const LoopRecord>();
  }
};

}  // namespace shoal::measure
