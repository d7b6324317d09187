// repeat, repeat_while and every give what the plain loop would, inside compile() and outside, or are refused.

#include "core/fixture.hpp"

namespace shoal::test {
namespace {

class Control : public CoreTest {
 protected:
  using Step = std::function<void(Array<double>& u, Array<double>& v)>;

  /// `step` must give, in each of `steps` steps, what `plain` gives when it is handed the step's number.
  void expect_like(const Step& step, const std::function<void(Array<double>&, Array<double>&, int)>& plain, int steps,
                   bool is_compiled = true) {
    auto u = uniform<double>(shape, 1, device), v = uniform<double>(shape, 2, device);
    auto plain_u = u.to("reference"), plain_v = v.to("reference");
    if (is_compiled) compile([&] { step(u, v); }, {.tune = false}).run(steps);
    for (int n = 0; n < steps; ++n) {
      if (!is_compiled) step(u, v);
      plain(plain_u, plain_v, n);
    }
    EXPECT_EQ(u.to_vector(), plain_u.to_vector());
    EXPECT_EQ(v.to_vector(), plain_v.to_vector());
  }

  static Expr smooth(const Expr& a) {
    const Expr p = periodic(a);
    return 0.25 * (shift(p, 0, 1) + shift(p, 0, -1) + shift(p, 1, 1) + shift(p, 1, -1));
  }

  Shape shape{12, 20};
};

TEST_P(Control, RepeatsNestAndTakeTheirTurns) {
  const auto sweep = [](Array<double>& u, Array<double>& v, const Expr& outer, const Expr& inner) {
    const auto old = u.copy();
    v = smooth(old) + (outer - inner) * 0.125;
    swap(u, v);
  };
  const Step step = [&](auto& u, auto& v) {
    const Expr first = 2 * u;
    repeat(3, [&](Index outer) {
      repeat(11, [&](Index inner) { sweep(u, v, outer, inner); });
      u(outer) += first(outer);
    });
    repeat(0, [&] { u = 0; });
  };
  const auto plain = [&](auto& u, auto& v, int) {
    const auto first = u.copy();
    for (int outer = 0; outer < 3; ++outer) {
      for (int inner = 0; inner < 11; ++inner) sweep(u, v, outer, inner);
      u(outer) += 2 * first(outer);
    }
  };
  expect_like(step, plain, 3);
  expect_like(step, plain, 2, false);
}

TEST_P(Control, AWhileLoopStopsAtThePlainLoopsTurn) {
  const auto spread = [](const Array<double>& u) { return amax(u) - amin(u); };
  const Step step = [&](auto& u, auto& v) {
    repeat(2, [&](Index round) {
      v(0, round) += repeat_while([&] { return spread(u) > 0.2; }, [&] { u = 0.5 * (u + smooth(u)); }, 100);
    });
    u *= 1.75;
  };
  const auto plain = [&](auto& u, auto& v, int) {
    int turns = 0;
    for (; spread(u).item() > 0.2; ++turns) u = 0.5 * (u + smooth(u));
    v(0, 0) += turns;
    u *= 1.75;
  };
  expect_like(step, plain, 3);
  expect_like(step, plain, 2, false);
}

TEST_P(Control, AWhileLoopThatDoesNotEndDivergesOrStops) {
  auto x = zeros<int>({}, device);
  const auto count_to = [&](int end, std::int64_t most, AtMost at_most = AtMost::raise) {
    x = 0;
    return repeat_while([&] { return x < end; }, [&] { x += 1; }, most, at_most).item();
  };
  EXPECT_EQ(count_to(0, 5), 0);
  EXPECT_EQ(count_to(0, 0), 0);
  EXPECT_EQ(count_to(5, 5), 5);
  EXPECT_EQ(count_to(6, 5, AtMost::stop), 5);
  EXPECT_THAT([&] { count_to(6, 5); }, testing::ThrowsMessage<Diverged>(testing::HasSubstr("most turns, 5")));
  EXPECT_EQ(x.item(), 5);
  EXPECT_THROW(count_to(1, 0), Diverged);
  // Nothing reads what this one computes.
  Program idle = compile([&] { repeat_while([&] { return x >= 0; }, [] {}, 20), x = 0; });
  EXPECT_THROW((idle.run(2), device.synchronize()), Diverged);
}

TEST_P(Control, EveryPicksItsSteps) {
  const Step step = [&](auto& u, auto& v) {
    u = smooth(u);
    every(3, [&] {
      v(floor_div(step_index(), 3)) = u(0);
      every(2, [&] { repeat(9, [&] { u += 0.125 * smooth(v); }); });
    });
    repeat(2, [&] { every(5, [&] { swap(u, v); }); });
  };
  const auto plain = [&](auto& u, auto& v, int n) {
    u = smooth(u);
    if (n % 3 == 0) v(n / 3) = u(0);
    for (int turn = 0; n % 6 == 0 && turn < 9; ++turn) u += 0.125 * smooth(v);
  };
  expect_like(step, plain, 20);
  // Outside compile(), an outermost repeat is a run.
  expect_like([&](auto& u, auto& v) { repeat(20, [&] { step(u, v); }); },
              [&](auto& u, auto& v, int) {
                for (int n = 0; n < 20; ++n) plain(u, v, n);
              },
              2, false);
}

TEST_P(Control, AnArrayFromABodyOutlivesIt) {
  auto u = full<double>({4}, 1, device), total = zeros<double>({4}, device);
  Array<double> last, snapshot;
  repeat(10, [&] { last = u.copy(), u += last; });
  EXPECT_EQ(last.at(0), 512);
  compile([&] {
    u += 1;
    every(4, [&] { snapshot = u.copy(); });
    total += snapshot - 1024;
  }).run(6);
  EXPECT_EQ(total.at(0), 4 * 1 + 2 * 5);
}

SHOAL_TEST_ON_EVERY_DEVICE(Control);

class Bodies : public testing::Test {
 protected:
  Array<double> u = full<double>({3}, 1, "reference").named("u"), v = full<double>({3}, 2, "reference").named("v");
};

TEST_F(Bodies, ThatKeepStateOnTheHostAreRefused) {
  const std::vector<std::function<void()>> mistakes{
      [&] { repeat(4, [&, t = 0.0]() mutable { u += t += 0.1; }); },
      [&] { repeat(4, [now = &u, next = &v]() mutable { *next = *now + 1, std::swap(now, next); }); },
      [&] { repeat_while([&, n = 0]() mutable { return u(0) < ++n; }, [&] { u += 1; }, 9); },
      [&] {
        std::optional<Array<double>> first;
        repeat(4, [&] { u += first ? *first : first.emplace(v.copy()); });
      },
      [&] {
        for (const Index i : parallel(3)) repeat(4, [&, n = 0]() mutable { u(i) += ++n; });
      }};
  for (const auto& mistake : mistakes) {
    EXPECT_REFUSED(mistake(), "body of a repeat does not repeat", "the turn's index");
    EXPECT_REFUSED(compile(mistake), "body of a repeat does not repeat");
  }
  Expr sum = u;
  EXPECT_REFUSED(repeat(4, [&] { sum = sum + v; }), "declared outside a loop", "assign to an array");
  EXPECT_EQ(u.to_vector(), Doubles(3, 1));
}

TEST_F(Bodies, MayMakeTheirOwnArraysAndParams) {
  Doubles memory{1, 2, 3};
  repeat(2, [&] {
    auto scratch = zeros<double>({3}, "reference");
    scratch += Param<double>(2) * wrap(memory.data(), {3}, "reference") + from_vector(memory, {3}, "reference");
    for (const Index i : parallel(3)) repeat(2, [&](Index turn) { u(i) += turn * scratch(i); });
  });
  EXPECT_EQ(u.to_vector(), (Doubles{7, 13, 19}));
}

TEST_F(Bodies, RunAtOnceWhereNoStepsAreCounted) {
  every(7, [&] { u += 1; });
  EXPECT_EQ(u.at(0), 2);
  EXPECT_REFUSED(every(7, [&] { u += step_index(); }), "step_index()", "only in a repeat()");
  const Expr before = u + 0;
  EXPECT_REFUSED(repeat(2, [&] { u += before * step_index(); }), "built before a repeat()", "copy()");
}

TEST_F(Bodies, AreToldTheirMistakes) {
  const auto nothing = [] {};
  EXPECT_REFUSED(repeat(-1, nothing), "from 0 to", "not -1");
  EXPECT_REFUSED(every(0, nothing), "period from 1");
  EXPECT_REFUSED(repeat_while([&] { return u > 0; }, nothing, 3), "one boolean", "(3)");
  EXPECT_REFUSED(repeat_while([] { return true; }, nothing, 3), "reads no array");
  EXPECT_REFUSED(repeat(2, [&] { u += u.at(0); }), "body of a repeat");
  EXPECT_REFUSED(repeat(4, [&](Index turn) { u(turn) = 0; }), "index 3 is outside");
  EXPECT_EQ(u.to_vector(), Doubles(3, 1));
}

TEST(Regions, OutsideCompileKeepTheirKernels) {
  if (chosen_devices({"cpu"}).empty()) GTEST_SKIP() << "SHOAL_TEST_DEVICES leaves out cpu";
  auto u = zeros<float>({64}, "cpu");
  const auto add = [&](float amount) { repeat(10, [&] { u = u.copy() + amount; }); };
  add(1);
  const Stats before = stats();
  add(2);
  EXPECT_EQ(stats().compilations, before.compilations);
  EXPECT_EQ(u.at(0), 30);
}

}  // namespace
}  // namespace shoal::test
