// The constants are fitted to what SHOAL_TUNING prints on an H100.
#include <cmath>
#include <set>

#include "schedule/cost.hpp"
#include "schedule/tiles/gpu/cost.hpp"

namespace shoal::schedule {
namespace {

/// Instructions: to find a thread's cells, and for an access to memory with its address and tests.
constexpr double round_instructions = 24, access_instructions = 4, fetch_instructions = 20;
/// Instructions in a cycle of a multiprocessor; cycles for an instruction of a lone warp, and for a shared word.
constexpr double issue_rate = 2.4, instruction_cycles = 3, shared_word_cycles = 1.4;
/// Cycles for which a warp waits at a barrier, and for a load from the L2 cache.
constexpr double barrier_wait = 250, load_wait = 400;
constexpr int sector_bytes = 32;
/// The share of the halos that the L2 cache no longer has from a neighbouring tile.
constexpr double halo_misses = 0.5;

}  // namespace

RingCost::Round RingCost::round_of(const Tiling& tiling, const GpuRings::Phase& phase) const {
  const Chain& chain = profile_.chain;
  Round round{round_instructions};
  std::set<std::array<std::int64_t, 4>> vectors;
  for (const int stage : phase.stages) {
    round.instructions += profile_.operations_of[stage] * tiling.cells;
    round.instructions +=
        access_instructions * static_cast<double>(std::ranges::count(chain.outputs, stage, &Chain::Output::field));
    round.kept_words += rings_.rings.contains(stage) ? words_of(chain[stage].type) : 0;
    for (const Chain::Tap& tap : profile_.taps[stage]) {
      const int age = profile_.lags.age(stage, tap, tiling.march_axis), words = words_of(chain[tap.field].type);
      for (const int cell : {0, tiling.cells - 1}) {
        const std::int64_t vector = ir::floor_div(cell + tap.offset[tiling.lane_axis], tiling.cells);
        if (rings_.is_in_register(stage, tap.field, age) ||
            !vectors.insert({tap.field, age, tap.offset[tiling.row_axis], vector}).second) {
          continue;
        }
        const bool is_direct = !rings_.rings.contains(tap.field);
        round.instructions += is_direct ? access_instructions : 1;
        round.loaded_words += is_direct ? words : 0;
        round.shared_words += words * tiling.cells;
      }
    }
  }
  round.instructions += round.kept_words;
  round.shared_words += round.kept_words * tiling.cells;
  return round;
}

double RingCost::bytes_moved(const Tiling& tiling) const {
  const auto cells = static_cast<double>(profile_.chain.frame.cells());
  double own = 0, with_halos = 0;
  for (int input = 0; input < profile_.chain.size(); ++input) {
    if (!profile_.chain[input].is_input()) continue;
    const ir::Box& reach = profile_.reaches[input];
    const int size = ir::size_of(profile_.chain[input].type);
    const ir::Interval across = reach[tiling.lane_axis];
    std::int64_t bytes = tiling.width() * size;
    if (tiling.cuts[tiling.lane_axis].count > 1)
      bytes += ir::round_up(-across.first * size, sector_bytes) + ir::round_up(across.last * size, sector_bytes);
    for (const int axis : {tiling.march_axis, tiling.row_axis})
      bytes *= tiling.cuts[axis].stride + reach[axis].count() - 1;
    own += size * cells;
    with_halos += static_cast<double>(bytes * tiling.tiles());
  }
  return profile_.bytes.over(profile_.chain.frame) + halo_misses * (with_halos - own);
}

RingCost::RingCost(const Tiling& tiling, const GpuProfile& profile, const GpuRings& rings)
    : profile_(profile), rings_(rings) {
  constexpr int for_bookkeeping = 32, working = 12;
  int words = 0;
  for (const GpuRings::Phase& phase : rings.phases) {
    const Round& round = rounds_.emplace_back(round_of(tiling, phase));
    words = std::max({words, round.loaded_words, round.kept_words});
  }
  // Each ring has its addresses.
  registers_ = for_bookkeeping + 2 * static_cast<int>(rings.rings.size()) +
               tiling.cells * (words + working * profile.widest_words);
}

bool RingCost::has_room_to_prefetch(const Tiling& tiling, const Target& target) const {
  constexpr int turns_in_cache = 6;
  std::int64_t bytes = 0;
  for (std::size_t at = 0; at < rounds_.size(); ++at)
    bytes += 4 * rounds_[at].loaded_words * rings_.phases[at].patch.cells();
  return turns_in_cache * bytes * tiling.blocks_per_unit * target.units < target.l2_bytes;
}

double RingCost::seconds(const Tiling& tiling, const Target& target) const {
  double latency = barrier_wait, instructions = 0, shared_words = 0;
  for (std::size_t at = 0; at < rounds_.size(); ++at) {
    const GpuRings::Phase& phase = rings_.phases[at];
    const Round& round = rounds_[at];
    const std::int64_t items = phase.patch.cells() / tiling.cells;
    const auto warps = static_cast<double>(ir::ceil_div(items, warp_lanes));
    latency += (phase.waits ? barrier_wait : 0) +
               static_cast<double>(ir::ceil_div(items, tiling.threads())) *
                   (round.instructions * instruction_cycles + (round.loaded_words > 0 ? load_wait : 0));
    instructions += warps * round.instructions;
    shared_words += warps * round.shared_words;
  }
  for (const auto& [field, ring] : rings_.rings) {
    const double words = profile_.chain[field].is_input() ? ring.plane_bytes / 4.0 / warp_lanes : 0;
    instructions += words / vector_words * fetch_instructions;
    shared_words += words;
  }
  const auto cycles_of_turn = [&](std::int64_t blocks) {
    return blocks == 0
               ? 0
               : overlapped(latency, static_cast<double>(blocks) *
                                         overlapped(instructions / issue_rate, shared_words * shared_word_cycles));
  };
  const std::int64_t per_unit = ir::ceil_div(tiling.tiles(), target.units);
  const std::int64_t full_waves = per_unit / tiling.blocks_per_unit;
  const auto turns =
      static_cast<double>(tiling.cuts[tiling.march_axis].stride + profile_.reach[tiling.march_axis].count());
  const double cycles = turns * (static_cast<double>(full_waves) * cycles_of_turn(tiling.blocks_per_unit) +
                                 cycles_of_turn(per_unit % tiling.blocks_per_unit));
  // A block can take little more than its share of the bandwidth, so a wave that is not full wastes some.
  const double crowding = static_cast<double>(per_unit * target.units) / static_cast<double>(tiling.tiles());
  const double moving = memory_seconds(target, bytes_moved(tiling), profile_.bytes.over(profile_.chain.frame),
                                       static_cast<double>(tiling.tiles()));
  return launch_seconds(target, tiling.tiles()) +
         overlapped(cycles / clock_hertz(target), moving * std::sqrt(crowding));
}

}  // namespace shoal::schedule
