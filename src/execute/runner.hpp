#pragma once

#include "execute/executable.hpp"

namespace shoal::execute {

/// Runs one program for any number of steps, by the best plan that it knows.
class Runner {
 public:
  Runner(ir::Program program, runtime::Backend& backend, const Options& options);

  /// Leaves the arrays as they are.
  void prepare(const Bindings& bindings, std::int64_t steps);
  void run(const Bindings& bindings, std::int64_t steps);

  [[nodiscard]] runtime::Backend& backend() const { return backend_; }
  /// The plan in use.
  [[nodiscard]] const Executable& executable() const { return *executable_; }
  /// The statements, the plan and the kernels, as text.
  std::string source();

 private:
  ir::Program program_;
  runtime::Backend& backend_;
  Options options_;
  std::unique_ptr<Executable> executable_;
};

}  // namespace shoal::execute
