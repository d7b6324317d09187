#pragma once

#include "schedule/tiles/gpu/rings.hpp"

/// The cost model of a GPU's tiled kernels.
namespace shoal::schedule {

/// What the cost of the steps that a thread takes at each turn depends on, for each cell.
struct GpuProfile {
  Chain chain;
  Lags lags;
  std::vector<std::vector<Chain::Tap>> taps;
  std::vector<ir::Box> reaches;
  ir::Box reach;
  CellBytes bytes;
  double operations = 0;
  std::vector<double> operations_of;  ///< Each field.
  int words_across_lanes = 0;
  int words_across_rows = 0;
  bool divides = false;
  int inputs = 0;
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

/// The same for marches with rings, whose threads all take one number of cells.
class RingCost {
 public:
  RingCost(const Tiling& tiling, const GpuProfile& profile, const GpuRings& rings);

  [[nodiscard]] int registers() const { return registers_; }
  /// Whether the L2 cache can hold the next planes until they are used.
  [[nodiscard]] bool has_room_to_prefetch(const Tiling& tiling, const Target& target) const;
  [[nodiscard]] double seconds(const Tiling& tiling, const Target& target) const;

 private:
  /// Of one thread, for one vector of a phase.
  struct Round {
    double instructions = 0;
    double shared_words = 0;
    int loaded_words = 0;  ///< Straight from memory, for each cell.
    int kept_words = 0;
  };

  [[nodiscard]] Round round_of(const Tiling& tiling, const GpuRings::Phase& phase) const;
  [[nodiscard]] double bytes_moved(const Tiling& tiling) const;

  const GpuProfile& profile_;
  const GpuRings& rings_;
  std::vector<Round> rounds_;
  int registers_ = 0;
};

}  // namespace shoal::schedule
