#include "execute/ranks/distributed_runner.hpp"

#include "execute/ranks/partition_runner.hpp"

namespace shoal::execute {

DistributedRunner::DistributedRunner(ir::Program program, DistributedBackend& backend, const Options& options)
    : program_(std::move(program)),
      backend_(backend),
      options_(options),
      current_(std::make_unique<PartitionRunner>(program_, backend_, &options_, planned_steps_)) {}

DistributedRunner::~DistributedRunner() = default;

PartitionRunner& DistributedRunner::runner_for(std::int64_t steps) {
  // Halos that were as deep as the run was long may go deeper for a longer one.
  if (steps >= 2 * planned_steps_ && !current_->suits_longer_runs()) {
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
