#pragma once

#include "schedule/tiles/tiling.hpp"

namespace shoal::schedule {

inline constexpr int warp_lanes = 32;
/// Of a multiprocessor. Each has its own warps, and its own share of the registers.
inline constexpr int warp_schedulers = 4;
/// The most that a thread moves in one access.
inline constexpr int vector_words = 4;

/// OpenCL 1.2 has no shuffle, so values pass through local memory, this many for each thread at a time.
inline constexpr int passed_at_once = 8;
/// The room for that, which follows the GpuLayout.
int shuffle_bytes(const Target& target, int threads);

/// What a GPU's block keeps in shared memory.
struct GpuLayout {
  /// The rows of each band that other bands read, of one field at one age.
  struct Halo {
    int field;
    int age;
    std::vector<int> rows;
    int start = 0;
  };

  /// A shared-memory tile holds one row, or plane, of each input. The first `ahead + 1` take what comes from memory;
  /// then each group has two, for what it hands on. Groups that lie side by side meet in two shared-memory tiles as
  /// long as the axis.
  int tile_bytes = 0;
  std::vector<int> start_in_tile;
  std::vector<Halo> halos;
  int bytes = 0;

  GpuLayout(const Chain& chain, const Tiling& tiling, const Lags& lags, std::span<const std::vector<Chain::Tap>> taps);
};

/// The taps of each field.
std::vector<std::vector<Chain::Tap>> taps_by_field(const ir::Graph& graph, const Chain& chain);

/// How many cells of a thread move as one.
int vector_cells(DType type, int cells);
/// Threads whose vectors are an even number apart would share banks, so a vector is then left empty after every so
/// many cells, which is never within a thread's row. Else more than any tile has.
int cells_between_gaps(DType type, int cells);
/// The room that `count` cells take, gaps included.
int with_gaps(DType type, int cells, int count);

}  // namespace shoal::schedule
