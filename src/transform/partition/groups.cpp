#include "transform/partition/groups.hpp"

#include <ranges>

#include "transform/partition/copied_phase.hpp"

namespace shoal::partition {
namespace {

using Stages = std::span<const DividedStage>;

bool reads_far(const ir::Program& program, const DividedStage& stage, const ir::FieldSet& fields) {
  return std::ranges::any_of(stage.far, [&](ir::Value load) { return fields.contains(program.graph[load].id()); });
}

/// Whether the last of `stages` can follow the others with no messages between.
bool run_together(ir::Program& program, Stages stages, int ranks) {
  const DividedStage& last = stages.back();
  if (stages[0].role == Role::region || last.role == Role::region) return false;
  if (stages[0].role == Role::other || last.role == Role::other)
    return stages[0].role == last.role && divisibility_of(program, stages, ranks) != Divisibility::none;
  for (const DividedStage& earlier : stages.first(stages.size() - 1)) {
    constexpr std::int64_t any_stagger = std::numeric_limits<std::int64_t>::max();
    if (!earlier.cuts.empty() && !last.cuts.empty() && !are_alike(earlier.cuts, last.cuts, any_stagger)) return false;
    if (reads_far(program, last, program.written(earlier.alone()))) return false;
  }
  const Halos halos(program, stages, ranks);
  return halos.fit() && halos.are_cheap();
}

/// Perhaps more.
ir::FieldSet read_by(const ir::Program& program, const DividedStage& stage) {
  if (!stage.stores()) return program.named(stage.alone());
  ir::FieldSet fields;
  for (const ir::Value load : program.reads(stage)) fields.insert(program.graph[load].id());
  return fields;
}

}  // namespace

std::vector<Stages> group(ir::Program& program, Stages stages, int ranks) {
  std::vector<Stages> groups;
  while (!stages.empty()) {
    std::size_t count = 1;
    while (count < stages.size() && run_together(program, stages.first(count + 1), ranks)) ++count;
    groups.push_back(stages.first(count));
    stages = stages.subspan(count);
  }
  return groups;
}

UsualTurn usual_turn(const ir::Program& program, Stages body) {
  std::map<int, const DividedStage*> first_reader;
  for (const DividedStage& stage : body) {
    for (const int field : read_by(program, stage)) first_reader.try_emplace(field, &stage);
  }
  UsualTurn turn;
  ir::FieldSet needed;
  const auto is_overwritten = [&](const DividedStage& stage) {
    if (stage.role != Role::scalar && stage.role != Role::partial) return false;
    const int target = program.target_of(stage);
    const bool is_carried = first_reader.contains(target) && first_reader.at(target) <= &stage;
    return !is_carried && !needed.contains(target) && stage.kind != ir::Stage::Kind::scatter &&
           (program.uses(stage) & ir::uses_check) == 0;
  };
  for (const DividedStage& stage : body | std::views::reverse) {
    const bool is_dropped = stage.kind == ir::Stage::Kind::every || is_overwritten(stage);
    if (!is_dropped) needed.merge(read_by(program, stage));
    (is_dropped ? turn.dropped : turn.kept).push_back(stage);
  }
  std::ranges::reverse(turn.kept);
  return turn;
}

std::int64_t deepen(const ir::Program& program, Halos& halos, std::int64_t most) {
  ir::FieldSet written;
  for (const DividedStage& stage : halos.stages) written.merge(program.written(stage.alone()));
  for (const DividedStage& stage : halos.stages) {
    if (stage.checks_cells || reads_far(program, stage, written)) return 1;
  }
  for (std::int64_t depth = 1; depth < most; ++depth) {
    Halos deeper = halos;
    const bool grew = deeper.deepen();
    if (!deeper.fit() || !deeper.are_cheap()) return depth;
    halos = deeper;
    if (!grew) break;
  }
  return most;
}

}  // namespace shoal::partition
