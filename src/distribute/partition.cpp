#include "distribute/partition.hpp"

#include "distribute/copied_phase.hpp"
#include "distribute/divider.hpp"
#include "distribute/halo_phase.hpp"
#include "distribute/unroll.hpp"

namespace shoal::distribute {
namespace {

using Tasks = std::span<const Task>;

/// A temporary is cut as the arrays of its shape are.
void cut_temporaries(ir::Program& program, int ranks) {
  Divider divider(ranks);
  for (ir::Field& buffer : program.fields) {
    if (buffer.temporary) {
      buffer.layout.parts = divider.parts_of(buffer.layout.shape);
    } else {
      divider.follow(buffer.layout);
    }
  }
}

/// Whether the last of `tasks` can follow the others with no messages between.
bool run_together(ir::Program& program, Tasks tasks, int ranks) {
  const Task& last = tasks.back();
  if (tasks[0].kind == Task::Kind::other || last.kind == Task::Kind::other)
    return tasks[0].kind == last.kind && can_divide(program, tasks, ranks);
  for (const Task& earlier : tasks.first(tasks.size() - 1)) {
    constexpr std::int64_t any_stagger = std::numeric_limits<std::int64_t>::max();
    if (!earlier.cuts.empty() && !last.cuts.empty() && !are_alike(earlier.cuts, last.cuts, any_stagger)) return false;
    for (const int buffer : written_by(program.graph, earlier)) {
      if (std::ranges::any_of(last.far, [&](ir::Value load) { return program.graph[load].id() == buffer; }))
        return false;
    }
  }
  const Halos halos(program, tasks, ranks);
  return halos.fit() && halos.are_cheap();
}

std::vector<Tasks> group(ir::Program& program, Tasks tasks, int ranks) {
  std::vector<Tasks> groups;
  while (!tasks.empty()) {
    std::size_t count = 1;
    while (count < tasks.size() && run_together(program, tasks.first(count + 1), ranks)) ++count;
    groups.push_back(tasks.first(count));
    tasks = tasks.subspan(count);
  }
  return groups;
}

/// For each group, the temporaries that no other has.
std::vector<std::set<int>> scratch_of(const ir::Program& program, const std::vector<Tasks>& groups) {
  std::vector<std::set<int>> scratch(groups.size());
  std::map<int, int> users;
  for (std::size_t at = 0; at < groups.size(); ++at) {
    for (const Task& task : groups[at]) scratch[at].merge(touched_by(program, task));
    for (const int buffer : scratch[at]) ++users[buffer];
  }
  for (std::set<int>& buffers : scratch)
    std::erase_if(buffers, [&](int buffer) { return !program.field(buffer).temporary || users[buffer] > 1; });
  return scratch;
}

std::map<int, int> count_writers(const ir::Graph& graph, const std::vector<Tasks>& groups) {
  std::map<int, int> writers;
  for (const Tasks& group : groups) {
    std::set<int> written;
    for (const Task& task : group) std::ranges::copy(written_by(graph, task), std::inserter(written, written.end()));
    for (const int buffer : written) ++writers[buffer];
  }
  return writers;
}

/// Deepens the halos for as many steps as pays, and returns that number.
std::int64_t deepen(Halos& halos, const Context& context, std::int64_t steps) {
  for (const Task& task : halos.tasks) {
    const auto changes = [&](ir::Value load) { return context.writers.contains(context.program.graph[load].id()); };
    if (task.checks_cells || std::ranges::any_of(task.far, changes)) return 1;
  }
  for (std::int64_t depth = 1; depth < steps; ++depth) {
    Halos deeper = halos;
    const bool grew = deeper.deepen();
    if (!deeper.fit() || !deeper.are_cheap()) return depth;
    halos = deeper;
    if (!grew) break;
  }
  return steps;
}

}  // namespace

Partition partition(ir::Program program, Ranks ranks, std::int64_t steps, bool offers_overlap) {
  cut_temporaries(program, ranks.count);
  program.stages = unrolled(program, program.stages, ranks.count);
  const std::vector<Task> tasks = make_tasks(program, ranks.count);
  const std::vector<Tasks> groups = group(program, tasks, ranks.count);
  Context context{.program = program, .ranks = ranks, .writers = count_writers(program.graph, groups)};
  context.result.store_bytes.resize(program.fields.size());

  const std::vector<std::set<int>> scratch = scratch_of(program, groups);
  for (std::size_t at = 0; at < groups.size(); ++at) {
    if (groups[at][0].kind == Task::Kind::other) {
      context.result.phases.push_back(make_copied_phase(context, groups[at]));
      continue;
    }
    Halos halos(program, groups[at], ranks.count, scratch[at]);
    if (groups.size() == 1) context.result.depth = deepen(halos, context, steps);
    context.result.phases.push_back(make_halo_phase(context, halos, offers_overlap));
  }
  return std::move(context.result);
}

}  // namespace shoal::distribute
