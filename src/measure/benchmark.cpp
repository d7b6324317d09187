#include <chrono>
#include <shoal/measure.hpp>

#include "array/recorded.hpp"
#include "execute/scratch_copy.hpp"
#include "support/counters.hpp"
#include "support/fail.hpp"

namespace shoal {

Stats stats() { return {counters.launches, counters.compilations, counters.allocations, counters.bytes_transferred}; }

Timing benchmark(const Program& program, std::int64_t steps) {
  constexpr std::size_t samples = 9;
  detail::refuse_while_recording("benchmark()");
  if (steps < 1) fail("benchmark needs at least one step, not {}", steps);
  detail::Recorded& recorded = detail::Access::recorded(program);
  execute::Runner* runner = recorded.runner();
  if (runner == nullptr) return {};
  runner->prepare(recorded.bindings(), steps);
  const execute::ScratchCopy copy(runner->executable().plan().program, runner->backend(), recorded.bindings());
  std::vector<double> seconds;
  while (seconds.size() < samples) {
    runner->backend().wait();
    const auto start = std::chrono::steady_clock::now();
    runner->run(copy.bindings(), steps);
    runner->backend().wait();
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  std::ranges::sort(seconds);
  return {seconds[samples / 2]};
}

}  // namespace shoal
