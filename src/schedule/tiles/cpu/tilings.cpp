#include <numeric>
#include <set>

#include "schedule/cost.hpp"
#include "schedule/tiles/cpu/layout.hpp"

namespace shoal::schedule {
namespace {

/// Keeps a launch short enough to be timed.
constexpr std::int64_t deepest_resident = 1 << 16;
constexpr std::int64_t deepest_stream = 256;
/// Of all the rows that a loop computes at once.
constexpr double most_operations = 100;
/// In sizes of L2: of a thread's rings, and of all the data of a resident program.
constexpr std::int64_t largest_rings = 16;
constexpr double largest_resident = 2;

// The cost model, fitted to what SHOAL_TUNING prints on server cores with AVX-512.
constexpr double operations_per_cycle = 3;
constexpr int working_registers = 8;
/// To load a vector from outside the rings: at once, and lane by lane.
constexpr double row_load_operations = 8, gather_operations = 40;
constexpr double spill_cycles = 0.5;
/// For each vector of a ring's row, in L1 and in L2. Rings past the usable share of L2 cost more, up to a limit.
constexpr double l1_cycles = 0.4, l2_cycles = 0.7, cycles_per_l2_too_many = 5, most_miss_cycles = 8;
/// A core with so small an L2 has a fast L3, shared with about so many others, in which a pass may keep its rings.
constexpr std::int64_t small_l2 = 512 << 10, cores_to_an_l3 = 8;
constexpr double fast_l3_cycles = 0.5;
constexpr double usable_l1 = 0.8, usable_l2 = 0.65;
/// For each row: to start a loop, and to find a slot.
constexpr double loop_cycles = 25, slot_cycles = 3;
/// Cache lines that pass before the prefetchers pick up a run of memory.
constexpr double lines_to_prefetch = 6;
/// The share of the lesser of computing and moving that the greater does not hide.
constexpr double unhidden_share = 0.6;
/// A halo shrinks with each step, so on average this much of it is computed.
constexpr double mean_halo = 0.5;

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
        operations_(operations_per_cell(graph_, chain_, {1, row_load_operations, gather_operations})),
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
        if (rows > 1 && (!roles_.marches() || rows * operations_ > most_operations)) continue;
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
  /// Whether a single tile can take any number of steps, since it has no halo and keeps nothing for each.
  [[nodiscard]] bool is_unbounded() const { return !roles_.marches() && !chain_.frame.wraps[roles_.lane_axis]; }
  [[nodiscard]] std::int64_t extent(int axis) const { return chain_.frame.extent[axis]; }

  [[nodiscard]] std::set<std::int64_t> depths() const {
    if (request_.most_steps == 1) return {1};
    const std::int64_t deepest = std::min(chain_.deepest, is_unbounded() ? deepest_resident : deepest_stream);
    if (request_.options.depth > 0) return {std::min<std::int64_t>(request_.options.depth, deepest)};
    std::set<std::int64_t> depths;
    for (const std::int64_t depth : {2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64})
      depths.insert(std::min({depth, request_.most_steps, deepest}));
    if (!roles_.marches()) depths.insert({std::min(deepest_stream, deepest), deepest});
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

  /// The march is cut only to give every thread the same share.
  [[nodiscard]] std::set<std::int64_t> march_counts(Tiling tiling) const {
    const Options& options = request_.options;
    if (options.tile_height > 0 && tiling.row_axis == no_row_axis && options.schedule != Schedule::resident)
      return {ir::ceil_div(extent(tiling.march_axis), options.tile_height)};
    tiling.cuts[tiling.march_axis].count = 1;
    const std::int64_t columns = tiling.tiles();
    const std::int64_t threads = target_.units;
    return {1, threads / std::gcd(columns, threads), std::max<std::int64_t>(threads / columns, 1)};
  }

  void add_best_cuts(Tiling tiling, std::vector<Tiling>& tilings) {
    const CpuLayout layout(graph_, chain_, tiling, lags_);
    const int forced_height = tiling.row_axis != no_row_axis ? request_.options.tile_height : 0;
    std::array<std::optional<Tiling>, 2> best;  // Of the stream and the resident schedule.
    const auto consider = [&] {
      const SlotSize slot = slot_size(chain_, reach_, needed_, tiling);
      const std::int64_t kept = layout.bytes_per_cell * slot.rows * slot.pitch;
      if (kept > largest_rings * target_.l2_bytes) return;
      const bool is_resident = tiling.tiles() == 1 &&
                               footprint() <= largest_resident * static_cast<double>(target_.l2_bytes) &&
                               request_.options.schedule != Schedule::stream;
      tiling.schedule = is_resident ? Schedule::resident : Schedule::stream;
      tiling.seconds = seconds(tiling, layout, slot);
      std::optional<Tiling>& rival = best[is_resident ? 1 : 0];
      if (!rival || tiling.seconds < rival->seconds) rival = tiling;
    };
    for (const Cut& across : cuts_along(tiling.lane_axis, request_.options.tile_width, cpu_tile_multiple)) {
      tiling.cuts[tiling.lane_axis] = across;
      for (const Cut& down : cuts_along(tiling.row_axis, forced_height, 1)) {
        tiling.cuts[tiling.row_axis] = down;
        for (const std::int64_t count : march_counts(tiling)) {
          tiling.cuts[tiling.march_axis] =
              Cut::even(extent(tiling.march_axis), count, std::max<std::int64_t>(chain_.segment(), 1));
          consider();
        }
      }
    }
    for (const std::optional<Tiling>& one : best) {
      if (one) tilings.push_back(*one);
    }
  }

  [[nodiscard]] double footprint() const { return bytes_.over(chain_.frame); }

  /// The cells of a tile along an axis, with `share` of its full halo.
  [[nodiscard]] double length(const Tiling& tiling, int axis, double share) const {
    const double cells = static_cast<double>(tiling.cuts[axis].stride) +
                         share * static_cast<double>(tiling.depth * (reach_[axis].count() - 1));
    return chain_.frame.wraps[axis] ? cells : std::min(cells, static_cast<double>(needed_[axis].count()));
  }

  [[nodiscard]] double vectors_in_row(const Tiling& tiling) const {
    return length(tiling, tiling.lane_axis, mean_halo) / lanes_ + 1;
  }

  /// The cycles of one step on `tiling.rows` rows: for each vector of them, and for all.
  struct RowCycles {
    double per_vector;
    double whole;
  };

  [[nodiscard]] RowCycles row_cycles(const Tiling& tiling, const CpuLayout& layout, const SlotSize& slot) const {
    const double vectors = vectors_in_row(tiling);
    double rows_touched = 0;
    double bytes_touched = 0;
    for (int field = 0; field < chain_.size(); ++field) {
      if (layout.ring_of[field] < 0) continue;
      const int rows = tiling.rows + (layout.steps_on[field] == 0 ? lags_.window[field] : 0);
      rows_touched += rows;
      if (layout.steps_on[field] == 0) bytes_touched += rows * ir::size_of(chain_[field].type) * vectors * lanes_;
    }
    const bool in_l1 =
        tiling.row_axis == no_row_axis && bytes_touched < usable_l1 * static_cast<double>(target_.l1_bytes);
    const double kept = static_cast<double>(layout.bytes_per_cell * slot.rows * slot.pitch);
    const double past_l2 = std::max(kept / static_cast<double>(target_.l2_bytes) - usable_l2, 0.0);
    const bool in_fast_l3 = tiling.depth > 1 && target_.l2_bytes <= small_l2 &&
                            kept * cores_to_an_l3 <= static_cast<double>(target_.l3_bytes);
    const double touching = (in_l1 ? l1_cycles : l2_cycles) +
                            std::min(cycles_per_l2_too_many * past_l2, in_fast_l3 ? fast_l3_cycles : most_miss_cycles);
    const int spilled =
        tiling.rows > 1 ? std::max(tiling.rows * crossings_ + working_registers - target_.vector_registers, 0) : 0;
    const double per_vector = tiling.rows * (operations_ + crossings_) / operations_per_cycle + spilled * spill_cycles +
                              rows_touched * touching;
    return {per_vector,
            vectors * per_vector + loop_cycles * static_cast<double>(layout.loops.size()) + slot_cycles * rows_touched};
  }

  /// To copy one tile in and out, while the other threads do the same.
  [[nodiscard]] double moving_seconds(const Tiling& tiling) const {
    double loaded = bytes_.loaded;
    double stored = bytes_.stored + bytes_.each_turn * static_cast<double>(tiling.depth);
    for (const int axis : {tiling.march_axis, tiling.row_axis, tiling.lane_axis}) {
      loaded *= length(tiling, axis, 1);
      stored *= length(tiling, axis, 0);
    }
    const double lines_in_row = vectors_in_row(tiling) * target_.vector_bytes / 64;
    const double bytes = (loaded + stored) * (1 + lines_to_prefetch / lines_in_row);
    const auto units = static_cast<double>(std::min<std::int64_t>(tiling.tiles(), target_.units));
    return memory_seconds(target_, bytes * units, footprint(), units);
  }

  [[nodiscard]] double seconds(const Tiling& tiling, const CpuLayout& layout, const SlotSize& slot) const {
    const RowCycles row = row_cycles(tiling, layout, slot);
    const double fronts = length(tiling, tiling.march_axis, mean_halo) / tiling.rows;
    const double cycles =
        row.whole * length(tiling, tiling.row_axis, mean_halo) * fronts * static_cast<double>(tiling.depth);
    const double computing = cycles / clock_hertz(target_);
    const double moving = moving_seconds(tiling);
    const double tile = std::max(computing, moving) + unhidden_share * std::min(computing, moving);
    return launch_seconds(target_, tiling.tiles()) +
           static_cast<double>(ir::ceil_div(tiling.tiles(), target_.units)) * tile;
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

}  // namespace shoal::schedule
