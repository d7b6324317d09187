#include "plan/cpu_layout.hpp"

namespace shoal::plan {
namespace {

/// A tap, and how many rows before the newest of its field it lies.
struct Read {
  int stage;
  Chain::Tap tap;
  int age;
};

}  // namespace

CpuLayout::CpuLayout(const ir::Graph& graph, const Chain& chain, const Tiling& tiling, const Lags& lags)
    : sweep_of(chain.fields.size()), ring_of(chain.fields.size(), -1), steps_on(chain.fields.size()) {
  std::vector<Read> reads;
  for (const int stage : chain.stages()) {
    for (const Chain::Tap& tap : chain.taps(graph, chain[stage].value)) {
      const Read& read =
          reads.emplace_back(Read{stage, tap, lags.lag[stage] - tap.offset[tiling.march_axis] - lags.lag[tap.field]});
      if (chain[tap.field].is_input()) continue;
      const int across = tap.offset[tiling.row_axis];
      const bool lies_ahead =
          read.age < tiling.rows && (across > 0 || (across == 0 && tap.offset[tiling.lane_axis] > 0));
      sweep_of[stage] = std::max(sweep_of[stage], sweep_of[tap.field] + (lies_ahead ? 1 : 0));
    }
    sweeps.resize(std::max<std::size_t>(sweeps.size(), sweep_of[stage] + 1));
    sweeps[sweep_of[stage]].push_back(stage);
  }

  const auto add_ring = [&](int field, Ring ring) {
    ring.element_bytes = ir::size_of(chain[field].type);
    ring.start = bytes_per_cell;
    bytes_per_cell += ring.slots * ring.element_bytes * (ring.for_each_step ? tiling.depth : 1);
    ring_of[field] = static_cast<int>(rings.size());
    rings.push_back(ring);
  };
  for (const int input : chain.inputs()) {
    Ring ring{.slots = (tiling.depth - 1) * lags.advance + lags.window[input] + tiling.rows};
    const Chain::Output* output = tiling.depth > 1 ? chain.successor(input) : nullptr;
    if (output == nullptr) {
      add_ring(input, ring);
      continue;
    }
    const int next = output->field;
    for (const auto& [stage, tap, age] : reads) {
      const int behind = lags.lag[tap.field] + age - lags.lag[next];
      const bool comes_after =
          sweep_of[stage] > sweep_of[next] || (sweep_of[stage] == sweep_of[next] && tap.offset[tiling.row_axis] < 0);
      if (tap.field == input) ring.skew = std::max(ring.skew, behind + (comes_after ? tiling.rows : 0));
      if (tap.field == next) ring.skew = std::max(ring.skew, behind - lags.advance);
    }
    ring.slots += lags.advance + tiling.depth * ring.skew + lags.window[next];
    // Without a march there is one row, which at most alternates with one other.
    if (!tiling.marches()) ring.slots = ring.skew + 1;
    add_ring(input, ring);
    ring_of[next] = ring_of[input];
    steps_on[next] = 1;
  }

  std::vector<bool> leaves_sweep(chain.fields.size());
  for (const Chain::Output& output : chain.outputs) leaves_sweep[output.field] = true;
  for (const auto& [stage, tap, age] : reads) {
    if (tap.offset[tiling.row_axis] != 0 || sweep_of[stage] != sweep_of[tap.field]) leaves_sweep[tap.field] = true;
  }
  for (const int stage : chain.stages()) {
    const int window = lags.window[stage];
    if (ring_of[stage] >= 0 || (!leaves_sweep[stage] && window == 0)) continue;
    add_ring(stage, {.slots = window + tiling.rows,
                     .for_each_step = window > 0,
                     .unstored_rows = leaves_sweep[stage] ? 0 : std::max(tiling.rows - window, 0)});
  }
}

SlotSize slot_size(const Chain& chain, const ir::Box& reach, const ir::Box& needed, const Tiling& tiling) {
  const auto cells = [&](int axis) {
    const std::int64_t with_halo = tiling.cuts[axis].stride + tiling.depth * (reach[axis].count() - 1);
    return chain.frame.wraps[axis] ? with_halo : std::min(with_halo, needed[axis].count());
  };
  // The stages of a sweep all run over the cells that any of them is needed at, and read from there.
  const std::int64_t margin = ir::round_up(reach[tiling.lane_axis].count() + longest_offset, cpu_tile_multiple);
  // An odd number of cache lines, so that rows fall in different sets.
  const std::int64_t lines = (ir::ceil_div(cells(tiling.lane_axis) + 2 * margin, cpu_tile_multiple) + 2) | 1;
  return {cells(tiling.row_axis) + 2 * (reach[tiling.row_axis].count() - 1), lines * cpu_tile_multiple, margin};
}

}  // namespace shoal::plan
