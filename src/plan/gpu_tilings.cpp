// The constants of the cost model are cycles and instructions, fitted to what SHOAL_TUNING prints on an H100.
#include <cmath>
#include <numeric>
#include <utility>

#include "plan/cost.hpp"
#include "plan/gpu_layout.hpp"

namespace shoal::plan {
namespace {

/// Keeps a launch short enough for a display's watchdog.
constexpr std::int64_t deepest_resident = 1 << 16;
constexpr std::int64_t deepest_with_probes = 512;
constexpr int most_registers = 255;
/// Instructions of a loop's body that still fit the instruction cache.
constexpr double longest_loop = 2400;

/// What the cost of a chain of some steps depends on, for each cell.
struct Profile {
  Chain chain;
  Lags lags;
  std::vector<std::vector<Chain::Tap>> taps;
  ir::Box reach;
  double operations = 0;
  int words_across_lanes = 0;
  int words_across_rows = 0;
  int input_words = 0;
  int window_words = 0;
  int widest_words = 1;
};

int words_of(DType type) { return (ir::size_of(type) + 3) / 4; }

class GpuTilings {
 public:
  explicit GpuTilings(const TilingRequest& request)
      : request_(request),
        graph_(request.program.graph),
        frame_(request.chain.frame),
        target_(request.target),
        roles_(with_roles(graph_, request.chain)),
        needed_(request.chain.needed()),
        bytes_(cell_bytes(request.program, request.chain)) {}

  std::vector<Tiling> list() && {
    if (roles_.row_axis != no_row_axis) {
      add_plane_marches();
    } else if (roles_.marches()) {
      add_relays();
      if (request_.most_steps > 1) add_still_planes();
    } else {
      add_still_lines();
    }
    return std::move(tilings_);
  }

 private:
  Profile profile(const Tiling& tiling) {
    Profile made{.chain = unrolled(graph_, request_.chain, tiling.granule())};
    const Chain& chain = made.chain;
    made.lags = choose_lags(graph_, chain, tiling.march_axis, tiling.groups > 1, true);
    made.taps = taps_by_field(graph_, chain);
    made.reach = chain.reach(graph_);
    made.operations = operations_per_cell(graph_, chain, double_cost(target_));
    made.words_across_lanes = words_crossing(graph_, chain, tiling.lane_axis);
    made.words_across_rows = words_crossing(graph_, chain, tiling.row_axis);
    for (int field = 0; field < chain.size(); ++field) {
      const int words = words_of(chain[field].type);
      made.input_words += chain[field].is_input() ? words : 0;
      made.window_words += words * made.lags.window[field];
      made.widest_words = std::max(made.widest_words, words);
    }
    return made;
  }

  [[nodiscard]] bool allows_depth(std::int64_t depth) const {
    if (request_.most_steps == 1) return depth == 1;
    return depth > 1 && depth <= (request_.options.depth > 0 ? request_.options.depth : request_.most_steps);
  }

  /// Two dimensions: each warp takes a few steps on a strip, and hands its rows to the next.
  void add_relays() {
    for (const int levels : {1, 2, 3, 4, 5, 6, 8}) {
      std::array<std::optional<Profile>, 2> profiles;
      for (const int groups : {1, 2, 3, 4, 6, 8}) {
        Tiling tiling = roles_;
        tiling.levels = levels;
        tiling.groups = groups;
        tiling.depth = levels * groups;
        tiling.ahead = 3;
        if (!allows_depth(tiling.depth) || levels * request_.chain.size() > 200) continue;
        std::optional<Profile>& known = profiles[groups > 1 ? 1 : 0];
        if (!known) known = profile(tiling);
        // Unrolling can show an array to be unread, and a relay hands on only what it has taken in.
        if (groups > 1 && !known->chain.reads_every_output()) continue;
        for (const int cells : {1, 2, 4, 6, 8, 12, 16, 20}) {
          tiling.cells = cells;
          if (cells != 6 || known->widest_words == 2) add(tiling, *known);
        }
      }
    }
  }

  /// Three dimensions: a block takes every step on a column of planes.
  void add_plane_marches() {
    for (const int levels : {1, 2, 3, 4, 5, 6}) {
      Tiling tiling = roles_;
      tiling.depth = tiling.levels = levels;
      if (!allows_depth(levels) || levels * request_.chain.size() > 200) continue;
      const Profile known = profile(tiling);
      for (const int ahead : {1, 2}) {
        tiling.ahead = ahead;
        add_planes(tiling, known, {16, 32}, {1, 2, 4});
      }
    }
  }

  void add_planes(Tiling tiling, const Profile& known, std::initializer_list<int> lanes,
                  std::initializer_list<int> cells) {
    for (const int lane_count : lanes) {
      for (const int cell_count : cells) {
        for (const int rows : {1, 2, 3, 4, 6, 8}) {
          for (const int threads : {32, 64, 128, 256, 384, 512, 768, 1024}) {
            tiling.lanes = lane_count;
            tiling.cells = cell_count;
            tiling.rows = rows;
            tiling.bands = threads / lane_count;
            add(tiling, known);
          }
        }
      }
    }
  }

  /// The depths of a tile that stays in registers. One that needs no halo can go as deep as it likes.
  [[nodiscard]] std::vector<std::int64_t> still_depths() const {
    if (request_.most_steps == 1) return {1};
    const std::int64_t deepest = request_.chain.probes > 0 ? deepest_with_probes : deepest_resident;
    if (request_.options.depth > 0) return {std::min<std::int64_t>(request_.options.depth, deepest)};
    return {2, 4, 8, 12, 16, 24, 32, 64, deepest};
  }

  void add_still_planes() {
    if (footprint() > static_cast<double>(target_.units) * target_.unit_registers * 4 ||
        request_.options.schedule == Schedule::stream) {
      return;
    }
    Tiling tiling = roles_;
    tiling.schedule = Schedule::resident;
    tiling.row_axis = std::exchange(tiling.march_axis, no_march_axis);
    const Profile known = profile(tiling);
    for (const std::int64_t depth : still_depths()) {
      tiling.depth = depth;
      add_planes(tiling, known, {8, 16, 32}, {3, 4, 5});
    }
  }

  void add_still_lines() {
    Tiling tiling = roles_;
    const Profile known = profile(tiling);
    for (int cells = 1; cells <= 33; cells += 2) {
      tiling.cells = cells;
      tiling.schedule = Schedule::stream;
      tiling.groups = tiling.levels = 1;
      for (const std::int64_t depth : still_depths()) {
        tiling.depth = depth;
        add(tiling, known);
      }
      if (request_.most_steps == 1 || request_.options.schedule == Schedule::stream) continue;
      tiling.schedule = Schedule::resident;
      // Halos of whole threads put each boundary at the same one of a thread's cells in every warp.
      const std::int64_t reach =
          std::max({-known.reach[tiling.lane_axis].first, known.reach[tiling.lane_axis].last, std::int64_t{1}});
      for (const int halo_lanes : {1, 2, 4, 8}) {
        tiling.levels = static_cast<int>(halo_lanes * cells / reach);
        const std::optional<Cut> cut = cut_for(tiling.lane_axis, known, tiling.levels, tiling.width(), cells);
        if (tiling.levels == 0 || !cut || cut->count > 32 || (cut->count == 1 && frame_.wraps[tiling.lane_axis]))
          continue;
        tiling.groups = static_cast<int>(cut->count);
        add(tiling, known);
      }
    }
  }

  /// Tiles of `width` that overlap enough for so many repeats of the chain. Those at the ends need no halo there.
  [[nodiscard]] std::optional<Cut> cut_for(int axis, const Profile& known, std::int64_t repeats, int width,
                                           int multiple) const {
    const std::int64_t before = ir::round_up(-known.reach[axis].first * repeats, multiple);
    const std::int64_t after = ir::round_up(known.reach[axis].last * repeats, multiple);
    const std::int64_t extent = frame_.extent[axis];
    const std::int64_t first =
        frame_.wraps[axis] ? -before : std::max(-before, ir::round_down(needed_[axis].first, multiple));
    const std::int64_t end = frame_.wraps[axis] ? extent + after : std::min(extent + after, needed_[axis].end());
    if (end - first <= width) return Cut{first, width, 1, 0};
    const std::int64_t stride = width - before - after;
    if (stride < std::max(width / 8, 1)) return {};
    return Cut{first, stride, 1 + ir::ceil_div(end - first - width, stride), before};
  }

  [[nodiscard]] double footprint() const {
    return (bytes_.loaded + bytes_.stored) * static_cast<double>(frame_.cells());
  }

  static int registers(const Tiling& tiling, const Profile& known) {
    const double working = std::min(0.5 * std::sqrt(known.operations / tiling.granule()), 12.0) * known.widest_words;
    const double per_cell = known.window_words + known.input_words + working;
    const double cells = tiling.cells * tiling.rows;
    const double errands = tiling.marches() ? std::ceil(known.input_words * cells / 4 / tiling.groups) : 0;
    return static_cast<int>(32 +
                            (tiling.groups > 1 ? 8 * errands + 1.06 * per_cell * cells : errands + per_cell * cells));
  }

  void add(Tiling tiling, const Profile& known) {
    int needed_registers = static_cast<int>(ir::round_up(registers(tiling, known), 8));
    // A plane gains so much from its size that it is worth letting the compiler try.
    if (tiling.bands > 1 && needed_registers <= most_registers + 17)
      needed_registers = std::min(needed_registers, most_registers + 1);
    const int threads = tiling.threads();
    if (needed_registers > most_registers + 1 || threads > target_.max_block_threads) return;
    const std::int64_t repeats = tiling.meets() ? tiling.levels : tiling.depth / tiling.granule();
    const auto across = cut_for(tiling.lane_axis, known, repeats, tiling.width(),
                                tiling.marches() ? std::gcd(tiling.cells, 4) : tiling.cells);
    const auto down = cut_for(tiling.row_axis, known, repeats, tiling.height(), 1);
    if (!across || !down) return;
    tiling.cuts[tiling.lane_axis] = *across;
    tiling.cuts[tiling.row_axis] = *down;
    tiling.cuts[tiling.march_axis] = Cut::even(frame_.extent[tiling.march_axis], 1);

    const GpuLayout layout(known.chain, tiling, known.lags, known.taps);
    // Without shuffles, neighbours pass through shared memory too.
    const int shared = layout.bytes + 1024 + (target_.dialect == Dialect::opencl ? threads * 8 * 8 : 0);
    const int warps_by_registers = target_.unit_registers / 4 / (32 * needed_registers) * 4;
    tiling.blocks_per_unit = std::min({warps_by_registers * 32 / threads, target_.max_unit_threads / threads, 24,
                                       static_cast<int>(target_.unit_shared_bytes / shared)});
    if (tiling.blocks_per_unit == 0 || shared > target_.block_shared_bytes) return;

    const double instructions = known.operations * tiling.cells * tiling.rows;
    const int period = tiling.marches() ? std::ranges::max(known.lags.window) + 1 : tiling.meets() ? tiling.levels : 4;
    tiling.unroll = target_.dialect == Dialect::opencl ? 1 : period;
    while (tiling.unroll > 1 && tiling.unroll * instructions > longest_loop) tiling.unroll /= 2;
    cut_march(tiling, known, layout);
    tilings_.push_back(tiling);
  }

  /// Tiles are as long as they can be while they fill the chip, in whole waves.
  void cut_march(Tiling& tiling, const Profile& known, const GpuLayout& layout) const {
    const std::int64_t length = frame_.extent[tiling.march_axis];
    const std::int64_t columns = tiling.tiles();
    std::vector<std::int64_t> counts{1};
    const std::int64_t for_probes = std::min<std::int64_t>(request_.chain.probes, target_.units / 4);
    for (const int blocks : {1, 2, 4, tiling.blocks_per_unit, 2 * tiling.blocks_per_unit, 3 * tiling.blocks_per_unit})
      counts.push_back(std::max<std::int64_t>((blocks * target_.units - for_probes) / columns, 1));
    if (request_.options.tile_height > 0 && tiling.row_axis == no_row_axis)
      counts = {ir::ceil_div(length, request_.options.tile_height)};
    Tiling trial = tiling;
    for (const std::int64_t count : counts) {
      trial.cuts[tiling.march_axis] = Cut::even(length, count);
      trial.seconds = seconds(trial, known, layout);
      if (count == counts[0] || trial.seconds < tiling.seconds) tiling = trial;
    }
  }

  [[nodiscard]] double seconds(const Tiling& tiling, const Profile& known, const GpuLayout& layout) const {
    const double cells = tiling.cells * tiling.rows;
    const double warps = tiling.threads() / 32.0;

    // One turn of the loop: the instructions of a warp, and its cycles of the shared memory, which shuffles use too.
    const double shuffles = known.words_across_lanes * tiling.rows;
    const double rim_words =
        tiling.cells * (known.words_across_rows +
                        std::min<double>(known.words_across_rows, known.words_across_rows * tiling.rows / 2.0));
    const double slab_words = tiling.marches() ? 2 * known.input_words * cells : 0;
    const double moves = tiling.marches() && tiling.unroll <= std::ranges::max(known.lags.window)
                             ? known.window_words * cells / tiling.unroll
                             : 0;
    const double traffic = tiling.marches() ? 20 + 12.0 * known.input_words * cells / 4 / tiling.groups : 2;
    const double edges = tiling.cuts[tiling.lane_axis].count == 1 || tiling.meets() || tiling.bands > 1 ? 1.15 : 1;
    const double instructions =
        edges * known.operations * cells + shuffles + (rim_words + slab_words) / 4 + moves + traffic;
    const double throughput = overlapped(instructions / 3.6, 1.3 * (shuffles + rim_words + slab_words));
    const double waits = (tiling.marches() ? 110 : 0) + (layout.rims.empty() ? 0 : 90) +
                         28.0 * (shuffles == 0      ? 0
                                 : tiling.marches() ? tiling.levels
                                                    : std::ssize(known.chain.stages())) +
                         (tiling.meets() ? 500.0 / tiling.levels : 0);
    const double latency = (tiling.marches() || !layout.rims.empty() ? waits : 0.55 * waits) + instructions * 1.1;

    double turns = static_cast<double>(tiling.depth);
    double rows_loaded = 1;
    if (tiling.marches()) {
      rows_loaded = static_cast<double>(tiling.cuts[tiling.march_axis].stride +
                                        tiling.groups * (known.reach[tiling.march_axis].count() - 1));
      turns = rows_loaded + tiling.groups + 4;
    }
    const std::int64_t blocks = tiling.tiles() / (tiling.meets() ? tiling.groups : 1);
    const std::int64_t per_unit = ir::ceil_div(blocks + (tiling.marches() ? 0 : request_.chain.probes), target_.units);
    const auto wave = [&](std::int64_t resident) {
      const double loading =
          tiling.marches() ? 0 : 900 + static_cast<double>(resident) * warps * cells * known.input_words * 16;
      // The busiest of the four schedulers sets the pace.
      const double busy = 4 * std::ceil(static_cast<double>(resident) * warps / 4);
      return resident == 0 ? 0 : loading + turns * overlapped(latency, busy * throughput);
    };
    const std::int64_t full_waves = per_unit / tiling.blocks_per_unit;
    const double cycles =
        static_cast<double>(full_waves) * wave(tiling.blocks_per_unit) + wave(per_unit % tiling.blocks_per_unit);

    // Halos are loaded by tiles that run side by side, so the second finds many of them in the cache.
    const auto frame_cells = static_cast<double>(frame_.cells());
    const double loaded =
        std::max(static_cast<double>(tiling.tiles()) * rows_loaded * tiling.width() * tiling.height(), frame_cells);
    // A thread that stores several packets of a row itself leaves gaps in each store.
    const double gaps = tiling.groups == 1 ? std::max(tiling.cells * known.widest_words / 4.0, 1.0) : 1;
    const double bytes =
        bytes_.loaded * (0.4 * frame_cells + 0.6 * loaded) + bytes_.stored * frame_cells * std::sqrt(gaps);
    double memory = memory_seconds(target_, bytes, footprint(), static_cast<double>(blocks));
    if (tiling.marches()) {
      // Memory answers late, so it only streams at full speed with enough on its way.
      const double on_its_way = static_cast<double>(std::min<std::int64_t>(per_unit, tiling.blocks_per_unit)) *
                                tiling.ahead * layout.slab_bytes;
      memory *= 1 + 4000 / std::max(on_its_way, 1000.0);
    }
    return launch_seconds(target_, blocks) + overlapped(cycles / clock_hertz(target_), memory);
  }

  const TilingRequest& request_;
  ir::Graph& graph_;
  const Frame& frame_;
  const Target& target_;
  Tiling roles_;
  ir::Box needed_;
  CellBytes bytes_;
  std::vector<Tiling> tilings_;
};

}  // namespace

std::vector<Tiling> gpu_tilings(const TilingRequest& request) { return GpuTilings(request).list(); }

}  // namespace shoal::plan
