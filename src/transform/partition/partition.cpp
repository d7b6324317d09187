#include "transform/partition/partition.hpp"

#include "transform/partition/copied_phase.hpp"
#include "transform/partition/decomposer.hpp"
#include "transform/partition/halo_phase.hpp"
#include "transform/partition/unroll.hpp"

namespace shoal::partition {
namespace {

using Group = std::span<const DividedStage>;

/// A temporary is cut as the arrays of its shape are.
void cut_temporaries(ir::Program& program, int ranks) {
  Decomposer decomposer(ranks);
  for (ir::Field& field : program.fields) {
    if (field.temporary) {
      field.layout.parts = decomposer.parts_of(field.layout.shape);
    } else {
      decomposer.follow(field.layout);
    }
  }
}

/// Whether the last of `stages` can follow the others with no messages between.
bool run_together(ir::Program& program, Group stages, int ranks) {
  const DividedStage& last = stages.back();
  if (stages[0].role == Role::other || last.role == Role::other)
    return stages[0].role == last.role && can_divide(program, stages, ranks);
  for (const DividedStage& earlier : stages.first(stages.size() - 1)) {
    constexpr std::int64_t any_stagger = std::numeric_limits<std::int64_t>::max();
    if (!earlier.cuts.empty() && !last.cuts.empty() && !are_alike(earlier.cuts, last.cuts, any_stagger)) return false;
    for (const int field : program.written(earlier.alone())) {
      if (std::ranges::any_of(last.far, [&](ir::Value load) { return program.graph[load].id() == field; }))
        return false;
    }
  }
  const Halos halos(program, stages, ranks);
  return halos.fit() && halos.are_cheap();
}

std::vector<Group> group(ir::Program& program, Group stages, int ranks) {
  std::vector<Group> groups;
  while (!stages.empty()) {
    std::size_t count = 1;
    while (count < stages.size() && run_together(program, stages.first(count + 1), ranks)) ++count;
    groups.push_back(stages.first(count));
    stages = stages.subspan(count);
  }
  return groups;
}

/// For each group, the temporaries that no other has.
std::vector<std::set<int>> scratch_of(const ir::Program& program, const std::vector<Group>& groups) {
  std::vector<std::set<int>> scratch(groups.size());
  std::map<int, int> users;
  for (std::size_t at = 0; at < groups.size(); ++at) {
    for (const DividedStage& stage : groups[at]) scratch[at].merge(program.named(stage.alone()));
    for (const int field : scratch[at]) ++users[field];
  }
  for (std::set<int>& fields : scratch)
    std::erase_if(fields, [&](int field) { return !program.field(field).temporary || users[field] > 1; });
  return scratch;
}

std::map<int, int> count_writers(const ir::Program& program, const std::vector<Group>& groups) {
  std::map<int, int> writers;
  for (const Group& group : groups) {
    std::set<int> written;
    for (const DividedStage& stage : group) written.merge(program.written(stage.alone()));
    for (const int field : written) ++writers[field];
  }
  return writers;
}

/// Deepens the halos for as many steps as pays, and returns that number.
std::int64_t deepen(Halos& halos, const Context& context, std::int64_t steps) {
  for (const DividedStage& stage : halos.stages) {
    const auto changes = [&](ir::Value load) { return context.writers.contains(context.program.graph[load].id()); };
    if (stage.checks_cells || std::ranges::any_of(stage.far, changes)) return 1;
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

Partition make_partition(ir::Program program, Ranks ranks, std::int64_t steps, bool offers_overlap) {
  cut_temporaries(program, ranks.count);
  program.stages = unrolled(program, program.stages, ranks.count);
  const std::vector<DividedStage> stages = divide_stages(program, ranks.count);
  const std::vector<Group> groups = group(program, stages, ranks.count);
  Context context{.program = program, .ranks = ranks, .writers = count_writers(program, groups)};
  context.result.memory_bytes.resize(program.fields.size());

  const std::vector<std::set<int>> scratch = scratch_of(program, groups);
  for (std::size_t at = 0; at < groups.size(); ++at) {
    if (groups[at][0].role == Role::other) {
      context.result.phases.push_back(make_copied_phase(context, groups[at]));
      continue;
    }
    Halos halos(program, groups[at], ranks.count, scratch[at]);
    if (groups.size() == 1) context.result.depth = deepen(halos, context, steps);
    context.result.phases.push_back(make_halo_phase(context, halos, offers_overlap));
  }
  return std::move(context.result);
}

}  // namespace shoal::partition
