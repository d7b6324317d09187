#pragma once

#include "schedule/tiles/gpu/layout.hpp"

/// The cost model of a GPU's tiled kernels.
namespace shoal::schedule {

/// What the cost of the steps that a thread takes at each turn depends on, for each cell.
struct GpuProfile {
  Chain chain;
  Lags lags;
  std::vector<std::vector<Chain::Tap>> taps;
  ir::Box reach;
  CellBytes bytes;
  double operations = 0;
  int words_across_lanes = 0;
  int words_across_rows = 0;
  int input_words = 0;
  int window_words = 0;
  int widest_words = 1;
};

/// It holds for all tilings with the same axes and granule, and with one group or with several.
GpuProfile profile_of(const TilingRequest& request, const Tiling& tiling);

/// Of one thread.
int estimated_registers(const Tiling& tiling, const GpuProfile& profile);
/// Of a launch of the full depth.
double estimated_seconds(const Tiling& tiling, const GpuProfile& profile, const GpuLayout& layout,
                         const Target& target);

}  // namespace shoal::schedule
