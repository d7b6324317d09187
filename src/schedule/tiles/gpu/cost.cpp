// The constants are fitted to what SHOAL_TUNING prints on an H100.
#include "schedule/tiles/gpu/cost.hpp"

#include <cmath>

#include "schedule/cost.hpp"

namespace shoal::schedule {
namespace {

/// Cycles for which a warp waits: at a march's barrier, for halos, for a round of shuffles, and at a meeting.
constexpr int barrier_wait = 110, halo_wait = 90;
constexpr double shuffle_wait = 28, meeting_wait = 500;
/// The share of its waits that a warp feels if it has no barrier.
constexpr double felt_without_barriers = 0.55;
/// Instructions in a cycle of a multiprocessor; cycles for an instruction of a lone warp, and for a shared word.
constexpr double issue_rate = 3.6, instruction_cycles = 1.1, shared_word_cycles = 1.3;
/// Instructions of a turn besides its cells: in a march, for each of its copies, and in a resident tile.
constexpr double march_overhead = 20, copy_instructions = 12, resident_overhead = 2;
/// For a load straight from memory, with its address and the wait that few warps can't hide.
constexpr double direct_load_instructions = 12;
/// The work of a tile that tests for the sides, over that of one that need not.
constexpr double side_factor = 1.15;
/// The same for the slowest tile of a chain that divides: zeros and NaNs, on dry land or past a side, take a detour.
constexpr double detour_factor = 1.3;
/// With more inputs than this, a plane's copies and windows crowd the registers, and it slows in proportion.
constexpr double few_inputs = 6;
/// Cycles to fill a resident tile: once, and for each word of each warp.
constexpr double filling_cycles = 900, filling_cycles_per_word = 16;
/// Tiles that run side by side load each other's halos, so the second finds some of them in the cache.
constexpr double halo_hits = 0.4, halo_misses = 0.6;
/// Memory answers late. With this many bytes on their way to a multiprocessor, it streams at half its speed.
constexpr double half_speed_bytes = 4000;

/// The cycles of one turn of a warp's loop.
struct Turn {
  double latency;     ///< If it has the multiprocessor to itself.
  double throughput;  ///< For which it keeps the multiprocessor busy.
};

double cycles_waiting(const Tiling& tiling, const GpuProfile& profile, const GpuLayout& layout) {
  const std::int64_t stages_in_turn = tiling.marches() ? tiling.levels : std::ssize(profile.chain.stages());
  const std::int64_t shuffle_rounds = profile.words_across_lanes == 0 ? 0 : stages_in_turn;
  const double waits = (tiling.marches() ? barrier_wait : 0) + (layout.halos.empty() ? 0 : halo_wait) +
                       shuffle_wait * static_cast<double>(shuffle_rounds) +
                       (tiling.meets() ? meeting_wait / tiling.levels : 0);
  return tiling.marches() || !layout.halos.empty() ? waits : felt_without_barriers * waits;
}

Turn cycles_of_turn(const Tiling& tiling, const GpuProfile& profile, const GpuLayout& layout) {
  const double cells = tiling.cells * tiling.rows;
  const double shuffles = profile.words_across_lanes * tiling.rows;
  const double words_shown = std::min<double>(profile.words_across_rows, profile.words_across_rows * tiling.rows / 2.0);
  const double halo_words = tiling.cells * (profile.words_across_rows + words_shown);
  const double tile_words = tiling.marches() ? 2 * profile.input_words * cells : 0;
  const bool shifts_windows = tiling.marches() && tiling.unroll <= std::ranges::max(profile.lags.window);
  const double moves = shifts_windows ? profile.window_words * cells / tiling.unroll : 0;
  const double overhead =
      tiling.marches() ? march_overhead + copy_instructions * profile.input_words * cells / vector_words / tiling.groups
                       : resident_overhead;
  const bool is_at_side = tiling.cuts[tiling.lane_axis].count == 1 || tiling.meets() || tiling.bands > 1;
  const double instructions = (is_at_side ? side_factor : 1) * profile.operations * cells + shuffles +
                              (halo_words + tile_words) / vector_words + moves + overhead;
  // Shuffles take cycles of the shared memory too.
  return {
      .latency = cycles_waiting(tiling, profile, layout) + instructions * instruction_cycles,
      .throughput = overlapped(instructions / issue_rate, shared_word_cycles * (shuffles + halo_words + tile_words))};
}

/// The rows or planes that a tile loads, halo and all.
double rows_loaded(const Tiling& tiling, const GpuProfile& profile) {
  if (!tiling.marches()) return 1;
  const int axis = tiling.march_axis;
  return static_cast<double>(tiling.cuts[axis].stride + tiling.groups * (profile.reach[axis].count() - 1));
}

/// For a multiprocessor to run so many blocks at once.
double cycles_of_wave(const Tiling& tiling, const GpuProfile& profile, const Turn& turn, std::int64_t blocks) {
  constexpr int turns_to_start = 4;
  if (blocks == 0) return 0;
  const double warps = static_cast<double>(blocks) * tiling.threads() / warp_lanes;
  const double words = warps * tiling.cells * tiling.rows * profile.input_words;
  const double filling = tiling.marches() ? 0 : filling_cycles + words * filling_cycles_per_word;
  const double turns = tiling.marches() ? rows_loaded(tiling, profile) + tiling.groups + turns_to_start
                                        : static_cast<double>(tiling.depth);
  // The busiest scheduler sets the pace.
  const double busy = warp_schedulers * std::ceil(warps / warp_schedulers);
  return filling + turns * overlapped(turn.latency, busy * turn.throughput);
}

double bytes_moved(const Tiling& tiling, const GpuProfile& profile) {
  const auto cells = static_cast<double>(profile.chain.frame.cells());
  const double with_halos = std::max(
      static_cast<double>(tiling.tiles()) * rows_loaded(tiling, profile) * tiling.width() * tiling.height(), cells);
  // A thread that stores several vectors of a row itself leaves gaps in each store.
  const double vectors =
      tiling.groups == 1 ? std::max(tiling.cells * profile.widest_words / double{vector_words}, 1.0) : 1;
  return profile.bytes.loaded * (halo_hits * cells + halo_misses * with_halos) +
         (profile.bytes.stored + profile.bytes.each_turn * static_cast<double>(tiling.depth)) * cells *
             std::sqrt(vectors);
}

}  // namespace

GpuProfile profile_of(const TilingRequest& request, const Tiling& tiling) {
  ir::Graph& graph = request.program.graph;
  GpuProfile profile{.chain = unrolled(graph, request.chain, tiling.granule())};
  const Chain& chain = profile.chain;
  profile.lags = choose_lags(graph, chain, tiling.march_axis, tiling.groups > 1, true);
  profile.taps = taps_by_field(graph, chain);
  profile.reaches = chain.reaches(graph);
  profile.reach = chain.reach(graph);
  profile.bytes = cell_bytes(request.program, request.chain);
  const OperationCosts costs{double_cost(request.target), direct_load_instructions, direct_load_instructions};
  profile.operations = operations_per_cell(graph, chain, costs);
  profile.words_across_lanes = words_crossing(graph, chain, tiling.lane_axis);
  profile.words_across_rows = words_crossing(graph, chain, tiling.row_axis);
  for (int field = 0; field < chain.size(); ++field) {
    const int words = words_of(chain[field].type);
    profile.operations_of.push_back(operations_of(graph, chain, field, costs));
    for (const ir::Value part : graph.walk_to_loads({&chain[field].value, 1})) {
      const bool divides = graph[part].op == ir::Op::div || graph[part].op == ir::Op::sqrt;
      profile.divides = profile.divides || (divides && graph[part].varies_with(tiling.lane_axis));
    }
    profile.inputs += chain[field].is_input() ? 1 : 0;
    profile.input_words += chain[field].is_input() ? words : 0;
    profile.window_words += words * profile.lags.window[field];
    profile.widest_words = std::max(profile.widest_words, words);
  }
  for (const Chain::Sink& sink : chain.sinks)
    profile.window_words += sink.kind == Chain::Sink::Kind::column_sums ? 2 : 0;
  return profile;
}

int estimated_registers(const Tiling& tiling, const GpuProfile& profile) {
  constexpr double for_bookkeeping = 32, most_working = 12, relay_copy = 8, relay_factor = 1.06;
  const double working =
      std::min(0.5 * std::sqrt(profile.operations / tiling.granule()), most_working) * profile.widest_words;
  const double per_cell = profile.window_words + profile.input_words + working;
  const double cells = tiling.cells * tiling.rows;
  const double copies = tiling.marches() ? std::ceil(profile.input_words * cells / vector_words / tiling.groups) : 0;
  const double for_cells =
      tiling.groups > 1 ? relay_copy * copies + relay_factor * per_cell * cells : copies + per_cell * cells;
  return static_cast<int>(for_bookkeeping + for_cells);
}

double estimated_seconds(const Tiling& tiling, const GpuProfile& profile, const GpuLayout& layout,
                         const Target& target) {
  const std::int64_t blocks = tiling.tiles() / (tiling.meets() ? tiling.groups : 1);
  const std::int64_t per_unit = ir::ceil_div(blocks, target.units);
  const std::int64_t full_waves = per_unit / tiling.blocks_per_unit;
  const Turn turn = cycles_of_turn(tiling, profile, layout);
  const double cycles =
      static_cast<double>(full_waves) * cycles_of_wave(tiling, profile, turn, tiling.blocks_per_unit) +
      cycles_of_wave(tiling, profile, turn, per_unit % tiling.blocks_per_unit) +
      (profile.divides && tiling.threads() == warp_lanes ? detour_factor - 1 : 0) *
          cycles_of_wave(tiling, profile, turn, std::min<std::int64_t>(per_unit, tiling.blocks_per_unit));

  const double footprint = profile.bytes.over(profile.chain.frame);
  double moving = memory_seconds(target, bytes_moved(tiling, profile), footprint, static_cast<double>(blocks));
  if (tiling.marches()) {
    const auto resident = static_cast<double>(std::min<std::int64_t>(per_unit, tiling.blocks_per_unit));
    moving *= 1 + half_speed_bytes / std::max(resident * tiling.ahead * layout.tile_bytes, half_speed_bytes / 4);
  }
  const double crowding = tiling.marches() && tiling.bands > 1 ? std::max(profile.inputs / few_inputs, 1.0) : 1;
  return launch_seconds(target, blocks) + crowding * overlapped(cycles / clock_hertz(target), moving);
}

}  // namespace shoal::schedule
