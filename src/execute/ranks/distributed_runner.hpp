#pragma once

#include "execute/executable.hpp"
#include "execute/ranks/distributed_backend.hpp"

namespace shoal::execute {

class PartitionRunner;

/// Runs one program on distributed arrays. Every rank must make the same calls, but for source().
class DistributedRunner {
 public:
  /// Throws if the program can't be distributed.
  DistributedRunner(ir::Program program, DistributedBackend& backend, const Options& options);
  ~DistributedRunner();

  void prepare(const Bindings& bindings, std::int64_t steps);
  void run(const Bindings& bindings, std::int64_t steps);
  /// This rank's messages, and the source of each phase.
  std::string source();

 private:
  PartitionRunner& runner_for(std::int64_t steps);

  ir::Program program_;
  DistributedBackend& backend_;
  Options options_;
  std::int64_t planned_steps_ = 1;
  std::unique_ptr<PartitionRunner> current_;
};

/// For a stage outside compile().
void run_once(const ir::Program& program, DistributedBackend& backend, const Bindings& bindings);

}  // namespace shoal::execute
