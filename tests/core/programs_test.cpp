// compile(), Params, and what a prepared run may not do.

#include <thread>

#include "core/counted_new.hpp"
#include "core/fixture.hpp"

namespace shoal::test {
namespace {

constexpr Range in = range(1, -1), low = upto(-2), high = from(2);

void diffuse(const View<float>& u) { interior(u) = 0.25 * (u(in, low) + u(in, high) + u(low, in) + u(high, in)); }

class Programs : public CoreTest {
 protected:
  void expect_prepared_runs_take_nothing(Program program) {
    program.prepare(9);
    const Stats before = stats();
    const std::int64_t news_before = news_on_this_thread();
    for (const int steps : {9, 1, 4, 7, 9, 0}) program.run(steps);
    const std::int64_t news = news_on_this_thread() - news_before;
    // An OpenCL driver makes objects of its own for each launch.
    if (GetParam() != "opencl") {
      EXPECT_EQ(news, 0);
    }
    EXPECT_EQ(stats().allocations, before.allocations);
    EXPECT_EQ(stats().compilations, before.compilations);
    EXPECT_EQ(stats().bytes_transferred, before.bytes_transferred);
    synchronize();
  }
};

TEST_P(Programs, RecordingPreparingAndTimingChangeNothing) {
  auto a = counting({3});
  int calls = 0;
  Program program = compile([&] {
    a += step_index() + 1;
    ++calls;
  });
  program.prepare(3);
  EXPECT_GT(benchmark(program, 3).median_seconds, 0);
  program.run(0);
  EXPECT_EQ(a.to_vector(), (Floats{0, 1, 2}));
  EXPECT_EQ(program.steps_run(), 0);
  program.run(3);
  EXPECT_EQ(a.to_vector(), (Floats{6, 7, 8}));
  EXPECT_EQ(calls, 2);
}

TEST_P(Programs, TuningChangesNeitherArraysNorResults) {
  Floats memory = uniform<float>({90, 150}, 1, "reference").to_vector();
  const Floats start = memory;
  auto expected = from_vector(start, {90, 150}, "reference");
  const auto u = wrap(memory.data(), {90, 150}, device);
  Program program = compile([&] { diffuse(u); });
  program.prepare(7);
  synchronize();
  EXPECT_EQ(memory, start);
  program.run(7);
  for (int step = 0; step < 7; ++step) diffuse(expected);
  synchronize();
  EXPECT_EQ(memory, expected.to_vector());
}

TEST_P(Programs, ParamsChangeAndPlainNumbersDoNot) {
  auto a = zeros<float>({1}, device);
  Param<double> amount = 1;
  double factor = 2;
  Program program = compile([&] { a += factor * amount; }, {.tune = false});
  program.run();
  const std::int64_t compilations = stats().compilations;
  factor = 1000;
  amount = 10;
  program.run(2);
  amount *= 10;
  program.run();
  amount = -1;  // Too late for the runs that are queued.
  EXPECT_EQ(a.item(), 2 + 40 + 200);
  EXPECT_EQ(stats().compilations, compilations);
}

TEST_P(Programs, AParamMayPickAPosition) {
  auto a = zeros<float>({3}, device);
  Param<int> cell = 2;
  Program program = compile([&] { a(cell) += 1; }, {.tune = false});
  program.run(2);
  cell = 0;
  program.run();
  EXPECT_EQ(a.to_vector(), (Floats{1, 0, 2}));
}

TEST_P(Programs, StepIndexCountsThisProgramsSteps) {
  auto trace = zeros<std::int64_t>({6}, device);
  const auto record = [&] { trace(step_index()) += step_index() + 10; };
  Program first = compile(record, {.tune = false}), second = compile(record, {.tune = false});
  first.run(2);
  first.run();
  second.run();
  EXPECT_EQ(first.steps_run(), 3);
  first.set_steps_run(5);
  first.run();
  EXPECT_EQ(trace.to_vector(), (Longs{20, 11, 12, 0, 0, 15}));
}

TEST_P(Programs, KeepTheirArraysAlive) {
  auto total = zeros<float>({50'000}, device);
  {
    Program program;
    {
      const auto ones = full<float>({50'000}, 1, device);
      program = compile([&] { total += ones; }, {.tune = false});
    }
    program.run(20);
  }
  const auto newcomer = zeros<float>({50'000}, device);
  EXPECT_TRUE(total.to_vector() == Floats(50'000, 20));
}

TEST_P(Programs, AGreatestValueIsFoundInThePassThatWritesIt) {
  const auto run = [](const Device& on, int distance) {
    const auto p = uniform<float>({90, 1001}, 1, on);
    auto u = uniform<float>({90, 1001}, 2, on).named("u"), w = uniform<float>({91, 1001}, 3, on).named("w");
    auto most = zeros<float>({}, on);
    Program step = compile(
        [&] {
          u -= shift(periodic(p), 1, -1);
          w *= 2;
          most = amax(abs(shift(periodic(u), 1, distance)) + w(upto(-1)));
        },
        {.schedule = Schedule::map});
    step.run(2);
    const bool is_fused = step.source().find("shoal_reduce_u_w") != std::string::npos;
    EXPECT_TRUE(is_fused || distance > 0 || on == Device("reference"));
    return std::tuple(u.to_vector(), w.to_vector(), most.at());
  };
  for (const int distance : {0, 1}) EXPECT_TRUE(run(device, distance) == run("reference", distance));
}

TEST_P(Programs, ShowTheirSource) {
  auto eta = zeros<float>({8}, device).named("eta");
  EXPECT_THAT(compile([&] { eta += 1; }).source(), testing::HasSubstr("eta"));
}

TEST_P(Programs, APreparedStencilTakesNothing) {
  if (GetParam() == "reference") GTEST_SKIP() << "the interpreter allocates as it goes";
  for (const auto& [schedule, side] :
       {std::pair(Schedule::map, 300), {Schedule::stream, 300}, {Schedule::resident, 24}}) {
    const auto u = uniform<float>({side, side}, 1, device);
    expect_prepared_runs_take_nothing(compile([&] { diffuse(u); }, {.schedule = schedule, .depth = 4, .tune = false}));
  }
}

TEST_P(Programs, APreparedMixtureTakesNothing) {
  if (GetParam() == "reference") GTEST_SKIP() << "the interpreter allocates as it goes";
  auto a = uniform<float>({40, 50}, 1, device), b = zeros<float>({40, 50}, device);
  const auto rows = array(Ints{3, 1, 3});
  const Param<float> weight = 0.5;
  expect_prepared_runs_take_nothing(compile([&] {
    b = a(reversed(all)) - weight * mean(a);
    for (Index j : serial(range(1, 40))) b(j) += b(j - 1) / 2;
    scatter_add(b(rows), 1);
    swap(a, b);
  }));
}

TEST_P(Programs, StatementsOverChangingNumbersAndOffsetsCompileOnce) {
  auto a = zeros<float>({40, 64}, device);
  const auto b = counting({104});
  const auto statements = [&](int k) {
    a(k) = b(range(k, k + 64)) * (k + 0.5) + k;
    a(k, k) = -k;
  };
  // The first few, as an offset's alignment may pick among a few kernels.
  for (int k = 0; k < 4; ++k) statements(k);
  const std::int64_t compilations = stats().compilations;
  for (int k = 4; k < 40; ++k) statements(k);
  EXPECT_EQ(stats().compilations, compilations);
  EXPECT_EQ(a.at(30, 1), 31 * 30.5 + 30);
  EXPECT_EQ(a.at(30, 30), -30);
}

TEST_P(Programs, AStatementWithManyChangingNumbersCompilesOnce) {
  const auto check = [&]<class T>(T unit) {
    auto a = zeros<T>({5}, device);
    const auto x = full<T>({5}, 2, device);
    std::int64_t compilations = 0;
    for (int call = 0; call < 3; ++call) {
      Expr total = x;
      for (int term = 0; term < 150; ++term) total += x * (unit * static_cast<T>(term + call));
      a = total;
      EXPECT_EQ(a.at(4), 2 + 2 * unit * static_cast<T>(75 * 149 + 150 * call));
      if (call == 0) compilations = stats().compilations;
    }
    EXPECT_EQ(stats().compilations, compilations);
  };
  check(0.5F);
  check(std::int64_t{3});
}

TEST_P(Programs, ADroppedTransferLeavesErrorsToTheNextWait) {
  auto a = counting({3});
  Pinned<float> host(3, device);
  a = a(array(Ints{0, 1, 3}));
  static_cast<void>(host.start_download(a));
  EXPECT_REFUSED(synchronize(), "index 3 is outside");
}

TEST_P(Programs, ThreadsWorkSideBySide) {
  const auto simulate = [](const Device& where, int seed) {
    auto u = uniform<float>({130, 270}, seed, where);
    Program program = compile([&] { diffuse(u); }, {.tune = false});
    for (int round = 0; round < 5; ++round) {
      program.run(3);
      for (auto [j, i] : parallel(130, 270)) u(j, i) += seed * j - i;
      u /= amax(abs(u));
    }
    return u.to_vector();
  };
  std::array<Floats, 4> results;
  {
    std::vector<std::jthread> threads;
    for (int t = 0; t < 4; ++t) threads.emplace_back([&, t] { results.at(t) = simulate(device, t); });
  }
  for (int t = 0; t < 4; ++t) EXPECT_TRUE(results.at(t) == simulate("reference", t)) << "thread " << t;
}

TEST_P(Programs, RecordingOnOneThreadLeavesOthersAlone) {
  auto recorded = zeros<float>({3}, device), immediate = zeros<float>({3}, device);
  Program program = compile([&] {
    recorded += 1;
    std::jthread([&] { immediate += 1; }).join();
  });
  EXPECT_EQ(recorded.at(0), 0);
  std::jthread([&] { program.run(2); }).join();
  EXPECT_EQ(recorded.at(0), 2);
  EXPECT_EQ(immediate.at(0), 2);
}

SHOAL_TEST_ON_EVERY_DEVICE(Programs);

}  // namespace
}  // namespace shoal::test
