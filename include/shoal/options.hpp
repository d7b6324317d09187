#pragma once

#include <cstdint>

namespace shoal {

/// How a program's steps are laid out on the device. No choice changes a result.
enum class Schedule : std::uint8_t {
  automatic,
  map,       ///< Fused loops, which pass over memory at least once a step.
  stream,    ///< Overlapped tiles that march along the slowest axis, several steps to a pass.
  resident,  ///< The state stays on the chip for the whole run.
};

/// What compile() takes.
struct Options {
  /// A product fuses with the + or - applied directly to it. Off, results have NumPy's bits.
  bool contract = true;
  /// Subnormal numbers count as zero. Some processors are slow on them.
  bool flush_subnormals = false;
  /// Allows faster, less exact arithmetic. Results may then differ between devices and schedules.
  bool fast_math = false;

  /// A program that can't take a forced schedule runs as a map, and its plan says why.
  Schedule schedule = Schedule::automatic;
  /// Steps to a pass over memory; 0 lets Shoal choose. A device that can't go so deep goes as deep as it can.
  int depth = 0;
  /// Cells of a tile along the fastest axis and the next; 0 lets Shoal choose. Rounded to what the device can do.
  int tile_width = 0;
  int tile_height = 0;
  /// Time a few plans, at prepare() or after a second of running, and keep the fastest.
  bool tune = true;
};

}  // namespace shoal
