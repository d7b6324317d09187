#include "distribute/region.hpp"

namespace shoal::distribute {

using ir::Interval;

namespace {

ir::Box window_of(const Context& context, const Halos& halos, const Region& region, int array) {
  const ir::Layout& whole = context.layout(array);
  const Cuts cuts = cuts_of(whole, context.ranks.count);
  ir::Box box = box_of(whole, cuts, region, halos.window);
  for (std::size_t at = 0; at < cuts.size(); ++at) {
    if (!halos.is_ring[at]) box[cuts[at].axis] = box[cuts[at].axis] & Interval::below(cuts[at].length);
  }
  return aligned(box, whole.shape.rank());
}

}  // namespace

Region Region::block_of(const Halos& halos, int rank) {
  constexpr std::int64_t far_away = std::int64_t{1} << 59U;
  Region block;
  for (std::size_t at = 0; at < halos.cuts.size(); ++at) {
    const Cut& cut = halos.cuts[at];
    block.cells[at] = block.territory[at] = cut.share(rank);
    if (cut.part_of(rank) == 0) block.territory[at].first = -far_away;
    if (cut.part_of(rank) == cut.parts - 1) block.territory[at].last = far_away;
  }
  return block;
}

Region Region::piece(const Ranges& inner) const {
  Region result{inner, inner};
  for (std::size_t cut = 0; cut < inner.size(); ++cut) {
    if (inner[cut].first == cells[cut].first) result.territory[cut].first = territory[cut].first;
    if (inner[cut].last == cells[cut].last) result.territory[cut].last = territory[cut].last;
  }
  return result;
}

ir::Box box_of(const ir::Layout& whole, const Cuts& cuts, const Region& region, const Halo& halo) {
  ir::Box box = whole_of(whole.shape);
  for (std::size_t cut = 0; cut < cuts.size(); ++cut) box[cuts[cut].axis] = region.widened(cut, halo);
  return box;
}

ir::Box range_of(const Halos& halos, const Region& region, std::size_t task) {
  const Task& which = halos.tasks[task];
  ir::Box box = which.stage.box;
  for (std::size_t cut = 0; cut < which.variables.size(); ++cut) {
    Interval& range = box[which.variables[cut]];
    const Interval all = range, wanted = region.widened(cut, halos.computed[task]);
    if (which.kind == Task::Kind::fold) {
      range = all & region.territory[cut];
    } else if (!halos.is_ring[cut] || wanted.empty()) {
      range = all & wanted;
    } else {
      const std::int64_t length = halos.cuts[cut].length;
      range = ir::nothing;
      for (std::int64_t lap = ir::round_down(wanted.first, length); lap <= wanted.last; lap += length)
        range = range | (wanted & all.shifted(lap));
    }
  }
  return box;
}

std::map<int, Placed> windows_in_place(Context& context, const Halos& halos, const Region& region) {
  std::map<int, Placed> windows;
  for (const Task& task : halos.tasks) {
    for (const int array : touched_by(context.program, task)) {
      const ir::Layout& whole = context.layout(array);
      if (whole.shape.rank() > 0 && !halos.fields.contains(array)) continue;
      const ir::Box window = window_of(context, halos, region, array);
      windows[array] = halos.scratch.contains(array)
                           ? Placed{Placed::scratch, Part::alone(whole.type, window, whole.shape.rank())}
                           : context.in_place(array, window);
    }
    if (task.kind != Task::Kind::fold) continue;
    const int target = context.program.graph[task.stage.target].id();
    windows[target] = context.in_place(target, context.owned(target));
  }
  return windows;
}

}  // namespace shoal::distribute
