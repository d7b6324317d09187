// The tuner, with a clock that tells what the test wants.

#include "execute/tuner.hpp"

#include "common/workbench.hpp"

namespace shoal::test {
namespace {

using schedule::Choice;
using schedule::Trial;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> most_promising(const std::vector<std::tuple<std::string, double, int>>& given,
                                        std::size_t budget) {
  std::vector<Trial> trials;
  for (const auto& [name, run_seconds, rank] : given)
    trials.push_back({.choice = {"", name}, .run_seconds = run_seconds, .rank = rank});
  std::vector<std::string> names;
  for (const Trial& trial : execute::most_promising(trials, budget)) names.push_back(trial.choice.option);
  return names;
}

TEST(MostPromising, AreTheLikeliestOptionsOfTheLongestChoices) {
  EXPECT_THAT(most_promising({{"c", 1, 2}, {"x", 0.05, 0}, {"y", 0.05, 1}, {"b", 1, 1}, {"a", 1, 0}}, 4),
              ElementsAre("a", "b", "x", "c"));
}

TEST(MostPromising, LeaveOutWhatTakesLittleOfARun) {
  EXPECT_THAT(most_promising({{"a", 1, 0}, {"b", 1, 1}, {"x", 0.001, 0}}, 10), ElementsAre("a", "b"));
  EXPECT_THAT(most_promising({{"a", 1e-6, 0}, {"b", 1e-6, 1}}, 10), ElementsAre());
}

TEST(MostPromising, KeepTheGroupsOfOneCutTogether) {
  EXPECT_THAT(most_promising({{"a", 1, 0}, {"b", 1, 1}, {"c", 1, 1}, {"d", 1, 2}}, 2), ElementsAre("a", "b", "c"));
}

TEST(MostPromising, AreNoneWithoutARival) { EXPECT_THAT(most_promising({{"a", 1, 0}}, 10), ElementsAre()); }

/// A program with the timings of a clock.
struct Tuned {
  Tuned(const Program& program, std::int64_t steps, const std::function<double(const Choice&)>& clock)
      : recorded(detail::Access::recorded(program)),
        staged(after_passes(program, steps)),
        request{recorded.runner()->backend().target(), recorded.options, steps},
        tuner(staged, recorded.runner()->backend(), request,
              [&](const Choice& choice, const std::function<void()>& work) {
                if (std::ranges::count(timed, choice.option) == 0) timed.push_back(choice.option);
                if (!request.target.is_gpu()) work();  // The mock GPU would take minutes.
                return clock(choice);
              }) {
    request.timings = tuner.measure(recorded.bindings());
  }

  [[nodiscard]] std::string choice() const { return schedule::make_plan(staged, request).description; }

  detail::Recorded& recorded;
  ir::Program staged;
  schedule::Request request;
  std::vector<std::string> timed;
  execute::Tuner tuner;
};

class Tuning : public OnEachDevice {
 protected:
  static constexpr std::int64_t steps = 48;
};

TEST_P(Tuning, ThePlanIsTheOneThatTheClockFavours) {
  Workbench bench(device), untouched(device);
  const auto u = bench.array({100, 130});
  untouched.array({100, 130});
  const Program program = compile([&] { diffuse(u); }, {.schedule = Schedule::stream});
  const std::vector<std::string> options = Tuned(program, steps, [](const Choice&) { return 1.0; }).timed;
  ASSERT_GT(options.size(), 2);
  for (const std::string& winner : {options.front(), options.back()}) {
    const auto clock = [&](const Choice& choice) { return choice.option == winner ? 1e-9 : 1.0; };
    EXPECT_EQ(Tuned(program, steps, clock).choice(), winner);
  }
  EXPECT_TRUE(have_same_arrays(untouched, bench));
}

TEST_P(Tuning, TheClockDecidesWhereGroupsEnd) {
  Workbench bench(device);
  const auto u = bench.array({200, 300}), v = bench.array({200, 300});
  const auto step = [&] {
    v(in, in) += 0.1 * around(u);
    u(in, in) -= 0.1 * around(v);
  };
  const Program program = compile(step, {.depth = 1});
  const auto favouring = [&](bool maps) {
    return Tuned(program, steps, [=](const Choice& choice) { return (choice.option == "map") == maps ? 1e-3 : 1.0; })
        .choice();
  };
  EXPECT_EQ(favouring(true), "map");
  EXPECT_THAT(favouring(false), HasSubstr("depth 1"));
}

TEST_P(Tuning, WhatWasFoundServesTheNextProgramOfItsKind) {
  Workbench bench(device);
  const auto diffusion = [&](std::int64_t width) {
    const auto u = bench.array({101, width});
    return compile([&] { diffuse(u); }, {.schedule = Schedule::stream});
  };
  const Program first = diffusion(131);
  double seconds = 1;
  const Tuned tuned(first, steps, [&](const Choice&) { return seconds *= 0.95; });
  tuned.tuner.remember({tuned.request.timings, true});

  Program second = diffusion(131);
  second.prepare(steps);
  EXPECT_EQ(plan_of(second).description, tuned.choice());
  const ir::Program wider = after_passes(diffusion(137), steps);
  EXPECT_FALSE(execute::Tuner(wider, tuned.recorded.runner()->backend(), tuned.request).recall().is_tuned);
}

SHOAL_TEST_ON(Tuning, "cpu", "cuda");

}  // namespace
}  // namespace shoal::test
