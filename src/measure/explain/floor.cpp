#include "measure/explain/floor.hpp"

#include <cmath>
#include <optional>

#include "measure/explain/distinct_arithmetic.hpp"
#include "measure/explain/traffic.hpp"
#include "schedule/builder.hpp"
#include "schedule/turns.hpp"
#include "transform/passes.hpp"

namespace shoal::measure {
namespace {

using ir::Stage;

class FloorCounter {
 public:
  FloorCounter(ir::Program program, const Run& run) : program_(std::move(program)), run_(run) {}

  Floor count() && {
    const Moved once = traffic_of_run(program_, run_.steps.count());
    add(once, 1);
    floor_.working_set = std::max(once.read, once.written);
    count_block(program_.stages, 1);
    return std::move(floor_);
  }

 private:
  void add(const Moved& moved, double times) {
    floor_.counts.bytes_read += times * moved.read;
    floor_.counts.bytes_written += times * moved.written;
  }

  void count_block(std::span<const Stage> stages, double times) {
    add_distinct_arithmetic(floor_.counts, program_, stages, times);
    for (const Stage& stage : stages) {
      if (stage.kind == Stage::Kind::repeat) count_loop(stage, times);
      if (stage.kind == Stage::Kind::every) count_every(stage, times);
    }
  }

  void count_every(const Stage& every, double times) {
    const std::int64_t due =
        ir::floor_div(run_.steps.last, every.period) - ir::floor_div(run_.steps.first - 1, every.period);
    times *= static_cast<double>(due) / static_cast<double>(run_.steps.count());
    // The step is taken to have at hand what it reads.
    add({.written = traffic_of_region(program_, every, 1).each_pass.written}, times);
    count_block(every.body, times);
  }

  /// The block around it has counted the bytes of its first turn.
  void count_loop(const Stage& loop, double times) {
    const LoopRecord record = floor_.loops.emplace_back(describe(loop));
    const Stage pruned = schedule::pruned(program_, loop);
    const double last_turns = std::min<double>(loop.last_turns, record.turns);
    const Traffic traffic = traffic_of_region(program_, pruned, record.passes < record.turns ? 2 : 1);
    add(traffic.each_pass, times * std::max(record.passes - 1, 0.0));
    add(traffic.each_turn, times * std::max(record.turns - 1, 0.0));
    if (record.turns > last_turns) count_block(pruned.body, times * (record.turns - last_turns));
    if (last_turns == 0) return;
    const auto listed = std::ssize(floor_.loops);
    count_block(loop.body, times * last_turns);
    if (record.turns > last_turns) floor_.loops.erase(floor_.loops.begin() + listed, floor_.loops.end());
  }

  [[nodiscard]] LoopRecord describe(const Stage& loop) const {
    const bool is_over_steps = loop.counter == ir::step_variable;
    const auto turns = static_cast<double>(is_over_steps ? run_.steps.count() : loop.box[loop.counter].count());
    LoopRecord record{is_over_steps ? "the steps" : schedule::describe(program_, loop), turns, turns};
    const schedule::Loop* const planned = find_planned(loop);
    if (planned == nullptr) return record;
    if (loop.limit != ir::no_field) record.turns = run_.turns_taken(*planned);
    const auto depth = static_cast<double>(planned->ways[0].depth);
    record.passes = depth > 1 ? std::ceil(record.turns / depth) : record.turns;
    record.why_not_blocked = planned->why_not_blocked;
    return record;
  }

  /// Passes keep the numbers of fields, so a loop is known by what it carries.
  [[nodiscard]] const schedule::Loop* find_planned(const Stage& loop) const {
    const schedule::Loop* found = nullptr;
    schedule::for_each_action(run_.plan.actions, [&](const schedule::Action& action) {
      const auto* planned = std::get_if<schedule::Loop>(&action.what);
      if (found == nullptr && planned != nullptr && planned->counter == loop.counter &&
          std::ranges::find_first_of(planned->carried, loop.carried, {}, &ir::Carry::argument, &ir::Carry::argument) !=
              planned->carried.end())
        found = planned;
    });
    return found;
  }

  ir::Program program_;  // Counting adds to its graph.
  const Run& run_;
  Floor floor_;
};

}  // namespace

// Some passes drop work, and some add a little to save more elsewhere. Each keeps the meaning, so the least counts.
Floor count_floor(const Run& run) {
  std::vector<Floor> floors;
  ir::Program program = run.lowered;
  transform::run_passes(program, {run.options, run.steps.count()}, [&](std::string_view, const ir::Program& passed) {
    if (passed.has_versions) floors.push_back(FloorCounter(passed, run).count());
  });
  const auto least = [&](auto amount) -> const Floor& {
    return *std::ranges::min_element(floors, {}, [&](const Floor& floor) { return std::invoke(amount, floor.counts); });
  };
  const Floor& leanest = least(&Counts::bytes);
  Floor floor{least(&Counts::slots).counts, leanest.working_set, floors.back().loops};
  floor.counts.bytes_read = leanest.counts.bytes_read;
  floor.counts.bytes_written = leanest.counts.bytes_written;
  floor.counts.bytes_used = floor.counts.bytes();
  return floor;
}

}  // namespace shoal::measure
