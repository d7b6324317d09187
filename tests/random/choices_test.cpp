// On one device, no choice of schedule or of the tuner may change a bit, even of a sum whose terms do not add exactly.

#include <cmath>

#include "array/recorded.hpp"
#include "common/on_each_device.hpp"
#include "random/seeds.hpp"
#include "transform/passes.hpp"

namespace shoal::test {
namespace {

/// Runs the plan that the tuner would find if its clock told any times at all. Returns that plan.
std::string run_as_tuned_by_dice(Program& program, std::int64_t steps, Dice& dice) {
  detail::Recorded& recorded = detail::Access::recorded(program);
  if (recorded.runner() == nullptr) return {};
  runtime::Backend& backend = recorded.runner()->backend();
  ir::Program staged = recorded.runner()->program();
  transform::run_passes(staged, {recorded.options, steps});
  schedule::Request request{backend.target(), recorded.options, steps};
  ir::Program tried = staged;
  for (const schedule::Trial& trial : schedule::list_trials(tried, request))
    request.timings[trial.choice.subject][trial.choice.option] = trial.seconds * std::exp(dice.real(-4, 1));

  execute::Executable executable(schedule::make_plan(staged, request), backend, {recorded.options});
  executable.load();
  executable.allocate();
  executable.make_batch(steps);
  executable.run(recorded.bindings(), steps);
  recorded.steps_run += steps;
  return schedule::to_string(executable.plan());
}

class Choices : public OnEachDevice {
 protected:
  /// Against maps.
  Verdict try_program(std::uint64_t seed, Schedule schedule, const decltype(Script::runner)& runner = {}) {
    Script expected(seed, device), actual(seed, device);
    expected.may_round_sums = actual.may_round_sums = true;
    actual.runner = runner;
    return compare([](Script& script) { model_program(script, Schedule::map); }, expected,
                   [=](Script& script) { model_program(script, schedule); }, actual);
  }
};

TEST_P(Choices, OfScheduleChangeNoBit) {
  try_seeds(10, 0, [&](std::uint64_t seed) {
    return try_program(seed, seed % 3 == 0 ? Schedule::resident : Schedule::stream);
  });
}

TEST_P(Choices, OfTheTunerChangeNoBit) {
  try_seeds(12, 0.2, [&](std::uint64_t seed) {
    Dice dice(seed);
    std::string plans;
    Verdict verdict = try_program(seed, Schedule::automatic, [&](Program& program, std::int64_t steps) {
      plans += run_as_tuned_by_dice(program, steps, dice);
    });
    verdict.program += plans;
    verdict.is_telling = plans.find("depth") != std::string::npos;
    return verdict;
  });
}

SHOAL_TEST_ON(Choices, "cpu", "cuda");

}  // namespace
}  // namespace shoal::test
