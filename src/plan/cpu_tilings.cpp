// The constants of the cost model are cycles, fitted to what SHOAL_TUNING prints on server cores with AVX-512.
#include <numeric>
#include <set>

#include "plan/cost.hpp"
#include "plan/cpu_layout.hpp"

namespace shoal::plan {
namespace {

/// Keeps a launch short enough to be timed.
constexpr std::int64_t deepest_resident = 1 << 16;
constexpr std::int64_t deepest_stream = 256;

class CpuTilings {
 public:
  explicit CpuTilings(const TilingRequest& request)
      : request_(request),
        graph_(request.program.graph),
        chain_(request.chain),
        target_(request.target),
        roles_(with_roles(graph_, chain_)),
        lags_(choose_lags(graph_, chain_, roles_.march_axis, request.most_steps > 1, false)),
        reach_(chain_.reach(graph_)),
        needed_(chain_.needed()),
        bytes_(cell_bytes(request.program, chain_)),
        operations_(operations_per_cell(graph_, chain_)),
        crossings_(words_crossing(graph_, chain_, roles_.lane_axis)) {
    int widest = 4;
    for (const Chain::Field& field : chain_.fields) widest = std::max(widest, ir::size_of(field.type));
    lanes_ = target_.vector_bytes / widest;
    crossings_ /= widest / 4;
  }

  std::vector<Tiling> list() {
    std::vector<Tiling> tilings;
    for (const std::int64_t depth : depths()) {
      for (const int rows : {1, 2, 4}) {
        if (rows > 1 && (!roles_.marches() || rows * operations_ > 100)) continue;
        Tiling tiling = roles_;
        tiling.depth = depth;
        tiling.rows = rows;
        add_best_cuts(tiling, tilings);
      }
    }
    // One tile has no halo, so depth costs it nothing.
    const auto is_whole = [&](const Tiling& t) { return t.schedule == Schedule::resident && is_unbounded(); };
    std::erase_if(tilings, [&](const Tiling& t) { return is_whole(t) && t.depth < *depths().rbegin(); });
    return tilings;
  }

 private:
  [[nodiscard]] bool is_unbounded() const {
    return !roles_.marches() && !chain_.frame.wraps[roles_.lane_axis] && chain_.probes == 0;
  }
  [[nodiscard]] std::int64_t extent(int axis) const { return chain_.frame.extent[axis]; }

  [[nodiscard]] std::set<std::int64_t> depths() const {
    if (request_.most_steps == 1) return {1};
    const std::int64_t deepest = is_unbounded() ? deepest_resident : deepest_stream;
    if (request_.options.depth > 0) return {std::min<std::int64_t>(request_.options.depth, deepest)};
    std::set<std::int64_t> depths;
    for (const std::int64_t depth : {2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64})
      depths.insert(std::min(depth, request_.most_steps));
    if (!roles_.marches()) depths.insert({deepest_stream, deepest});
    return depths;
  }

  [[nodiscard]] std::vector<Cut> cuts_along(int axis, int forced, std::int64_t multiple) const {
    if (forced > 0 && request_.options.schedule != Schedule::resident)
      return {Cut::even(extent(axis), ir::ceil_div(extent(axis), forced), multiple)};
    std::vector<Cut> cuts;
    for (std::int64_t count = 1; count == 1 || count * 4 * multiple <= extent(axis); count += 1 + count / 16)
      cuts.push_back(Cut::even(extent(axis), count, multiple));
    return cuts;
  }

  void add_best_cuts(Tiling tiling, std::vector<Tiling>& tilings) {
    const CpuLayout layout(graph_, chain_, tiling, lags_);
    const int forced_height = request_.options.tile_height;
    const bool has_rows = tiling.row_axis != no_row_axis;
    std::array<std::optional<Tiling>, 2> best;  // Of the stream and the resident schedule.
    const auto consider = [&] {
      const SlotSize slot = slot_size(chain_, reach_, needed_, tiling);
      const std::int64_t kept = layout.bytes_per_cell * slot.rows * slot.pitch;
      if (kept > 16 * target_.l2_bytes) return;
      const bool is_resident = tiling.tiles() == 1 && footprint() <= 2.0 * static_cast<double>(target_.l2_bytes) &&
                               request_.options.schedule != Schedule::stream;
      tiling.schedule = is_resident ? Schedule::resident : Schedule::stream;
      tiling.seconds = seconds(tiling, layout, slot);
      std::optional<Tiling>& rival = best[is_resident ? 1 : 0];
      if (!rival || tiling.seconds < rival->seconds) rival = tiling;
    };
    for (const Cut& across : cuts_along(tiling.lane_axis, request_.options.tile_width, cpu_tile_multiple)) {
      tiling.cuts[tiling.lane_axis] = across;
      for (const Cut& down : cuts_along(tiling.row_axis, has_rows ? forced_height : 0, 1)) {
        tiling.cuts[tiling.row_axis] = down;
        const std::int64_t length = extent(tiling.march_axis);
        tiling.cuts[tiling.march_axis] = Cut::even(length, 1);
        // The march is cut only to give every thread the same share.
        const std::int64_t columns = tiling.tiles();
        std::set<std::int64_t> counts{1, target_.units / std::gcd<std::int64_t>(columns, target_.units),
                                      std::max<std::int64_t>(target_.units / columns, 1)};
        if (forced_height > 0 && !has_rows && request_.options.schedule != Schedule::resident)
          counts = {ir::ceil_div(length, forced_height)};
        for (const std::int64_t count : counts) {
          tiling.cuts[tiling.march_axis] = Cut::even(length, count);
          consider();
        }
      }
    }
    for (const std::optional<Tiling>& one : best) {
      if (one) tilings.push_back(*one);
    }
  }

  [[nodiscard]] double footprint() const {
    return (bytes_.loaded + bytes_.stored) * static_cast<double>(chain_.frame.cells());
  }

  /// The cells of a tile along an axis, with `share` of its full halo.
  [[nodiscard]] double length(const Tiling& tiling, int axis, double share) const {
    const double cells = static_cast<double>(tiling.cuts[axis].stride) +
                         share * static_cast<double>(tiling.depth * (reach_[axis].count() - 1));
    return chain_.frame.wraps[axis] ? cells : std::min(cells, static_cast<double>(needed_[axis].count()));
  }

  [[nodiscard]] double seconds(const Tiling& tiling, const CpuLayout& layout, const SlotSize& slot) const {
    const double vectors = length(tiling, tiling.lane_axis, 0.5) / lanes_ + 1;
    double rows_touched = 0;
    double bytes_touched = 0;
    for (int field = 0; field < chain_.size(); ++field) {
      if (layout.ring_of[field] < 0) continue;
      const int rows = tiling.rows + (layout.steps_on[field] == 0 ? lags_.window[field] : 0);
      rows_touched += rows;
      if (layout.steps_on[field] == 0) bytes_touched += rows * ir::size_of(chain_[field].type) * vectors * lanes_;
    }
    const bool in_l1 = tiling.row_axis == no_row_axis && bytes_touched < 0.8 * static_cast<double>(target_.l1_bytes);
    const double kept = static_cast<double>(layout.bytes_per_cell * slot.rows * slot.pitch);
    const double past_l2 = std::max(kept / static_cast<double>(target_.l2_bytes) - 0.65, 0.0);
    const double spills =
        std::max(tiling.rows * crossings_ + 8 - target_.vector_registers, 0) * (tiling.rows > 1 ? 0.5 : 0);
    const double per_vector = tiling.rows * (operations_ + crossings_) / 3 + spills +
                              rows_touched * ((in_l1 ? 0.4 : 0.7) + std::min(5 * past_l2, 8.0));
    const double per_row = vectors * per_vector + 25.0 * static_cast<double>(layout.sweeps.size()) + 3 * rows_touched;
    const double cycles = per_row * length(tiling, tiling.row_axis, 0.5) *
                          (length(tiling, tiling.march_axis, 0.5) / tiling.rows) * static_cast<double>(tiling.depth);

    double loaded = bytes_.loaded;
    double stored = bytes_.stored;
    for (const int axis : {tiling.march_axis, tiling.row_axis, tiling.lane_axis}) {
      loaded *= length(tiling, axis, 1);
      stored *= length(tiling, axis, 0);
    }
    // Short runs of memory defeat the prefetchers.
    const double bytes = (loaded + stored) * (1 + 6 / (vectors * target_.vector_bytes / 64));
    const std::int64_t tasks = tiling.tiles() + chain_.probes;
    const auto units = static_cast<double>(std::min<std::int64_t>(tiling.tiles(), target_.units));
    const double memory = memory_seconds(target_, bytes * units, footprint(), units);
    const double compute = cycles / clock_hertz(target_);
    const double probes = static_cast<double>(chain_.probes) *
                          std::min(compute, per_vector * 1e-9 * static_cast<double>(tiling.depth * tiling.depth));
    return launch_seconds(target_, tasks) + probes +
           static_cast<double>(ir::ceil_div(tiling.tiles(), target_.units)) *
               (std::max(compute, memory) + 0.6 * std::min(compute, memory));
  }

  const TilingRequest& request_;
  ir::Graph& graph_;
  const Chain& chain_;
  const Target& target_;
  Tiling roles_;
  Lags lags_;
  ir::Box reach_;
  ir::Box needed_;
  CellBytes bytes_;
  double operations_;
  int crossings_;
  int lanes_;
};

}  // namespace

std::vector<Tiling> cpu_tilings(const TilingRequest& request) { return CpuTilings(request).list(); }

}  // namespace shoal::plan
