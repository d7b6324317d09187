#include "execute/ranks/distributed_runner.hpp"

#include <fmt/core.h>

#include <utility>

#include "execute/ranks/log_merger.hpp"
#include "execute/ranks/phase_runner.hpp"

namespace shoal::execute {

/// A partition, with the memory and the runners that it needs.
class PartitionRunner {
 public:
  /// Without options, it is planned as a stage outside compile() is.
  PartitionRunner(const ir::Program& program, DistributedBackend& backend, const Options* options, std::int64_t steps)
      : ranks_(backend.ranks),
        plan_(partition::make_partition(program, ranks_, steps, options != nullptr)),
        memories_(plan_, backend.local),
        has_chosen_(options == nullptr) {
    for (const partition::Phase& phase : plan_.phases) phases_.emplace_back(phase, backend.local, options);
    for (const partition::Log& log : plan_.logs) logs_.emplace_back(log, program, backend);
    digest_.add(std::ssize(program.stages));
    for (const ir::Field& field : program.fields) digest_.add(field.layout);
  }

  [[nodiscard]] std::int64_t depth() const { return plan_.depth; }
  [[nodiscard]] bool has_one_phase() const { return phases_.size() == 1; }

  void prepare(const Bindings& bindings, std::int64_t steps) {
    const Round round = start(bindings, steps);
    for (PhaseRunner& phase : phases_) phase.prepare(round);
  }

  void run(const Bindings& bindings, std::int64_t steps) {
    Round round = start(bindings, steps);
    for (LogMerger& log : logs_) log.clear(memories_, ir::Interval::below(steps).shifted(round.first_step));
    for (PhaseRunner& phase : phases_) phase.start_run(memories_);
    for (std::int64_t left = steps, rounds = ir::ceil_div(steps, plan_.depth); rounds > 0; --rounds) {
      round.steps = ir::ceil_div(left, rounds);
      for (PhaseRunner& phase : phases_) phase.run(round);
      round.first_step += round.steps;
      left -= round.steps;
    }
    for (LogMerger& log : logs_) log.merge(memories_);
  }

  std::string source() {
    std::string text = fmt::format("// rank {} of {}: {} phases, {} steps to an exchange\n", ranks_.mine, ranks_.count,
                                   phases_.size(), plan_.depth);
    for (PhaseRunner& phase : phases_) text += "\n" + phase.source();
    return text;
  }

 private:
  /// The longest round of a run.
  Round start(const Bindings& bindings, std::int64_t steps) {
    execute::begin_joint_call(transport::Digest(digest_).add(steps));
    memories_.bind(bindings.arrays);
    const Round round{memories_, bindings.scalars, bindings.first_step, std::min(steps, plan_.depth)};
    if (!std::exchange(has_chosen_, true)) choose_overlaps(round);
    return round;
  }

  void choose_overlaps(const Round& round) {
    for (PhaseRunner& phase : phases_) {
      phase.choose_overlap(round);
      const partition::Overlap* const overlap = phase.chosen_overlap();
      if (overlap == nullptr) continue;
      for (LogMerger& merger : logs_)
        std::ranges::for_each(overlap->logs, [&](const partition::Log& log) { merger.include(log); });
    }
  }

  Ranks ranks_;
  partition::Partition plan_;
  Memories memories_;
  std::deque<PhaseRunner> phases_;
  std::vector<LogMerger> logs_;
  transport::Digest digest_;
  bool has_chosen_;
};

DistributedRunner::DistributedRunner(ir::Program program, DistributedBackend& backend, const Options& options)
    : program_(std::move(program)),
      backend_(backend),
      options_(options),
      current_(std::make_unique<PartitionRunner>(program_, backend_, &options_, planned_steps_)) {}

DistributedRunner::~DistributedRunner() = default;

PartitionRunner& DistributedRunner::runner_for(std::int64_t steps) {
  // Halos that were as deep as the run was long may go deeper for a longer one.
  if (steps >= 2 * planned_steps_ && current_->depth() == planned_steps_ && current_->has_one_phase()) {
    current_ = std::make_unique<PartitionRunner>(program_, backend_, &options_, steps);
    planned_steps_ = steps;
  }
  return *current_;
}

void DistributedRunner::prepare(const Bindings& bindings, std::int64_t steps) {
  runner_for(steps).prepare(bindings, steps);
}

void DistributedRunner::run(const Bindings& bindings, std::int64_t steps) { runner_for(steps).run(bindings, steps); }

std::string DistributedRunner::source() { return current_->source(); }

void run_once(const ir::Program& program, DistributedBackend& backend, const Bindings& bindings) {
  PartitionRunner(program, backend, nullptr, 1).run(bindings, 1);
}

}  // namespace shoal::execute
