#pragma once

#include "distribute/backend.hpp"
#include "execute/executable.hpp"

namespace shoal::distribute {

class Engine;

/// Runs one program on distributed arrays. Every rank must make the same calls, but for source().
class Runner {
 public:
  /// Throws if the program can't be distributed.
  Runner(ir::Program program, Backend& backend, const Options& options);
  ~Runner();

  void prepare(const execute::Bindings& bindings, std::int64_t steps);
  void run(const execute::Bindings& bindings, std::int64_t steps);
  /// This rank's messages, and the source of each phase.
  std::string source();

 private:
  Engine& engine_for(std::int64_t steps);

  ir::Program program_;
  Backend& backend_;
  Options options_;
  std::int64_t planned_steps_ = 1;
  std::unique_ptr<Engine> engine_;
};

/// For a stage outside compile().
void run_once(const ir::Program& program, Backend& backend, const execute::Bindings& bindings);

}  // namespace shoal::distribute
