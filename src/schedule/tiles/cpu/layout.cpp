#include "schedule/tiles/cpu/layout.hpp"

#include <set>

namespace shoal::schedule {
namespace {

/// A loop that reads more rows keeps their addresses in memory, and has more streams than the prefetchers follow.
constexpr std::size_t most_rows_in_loop = 32;

/// Of fields: each with its age, and its offset across a plane.
using Rows = std::set<std::array<int, 3>>;

/// Adds the rows to those of a loop, unless it has too many already and they bring more than a few.
bool join(Rows& loop, Rows rows) {
  rows.insert(loop.begin(), loop.end());
  if (!loop.empty() && rows.size() > std::max(most_rows_in_loop, loop.size() + 2)) return false;
  loop = std::move(rows);
  return true;
}

}  // namespace

CpuLayout::CpuLayout(const ir::Graph& graph, const Chain& chain, const Tiling& tiling, const Lags& lags)
    : loop_of(chain.fields.size()),
      ring_of(chain.fields.size(), -1),
      steps_on(chain.fields.size()),
      unstored_rows(chain.fields.size()) {
  const std::vector<Read> reads = assign_loops(graph, chain, tiling, lags);
  add_input_rings(chain, tiling, lags, reads);
  add_stage_rings(chain, tiling, lags, reads);
}

/// A stage joins the loop of those that it reads, unless it reads cells which that loop has yet to reach, or the
/// loop is full.
std::vector<CpuLayout::Read> CpuLayout::assign_loops(const ir::Graph& graph, const Chain& chain, const Tiling& tiling,
                                                     const Lags& lags) {
  std::vector<Read> reads;
  std::vector<Rows> rows_of(chain.fields.size());
  for (const int stage : chain.stages()) {
    Rows rows;
    for (const Chain::Tap& tap : chain.taps(graph, chain[stage].value)) {
      const int age = lags.age(stage, tap, tiling.march_axis);
      for (int row = 0; row < tiling.rows; ++row) rows.insert({tap.field, age - row, tap.offset[tiling.row_axis]});
      reads.push_back({stage, tap, age});
      if (chain[tap.field].is_input()) continue;
      const int across = tap.offset[tiling.row_axis];
      const bool lies_ahead = age < tiling.rows && (across > 0 || (across == 0 && tap.offset[tiling.lane_axis] > 0));
      loop_of[stage] = std::max(loop_of[stage], loop_of[tap.field] + (lies_ahead ? 1 : 0));
    }
    while (!join(rows_of[loop_of[stage]], rows)) ++loop_of[stage];
    loops.resize(std::max<std::size_t>(loops.size(), loop_of[stage] + 1));
    loops[loop_of[stage]].push_back(stage);
  }
  return reads;
}

/// How far behind the rows of `replaced` those of `writer` must land in the ring of `output`, so that none replaces a
/// row that is still needed: in this step, or by the step before, whose output that is.
int CpuLayout::least_skew(int writer, int replaced, int output, std::span<const Read> reads, const Tiling& tiling,
                          const Lags& lags) const {
  const int loop = loop_of[writer];
  int skew = 0;
  for (const auto& [stage, tap, age] : reads) {
    const int behind = lags.lag[tap.field] + age - lags.lag[writer];
    const bool comes_after = loop_of[stage] > loop || (loop_of[stage] == loop && tap.offset[tiling.row_axis] < 0);
    if (tap.field == replaced) skew = std::max(skew, behind + (comes_after ? tiling.rows : 0));
    if (tap.field == output) skew = std::max(skew, behind - lags.skew);
  }
  return skew;
}

/// Whether a stage can stay in an array's ring between the input and the output, as when an array is updated twice
/// in a step: the input's rows are dead when the stage's replace them, and those when the output's do.
bool CpuLayout::can_lodge(int stage, const Chain::Output& array, std::span<const Read> reads, const Tiling& tiling,
                          const Lags& lags) const {
  const int ring = ring_of[array.field];
  const bool has_lodger = std::ranges::count(ring_of, ring) > 2;
  return !has_lodger && lags.lag[stage] >= lags.lag[array.input] &&
         least_skew(stage, array.input, array.field, reads, tiling, lags) == 0 &&
         least_skew(array.field, stage, array.field, reads, tiling, lags) <= rings[ring].skew;
}

void CpuLayout::add_ring(const Chain& chain, const Tiling& tiling, int field, Ring ring) {
  ring.start = bytes_per_cell;
  bytes_per_cell += ring.slots * ir::size_of(chain[field].type) * (ring.for_each_step ? tiling.depth : 1);
  ring_of[field] = static_cast<int>(rings.size());
  rings.push_back(ring);
}

/// An input's ring spans the fronts of all steps, and takes the output that succeeds it too.
void CpuLayout::add_input_rings(const Chain& chain, const Tiling& tiling, const Lags& lags,
                                std::span<const Read> reads) {
  for (const int input : chain.inputs()) {
    Ring ring{.slots = (tiling.depth - 1) * lags.skew + lags.window[input] + tiling.rows};
    const Chain::Output* output = tiling.depth > 1 ? chain.successor(input) : nullptr;
    if (output == nullptr) {
      add_ring(chain, tiling, input, ring);
      continue;
    }
    ring.skew = least_skew(output->field, input, output->field, reads, tiling, lags);
    ring.slots += lags.skew + tiling.depth * ring.skew + lags.window[output->field];
    // Without a march there is one row, which at most alternates with one other.
    if (!tiling.marches()) ring.slots = ring.skew + 1;
    add_ring(chain, tiling, input, ring);
    ring_of[output->field] = ring_of[input];
    steps_on[output->field] = 1;
  }
}

/// Another stage needs a ring if a later front, another loop or another row of a plane reads it.
void CpuLayout::add_stage_rings(const Chain& chain, const Tiling& tiling, const Lags& lags,
                                std::span<const Read> reads) {
  std::vector<bool> leaves_loop(chain.fields.size());
  for (const Chain::Output& output : chain.outputs) leaves_loop[output.field] = tiling.depth > 1;
  for (const auto& [stage, tap, age] : reads) {
    if (tap.offset[tiling.row_axis] != 0 || loop_of[stage] != loop_of[tap.field]) leaves_loop[tap.field] = true;
  }
  for (const int stage : chain.stages()) {
    const int window = lags.window[stage];
    if (ring_of[stage] >= 0 || (!leaves_loop[stage] && window == 0)) continue;
    unstored_rows[stage] = leaves_loop[stage] ? 0 : std::max(tiling.rows - window, 0);
    // A window of its own in every step would come from L2, where an array's rows are in L1 already.
    const auto host = std::ranges::find_if(chain.outputs, [&](const Chain::Output& array) {
      return window > 0 && steps_on[array.field] == 1 && chain[array.field].type == chain[stage].type &&
             can_lodge(stage, array, reads, tiling, lags);
    });
    if (host != chain.outputs.end()) {
      ring_of[stage] = ring_of[host->field];
    } else {
      add_ring(chain, tiling, stage, {.slots = window + tiling.rows, .for_each_step = window > 0});
    }
  }
}

SlotSize slot_size(const Chain& chain, const ir::Box& reach, const ir::Box& needed, const Tiling& tiling) {
  const auto cells = [&](int axis) {
    const std::int64_t with_halo = tiling.cuts[axis].stride + tiling.depth * (reach[axis].count() - 1);
    return chain.frame.wraps[axis] ? with_halo : std::min(with_halo, needed[axis].count());
  };
  // The stages of a loop all run over the cells that any of them is needed at, and read from there.
  const std::int64_t margin = ir::round_up(reach[tiling.lane_axis].count() + ir::longest_offset, cpu_tile_multiple);
  // An odd number of cache lines, so that rows fall in different sets.
  const std::int64_t lines = (ir::ceil_div(cells(tiling.lane_axis) + 2 * margin, cpu_tile_multiple) + 2) | 1;
  return {cells(tiling.row_axis) + 2 * (reach[tiling.row_axis].count() - 1), lines * cpu_tile_multiple, margin};
}

}  // namespace shoal::schedule
