// Runs that take several steps to a pass, and those that can't.

#include "core/fixture.hpp"
#include "runtime/intercept.hpp"
#include "support/fail.hpp"

namespace shoal::test {
namespace {

using testing::HasSubstr;

constexpr Range in = range(1, -1), low = upto(-2), high = from(2);
constexpr Options blocked{.schedule = Schedule::stream, .depth = 4, .tune = false};
constexpr Options unblocked{.schedule = Schedule::map, .tune = false};

void diffuse(const View<float>& u) { interior(u) = 0.25 * (u(in, low) + u(in, high) + u(low, in) + u(high, in)); }

/// While it is installed, no device has room for another block of this size.
struct FullMemory : runtime::Interceptor {
  static constexpr std::size_t large = 200'000;

  void launch(runtime::Backend& device, const runtime::Launch& launch) override { device.launch(launch); }
  void call(runtime::Backend&, const runtime::Call& call, const std::function<void()>& perform) override {
    if (call.kind == runtime::Call::Kind::allocate && call.bytes >= large) throw OutOfMemory("no room");
    perform();
  }
};

class Schedules : public CoreTest {
 protected:
  Array<float> noise(const Shape& shape = {45, 70}) { return uniform<float>(shape, 1, device); }

  Floats diffused(std::int64_t steps) {
    auto u = noise();
    compile([&] { diffuse(u); }, unblocked).run(steps);
    return u.to_vector();
  }
};

TEST_P(Schedules, SevenStepsAreSevenTimesOne) {
  auto u = noise();
  Program program = compile([&] { diffuse(u); }, blocked);
  program.prepare(7);
  const std::int64_t before = stats().launches;
  program.run(7);
  EXPECT_LT(stats().launches - before, 7);
  EXPECT_THAT(program.source(), HasSubstr("// schedule: stream, depth 4"));
  EXPECT_EQ(u.to_vector(), diffused(7));
  for (int step = 0; step < 7; ++step) program.run(1);
  EXPECT_EQ(u.to_vector(), diffused(14));
}

TEST_P(Schedules, ViewsAndWrappedMemorySeeTheResult) {
  auto u = noise();
  const View<float> earlier_view = u(all, all);
  Floats memory = u.to_vector();
  const View<float> wrapped = wrap(memory.data(), u.shape(), device);
  // One pass, which leaves its result in the spare.
  for (const View<float>& array : {View<float>(u), wrapped}) compile([&] { diffuse(array); }, blocked).run(4);
  synchronize();
  EXPECT_EQ(earlier_view.to_vector(), diffused(4));
  EXPECT_EQ(memory, diffused(4));
}

TEST_P(Schedules, ASourceAndReceiversStillBlock) {
  constexpr int steps = 16;
  const auto traces_under = [&](const Options& options, std::int64_t most_launches) {
    auto u = noise();
    auto trace = zeros<float>({steps, 3}, device);
    Program program = compile(
        [&] {
          diffuse(u);
          u(20, 30) += cast<float>(step_index());
          for (int g = 0; g < 3; ++g) trace(step_index(), g) = u(18 + g, 27 + 2 * g);
        },
        options);
    program.prepare(steps);
    const std::int64_t before = stats().launches;
    program.run(steps);
    EXPECT_LE(stats().launches - before, most_launches);
    return trace.to_vector();
  };
  EXPECT_EQ(traces_under(blocked, 2 * steps / blocked.depth), traces_under(unblocked, 5 * steps));
}

TEST_P(Schedules, ATableLookedUpByAnArrayOfIndices) {
  const auto result_under = [&](const Options& options) {
    auto u = noise();
    const auto table = noise({5});
    auto material = counting<std::int32_t>({70});
    material = material % 5;
    compile([&] { u = shift(periodic(u), 0, 1) * clamped(table)(material); }, options).run(7);
    return u.to_vector();
  };
  EXPECT_EQ(result_under(blocked), result_under(unblocked));
}

TEST_P(Schedules, ABadIndexIsReportedEvenIfItsResultIsOverwritten) {
  auto u = noise(), scaled = noise();
  const auto signal = noise({20});
  Program program = compile(
      [&] {
        diffuse(u);
        scaled = u * signal(step_index() - 1);
      },
      blocked);
  EXPECT_THAT(message_of([&] { program.run(7); }), HasSubstr("index -1"));
}

TEST_P(Schedules, AnArrayThatOnlyTheFirstStepReads) {
  const auto result_under = [&](const Options& options) {
    auto u = noise({40, 50}), before = noise({40, 50}), mask = noise({40, 50}), next_mask = noise({40, 50});
    const auto step = [&] {
      const Expr p = clamped(u);
      u = 0.2 * (shift(p, 0, -1) + shift(p, 0, 1) + shift(p, 1, -1) + shift(p, 1, 1)) +
          0.1 * where(mask > 0.5, before, u);
      before = u;
      mask = next_mask;
      next_mask = 0.7 * u;
    };
    compile(step, options).run(13);
    return std::vector{u.to_vector(), mask.to_vector(), next_mask.to_vector()};
  };
  EXPECT_EQ(result_under(blocked), result_under(unblocked));
}

TEST_P(Schedules, ManyWritesThatOverlap) {
  const auto result_under = [&](const Options& options) {
    auto u = noise();
    const auto step = [&] {
      diffuse(u);
      for (int k = 0; k < 20; ++k) u(range(k, k + 20), range(40 - 2 * k, 70 - 2 * k)) *= 0.99;
    };
    compile(step, options).run(4);
    return u.to_vector();
  };
  EXPECT_EQ(result_under(blocked), result_under(unblocked));
}

TEST_P(Schedules, ABadIndexIsReportedOnAnAxisOfOneCell) {
  auto u = noise({1, 500});
  Program program = compile([&] { u(0, in) = u(step_index(), low) + u(0, high); }, blocked);
  EXPECT_THAT(message_of([&] { program.run(4); }), HasSubstr("outside axis 0"));
}

TEST_P(Schedules, AnArrayWrittenInPlaceFromRowsThatComeEarly) {
  const auto result_under = [&](const Options& options) {
    auto u = noise(), before = uniform<float>({45, 70}, 2, device);
    const auto step = [&] {
      const Expr next = shift(periodic(u), 0, 4) + shift(periodic(u), 0, -4) - before;
      before = u(all, all) + 1;
      u = 0.5 * next;
    };
    compile(step, options).run(2);
    return std::vector{u.to_vector(), before.to_vector()};
  };
  EXPECT_EQ(result_under({.schedule = Schedule::stream, .depth = 1, .tune = false}), result_under(unblocked));
}

TEST_P(Schedules, ThePlanSaysWhyItIsNotBlocked) {
  auto u = noise();
  const auto reason = [&](const std::function<void()>& step) {
    Program program = compile(step, blocked);
    program.prepare(8);
    return program.source();
  };
  EXPECT_THAT(reason([&] { u = u - mean(u); }),
              HasSubstr("not blocked in time: each turn waits for the reduction at schedules_test.cpp:"));
  EXPECT_THAT(reason([&] { u(upto(20)) += u(from(25)); }), HasSubstr("further than 16 cells away"));
}

TEST_P(Schedules, WithoutRoomForSparesItTakesSingleSteps) {
  auto eta = noise({300, 300}), u = noise({300, 301});
  auto expected_eta = eta.copy(), expected_u = u.copy();
  const auto wave = [](const View<float>& height, const View<float>& flow) {
    height -= 0.1 * (flow(all, from(1)) - flow(all, upto(-1)));
    flow(all, in) -= 0.1 * (height(all, from(1)) - height(all, upto(-1)));
  };
  compile([&] { wave(expected_eta, expected_u); }, unblocked).run(8);

  static FullMemory full;
  Program program = compile([&] { wave(eta, u); }, blocked);
  runtime::interceptor = &full;
  EXPECT_NO_THROW(program.run(8));
  runtime::interceptor = nullptr;
  EXPECT_THAT(program.source(), HasSubstr("no room for a spare"));
  EXPECT_EQ(eta.to_vector(), expected_eta.to_vector());
  EXPECT_EQ(u.to_vector(), expected_u.to_vector());
}

TEST_P(Schedules, ManyShortStepsWithSwapsAndAChangingParam) {
  const auto result_of = [&](std::int64_t steps_a_run) {
    auto u = noise();
    Param<float> gain = 1;
    Program program = compile(
        [&] {
          diffuse(u);
          u = gain * u / amax(u);
        },
        {.tune = false});
    for (const float next : {0.5F, 3.0F}) {
      gain = next;
      for (std::int64_t done = 0; done < 61; done += steps_a_run) program.run(steps_a_run);
    }
    return u.to_vector();
  };
  EXPECT_EQ(result_of(61), result_of(1));
}

SHOAL_TEST_ON(Schedules, "cpu", "opencl", "cuda");

}  // namespace
}  // namespace shoal::test
