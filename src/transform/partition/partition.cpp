#include "transform/partition/partition.hpp"

#include <deque>

#include "transform/partition/copied_phase.hpp"
#include "transform/partition/decomposer.hpp"
#include "transform/partition/groups.hpp"
#include "transform/partition/halo_phase.hpp"
#include "transform/partition/host_regions.hpp"
#include "transform/passes.hpp"

namespace shoal::partition {
namespace {

using Stages = std::span<const DividedStage>;

/// A temporary is cut as the arrays of its shape are, unless it was one of them and so has its cuts.
void cut_temporaries(ir::Program& program, int ranks) {
  ir::FieldSet transformed;
  ir::for_each_stage(program.stages, [&](const ir::Stage& stage) {
    transformed.insert(stage.call.fields.begin(), stage.call.fields.end());
  });
  Decomposer decomposer(ranks);
  for (int id = 0; ir::Field & field : program.fields) {
    if (!transformed.contains(id++) && field.temporary && field.layout.parts.rank() == 0) {
      field.layout.parts = decomposer.parts_of(field.layout.shape);
    } else {
      decomposer.follow(field.layout);
    }
  }
}

/// Counts the stages that name each field.
void count_uses(const ir::Program& program, Stages stages, std::map<int, int>& uses) {
  for (const DividedStage& stage : stages) {
    for (const int field : stage.role == Role::region ? ir::FieldSet{stage.limit} : program.named(stage.alone()))
      ++uses[field];
    count_uses(program, stage.inner, uses);
  }
}

class Partitioner {
 public:
  Partitioner(ir::Program& program, Ranks ranks) : program_(program), context_{.program = program, .ranks = ranks} {}

  Partition run(std::int64_t steps, bool offers_overlap) && {
    const std::vector<DividedStage> stages = divide_stages(program_, ranks());
    count_uses(program_, stages, uses_);
    result().memory_bytes.resize(program_.fields.size());
    for (const ir::Argument& argument : program_.arguments)
      result().scalars = std::max(result().scalars, static_cast<std::size_t>(argument.scalar) + 1);
    add_region({.counter = ir::step_variable, .turns = ir::Box()[ir::step_variable]}, stages, steps);
    for (const Draft& draft : drafts_) add_phase(draft, offers_overlap);
    return std::move(result());
  }

 private:
  /// A phase whose messages and routines are still to be made, once it is known what all the others write.
  struct Draft {
    Stages stages;
    std::optional<Halos> halos;  ///< None if it works on copies.
    std::vector<std::size_t> loops;
  };

  Partition& result() { return context_.result; }
  [[nodiscard]] int ranks() const { return context_.ranks.count; }

  std::size_t add_region(Region region, Stages body, std::int64_t turns) {
    const std::size_t number = result().regions.size();
    result().regions.emplace_back();
    ir::FieldSet& written = context_.written_in.emplace_back();
    for (const DividedStage& stage : body) written.merge(program_.written(stage.alone()));
    if (region.is_loop()) loops_.push_back(number);
    for (const Stages stages : group(program_, body, ranks())) {
      const bool is_region = stages[0].role == Role::region;
      region.body.push_back({is_region, is_region ? add_region(stages[0]) : add_draft(stages, halos_of(stages))});
    }
    if (region.is_loop() && region.limit == ir::no_field) block_in_time(region, body, turns);
    if (region.is_loop()) loops_.pop_back();
    result().regions[number] = std::move(region);
    return number;
  }

  std::size_t add_region(const DividedStage& stage) {
    if (stage.kind == ir::Stage::Kind::every) return add_region({.period = stage.period}, stage.inner, 1);
    if (stage.limit != ir::no_field) context_.stored(stage.limit);
    const ir::Interval turns = stage.box[stage.counter];
    return add_region({.counter = stage.counter, .turns = turns, .limit = stage.limit}, stage.inner, turns.count());
  }

  /// A temporary that no stage names but these, and those that are `dropped`, is their own.
  [[nodiscard]] std::optional<Halos> halos_of(Stages stages, Stages dropped = {}) const {
    if (stages[0].role == Role::other || stages[0].role == Role::region) return {};
    std::map<int, int> uses;
    count_uses(program_, stages, uses);
    count_uses(program_, dropped, uses);
    ir::FieldSet scratch;
    for (const auto& [field, count] : uses) {
      if (field != ir::no_field && program_.field(field).temporary && count == uses_.at(field)) scratch.insert(field);
    }
    return Halos(program_, stages, ranks(), scratch);
  }

  std::size_t add_draft(Stages stages, std::optional<Halos> halos) {
    ir::FieldSet written;
    for (const DividedStage& stage : stages) written.merge(program_.written(stage.alone()));
    for (const int field : written) ++context_.writers[field];
    drafts_.push_back({stages, std::move(halos), loops_});
    return drafts_.size() - 1;
  }

  /// Lets one exchange serve several usual turns, if they are one phase.
  void block_in_time(Region& loop, Stages body, std::int64_t turns) {
    const auto& [kept, dropped] = usual_turns_.emplace_back(usual_turn(program_, body));
    std::optional<Halos> halos = group(program_, kept, ranks()).size() == 1 ? halos_of(kept, dropped) : std::nullopt;
    if (!halos) return;
    std::int64_t most = turns;
    for (const DividedStage& stage : dropped) {
      const bool is_every = stage.kind == ir::Stage::Kind::every;
      loop.is_pruned |= !is_every;
      if (is_every && loop.counter == ir::step_variable) most = std::min(most, stage.period - 1);
    }
    loop.depth = deepen(program_, *halos, std::max<std::int64_t>(most, 1));
    result().suits_longer_runs &= loop.counter != ir::step_variable || loop.depth < turns;
    if (loop.depth == 1) return;
    loop.blocked = dropped.empty() ? loop.body[0].number : add_draft(kept, {});
    drafts_[*loop.blocked].halos = std::move(halos);
  }

  void add_phase(const Draft& draft, bool offers_overlap) {
    context_.loops = draft.loops;
    Phase& phase = result().phases.emplace_back(draft.halos ? make_halo_phase(context_, *draft.halos, offers_overlap)
                                                            : make_copied_phase(context_, draft.stages));
    std::vector<const Region*> loops;
    for (const std::size_t loop : draft.loops) loops.push_back(&result().regions[loop]);
    bind_counters(phase.work, loops, result().scalars);
    if (!phase.overlap) return;
    bind_counters(phase.overlap->interior, loops, result().scalars);
    for (Routine& routine : phase.overlap->boundary_regions) bind_counters(routine, loops, result().scalars);
  }

  ir::Program& program_;
  Context context_;
  std::map<int, int> uses_;
  std::vector<std::size_t> loops_;  // Around what is being added.
  std::deque<UsualTurn> usual_turns_;
  std::vector<Draft> drafts_;
};

}  // namespace

Partition make_partition(ir::Program program, Ranks ranks, std::int64_t steps, bool offers_overlap) {
  transform::unroll_short_loops(program);
  cut_temporaries(program, ranks.count);
  return Partitioner(program, ranks).run(steps, offers_overlap);
}

}  // namespace shoal::partition
