#include "distribute/runner.hpp"

#include <fmt/core.h>

#include <utility>

#include "distribute/log_merger.hpp"
#include "distribute/phase_runner.hpp"

namespace shoal::distribute {

using execute::Bindings;

/// A partition, with the memory and the runners that it needs.
class Engine {
 public:
  /// Without options, it is planned as a stage outside compile() is.
  Engine(const ir::Program& program, Backend& backend, const Options* options, std::int64_t steps)
      : ranks_(backend.ranks),
        plan_(partition(program, ranks_, steps, options != nullptr)),
        stores_(plan_, backend.local),
        has_chosen_(options == nullptr) {
    for (const Phase& phase : plan_.phases) phases_.emplace_back(phase, backend.local, options);
    for (const Log& log : plan_.logs) logs_.emplace_back(log, program, backend);
    digest_.add(std::ssize(program.stages));
    for (const ir::Field& buffer : program.fields) digest_.add(buffer.layout);
  }

  [[nodiscard]] std::int64_t depth() const { return plan_.depth; }
  [[nodiscard]] bool has_one_phase() const { return phases_.size() == 1; }

  void prepare(const Bindings& bindings, std::int64_t steps) {
    const Round round = start(bindings, steps);
    for (PhaseRunner& phase : phases_) phase.prepare(round);
  }

  void run(const Bindings& bindings, std::int64_t steps) {
    Round round = start(bindings, steps);
    for (LogMerger& log : logs_) log.clear(stores_, ir::Interval::below(steps).shifted(round.first_step));
    for (PhaseRunner& phase : phases_) phase.start_run(stores_);
    for (std::int64_t left = steps, rounds = ir::ceil_div(steps, plan_.depth); rounds > 0; --rounds) {
      round.steps = ir::ceil_div(left, rounds);
      for (PhaseRunner& phase : phases_) phase.run(round);
      round.first_step += round.steps;
      left -= round.steps;
    }
    for (LogMerger& log : logs_) log.merge(stores_);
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
    begin_joint_call(Digest(digest_).add(steps));
    stores_.bind(bindings.arrays);
    const Round round{stores_, bindings.scalars, bindings.first_step, std::min(steps, plan_.depth)};
    if (!std::exchange(has_chosen_, true)) choose_overlaps(round);
    return round;
  }

  void choose_overlaps(const Round& round) {
    for (PhaseRunner& phase : phases_) {
      phase.choose_overlap(round);
      const Overlap* const overlap = phase.chosen_overlap();
      if (overlap == nullptr) continue;
      for (LogMerger& merger : logs_)
        std::ranges::for_each(overlap->logs, [&](const Log& log) { merger.include(log); });
    }
  }

  Ranks ranks_;
  Partition plan_;
  Stores stores_;
  std::deque<PhaseRunner> phases_;
  std::vector<LogMerger> logs_;
  Digest digest_;
  bool has_chosen_;
};

Runner::Runner(ir::Program program, Backend& backend, const Options& options)
    : program_(std::move(program)),
      backend_(backend),
      options_(options),
      engine_(std::make_unique<Engine>(program_, backend_, &options_, planned_steps_)) {}

Runner::~Runner() = default;

Engine& Runner::engine_for(std::int64_t steps) {
  // Halos that were as deep as the run was long may go deeper for a longer one.
  if (steps >= 2 * planned_steps_ && engine_->depth() == planned_steps_ && engine_->has_one_phase()) {
    engine_ = std::make_unique<Engine>(program_, backend_, &options_, steps);
    planned_steps_ = steps;
  }
  return *engine_;
}

void Runner::prepare(const Bindings& bindings, std::int64_t steps) { engine_for(steps).prepare(bindings, steps); }

void Runner::run(const Bindings& bindings, std::int64_t steps) { engine_for(steps).run(bindings, steps); }

std::string Runner::source() { return engine_->source(); }

void run_once(const ir::Program& program, Backend& backend, const Bindings& bindings) {
  Engine(program, backend, nullptr, 1).run(bindings, 1);
}

}  // namespace shoal::distribute
