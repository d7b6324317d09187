// What explain() holds a whole program to, and the reasons that it gives. Only counts are checked, never times.
#include <nlohmann/json.hpp>

#include "array/recorded.hpp"
#include "core/fixture.hpp"
#include "measure/explain/floor.hpp"

namespace shoal::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::Field;
using testing::HasSubstr;

class Floors : public testing::Test {
 protected:
  static constexpr int n = 256;
  static constexpr double cells = n * n, whole = 4 * cells;
  static constexpr Options maps{.schedule = Schedule::map, .tune = false};
  static constexpr Options passes{.schedule = Schedule::stream, .depth = 4, .tune = false};

  /// The kernels are planned but never compiled.
  static measure::Floor floor_of(const std::function<void()>& step, std::int64_t steps, const Options& options = maps) {
    const Program program = compile(step, options);
    execute::Runner& runner = *detail::Access::recorded(program).runner();
    return measure::count_floor({runner.program(), options, runner.executable().plan(), ir::Interval::below(steps)});
  }

  /// In whole arrays, and for each cell.
  static auto needs(double read, double written, double operations) {
    const auto near = [](double amount) { return testing::DoubleNear(amount, 0.02 * amount + 8); };
    return Field(&measure::Floor::counts,
                 AllOf(Field("read", &measure::Counts::bytes_read, near(read * whole)),
                       Field("written", &measure::Counts::bytes_written, near(written * whole)),
                       Field("operations", &measure::Counts::operations, near(operations * cells))));
  }

  /// Two operations.
  static Expr smooth(const Expr& f) { return 0.5 * (shift(periodic(f), 0, 1) + shift(periodic(f), 1, -1)); }

  static json report_of(const std::function<void()>& step, std::int64_t steps, const Options& options = maps) {
    return json::parse(explain(compile(step, options), steps).json());
  }

  Array<float> u = full<float>({n, n}, 1, "cpu").named("u"), v = full<float>({n, n}, 2, "cpu").named("v");
  Array<float> total = zeros<float>({}, "cpu").named("total");
};

TEST_F(Floors, EachArrayMovesOnceInAStepOrOnceInAPass) {
  const auto step = [&] { u = smooth(u) + v; };
  EXPECT_THAT(floor_of(step, 1), needs(2, 1, 3));
  EXPECT_THAT(floor_of(step, 12), needs(24, 12, 36));
  EXPECT_THAT(floor_of(step, 12, passes), needs(6, 3, 36));
}

TEST_F(Floors, IntermediatesMoveNothing) {
  const auto sweeps = [&] {
    for (int sweep = 0; sweep < 3; ++sweep) u = smooth(u);
  };
  EXPECT_THAT(floor_of(sweeps, 2), needs(2, 2, 12));
  const auto through_a_temporary = [&] {
    auto half = zeros<float>({n, n}, "cpu");
    half = smooth(u);
    u = smooth(half);
  };
  EXPECT_THAT(floor_of(through_a_temporary, 2), needs(2, 2, 8));
  EXPECT_THAT(floor_of([&] { u = u / sum(u * u); }, 1), needs(1, 1, 3));
}

TEST_F(Floors, AValueThatIsReadAtSeveralCellsIsComputedOnce) {
  for (const bool wraps : {true, false}) {
    const auto step = [&] {
      const Expr flux = wraps ? periodic(u * v) : padded(u * v, 0);
      u = shift(flux, 0, 1) - shift(flux, 0, -1);
    };
    EXPECT_THAT(floor_of(step, 1), needs(2, 1, 2));
  }
  const Range in = range(1, -1), low = upto(-2), high = from(2);
  EXPECT_THAT(floor_of([&] { u(in) = u(high) * v(high) - u(low) * v(low); }, 1), needs(2, 1, 2));
  EXPECT_THAT(floor_of([&] { u(in) = u(high) * v(low) - u(low) * v(high); }, 1), needs(2, 1, 3));
  // The even and the odd rows are different cells.
  const Range even = range(0, n, 2), odd = range(1, n, 2);
  auto coarse = zeros<float>({n / 2, n}, "cpu");
  EXPECT_THAT(floor_of([&] { coarse = sqrt(u(even)) + sqrt(u(odd)); }, 1), needs(1, 0.5, 1.5));
}

TEST_F(Floors, ComponentsInOneArrayCountAsManyArrays) {
  auto f = zeros<float>({2, n, n}, "cpu");
  const auto step = [&] {
    const Expr first = smooth(f(0)), second = smooth(f(1));
    f(0) = max(first, second);
    f(1) = first;
  };
  EXPECT_THAT(floor_of(step, 3), needs(6, 6, 15));
}

TEST_F(Floors, AnOldLevelIsRenamedButACopyIsMade) {
  const auto leapfrog = [&] {
    v = smooth(u) - v;
    swap(u, v);
  };
  EXPECT_THAT(floor_of(leapfrog, 1), needs(2, 1, 3));
  EXPECT_THAT(floor_of(leapfrog, 8, passes), needs(4, 4, 24));
  EXPECT_THAT(floor_of([&] { v = u; }, 1), needs(1, 1, 0));
}

TEST_F(Floors, RegionsCountForTheirTurns) {
  const auto inner = [&] { repeat(20, [&] { u = smooth(u) + v; }); };
  EXPECT_THAT(floor_of(inner, 2), needs(80, 40, 120));
  EXPECT_THAT(floor_of(inner, 2, passes), needs(20, 10, 120));
  const auto now_and_then = [&] {
    u = smooth(u);
    every(5, [&] { v = 2 * u; });
  };
  EXPECT_THAT(floor_of(now_and_then, 11), needs(11, 14, 25));
}

TEST_F(Floors, AResidualCountsOnlyInTheLastStepAndAFilmInAll) {
  const auto with_residual = [&] {
    total = amax(smooth(u) / u);
    u = smooth(u);
  };
  EXPECT_THAT(floor_of(with_residual, 10), needs(10, 10, 22));
  auto film = zeros<float>({8, n, n}, "cpu");
  const auto filmed = [&] {
    u = smooth(u);
    film(step_index()) = u;
  };
  EXPECT_THAT(floor_of(filmed, 8, passes), needs(2, 10, 16));
}

TEST_F(Floors, ARecurrenceReadsOnlyItsInput) {
  const auto running = [&] {
    for (Index j : serial(range(1, n))) u(j) = u(j - 1) + v(j);
  };
  EXPECT_THAT(floor_of(running, 2), needs(2, 2, 2));
}

TEST_F(Floors, ASolverIsTimedAndCountedFromItsFirstValues) {
  const auto solve = [&] { repeat_while([&] { return amax(u) > 0.001F; }, [&] { u = 0.5 * smooth(u); }, 100); };
  const json report = report_of(solve, 1);
  EXPECT_EQ(report["loops"].back()["turns"], 10);
  EXPECT_NEAR(report["floor"]["bytes"], 20 * whole, 0.1 * whole);

  Program program = compile(solve, maps);
  const double timed = benchmark(program).launches;
  const std::int64_t before = stats().launches;
  program.run();
  EXPECT_EQ(timed, stats().launches - before);
}

TEST_F(Floors, ABenchmarkSharesNothingAmongItsRepetitions) {
  Program program = compile(
      [&] {
        total = amax(smooth(u) / u);
        u = smooth(u);
      },
      passes);
  const double timed = benchmark(program).launches;
  const std::int64_t before = stats().launches;
  program.run();
  EXPECT_EQ(timed, stats().launches - before);
}

TEST_F(Floors, KernelsBesideAPassCountItsTurnsAndWhatLeavesItEachTurn) {
  auto film = zeros<float>({6, n, n}, "cpu").named("film"), clock = zeros<float>({}, "cpu").named("clock");
  const auto step = [&] {
    clock += 1;
    u = smooth(u) + clock;
    film(step_index()) = u;
  };
  double written = 0, operations = 0;
  const json report = report_of(step, 6, passes);
  for (const json& kernel : report["kernels"]) {
    written += kernel["launches"].get<double>() * kernel["bytes_written"].get<double>();
    operations += kernel["launches"].get<double>() * kernel["operations"].get<double>();
  }
  EXPECT_EQ(report["loops"][0]["passes"], 2);
  EXPECT_NEAR(written, 8 * whole, 0.01 * whole);
  EXPECT_NEAR(operations, 18 * cells, 12);
}

TEST_F(Floors, AGroupSaysAtWhichLineItEndsAndWhy) {
  auto coarse = zeros<float>({n / 2, n / 2}, "cpu").named("coarse");
  const int line = __LINE__ + 2;
  const auto step = [&] {
    u = smooth(u);
    coarse = smooth(coarse) + u(range(0, n, 2), range(0, n, 2));
  };
  const std::string place = " at floor_test.cpp:", text = explain(compile(step, {.tune = false}), 4).text();
  EXPECT_THAT(text, HasSubstr("u" + place + std::to_string(line)));
  EXPECT_THAT(text, HasSubstr("since  coarse" + place + std::to_string(line + 1) + " is on another grid"));
  EXPECT_THAT(text, HasSubstr("the steps: 4 turns, not blocked since coarse" + place + std::to_string(line + 1) +
                              " reads u with a stride"));
}

}  // namespace
}  // namespace shoal::test
