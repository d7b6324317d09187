#pragma once

#include <map>

#include "schedule/tiles/gpu/layout.hpp"

namespace shoal::schedule {

/// A march through three dimensions whose planes lie in ring buffers in shared memory. It suits chains with too many
/// fields for the registers, and no thread idles in a halo. Stages that need no neighbour of each other are one phase:
///
///     v = v + div(s);  s = s + grad(v)    becomes    for each plane:  fetch s into its ring
///                                                                     phase 0, with a halo:  v, to its ring
///                                                                     phase 1:               s
struct GpuRings {
  /// Cells of a plane, from the tile's first.
  struct Patch {
    ir::Interval rows = ir::nothing;
    ir::Interval columns = ir::nothing;

    void include(const Patch& other) { *this = {rows | other.rows, columns | other.columns}; }
    [[nodiscard]] std::int64_t cells() const { return rows.count() * columns.count(); }
    [[nodiscard]] std::int64_t place(std::int64_t row, std::int64_t column) const {
      return (row - rows.first) * columns.count() + column - columns.first;
    }
  };
  struct Phase {
    std::vector<int> stages;
    Patch patch;
    bool waits = false;  ///< It reads what other threads have made in this turn.
  };
  struct Ring {
    Patch patch;
    int planes = 0;
    int plane_bytes = 0;
    int start = 0;
  };

  std::vector<int> phase_of;
  std::vector<Phase> phases;
  std::map<int, Ring> rings;  ///< An input that has none is loaded where it is used.
  int bytes = 0;

  GpuRings(const Chain& chain, const Tiling& tiling, const Lags& lags, std::span<const std::vector<Chain::Tap>> taps);
  /// Sets the patches and the places in shared memory, which alone depend on the tile.
  void lay_out(const Chain& chain, const Tiling& tiling, std::span<const ir::Box> reaches);

  /// Whether a thread has made the value itself, just before.
  [[nodiscard]] bool is_in_register(int stage, int field, int age) const {
    return age == 0 && phase_of[field] == phase_of[stage];
  }
};

}  // namespace shoal::schedule
