#include "execute/ranks/partition_runner.hpp"

#include <fmt/core.h>

#include <utility>

namespace shoal::execute {

PartitionRunner::PartitionRunner(const ir::Program& program, DistributedBackend& backend, const Options* options,
                                 std::int64_t steps)
    : backend_(backend),
      partition_(partition::make_partition(program, backend.ranks, steps, options != nullptr)),
      memories_(partition_, backend.local),
      hoisted_(partition_.regions.size()),
      scalars_(partition_.scalars + ir::variable_count),
      has_chosen_overlaps_(options == nullptr) {
  // A loop is worth planning as a program is.
  static const Options usual;
  if (options == nullptr && partition_.regions.size() > 1) options = &usual;
  for (const partition::Phase& phase : partition_.phases) {
    phases_.emplace_back(phase, backend.local, options);
    for (const auto& [loop, messages] : phase.hoisted) hoisted_[loop].emplace_back(messages, backend.local);
  }
  for (const partition::Log& log : partition_.logs) logs_.emplace_back(log, program, backend);
  digest_.add(std::ssize(program.stages));
  for (const ir::Field& field : program.fields) digest_.add(field.layout);
}

void PartitionRunner::start(const Bindings& bindings, std::int64_t steps) {
  execute::begin_joint_call(transport::Digest(digest_).add(steps));
  memories_.bind(bindings.arrays);
  std::ranges::fill(scalars_, ir::Scalar());
  std::ranges::copy(bindings.scalars.first(partition_.scalars), scalars_.begin());
  counter(ir::step_variable) = ir::Scalar::of(bindings.first_step);
  if (std::exchange(has_chosen_overlaps_, true)) return;
  for_each_phase(0, partition_.regions[0], steps, [&](PhaseRunner& phase, const Round& round) {
    phase.choose_overlap(round);
    const partition::Overlap* const overlap = phase.chosen_overlap();
    if (overlap == nullptr) return;
    for (LogMerger& merger : logs_)
      std::ranges::for_each(overlap->logs, [&](const partition::Log& log) { merger.include(log); });
  });
}

void PartitionRunner::for_each_phase(std::size_t region, const Region& loop, std::int64_t steps,
                                     const std::function<void(PhaseRunner&, const Round&)>& visit) {
  const Region& own = partition_.regions[region];
  const Region& innermost = own.is_loop() ? own : loop;
  if (own.blocked) visit(phases_[*own.blocked], round_of(own, region == 0 ? std::min(steps, own.depth) : own.depth));
  for (const auto [is_region, number] : own.body) {
    if (is_region) {
      for_each_phase(number, innermost, steps, visit);
    } else if (number != own.blocked) {
      visit(phases_[number], round_of(innermost, 1));
    }
  }
}

Round PartitionRunner::round_of(const Region& loop, std::int64_t turns) {
  return {memories_, scalars_, counter(loop.counter).integer(), turns};
}

void PartitionRunner::prepare(const Bindings& bindings, std::int64_t steps) {
  start(bindings, steps);
  for (std::deque<Exchange>& exchanges : hoisted_) {
    for (Exchange& exchange : exchanges) exchange.perform(memories_);
  }
  for_each_phase(0, partition_.regions[0], steps, &PhaseRunner::prepare);
}

void PartitionRunner::run(const Bindings& bindings, std::int64_t steps) {
  start(bindings, steps);
  const ir::Interval turns = ir::Interval::below(steps).shifted(bindings.first_step);
  for (LogMerger& log : logs_) log.clear(memories_, turns);
  run_loop(0, turns);
  for (LogMerger& log : logs_) log.merge(memories_);
}

void PartitionRunner::run_loop(std::size_t region, ir::Interval turns) {
  const Region& loop = partition_.regions[region];
  for (Exchange& exchange : hoisted_[region]) exchange.perform(memories_);
  while (!turns.empty() && (loop.limit == ir::no_field || turns.first < agreed_limit(loop))) {
    counter(loop.counter) = ir::Scalar::of(turns.first);
    const std::int64_t usual = loop.blocked ? next_whole_turn(loop, turns) - turns.first : 0;
    if (usual == 0) {
      run_body(loop, loop);
      ++turns.first;
      continue;
    }
    const std::int64_t depth = ir::ceil_div(usual, ir::ceil_div(usual, loop.depth));
    phases_[*loop.blocked].run(round_of(loop, depth));
    turns.first += depth;
  }
}

void PartitionRunner::run_body(const Region& region, const Region& loop) {
  for (const auto [is_region, number] : region.body) {
    if (!is_region) {
      phases_[number].run(round_of(loop, 1));
    } else if (const Region& inner = partition_.regions[number]; inner.is_loop()) {
      run_loop(number, inner.turns);
    } else if (counter(ir::step_variable).integer() % inner.period == 0) {
      run_body(inner, loop);
    }
  }
}

/// The first of these turns that needs the whole body, or their end.
std::int64_t PartitionRunner::next_whole_turn(const Region& loop, ir::Interval turns) {
  const std::int64_t step = counter(ir::step_variable).integer();
  std::int64_t next = loop.is_pruned ? turns.last : turns.end();
  for (const auto [is_region, number] : loop.body) {
    if (!is_region) continue;
    const std::int64_t due = ir::round_up(step, partition_.regions[number].period);
    if (due == step) return turns.first;
    if (loop.counter == ir::step_variable) next = std::min(next, due);
  }
  return next;
}

/// Each rank computes the test for itself, and unlike processors may round it differently. The first to stop stops all.
std::int64_t PartitionRunner::agreed_limit(const Region& loop) {
  constexpr runtime::Rows place{.bytes = sizeof(std::int64_t), .pitch = sizeof(std::int64_t)};
  std::int64_t mine = 0;
  backend_.local.download(&mine, memories_[loop.limit], place);
  const std::int64_t least = transport::least(mine);
  if (least != mine) backend_.local.upload(memories_[loop.limit], place, &least);
  return least;
}

std::string PartitionRunner::source() {
  const Region& run = partition_.regions[0];
  return fmt::format("// rank {} of {}: {} phases, {} steps to an exchange\n", backend_.ranks.mine,
                     backend_.ranks.count, phases_.size(), run.depth) +
         source_of(run);
}

std::string PartitionRunner::source_of(const Region& region) {
  std::string text;
  for (const auto [is_region, number] : region.body) {
    if (!is_region) {
      text += "\n" + phases_[number].source();
      continue;
    }
    const Region& inner = partition_.regions[number];
    text += !inner.is_loop() ? fmt::format("\n// every {} steps {{\n", inner.period)
            : inner.limit != ir::no_field
                ? fmt::format("\n// repeat up to {} times, while all ranks agree {{\n", inner.turns.count())
                : fmt::format("\n// repeat {} times, {} turns to an exchange {{\n", inner.turns.count(), inner.depth);
    text += source_of(inner) + "// }\n";
  }
  const auto is_blocked = [&](Region::Item item) { return !item.is_region && item.number == region.blocked; };
  if (region.blocked && std::ranges::none_of(region.body, is_blocked))
    text += "\n// in the usual turns, in place of all that:\n" + phases_[*region.blocked].source();
  return text;
}

}  // namespace shoal::execute
