#pragma once

#include <functional>
#include <memory>
#include <shoal/device.hpp>
#include <shoal/options.hpp>
#include <string>

namespace shoal {

namespace detail {
struct Recorded;
}

/// A recorded step. It keeps its arrays alive.
class Program {
 public:
  /// Holds nothing until a program is moved into it.
  Program() noexcept;
  Program(Program&&) noexcept;
  Program& operator=(Program&&) noexcept;
  ~Program();

  /// Queues the steps, with the Params' values as they are now.
  void run(std::int64_t steps = 1);
  /// Compiles, tunes and allocates, so that a run of up to `steps` steps does none of these. Changes no array.
  void prepare(std::int64_t steps = 1);

  /// The value of step_index() in the next step. Set it to resume from saved arrays.
  [[nodiscard]] std::int64_t steps_run() const;
  void set_steps_run(std::int64_t steps);

  /// The statements, the plan and the generated code, as text. Its layout may change between versions.
  [[nodiscard]] std::string source() const;

 private:
  friend detail::Access;
  std::unique_ptr<detail::Recorded> recorded_;
};

/// Records the statements of `step`, and runs none of them. Plain numbers are fixed now. It calls `step` twice, and
/// refuses one that makes other statements the second time.
Program compile(const std::function<void()>& step, const Options& options = {});

}  // namespace shoal
