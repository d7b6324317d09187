// repeat, repeat_while and every on distributed arrays.
#include <shoal/diverged.hpp>

#include "mpi/fixture.hpp"

namespace shoal::test {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

class Regions : public OnRanks {
 protected:
  static Expr average(const Expr& u) { return 0.25 * (u(low, in) + u(high, in) + u(in, low) + u(in, high)); }
  static Expr around(const Expr& u) { return 0.5 * (shift(periodic(u), 0, 1) + shift(periodic(u), 0, -1)); }
};

TEST_P(Regions, OneExchangeServesSeveralTurnsOfARepeat) {
  for (const bool overlaps : {false, true}) {
    const Overlapping overlapping(overlaps);
    expect_same([](const Device& on) {
      auto p = uniform<float>({140, 12}, 1, on), b = uniform<float>({140, 12}, 2, on);
      auto trace = zeros<float>({2, 19}, on);
      const auto weights = uniform<float>({19}, 3, on);
      const Param<float> gain(0.5);
      Program step = compile(
          [&] {
            b = gain * p / amax(p);
            repeat(19, [&](const Index& turn) {
              p(in, in) = average(p + b) * weights(turn) + step_index();
              trace(step_index(), turn) = p(70, 5);
            });
          },
          {.tune = false});
      step.run(2);
      expect_said(step, on, "// repeat 19 times, 5 turns to an exchange");
      return std::pair(p.to_vector(), trace.to_vector());
    });
  }
}

TEST_P(Regions, ALongRepeatIsOnePhaseThatIsBlockedInTime) {
  auto u = zeros<float>({3000, 2000}, spread());
  const Program step = compile([&] { repeat(1'000'000, [&] { u(in, in) = average(u); }); });
  expect_said(step, spread(), " 1 phases");
  EXPECT_THAT(step.source(), Not(HasSubstr("not blocked in time")));
}

TEST_P(Regions, TheStepsBetweenAnEveryShareTheirExchanges) {
  expect_same([](const Device& on) {
    auto u = uniform<float>({140, 12}, 1, on), frames = zeros<float>({4, 140, 12}, on);
    auto change = zeros<float>({4}, on);
    Program step = compile(
        [&] {
          const Array<float> old = u.copy();
          u(in, in) = average(old);
          every(6, [&] { change(floor_div(step_index(), 6)) = amax(abs(u - old)); });
          u(0) = u(1);
          every(7, [&] { frames(floor_div(step_index(), 7)) = u; });
        },
        {.tune = false});
    step.run(16);
    expect_said(step, on, "in the usual turns");
    step.run(6);
    return std::tuple(u.to_vector(), frames.to_vector(), change.to_vector());
  });
}

TEST_P(Regions, AResidualIsReducedOnlyInTheLastTurn) {
  expect_same([](const Device& on) {
    auto u = uniform<float>({200}, 1, on), residual = zeros<float>({}, on), worst = zeros<float>({}, on);
    Program step = compile([&] { residual = amax(abs(around(u) - u)), u = around(u); }, {.tune = false});
    step.run(12);
    expect_said(step, on, "in the usual turns");
    const float last = residual.item();
    compile([&] { worst = max(worst, amax(abs(around(u) - u))), u = around(u); }, {.tune = false}).run(5);
    return std::tuple(u.to_vector(), last, worst.item());
  });
}

TEST_P(Regions, TheyNestAndWorkOutsideAProgram) {
  const Division division(spread(), 1);
  expect_same([](const Device& on) {
    auto u = uniform<double>({40, 36}, 1, on), history = zeros<double>({50}, on);
    auto turns = zeros<std::int64_t>({3}, on);
    const auto solve = [&] {
      const auto iterate = [&] { repeat(9, [&] { u(in, in) = 0.99 * average(u); }); };
      return repeat_while([&] { return amax(u(range(9, -9), range(9, -9))) > 0.4; }, iterate, 50);
    };
    const auto outside = solve().item();
    compile(
        [&] {
          u(20, 18) += 9;
          turns(step_index()) = solve();
          repeat(10, [&](const Index& turn) {
            u = around(u);
            every(2, [&] { history(10 * step_index() + turn) = amin(u) + turn; });
          });
        },
        {.tune = false})
        .run(3);
    return std::tuple(u.to_vector(), outside, turns.to_vector(), history.to_vector());
  });
}

TEST_P(Regions, ARepeatMayHoldRecurrencesAndMovingSources) {
  expect_same([](const Device& on) {
    auto u = uniform<double>({34, 30}, 1, on);
    repeat(9, [&](const Index& turn) {
      for (const Index j : serial(range(1, 34))) u(j) = 0.5 * (u(j) + u(j - 1));
      for (const Index i : serial(range(1, 30))) u(all, i) = 0.5 * (u(all, i) + u(all, i - 1));
      u(4 * turn, 3) += turn;
    });
    return u.to_vector();
  });
}

TEST_P(Regions, ALoopThatDoesNotEndRaisesDivergedOnEveryRank) {
  auto u = uniform<float>({90}, 1, spread());
  const auto loop = [&](AtMost at_most) {
    return repeat_while([&] { return amax(u) > 0; }, [&] { u = around(u); }, 7, at_most).item();
  };
  EXPECT_THAT([&] { loop(AtMost::raise); }, ThrowsMessage<Diverged>(HasSubstr("most turns, 7")));
  EXPECT_EQ(loop(AtMost::stop), 7);
}

TEST_P(Regions, TheRanksStopTogetherEvenIfTheirTestsDiffer) {
  auto u = zeros<int>({90}, spread()), end = zeros<int>({}, spread());
  upload(end, std::vector{3 + spread().rank()});
  const Expr turns = repeat_while([&] { return amax(u) < end; }, [&] { u += 1; }, 4);
  EXPECT_EQ(turns.item(), 3);
  EXPECT_THAT(u.to_vector(), testing::Each(3));
}

SHOAL_TEST_ON(Regions, "reference", "cpu", "cuda");

}  // namespace
}  // namespace shoal::test
