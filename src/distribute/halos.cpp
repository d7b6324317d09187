#include "distribute/halos.hpp"

#include "plan/normalize.hpp"

namespace shoal::distribute {

using ir::Interval;

Halos::Halos(const ir::Program& program, std::span<const Task> tasks, int ranks, std::set<int> scratch)
    : computed(tasks.size()), program_(&program), tasks_(tasks), ranks_(ranks), scratch_(std::move(scratch)) {
  for (const Task& task : tasks) {
    if (rows == 0) rows = task.rows;
    is_ring |= task.wraps;
    for (const auto& read : task.near) fields.insert(program.graph[read.first].id());
    if (task.kind != Task::Kind::rows && (task.kind != Task::Kind::swap || task.rows == 0)) continue;
    for (const int buffer : written_by(program.graph, task)) results_.insert(buffer);
  }
  fields.insert(results_.begin(), results_.end());
  deepen();
}

void Halos::need(int buffer, Interval halo) {
  Interval& known = needed[buffer];
  known = known | halo;
  window = window | known;
}

bool Halos::deepen() {
  const std::map<int, Interval> before = needed;
  // A run may end after any step, and each rank must then have its share of each array.
  for (const int buffer : results_) {
    if (!scratch_.contains(buffer)) need(buffer, {stagger(buffer), stagger(buffer)});
  }
  for (std::size_t at = tasks_.size(); at-- > 0;) step_back(tasks_[at], computed[at]);
  for (const int buffer : scratch_) needed.erase(buffer);
  return needed != before;
}

/// Turns what is needed after a task into what is needed before it.
void Halos::step_back(const Task& task, Interval& runs_on) {
  const ir::Graph& graph = program_->graph;
  const ir::Statement& statement = task.statement;
  Interval here;
  if (task.kind == Task::Kind::swap && task.rows > 0) {
    std::swap(needed[statement.swapped[0]], needed[statement.swapped[1]]);
  } else if (task.kind == Task::Kind::rows) {
    const int target = graph[statement.target].id();
    here = needed[target];
    if (plan::writes_own_cell(graph, statement) && statement.box == plan::extent_of(program_->buffer(target)))
      needed.erase(target);
  } else if (task.kind == Task::Kind::fold) {
    // The first and the last rank also take what lies beyond the ends.
    const Interval folded = statement.box[task.variable];
    here = {std::min<std::int64_t>(folded.first, 0), std::max<std::int64_t>(folded.end() - rows, 0)};
  }
  runs_on = runs_on | here;
  for (const auto& [load, read] : task.near) {
    const int buffer = graph[load].id();
    if (task.kind == Task::Kind::record) need(buffer, {0, std::max<std::int64_t>(stagger(buffer), 0)});
    for (const plan::Piece& offset : read.offsets) need(buffer, here.shifted(offset.value));
  }
}

/// In a ring, a task on only some rows runs on all, and leaves the others as they were.
bool Halos::can_run_in_ring(const Task& task) const {
  if (task.checks_rows) return false;
  return task.kind != Task::Kind::rows || task.statement.box[task.variable] == Interval::below(rows) ||
         plan::writes_own_cell(program_->graph, task.statement);
}

bool Halos::fit() const {
  if (is_ring && !std::ranges::all_of(tasks_, [&](const Task& task) { return can_run_in_ring(task); })) return false;
  return std::ranges::all_of(fields, [&](int buffer) {
    const std::int64_t room = margin_of(rows + stagger(buffer), ranks_) - std::abs(stagger(buffer));
    return std::max(-window.first, window.last) <= room && !(is_ring && stagger(buffer) != 0);
  });
}

bool Halos::are_cheap() const {
  const std::int64_t most = std::max<std::int64_t>(rows / ranks_ / 16, 4);
  return std::ranges::all_of(computed, [&](Interval halo) { return std::max(-halo.first, halo.last) <= most; });
}

}  // namespace shoal::distribute
