#pragma once

#include "support/kernel_source.hpp"
#include "support/target.hpp"

namespace shoal::measure {

/// Each takes the blocks `x` and `y`, which hold zeros, and the integers `n` and `repeats`.
enum class Probe : std::uint8_t {
  empty,
  /// y = x, for vectors. A CPU's task moves its own `n` of them `repeats` times. A GPU's thread moves
  /// `vectors_per_thread`, and the grid wraps around after `n`, a power of two.
  copy,
  update,  ///< The same for x += y[0], which spares a CPU the reading of lines that it is about to write.
  reread,  ///< A GPU's block reads the first `n` vectors, a power of two; each thread takes `repeats` of them.
  float_arithmetic,
  double_arithmetic,
  float_division,
  double_division,
  barrier,  ///< A GPU's block meets `repeats` times.
};

inline constexpr int vectors_per_thread = 4;
/// Independent chains of multiply-adds or divisions, each `repeats` long: enough to fill two pipes of six stages.
inline constexpr int arithmetic_chains = 12;

/// Of the probes that move data.
int vector_bytes(const Target& target);
/// How many numbers of this size are in one chain of one thread.
int arithmetic_lanes(const Target& target, int number_bytes);

KernelSource probe_source(Probe probe, const Target& target);

}  // namespace shoal::measure
