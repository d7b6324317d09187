#include "schedule/tiles/gpu/rings.hpp"

#include <ranges>
#include <set>
#include <utility>

namespace shoal::schedule {
namespace {

constexpr int no_phase = -1;

/// A stage comes after those whose neighbours it reads. One that needs no other of its phase waits for its readers,
/// and so may need no ring.
std::vector<int> choose_phases(const Chain& chain, std::span<const std::vector<Chain::Tap>> taps) {
  std::vector<int> phase(chain.fields.size(), no_phase), latest(chain.fields.size(), chain.size());
  const auto distance = [](const Chain::Tap& tap) { return tap.offset == Offset{} ? 0 : 1; };
  const std::vector<int> stages = chain.stages();
  for (const int stage : stages) {
    phase[stage] = 0;
    for (const Chain::Tap& tap : taps[stage]) phase[stage] = std::max(phase[stage], phase[tap.field] + distance(tap));
  }
  for (const int stage : stages | std::views::reverse) {
    const auto is_beside = [&](const Chain::Tap& tap) { return phase[tap.field] == phase[stage]; };
    if (latest[stage] < chain.size() && std::ranges::none_of(taps[stage], is_beside)) phase[stage] = latest[stage];
    for (const Chain::Tap& tap : taps[stage])
      latest[tap.field] = std::min(latest[tap.field], phase[stage] - distance(tap));
  }
  return phase;
}

}  // namespace

GpuRings::GpuRings(const Chain& chain, const Tiling& tiling, const Lags& lags,
                   std::span<const std::vector<Chain::Tap>> taps)
    : phase_of(choose_phases(chain, taps)), phases(static_cast<std::size_t>(std::ranges::max(phase_of)) + 1) {
  const auto keep = [&](int field, int age) { rings[field].planes = std::max(rings[field].planes, age + 1); };

  std::map<int, std::set<std::tuple<int, int, Offset>>> loads;  // Of each input: the phase, age and offset.
  for (const int stage : chain.stages()) {
    Phase& phase = phases[phase_of[stage]];
    phase.stages.push_back(stage);
    for (Chain::Tap tap : taps[stage]) {
      const int age = lags.age(stage, tap, tiling.march_axis);
      tap.offset[tiling.march_axis] = 0;
      if (chain[tap.field].is_input()) {
        loads[tap.field].emplace(phase_of[stage], age, tap.offset);
      } else if (!is_in_register(stage, tap.field, age)) {
        keep(tap.field, age);
        phase.waits = phase.waits || age == 0;
      }
    }
  }
  for (const auto& [input, reads] : loads) {
    // What is overwritten in place must be safe in its ring by then.
    const Chain::Output* output = chain.successor(input);
    const bool is_late = output != nullptr && tiling.depth == 1 && std::ranges::any_of(reads, [&](const auto& read) {
                           return std::get<0>(read) != phase_of[output->field] || std::get<1>(read) > 0;
                         });
    if (!is_late && (reads.size() == 1 || chain[input].type == DType::boolean)) continue;
    for (const auto& read : reads) keep(input, std::get<1>(read) + 1);  // One more is on its way.
  }
}

void GpuRings::lay_out(const Chain& chain, const Tiling& tiling, std::span<const ir::Box> reaches) {
  const auto patch_of = [&](int field, int multiple) {
    const ir::Interval down = reaches[field][tiling.row_axis], across = reaches[field][tiling.lane_axis];
    return Patch{{down.first, tiling.height() - 1 + down.last},
                 {ir::round_down(across.first, multiple), ir::round_up(tiling.width() + across.last, multiple) - 1}};
  };
  Patch all;
  for (int field = 0; field < chain.size(); ++field) all.include(patch_of(field, vector_words));
  for (Phase& phase : phases) {
    phase.patch = {};
    for (const int stage : phase.stages) phase.patch.include(patch_of(stage, tiling.cells));
  }
  // For cells that nobody needs, a phase reads beyond a ring's patch. That must still be shared memory.
  const std::int64_t halo_rows = all.rows.count() - tiling.height(),
                     halo_columns = all.columns.count() - tiling.width();
  std::int64_t margin = 0;
  for (auto& [field, ring] : rings) {
    const int size = ir::size_of(chain[field].type);
    ring.patch = patch_of(field, chain[field].is_input() ? vector_words : tiling.cells);
    ring.plane_bytes = static_cast<int>(ir::round_up(ring.patch.cells() * size, 16));
    margin = std::max(margin, 2 * (halo_rows * ring.patch.columns.count() + halo_columns + vector_words) * size);
  }
  bytes = static_cast<int>(ir::round_up(margin, 16));
  for (Ring& ring : rings | std::views::values)
    ring.start = std::exchange(bytes, bytes + ring.planes * ring.plane_bytes);
  bytes += static_cast<int>(margin);
}

}  // namespace shoal::schedule
