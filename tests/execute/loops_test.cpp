// What the host does between launches: it finds where a loop has ended, and where points lie.

#include <cmath>

#include "common/workbench.hpp"
#include "core/fixture.hpp"

namespace shoal::test {
namespace {

constexpr Options blocked{.schedule = Schedule::stream, .depth = 6, .tile_width = 32, .tune = false};
constexpr Options unblocked{.schedule = Schedule::map, .tune = false};

/// Sweeps until one changes no cell by more than the tolerance.
struct Jacobi {
  Jacobi(Workbench& bench, std::int64_t n)
      : p(bench.array({n, n})), change(bench.array({})), turns(bench.array<std::int64_t>({})) {}

  void sweep() const {
    const Expr next = 0.25 * around(p);
    change = amax(abs(next - p(in, in)));
    p(in, in) = next;
  }
  void solve() const {
    change = infinity;
    turns = repeat_while([&] { return change > tolerance; }, [&] { sweep(); }, 1000);
  }
  void solve_on_the_host() const {
    change = infinity;
    for (turns = 0; change.at() > tolerance.value(); turns += 1) sweep();
  }

  View<float> p, change;
  View<std::int64_t> turns;
  Param<float> tolerance{0};
};

TEST(LargeJacobi, IsBlockedThoughTestedAfterEverySweep) {
  Workbench bench;
  const Jacobi jacobi(bench, 8192);
  const Program program = compile([&] { jacobi.solve(); });
  for (const Target& target : {h100, server}) EXPECT_TRUE(is_blocked(plan_for(target, program, 1)));
}

using Loops = OnEachDevice;

TEST_P(Loops, JacobiStopsAtThePlainLoopsTurn) {
  for (const Options& options : {blocked, unblocked}) {
    Workbench expected("reference"), actual(device);
    Jacobi plain(expected, 50), jacobi(actual, 50);
    Program program = compile([&] { jacobi.solve(); }, options);
    std::set<std::int64_t> remainders;
    for (int round = 0; round < 21; ++round) {
      const auto tolerance = static_cast<float>(3 * std::pow(0.8, round));
      jacobi.tolerance = tolerance, plain.tolerance = tolerance;
      program.run();
      plain.solve_on_the_host();
      ASSERT_TRUE(have_same_arrays(expected, actual)) << "at " << tolerance;
      remainders.insert(plain.turns.at() % blocked.depth);
    }
    EXPECT_EQ(remainders.size(), blocked.depth);
    EXPECT_EQ(static_cast<bool>(is_blocked(plan_of(program))), options.depth > 1);
  }
}

TEST_P(Loops, AGpuIsNotWaitedForAtEachTurn) {
  if (GetParam() == "cpu") GTEST_SKIP() << "a CPU has no queue";
  Workbench bench(device);
  Jacobi jacobi(bench, 50);
  Program program = compile([&] { jacobi.solve(); }, unblocked);
  jacobi.tolerance = 0.03F;
  program.prepare();
  const std::int64_t before = stats().bytes_transferred;
  program.run();
  const std::int64_t looks = (stats().bytes_transferred - before) / 8;
  EXPECT_LT(3 * looks, jacobi.turns.at());
}

TEST_P(Loops, AfterALoopOfOneTurnTheNextStartsWithOne) {
  for (const Options& options : {blocked, unblocked}) {
    Workbench expected("reference"), actual(device);
    Jacobi plain(expected, 50), jacobi(actual, 50);
    Program program = compile([&] { jacobi.solve(); }, options);
    std::vector<std::int64_t> launches;
    for (const float tolerance : {9.0F, 9.0F, 0.05F, 9.0F, std::numeric_limits<float>::infinity(), 9.0F}) {
      jacobi.tolerance = tolerance, plain.tolerance = tolerance;
      const std::int64_t before = stats().launches;
      program.run();
      launches.push_back(stats().launches - before);
      plain.solve_on_the_host();
      ASSERT_TRUE(have_same_arrays(expected, actual)) << "at " << tolerance;
    }
    if (options.depth > 1 || GetParam() != "cpu") {
      EXPECT_LT(launches[1], launches[0]);
    }
  }
}

TEST_P(Loops, PointsFollowTheirPositionsFromRunToRun) {
  Workbench expected("reference"), actual(device);
  for (Workbench* bench : {&expected, &actual}) {
    const auto u = bench->array({40, 70}), trace = bench->array({36, 5});
    const auto rows = bench->positions({5}, 30), columns = bench->positions({5}, 70);
    Param<int> offset(0);
    Program program = compile(
        [&] {
          diffuse(u);
          scatter_add(u(rows, columns), 1);
          trace(step_index()) = u(rows + offset, columns);
        },
        blocked);
    program.run(12);
    rows += 3;
    program.run(12);
    offset = 2;
    program.run(12);
    if (bench == &expected) continue;
    EXPECT_TRUE(is_blocked(plan_of(program)));
    EXPECT_TRUE(have_same_arrays(expected, actual));

    columns(2) = 70;
    for (int run = 0; run < 2; ++run) EXPECT_REFUSED((program.set_steps_run(0), program.run(12)), "index 70", "axis 1");
  }
}

TEST_P(Loops, ATapeThatRunsOutIsReportedAndKeepsItsFrames) {
  Workbench expected("reference"), actual(device);
  for (Workbench* bench : {&expected, &actual}) {
    const auto u = bench->array({40, 70}), frames = bench->array({9, 40, 70});
    Program program = compile([&] { diffuse(u), frames(step_index()) = u; }, blocked);
    EXPECT_REFUSED(program.run(12), "is outside", "from 0 to 8");
  }
  EXPECT_TRUE(have_same_arrays(expected, actual));
}

TEST_P(Loops, ShortStepsInBatchesCountTheirStepsAndTurns) {
  Workbench expected("reference"), actual(device);
  for (Workbench* bench : {&expected, &actual}) {
    const auto u = bench->array({20, 30}), v = bench->array({20, 30}), w = bench->array({20, 30});
    const auto peaks = bench->array({250}), frames = bench->array({5, 20, 30});
    Program program = compile(
        [&] {
          repeat(9, [&](const Index& turn) { u(in, in) = 0.2 * around(u) + 0.01 * turn * v(in, in); });
          swap(u, v), swap(v, w);
          peaks(step_index()) = amax(u);
          every(50, [&] { frames(floor_div(step_index(), 50)) = w; });
        },
        unblocked);
    for (const std::int64_t steps : {131, 7, 112}) program.run(steps);
  }
  EXPECT_TRUE(have_same_arrays(expected, actual));
}

SHOAL_TEST_ON(Loops, "cpu", "opencl", "cuda");

}  // namespace
}  // namespace shoal::test
