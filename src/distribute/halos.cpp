#include "distribute/halos.hpp"

namespace shoal::distribute {

using ir::Interval;

namespace {

std::int64_t width_of(Interval halo) { return std::max(-halo.first, halo.last); }

}  // namespace

Halos::Halos(const ir::Program& program, std::span<const Task> group, int ranks, std::set<int> unkept)
    : tasks(group), scratch(std::move(unkept)), computed(group.size()), program_(&program) {
  const auto add_field = [&](int buffer) { fields[buffer] = cuts_of(program.field(buffer).layout, ranks); };
  for (const Task& task : tasks) {
    if (cuts.empty()) cuts = task.cuts;
    for (std::size_t cut = 0; cut < task.cuts.size(); ++cut) is_ring[cut] |= task.wraps[cut];
    for (const auto& read : task.near) add_field(program.graph[read.first].id());
    if (task.kind != Task::Kind::cells && (task.kind != Task::Kind::swap || task.cuts.empty())) continue;
    for (const int buffer : written_by(program.graph, task)) results.insert(buffer);
  }
  for (const int buffer : results) add_field(buffer);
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
  // A run may end after any step, and each rank must then have its block of each array.
  for (const int field : results) {
    for (std::size_t cut = 0; cut < cuts.size() && !scratch.contains(field); ++cut)
      need(field, cut, {stagger(field, cut), stagger(field, cut)});
  }
  for (std::size_t at = tasks.size(); at-- > 0;) {
    const Halo runs_on = step_back(tasks[at]);
    for (std::size_t cut = 0; cut < cuts.size(); ++cut) computed[at][cut] = computed[at][cut] | runs_on[cut];
  }
  for (const int field : scratch) needed.erase(field);
  return needed != before;
}

/// Turns what is needed after a task into what is needed before it, and returns where it must run.
Halo Halos::step_back(const Task& task) {
  const ir::Graph& graph = program_->graph;
  const ir::Stage& stage = task.stage;
  Halo runs_on{};
  if (task.kind == Task::Kind::swap && !task.cuts.empty()) {
    std::swap(needed[stage.swapped[0]], needed[stage.swapped[1]]);
  } else if (task.kind == Task::Kind::cells) {
    const int target = graph[stage.target].id();
    runs_on = needed[target];
    if (program_->writes_own_cell(stage) && stage.box == program_->field(target).extent()) needed.erase(target);
  } else if (task.kind == Task::Kind::fold) {
    // The first and the last share also take what lies beyond the ends.
    for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
      const Interval all = stage.box[task.variables[cut]];
      runs_on[cut] = {std::min<std::int64_t>(all.first, 0), std::max<std::int64_t>(all.end() - cuts[cut].length, 0)};
    }
  }
  for (const auto& [load, read] : task.near) {
    const int field = graph[load].id();
    for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
      if (task.kind == Task::Kind::record) need(field, cut, {0, std::max<std::int64_t>(stagger(field, cut), 0)});
      for (const ir::Piece& offset : read.offsets[cut]) need(field, cut, runs_on[cut].shifted(offset.value));
    }
  }
  return runs_on;
}

/// In a ring, a task on only some cells runs on all, and leaves the others as they were. Checks must not see those.
bool Halos::can_run_in_ring(std::size_t at, std::size_t cut) const {
  const Task& task = tasks[at];
  if (task.kind != Task::Kind::cells || task.stage.box[task.variables[cut]] == Interval::below(cuts[cut].length))
    return true;
  return program_->writes_own_cell(task.stage) && (!task.checks_cells || width_of(computed[at][cut]) == 0);
}

bool Halos::fit() const {
  for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
    for (std::size_t at = 0; at < tasks.size() && is_ring[cut]; ++at) {
      if (!can_run_in_ring(at, cut)) return false;
    }
    for (const auto& [field, its_cuts] : fields) {
      const std::int64_t skew = std::abs(stagger(field, cut));
      if (width_of(window[cut]) > its_cuts[cut].margin - skew || (is_ring[cut] && skew > 0)) return false;
    }
  }
  return true;
}

bool Halos::are_cheap() const {
  for (std::size_t cut = 0; cut < cuts.size(); ++cut) {
    const std::int64_t most = std::max<std::int64_t>(cuts[cut].length / cuts[cut].parts / 16, 4);
    if (std::ranges::any_of(computed, [&](const Halo& halo) { return width_of(halo[cut]) > most; })) return false;
  }
  return true;
}

}  // namespace shoal::distribute
