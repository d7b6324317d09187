#include "transform/partition/halos.hpp"

namespace shoal::partition {

using ir::Interval;

namespace {

/// A halo this wide costs less to compute twice than the messages that it saves, in any share.
constexpr std::int64_t always_cheap = 4;

std::int64_t width_of(Interval halo) { return std::max(-halo.first, halo.last); }

}  // namespace

Halos::Halos(const ir::Program& program, std::span<const DividedStage> group, int ranks, std::set<int> unkept)
    : stages(group), scratch(std::move(unkept)), computed(group.size()), program_(&program) {
  const auto add_field = [&](int field) { fields[field] = cuts_of(program.field(field).layout, ranks); };
  for (const DividedStage& stage : stages) {
    if (cuts.empty()) cuts = stage.cuts;
    for (std::size_t cut = 0; cut < stage.cuts.size(); ++cut) is_periodic[cut] |= stage.wraps[cut];
    for (const auto& read : stage.near) add_field(program.graph[read.first].id());
    if (stage.role != Role::cells && (stage.role != Role::swap || stage.cuts.empty())) continue;
    for (const int field : program.written(stage.alone())) results.insert(field);
  }
  for (const int field : results) add_field(field);
  deepen();
}

std::int64_t Halos::stagger(int field, std::size_t cut) const {
  return fields.at(field)[cut].length - cuts[cut].length;
}

void Halos::need(int field, std::size_t cut, Interval halo) {
  Interval& known = needed[field][cut];
  known = known | halo;
  window[cut] = window[cut] | known;
}

bool Halos::deepen() {
  const std::map<int, Halo> before = needed;
  // A run may end after any step, and each rank must then have its subdomain of each array.
  for (const int field : results) {
    for (std::size_t cut = 0; cut < cuts.size() && !scratch.contains(field); ++cut)
      need(field, cut, {stagger(field, cut), stagger(field, cut)});
  }
  for (std::size_t at = stages.size(); at-- > 0;) {
    const Halo runs_on = step_back(stages[at]);
    for (std::size_t cut = 0; cut < cuts.size(); ++cut) computed[at][cut] = computed[at][cut] | runs_on[cut];
  }
  for (const int field : scratch) needed.erase(field);
  return needed != before;
}

/// Turns what is needed after a stage into what is needed before it, and returns where it must run.
Halo Halos::step_back(const DividedStage& stage) {
  const ir::Graph& graph = program_->graph;

  Halo runs_on{};
  if (stage.role == Role::swap && !stage.cuts.empty()) {
    std::swap(needed[stage.swapped[0]], needed[stage.swapped[1]]);
  } else if (stage.role == Role::cells) {
    const int target = graph[stage.target].id();
    runs_on = needed[target];
    if (program_->writes_own_cell(stage) && stage.box.has_points_of(program_->field(target).extent()))
      needed.erase(target);
  } else if (stage.role == Role::partial) {
    // The first and the last share also take what lies beyond the ends.
    for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
      const Interval all = stage.box[stage.variables[cut]];
      runs_on[cut] = {std::min<std::int64_t>(all.first, 0), std::max<std::int64_t>(all.end() - cuts[cut].length, 0)};
    }
  }
  for (const auto& [load, read] : stage.near) {
    const int field = graph[load].id();
    for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
      if (stage.role == Role::log) need(field, cut, {0, std::max<std::int64_t>(stagger(field, cut), 0)});
      for (const ir::Piece& offset : read.offsets[cut]) need(field, cut, runs_on[cut].shifted(offset.value));
    }
  }
  return runs_on;
}

/// Along a periodic cut, a stage on only some cells runs on all, and leaves the others as they were. Checks must not
/// see those.
bool Halos::can_wrap_around(std::size_t at, std::size_t cut) const {
  const DividedStage& stage = stages[at];
  if (stage.role != Role::cells || stage.box[stage.variables[cut]] == Interval::below(cuts[cut].length)) return true;
  return program_->writes_own_cell(stage) && (!stage.checks_cells || width_of(computed[at][cut]) == 0);
}

bool Halos::fit() const {
  for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
    for (std::size_t at = 0; at < stages.size() && is_periodic[cut]; ++at) {
      if (!can_wrap_around(at, cut)) return false;
    }
    for (const auto& [field, its_cuts] : fields) {
      const std::int64_t skew = std::abs(stagger(field, cut));
      if (width_of(window[cut]) > its_cuts[cut].margin - skew || (is_periodic[cut] && skew > 0)) return false;
    }
  }
  return true;
}

bool Halos::are_cheap() const {
  for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
    const std::int64_t most = std::max(cuts[cut].length / cuts[cut].parts / share_per_halo, always_cheap);
    if (std::ranges::any_of(computed, [&](const Halo& halo) { return width_of(halo[cut]) > most; })) return false;
  }
  return true;
}

}  // namespace shoal::partition
