#include "schedule/tiles/gpu/layout.hpp"

#include <map>
#include <numeric>
#include <set>

namespace shoal::schedule {

int shuffle_bytes(const Target& target, int threads) {
  return target.dialect == Dialect::opencl ? passed_at_once * ir::size_of(DType::float64) * threads : 0;
}

std::vector<std::vector<Chain::Tap>> taps_by_field(const ir::Graph& graph, const Chain& chain) {
  std::vector<std::vector<Chain::Tap>> taps;
  for (const Chain::Field& field : chain.fields) taps.push_back(chain.taps(graph, field.value));
  return taps;
}

int vector_cells(DType type, int cells) { return std::gcd(cells, std::min(4, 16 / ir::size_of(type))); }

int cells_between_gaps(DType type, int cells) {
  const int vector = vector_cells(type, cells);
  return cells / vector % 2 == 0 ? std::lcm(cells, 8 * vector) : static_cast<int>(beyond_any_axis);
}

int with_gaps(DType type, int cells, int count) {
  return count + count / cells_between_gaps(type, cells) * vector_cells(type, cells);
}

GpuLayout::GpuLayout(const Chain& chain, const Tiling& tiling, const Lags& lags,
                     std::span<const std::vector<Chain::Tap>> taps)
    : start_in_tile(chain.fields.size()) {
  const auto bytes_of = [&](int field, std::int64_t cells) {
    return static_cast<int>(ir::round_up(cells * ir::size_of(chain[field].type), 16));
  };
  for (const int input : chain.inputs()) {
    start_in_tile[input] = tile_bytes;
    const int cells = tiling.width() * tiling.height();
    if (tiling.marches()) {
      tile_bytes += bytes_of(input, with_gaps(chain[input].type, tiling.cells, cells));
    } else if (tiling.meets() && chain.successor(input) != nullptr) {
      tile_bytes += bytes_of(input, chain.frame.extent[tiling.lane_axis]);
    }
  }
  bytes = tile_bytes * (!tiling.marches() ? 2 : tiling.ahead + 1 + (tiling.groups > 1 ? 2 * tiling.groups : 0));

  std::map<std::pair<int, int>, std::set<int>> shown;
  for (int stage = 0; stage < chain.size(); ++stage) {
    for (const Chain::Tap& tap : taps[stage]) {
      const int age = lags.age(stage, tap, tiling.march_axis);
      for (int row = 0; row < tiling.rows; ++row) {
        const int read = row + tap.offset[tiling.row_axis];
        if (read < 0 || read >= tiling.rows)
          shown[{tap.field, age}].insert(static_cast<int>(ir::floor_mod(read, tiling.rows)));
      }
    }
  }
  for (const auto& [line, rows] : shown) {
    halos.push_back({line.first, line.second, {rows.begin(), rows.end()}, bytes});
    bytes += bytes_of(line.first, std::ssize(rows) * tiling.bands * tiling.width());
  }
}

}  // namespace shoal::schedule
