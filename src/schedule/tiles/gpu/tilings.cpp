// Tries the shapes of blocks that suit each kind of kernel, and keeps those that fit a multiprocessor.
#include <numeric>
#include <ranges>
#include <set>
#include <utility>

#include "schedule/tiles/gpu/cost.hpp"

namespace shoal::schedule {
namespace {

/// Keeps a launch short enough for a display's watchdog.
constexpr std::int64_t deepest_resident = 1 << 16;
/// Of a thread, and the multiple in which they are handed out.
constexpr int most_registers = 256, register_multiple = 8;
/// On a multiprocessor.
constexpr int most_blocks = 24, roomy_blocks = 16;
/// Words that it takes from other lanes.
constexpr int wide_stencil = 4;
/// Shared memory that a driver takes for each block.
constexpr int reserved_shared_bytes = 1024;
/// Of all the steps that a thread takes at each turn; it bounds the time to compile.
constexpr int most_unrolled_fields = 200;
/// Rings for more steps leave room for no tile that is much larger than its halo.
constexpr int deepest_with_rings = 3;
/// Instructions of a loop's body that still fit the instruction cache.
constexpr double longest_loop = 2400, longest_lone_loop = 700;

class GpuTilings {
 public:
  explicit GpuTilings(const TilingRequest& request)
      : request_(request),
        graph_(request.program.graph),
        frame_(request.chain.frame),
        target_(request.target),
        roles_(with_roles(graph_, request.chain)),
        needed_(request.chain.needed()) {}

  std::vector<Tiling> list() && {
    if (roles_.row_axis != no_row_axis) {
      add_plane_marches();
    } else if (roles_.marches()) {
      add_relays();
      if (request_.most_steps > 1 && request_.chain.segment() == 0) add_resident_planes();
    } else {
      add_resident_lines();
    }
    return std::move(tilings_);
  }

 private:
  [[nodiscard]] bool allows_depth(std::int64_t depth) const {
    if (request_.most_steps == 1) return depth == 1;
    return depth > 1 && depth <= request_.chain.deepest &&
           depth <= (request_.options.depth > 0 ? request_.options.depth : request_.most_steps);
  }

  /// Two dimensions: each warp takes a few steps on a strip, and hands its rows to the next.
  void add_relays() {
    for (const int levels : {1, 2, 3, 4, 5, 6, 8}) {
      std::array<std::optional<GpuProfile>, 2> profiles;
      for (const int groups : {1, 2, 3, 4, 6, 8}) {
        Tiling tiling = roles_;
        tiling.levels = levels;
        tiling.groups = groups;
        tiling.depth = levels * groups;
        tiling.ahead = 3;
        if (!allows_depth(tiling.depth) || levels * request_.chain.size() > most_unrolled_fields) continue;
        std::optional<GpuProfile>& profile = profiles[groups > 1 ? 1 : 0];
        if (!profile) profile = profile_of(request_, tiling);
        // Unrolling can show an array to be unread, and a relay hands on only what it has taken in.
        if (groups > 1 && !profile->chain.reads_every_output()) continue;
        for (const int cells : {1, 2, 4, 6, 8, 12, 16, 20}) {
          tiling.cells = cells;
          if (cells != 6 || profile->widest_words == 2) add(tiling, *profile);
        }
      }
    }
  }

  /// Three dimensions: a block takes every step on a column of planes.
  void add_plane_marches() {
    for (const int levels : {1, 2, 3, 4, 5, 6}) {
      Tiling tiling = roles_;
      tiling.depth = tiling.levels = levels;
      if (!allows_depth(levels) || levels * request_.chain.size() > most_unrolled_fields) continue;
      const GpuProfile profile = profile_of(request_, tiling);
      for (const int ahead : {1, 2}) {
        tiling.ahead = ahead;
        add_planes(tiling, profile, {16, 32}, {1, 2, 4});
      }
      const auto is_tape = [](const Chain::Sink& sink) { return sink.kind == Chain::Sink::Kind::tape; };
      if (levels <= deepest_with_rings && std::ranges::all_of(request_.chain.sinks, is_tape) &&
          request_.chain.points == 0)
        add_rings(tiling, profile);
    }
  }

  void add_rings(Tiling tiling, const GpuProfile& profile) {
    // Rows start on a burst of the memory, so that no two blocks write parts of one.
    constexpr int burst_cells = 16;
    const auto cuts_of = [&](int axis, int asked_for, std::initializer_list<int> lengths, int multiple) {
      std::map<std::int64_t, Cut> cuts;
      for (const int length : lengths) {
        const std::int64_t extent = frame_.extent[axis];
        const Cut cut = asked_for == length ? Cut{.stride = length, .count = ir::ceil_div(extent, length)}
                                            : Cut::even(extent, ir::ceil_div(extent, length), multiple);
        cuts[cut.stride] = cut;
      }
      return cuts;
    };
    const auto columns =
        cuts_of(tiling.lane_axis, request_.options.tile_width, {32, 48, 64, 96, 128, 256}, burst_cells);
    const auto rows = cuts_of(tiling.row_axis, request_.options.tile_height, {4, 6, 8, 10, 12, 16, 20, 24, 32}, 1);
    tiling.has_rings = true;
    tiling.cuts[tiling.march_axis] = Cut::even(frame_.extent[tiling.march_axis], 1);
    GpuRings rings(profile.chain, tiling, profile.lags, profile.taps);
    for (tiling.cells = 1; tiling.cells * profile.widest_words <= vector_words; tiling.cells *= 2) {
      const RingCost cost(tiling, profile, rings);
      for (const Cut& across : columns | std::views::values) {
        for (const Cut& down : rows | std::views::values) {
          tiling.cuts[tiling.lane_axis] = across;
          tiling.cuts[tiling.row_axis] = down;
          rings.lay_out(profile.chain, tiling, profile.reaches);
          add_blocks(tiling, cost, rings);
        }
      }
    }
  }

  /// The threads take the largest phase in a few full rounds.
  void add_blocks(Tiling tiling, const RingCost& cost, const GpuRings& rings) {
    constexpr int fewest_threads = 128;
    const auto registers = static_cast<int>(ir::round_up(cost.registers(), register_multiple));
    const std::int64_t items =
        std::ranges::max(rings.phases, {}, [](const auto& phase) { return phase.patch.cells(); }).patch.cells() /
        tiling.cells;
    for (const int rounds : {1, 2, 3}) {
      tiling.bands = static_cast<int>(ir::ceil_div(items, rounds * tiling.lanes));
      if (tiling.threads() > target_.max_block_threads || (rounds > 1 && tiling.threads() < fewest_threads)) continue;
      tiling.blocks_per_unit = blocks_per_unit(tiling.threads(), registers, rings.bytes);
      if (tiling.blocks_per_unit == 0) continue;
      tiling.ahead = cost.has_room_to_prefetch(tiling, target_) ? 1 : 0;
      tilings_.push_back(with_march_cut(tiling, [&](const Tiling& cut) { return cost.seconds(cut, target_); }));
    }
  }

  void add_planes(Tiling tiling, const GpuProfile& profile, std::initializer_list<int> lanes,
                  std::initializer_list<int> cells) {
    for (const int lane_count : lanes) {
      for (const int cell_count : cells) {
        for (const int rows : {1, 2, 3, 4, 6, 8}) {
          for (const int threads : {32, 64, 128, 256, 384, 512, 768, 1024}) {
            tiling.lanes = lane_count;
            tiling.cells = cell_count;
            tiling.rows = rows;
            tiling.bands = threads / lane_count;
            add(tiling, profile);
          }
        }
      }
    }
  }

  /// The depths of a tile that stays in registers. One that needs no halo can go as deep as it likes.
  [[nodiscard]] std::vector<std::int64_t> resident_depths() const {
    if (request_.most_steps == 1) return {1};
    const std::int64_t deepest = std::min(request_.chain.deepest, deepest_resident);
    if (request_.options.depth > 0) return {std::min<std::int64_t>(request_.options.depth, deepest)};
    // Passes of one depth that make up the run waste no halo.
    std::set<std::int64_t> depths{deepest};
    for (const std::int64_t depth : {2, 4, 8, 12, 16, 24, 32, 64})
      depths.insert(std::min(ir::ceil_div(request_.most_steps, ir::ceil_div(request_.most_steps, depth)), deepest));
    return {depths.begin(), depths.end()};
  }

  /// Two dimensions, small enough for the registers of the chip: a block keeps its tile through all the steps.
  void add_resident_planes() {
    const double register_bytes = static_cast<double>(target_.units) * target_.unit_registers * 4;
    const bool fits = cell_bytes(request_.program, request_.chain).over(frame_) <= register_bytes;
    if (!fits || request_.options.schedule == Schedule::stream) return;
    Tiling tiling = roles_;
    tiling.schedule = Schedule::resident;
    tiling.row_axis = std::exchange(tiling.march_axis, no_march_axis);
    const GpuProfile profile = profile_of(request_, tiling);
    for (const std::int64_t depth : resident_depths()) {
      tiling.depth = depth;
      add_planes(tiling, profile, {8, 16, 32}, {3, 4, 5});
    }
  }

  /// One dimension: each warp keeps a piece of the line. If one block has all the pieces, they renew their halos.
  void add_resident_lines() {
    Tiling tiling = roles_;
    const GpuProfile profile = profile_of(request_, tiling);
    for (int cells = 1; cells <= 33; cells += 2) {
      tiling.cells = cells;
      tiling.schedule = Schedule::stream;
      tiling.groups = tiling.levels = 1;
      for (const std::int64_t depth : resident_depths()) {
        tiling.depth = depth;
        add(tiling, profile);
      }
      if (request_.most_steps == 1 || request_.options.schedule == Schedule::stream) continue;
      tiling.schedule = Schedule::resident;
      // Halos of whole threads put each boundary at the same one of a thread's cells in every warp.
      const std::int64_t reach =
          std::max({-profile.reach[tiling.lane_axis].first, profile.reach[tiling.lane_axis].last, std::int64_t{1}});
      for (const int halo_lanes : {1, 2, 4, 8}) {
        tiling.levels = static_cast<int>(halo_lanes * cells / reach);
        const std::optional<Cut> cut = cut_for(tiling.lane_axis, profile, tiling.levels, tiling.width(), cells);
        if (tiling.levels == 0 || !cut || cut->count > 32 || (cut->count == 1 && frame_.wraps[tiling.lane_axis]))
          continue;
        tiling.groups = static_cast<int>(cut->count);
        add(tiling, profile);
      }
    }
  }

  /// Tiles of `width` that overlap enough for so many repeats of the chain. Those at the ends need no halo there.
  [[nodiscard]] std::optional<Cut> cut_for(int axis, const GpuProfile& profile, std::int64_t repeats, int width,
                                           int multiple) const {
    const std::int64_t before = ir::round_up(-profile.reach[axis].first * repeats, multiple);
    const std::int64_t after = ir::round_up(profile.reach[axis].last * repeats, multiple);
    const std::int64_t extent = frame_.extent[axis];
    const std::int64_t first =
        frame_.wraps[axis] ? -before : std::max(-before, ir::round_down(needed_[axis].first, multiple));
    const std::int64_t end = frame_.wraps[axis] ? extent + after : std::min(extent + after, needed_[axis].end());
    if (end - first <= width) return Cut{first, width, 1, 0};
    const std::int64_t stride = width - before - after;
    if (stride < std::max(width / 8, 1)) return {};
    return Cut{first, stride, 1 + ir::ceil_div(end - first - width, stride), before};
  }

  /// How many blocks a multiprocessor holds at once; 0 if one does not fit.
  [[nodiscard]] int blocks_per_unit(int threads, int registers, int shared_bytes) const {
    const int shared = shared_bytes + reserved_shared_bytes;
    if (shared > target_.block_shared_bytes) return 0;
    const int warps = target_.unit_registers / warp_schedulers / (warp_lanes * registers) * warp_schedulers;
    return std::min({warps * warp_lanes / threads, target_.max_unit_threads / threads, most_blocks,
                     static_cast<int>(target_.unit_shared_bytes / shared)});
  }

  /// A march's windows come round in as many turns as the longest has rows, and then shifting them costs nothing.
  [[nodiscard]] int unroll_for(const Tiling& tiling, const GpuProfile& profile) const {
    if (target_.dialect == Dialect::opencl) return 1;
    const double instructions = profile.operations * tiling.cells * tiling.rows;
    int unroll = tiling.marches() ? std::ranges::max(profile.lags.window) + 1 : tiling.meets() ? tiling.levels : 4;
    // Warps that never meet are all at different places in it.
    const double longest = tiling.marches() && tiling.threads() == warp_lanes ? longest_lone_loop : longest_loop;
    while (unroll > 1 && unroll * instructions > longest) unroll /= 2;
    return unroll;
  }

  /// Completes a tiling whose block is chosen, and lists it if it fits.
  void add(Tiling tiling, const GpuProfile& profile) {
    const int registers = static_cast<int>(ir::round_up(estimated_registers(tiling, profile), register_multiple));
    // A plane gains so much from its size that it is worth letting the compiler try.
    const int leeway = tiling.bands > 1 ? 2 * register_multiple : 0;
    if (registers > most_registers + leeway || tiling.threads() > target_.max_block_threads) return;

    const std::int64_t repeats = tiling.meets() ? tiling.levels : tiling.depth / tiling.granule();
    const auto across = cut_for(tiling.lane_axis, profile, repeats, tiling.width(),
                                tiling.marches() ? std::gcd(tiling.cells, 4) : tiling.cells);
    const auto down = cut_for(tiling.row_axis, profile, repeats, tiling.height(), 1);
    if (!across || !down) return;
    tiling.cuts[tiling.lane_axis] = *across;
    tiling.cuts[tiling.row_axis] = *down;
    tiling.cuts[tiling.march_axis] = Cut::even(frame_.extent[tiling.march_axis], 1);

    const GpuLayout layout(profile.chain, tiling, profile.lags, profile.taps);
    tiling.blocks_per_unit = blocks_per_unit(tiling.threads(), std::min(registers, most_registers),
                                             layout.bytes + shuffle_bytes(target_, tiling.threads()));
    if (tiling.blocks_per_unit == 0) return;
    tiling.unroll = unroll_for(tiling, profile);
    const auto seconds = [&](const Tiling& cut) { return estimated_seconds(cut, profile, layout, target_); };
    tilings_.push_back(with_march_cut(tiling, seconds));
    // The tests of a wide stencil's sides take more registers than the estimate, and spills cost more than blocks.
    if (!tiling.marches() || tiling.blocks_per_unit <= roomy_blocks || profile.words_across_lanes < wide_stencil)
      return;
    tiling.blocks_per_unit = roomy_blocks;
    tiling.is_roomy = true;
    tilings_.push_back(with_march_cut(tiling, seconds));
  }

  /// Tiles are as long as they can be while they fill the chip, in whole waves.
  [[nodiscard]] Tiling with_march_cut(Tiling tiling, const std::function<double(const Tiling&)>& seconds) const {
    const std::int64_t length = frame_.extent[tiling.march_axis];
    const std::int64_t columns = tiling.tiles();
    std::vector<std::int64_t> counts{1};
    for (const int blocks : {1, 2, 4, tiling.blocks_per_unit, 2 * tiling.blocks_per_unit, 3 * tiling.blocks_per_unit,
                             5 * tiling.blocks_per_unit})
      counts.push_back(std::max<std::int64_t>(blocks * target_.units / columns, 1));
    if (request_.options.tile_height > 0 && tiling.row_axis == no_row_axis)
      counts = {ir::ceil_div(length, request_.options.tile_height)};
    Tiling trial = tiling;
    for (const std::int64_t count : counts) {
      trial.cuts[tiling.march_axis] = Cut::even(length, count, std::max<std::int64_t>(request_.chain.segment(), 1));
      trial.seconds = seconds(trial);
      if (count == counts[0] || trial.seconds < tiling.seconds) tiling = trial;
    }
    return tiling;
  }

  const TilingRequest& request_;
  ir::Graph& graph_;
  const Frame& frame_;
  const Target& target_;
  Tiling roles_;
  ir::Box needed_;
  std::vector<Tiling> tilings_;
};

}  // namespace

std::vector<Tiling> gpu_tilings(const TilingRequest& request) { return GpuTilings(request).list(); }

}  // namespace shoal::schedule
