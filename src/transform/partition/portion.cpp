#include "transform/partition/portion.hpp"

namespace shoal::partition {

using ir::Interval;

namespace {

ir::Box window_of(const Context& context, const Halos& halos, const Portion& portion, int array) {
  const ir::Layout& whole = context.layout(array);
  const Cuts cuts = cuts_of(whole, context.ranks.count);
  ir::Box box = box_of(whole, cuts, portion, halos.window);
  for (std::size_t at = 0; at < cuts.size(); ++at) {
    if (!halos.is_periodic[at]) box[cuts[at].axis] = box[cuts[at].axis] & Interval::below(cuts[at].length);
  }
  return aligned(box, whole);
}

}  // namespace

Portion Portion::subdomain_of(const Halos& halos, int rank) {
  constexpr std::int64_t far_away = std::int64_t{1} << 59U;
  Portion subdomain;
  for (std::size_t at = 0; at < halos.cuts.size(); ++at) {
    const Cut& cut = halos.cuts[at];
    subdomain.cells[at] = subdomain.territory[at] = cut.share(rank);
    if (cut.part_of(rank) == 0) subdomain.territory[at].first = -far_away;
    if (cut.part_of(rank) == cut.parts - 1) subdomain.territory[at].last = far_away;
  }
  return subdomain;
}

Portion Portion::piece(const Ranges& inner) const {
  Portion result{inner, inner};
  for (std::size_t cut = 0; cut < inner.size(); ++cut) {
    if (inner[cut].first == cells[cut].first) result.territory[cut].first = territory[cut].first;
    if (inner[cut].last == cells[cut].last) result.territory[cut].last = territory[cut].last;
  }
  return result;
}

ir::Box box_of(const ir::Layout& whole, const Cuts& cuts, const Portion& portion, const Halo& halo) {
  ir::Box box = whole_of(whole.shape);
  for (std::size_t cut = 0; cut < cuts.size(); ++cut) box[cuts[cut].axis] = portion.widened(cut, halo);
  return box;
}

ir::Box range_of(const Halos& halos, const Portion& portion, std::size_t stage) {
  const DividedStage& which = halos.stages[stage];
  ir::Box box = which.box;
  for (std::size_t cut = 0; cut < which.variables.size(); ++cut) {
    Interval& range = box[which.variables[cut]];
    const Interval all = range, wanted = portion.widened(cut, halos.computed[stage]);
    if (which.role == Role::partial) {
      range = all & portion.territory[cut];
    } else if (!halos.is_periodic[cut] || wanted.empty()) {
      range = all & wanted;
    } else {
      const std::int64_t length = halos.cuts[cut].length;
      range = ir::nothing;
      for (std::int64_t image = ir::round_down(wanted.first, length); image <= wanted.last; image += length)
        range = range | (wanted & all.shifted(image));
    }
  }
  return box;
}

std::map<int, Placed> windows_in_place(Context& context, const Halos& halos, const Portion& portion) {
  std::map<int, Placed> windows;
  for (const DividedStage& stage : halos.stages) {
    for (const int array : context.program.named(stage.alone())) {
      const ir::Layout& whole = context.layout(array);
      if (whole.shape.rank() > 0 && !halos.fields.contains(array)) continue;
      const ir::Box window = window_of(context, halos, portion, array);
      windows[array] = halos.scratch.contains(array)
                           ? Placed{Placed::scratch, Patch::alone(whole.type, window, whole.shape.rank())}
                           : context.in_place(array, window);
    }
    if (stage.role != Role::partial) continue;
    const int target = context.program.graph[stage.target].id();
    windows[target] = context.in_place(target, context.owned(target));
  }
  return windows;
}

}  // namespace shoal::partition
