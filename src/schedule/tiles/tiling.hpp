#pragma once

#include <shoal/options.hpp>

#include "schedule/tiles/lags.hpp"
#include "schedule/tiles/point_table.hpp"
#include "support/target.hpp"

namespace shoal::schedule {

/// How tiles cover one axis. Tile k starts at `first + k * stride`, and owns `stride` cells from `before` on;
/// the first and last tiles own out to the ends.
struct Cut {
  std::int64_t first = 0;
  std::int64_t stride = 1;
  std::int64_t count = 1;
  std::int64_t before = 0;

  /// Into at most `count` equal tiles, each a multiple of `multiple` long.
  static Cut even(std::int64_t extent, std::int64_t count, std::int64_t multiple = 1);
};

/// One way to run a chain in overlapped tiles. Axes without a role are cut into single cells.
struct Tiling {
  Schedule schedule = Schedule::stream;
  int march_axis = no_march_axis;
  int row_axis = no_row_axis;
  int lane_axis = 0;
  PerAxis<Cut> cuts;
  std::int64_t depth = 1;  ///< The most steps that one launch takes.
  bool shares_stages = true;
  int rows = 1;  ///< Computed together: by a CPU along the march, by a GPU's thread along the row axis.

  // A GPU block is `groups` of `bands` of `lanes` threads, and each thread has `rows` of `cells`.
  int cells = 1;
  int lanes = 32;
  int bands = 1;
  int groups = 1;  ///< In a march each takes `levels` steps and hands on; else they lie side by side,
  int levels = 1;  ///< and meet after so many.
  int ahead = 1;   ///< Rows that are on their way from memory.
  int unroll = 1;
  int blocks_per_unit = 1;
  bool is_roomy = false;   ///< It has fewer blocks than would fit, so that each has more registers.
  bool has_rings = false;  ///< See GpuRings. Its threads then take turns at a tile of any size, halos apart.

  double seconds = 0;  ///< The cost model's time for a launch of the full depth.

  [[nodiscard]] bool marches() const { return march_axis != no_march_axis; }
  /// Whether the tiles along the lanes are the warps of one block, which renew each other's halos.
  [[nodiscard]] bool meets() const { return !marches() && groups > 1; }
  /// A launch takes a multiple of this many steps.
  [[nodiscard]] int granule() const { return marches() ? levels : 1; }
  [[nodiscard]] int threads() const { return groups * bands * lanes; }
  /// The totals of a reduction that a GPU's tile leaves in each turn. On CUDA a march folds those of each warp.
  [[nodiscard]] int totals(const Target& target) const {
    return bands * lanes / (marches() && target.dialect == Dialect::cuda ? 32 : 1);
  }
  [[nodiscard]] int width() const { return has_rings ? static_cast<int>(cuts[lane_axis].stride) : lanes * cells; }
  [[nodiscard]] int height() const { return has_rings ? static_cast<int>(cuts[row_axis].stride) : bands * rows; }
  [[nodiscard]] std::int64_t tiles() const;
};

/// In words; two tilings of a chain that differ have different ones.
std::string describe(const Tiling& tiling, const Target& target);

/// A chain, and what is asked of its tilings.
struct TilingRequest {
  ir::Program& program;
  const Chain& chain;
  const Target& target;
  const Options& options;
  std::int64_t most_steps = 1;  ///< 1 for a part of a step.
};

/// The tilings that come nearest to the options, each with its time. Throws NoTile if there is none.
std::vector<Tiling> list_tilings(const TilingRequest& request);
/// Every one worth a thought, on each kind of device.
std::vector<Tiling> cpu_tilings(const TilingRequest& request);
std::vector<Tiling> gpu_tilings(const TilingRequest& request);

/// Gives the last axis to the lanes and the others that the chain reaches along to the march and the rows.
Tiling with_roles(const ir::Graph& graph, const Chain& chain);

/// About how many words each row of a thread, or each vector, takes from its neighbours along `axis`. Every neighbour
/// counts three quarters of a word more, rounded down over each line of them; the cost models are fitted to that.
int words_crossing(ir::Graph& graph, const Chain& chain, int axis);

/// The bytes of each cell that a launch loads and stores.
struct CellBytes {
  double loaded = 0;
  double stored = 0;
  double each_turn = 0;  ///< More, by its sinks.

  [[nodiscard]] double over(const Frame& frame) const { return (loaded + stored) * static_cast<double>(frame.cells()); }
};
CellBytes cell_bytes(const ir::Program& program, const Chain& chain);

/// The kernel of the stream and resident schedules.
struct TiledKernel {
  Chain chain;  ///< Of `tiling.granule()` turns.
  Tiling tiling;
  Lags lags;
  int scratch = ir::no_field;  ///< A CPU's rings.
  std::optional<PointTable> points;
  int point_field = ir::no_field;
};

}  // namespace shoal::schedule
