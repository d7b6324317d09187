#pragma once

#include "schedule/tiles/tiling.hpp"

namespace shoal::schedule {

/// How a CPU's thread keeps a tile. At each position of the front it takes every step in turn, in one or more
/// loops along the rows, and fields wait in rings of rows (in three dimensions, of planes) in its cache.
struct CpuLayout {
  struct Ring {
    std::int64_t slots = 1;
    /// All steps of an array share one ring: a new row replaces the old one this many before it, while that is
    /// still in L1.
    int skew = 0;
    bool for_each_step = false;
    std::int64_t start = 0;  ///< In bytes for each cell of a slot.
  };

  std::vector<std::vector<int>> loops;  ///< The stages that run together.
  std::vector<int> loop_of;
  std::vector<Ring> rings;
  std::vector<int> ring_of;        ///< -1 for a stage that never leaves the registers.
  std::vector<int> steps_on;       ///< 1 for an output in its input's ring, else 0.
  std::vector<int> unstored_rows;  ///< The first rows of a front, if only their own loop reads them.
  std::int64_t bytes_per_cell = 0;

  CpuLayout(const ir::Graph& graph, const Chain& chain, const Tiling& tiling, const Lags& lags);

 private:
  /// A tap of a stage, and how many rows before the newest of its field it lies.
  struct Read {
    int stage;
    Chain::Tap tap;
    int age;
  };

  std::vector<Read> assign_loops(const ir::Graph& graph, const Chain& chain, const Tiling& tiling, const Lags& lags);
  [[nodiscard]] int least_skew(int writer, int replaced, int output, std::span<const Read> reads, const Tiling& tiling,
                               const Lags& lags) const;
  [[nodiscard]] bool can_lodge(int stage, const Chain::Output& array, std::span<const Read> reads, const Tiling& tiling,
                               const Lags& lags) const;
  void add_ring(const Chain& chain, const Tiling& tiling, int field, Ring ring);
  void add_input_rings(const Chain& chain, const Tiling& tiling, const Lags& lags, std::span<const Read> reads);
  void add_stage_rings(const Chain& chain, const Tiling& tiling, const Lags& lags, std::span<const Read> reads);
};

/// The cells of a slot: a tile, its halo, and room to read a vector past either side.
struct SlotSize {
  std::int64_t rows;
  std::int64_t pitch;
  std::int64_t margin;
};
SlotSize slot_size(const Chain& chain, const ir::Box& reach, const ir::Box& needed, const Tiling& tiling);

/// Tiles and slots start on multiples of this many cells, which no vector exceeds.
inline constexpr int cpu_tile_multiple = 16;

}  // namespace shoal::schedule
