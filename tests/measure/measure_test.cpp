// Counts, benchmark(), explain(), traces and transfers, on real devices. No test asserts how long anything takes.
#include <fstream>
#include <nlohmann/json.hpp>
#include <shoal/count_allocations.hpp>
#include <thread>

#include "array/recorded.hpp"
#include "core/fixture.hpp"
#include "measure/explain/counts.hpp"
#include "measure/timing/probe_sources.hpp"
#include "measure/trace/queue_timer.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "runtime/fresh_process.hpp"

namespace shoal::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

/// Of the first kernel, which is planned but never compiled.
measure::Counts counts_of(const std::function<void()>& step) {
  const Program program = compile(step, {.schedule = Schedule::map});
  execute::Runner& runner = *detail::Access::recorded(program).runner();
  const schedule::Plan& plan = runner.executable().plan();
  return measure::count_work(plan, *plan.kernels.at(0), runner.backend().target(), 1);
}

class Counts : public testing::Test {
 protected:
  static constexpr int n = 512;
  static constexpr double whole = 4.0 * n * n;
  static constexpr Range in = range(1, -1);

  static void expect_bytes(const measure::Counts& counts, double read, double written) {
    EXPECT_NEAR(counts.bytes_read, read, 0.03 * read);
    EXPECT_NEAR(counts.bytes_written, written, 0.03 * written);
  }

  Array<float> a = zeros<float>({n, n}, "cpu").named("a"), b = zeros<float>({n, n}, "cpu").named("b");
};

TEST_F(Counts, DivisionsAndRootsAreCountedInTheirOwnPrecision) {
  const auto counts = counts_of([&] { b = sqrt(a) / b + cast<float>(1 / cast<double>(a)); });
  EXPECT_EQ(counts.single_divisions, 2.0 * n * n);
  EXPECT_EQ(counts.double_divisions, 1.0 * n * n);
}

TEST_F(Counts, AStencilReadsEachCellOnce) {
  const auto heat =
      counts_of([&] { interior(b) = 0.25 * (a(in, upto(-2)) + a(in, from(2)) + a(upto(-2), in) + a(from(2), in)); });
  expect_bytes(heat, whole, whole);
  EXPECT_EQ(heat.operations, 4.0 * (n - 2) * (n - 2));
  EXPECT_EQ(heat.coalescing, 1);
  EXPECT_EQ(heat.vectorized, 1);
  for (const int axis : {0, 1}) expect_bytes(counts_of([&] { b = shift(periodic(a), axis, 1) - a; }), whole, whole);
}

TEST_F(Counts, WindowsCountForWhatTheyCover) {
  const Range low = range(0, 128), next = range(1, 129), high = range(384, 512);
  expect_bytes(counts_of([&] { b(low, low) = a(low, low) + a(next, low); }), whole / 16, whole / 16);
  expect_bytes(counts_of([&] { b(low, low) = a(low, low) + a(high, high); }), whole / 8, whole / 16);
  expect_bytes(counts_of([&] { b = a(0, all); }), 4 * n, whole);
  expect_bytes(counts_of([&] { b = a(reversed(all), all); }), whole, whole);
}

TEST_F(Counts, ReductionsAndRecurrencesReadOnlyTheirInput) {
  const auto total = counts_of([&] { b(0, 0) = sum(a * a); });
  expect_bytes(total, whole, 8.0 * n * n / 64);  // A sum in float64 for each 64 cells of a column.
  const auto running = counts_of([&] {
    for (Index j : serial(range(1, n)))
      for (Index i : parallel(n)) b(j, i) = b(j - 1, i) + a(j, i);
  });
  expect_bytes(running, whole, whole);
  EXPECT_TRUE(running.is_recurrence);
}

TEST_F(Counts, AColumnMovesWholeLinesAndDoesNotCoalesce) {
  const auto column = counts_of([&] { b(0, all) = a(all, 3); });
  expect_bytes(column, 64 * n, 4 * n);
  EXPECT_EQ(column.bytes_used, 8 * n);
  EXPECT_LT(column.coalescing, 0.25);
  EXPECT_EQ(column.scattered_array, "a");
  EXPECT_EQ(column.scattered_stride, a.strides()[0]);
  EXPECT_LT(counts_of([&] { b = transpose(a); }).coalescing, 0.25);
}

TEST_F(Counts, AGatherOfCellsIsScatteredButOneOfRowsIsNot) {
  const auto places = zeros<std::int32_t>({n}, "cpu");
  const auto cells = counts_of([&] {
    for (Index i : parallel(n)) b(0, i) = a(places(i), 0);
  });
  EXPECT_EQ(cells.scattered_array, "a");
  EXPECT_EQ(cells.scattered_stride, 0);
  const auto rows = counts_of([&] {
    for (auto [j, i] : parallel(n, n)) b(j, i) = a(places(j), i);
  });
  expect_bytes(rows, whole, whole);
  EXPECT_EQ(rows.coalescing, 1);
}

TEST_F(Counts, APassOfManyStepsMovesTheBytesOfOne) {
  const Program heat =
      compile([&] { interior(a) = 0.25 * (a(in, upto(-2)) + a(in, from(2)) + a(upto(-2), in) + a(from(2), in)); },
              {.schedule = Schedule::stream, .depth = 8, .tile_width = 128, .tile_height = n});
  execute::Runner& runner = *detail::Access::recorded(heat).runner();
  const schedule::Plan& plan = runner.executable().plan();
  const auto pass = measure::count_work(plan, *plan.kernels.at(0), runner.backend().target(), 8);
  expect_bytes(pass, whole, whole);
  EXPECT_EQ(pass.operations, 8 * 4.0 * n * n);
  EXPECT_DOUBLE_EQ(pass.overlap, 1 + 3 * 7.0 / n);  // Three seams, with a mean halo of 3.5 cells on each side.
}

class Measuring : public CoreTest {};

TEST_P(Measuring, ABenchmarkCountsWhatEachCallDoes) {
  auto a = counting({1000});
  const Timing timing = benchmark([&] {
    a += 1;
    EXPECT_EQ(a.copy().to_vector().size(), 1000);
  });
  EXPECT_GT(timing.median_seconds, 0);
  EXPECT_GT(timing.cold_seconds, 0);
  EXPECT_GE(timing.samples, 3);
  EXPECT_EQ(timing.launches, 1);
  EXPECT_EQ(timing.device_allocations, 1);
  EXPECT_GE(timing.host_allocations.value_or(0), 1);
  EXPECT_EQ(timing.bytes_transferred, 4000);
}

TEST_P(Measuring, AnExplanationNamesItsStatementsAndChangesNothing) {
  const std::string name = "<u> \"&\\\n\xff";
  auto u = counting({1000}).named(name);
  const int line = __LINE__ + 1;
  const Program step = compile([&] { u = 0.5 * u + 1; }, {.schedule = Schedule::map});
  const Explanation found = explain(step, 3);
  EXPECT_EQ(u.to_vector(), counting({1000}).to_vector());
  EXPECT_EQ(step.steps_run(), 0);
  EXPECT_EQ(found.timing.device_allocations, 0);

  const json report = json::parse(found.json());
  ASSERT_EQ(report["kernels"].size(), 1);
  const json& kernel = report["kernels"][0];
  EXPECT_EQ(kernel["statements"][0], "<u> \"&\\\n\uFFFD at measure_test.cpp:" + std::to_string(line));
  EXPECT_EQ(kernel["launches"], 3);
  EXPECT_EQ(kernel["operations"], 2000);
  EXPECT_NEAR(kernel["bytes_read"], 4000, 64);
  EXPECT_EQ(report["verdict"], found.verdict);
  EXPECT_THAT(found.text(), HasSubstr(report["bound"].get<std::string>() + "-bound"));
  EXPECT_THAT(found.roofline_svg(), testing::AllOf(HasSubstr("<circle"), Not(testing::ContainsRegex("nan|inf"))));
}

TEST_P(Measuring, AnExplanationSaysHowStepsShareAPassOrWhyTheyDoNot) {
  auto u = counting({1000});
  const auto step = [&] { interior(u) = 0.5 * (u(upto(-2)) + u(from(2))); };
  const json blocked = json::parse(
      explain(compile(step, {.schedule = Schedule::stream, .depth = 4, .tune = false}), 11).json())["kernels"][0];
  EXPECT_THAT(blocked["schedule"].get<std::string>(), HasSubstr("stream, depth 4"));
  EXPECT_EQ(blocked["launches"], 3);
  EXPECT_EQ(blocked["steps_per_launch"], 4);
  EXPECT_NEAR(blocked["operations"], 11 * 2000 / 3.0, 1);
  EXPECT_THAT(explain(compile(step, {.schedule = Schedule::map}), 8).text(), HasSubstr("map schedule was asked for"));
}

TEST_P(Measuring, AKernelIsNotTakenForOneThatHadItsAddress) {
  auto a = counting({100}).named("a"), b = counting({100}).named("b");
  const Explanation found = explain([&] {
    for (Array<float>* array : {&a, &b}) compile([&] { *array = 1 - *array; }, {.tune = false}).run();
  });
  const json report = json::parse(found.json());
  ASSERT_EQ(report["kernels"].size(), 2);
  EXPECT_EQ(report["kernels"][0]["launches"], 1);
}

SHOAL_TEST_ON(Measuring, "cpu", "opencl", "cuda");

// No fixture opens the device, since the variables count from the first one that a process opens.
class Tracing : public testing::TestWithParam<std::string> {};

TEST_P(Tracing, ShowsHostAndDeviceApartAndEndsWithAVerdict) {
  const runtime::TestFolder folder;
  const std::string file = folder / "trace.json";
  if (folder.is_owner() && !message_of([] { Device{GetParam()}.synchronize(); }).empty())
    GTEST_SKIP() << "no " << GetParam();
  const auto work = [] {
    auto u = zeros<float>({1 << 18}, GetParam()).named("u");
    for (int step = 0; step < 20; ++step) u += 1;
    EXPECT_EQ(u.to_vector().back(), 20);
  };
  runtime::in_fresh_process({{"SHOAL_TRACE", file}, {"SHOAL_PROFILE", "1"}}, work,
                            "20 launches.*verdict +[a-z]+-bound");

  const json trace = json::parse(std::ifstream(file));
  std::map<int, std::string> places;
  std::map<std::string, int> seen;
  double device_free = 0;
  for (const json& event : trace["traceEvents"]) {
    const std::string name = event["name"];
    if (event["ph"] == "M") places[event["pid"]] = event["args"]["name"];
    ++seen[places[event["pid"]] + ": " + name];
    if (event["ph"] == "M" || places[event["pid"]] == "host") continue;
    EXPECT_GE(event["ts"].get<double>(), device_free - 20) << name;
    device_free = event["ts"].get<double>() + event["dur"].get<double>();
  }
  const std::string device = Device(GetParam()).name();
  EXPECT_EQ(seen[device + ": shoal_map_u"], 20);
  EXPECT_EQ(seen[device + ": download"], 1);
  EXPECT_EQ(seen[device == "cpu" ? "host: run shoal_map_u" : "host: launch shoal_map_u"], 20);
}

SHOAL_TEST_ON(Tracing, "cpu", "opencl", "cuda");

TEST(Trace, OfEachRankHasAFileOfItsOwn) {
  const runtime::TestFolder folder;
  const auto work = [] { EXPECT_EQ(zeros<float>({1}, "cpu").item(), 0); };
  runtime::in_fresh_process({{"SHOAL_TRACE", folder / "trace.json"}, {"OMPI_COMM_WORLD_RANK", "2"}}, work);
  EXPECT_FALSE(std::filesystem::exists(folder / "trace.json"));
  EXPECT_FALSE(json::parse(std::ifstream(folder / "trace.2.json"))["traceEvents"].empty());
}

TEST(Trace, ThatCannotBeWrittenIsAWarning) {
  const auto work = [] { EXPECT_EQ(zeros<float>({1}, "cpu").item(), 0); };
  runtime::in_fresh_process({{"SHOAL_TRACE", "/no/such/folder/t.json"}}, work, "can't write the trace to /no/such");
}

/// A device that takes a second over each piece of work, is idle for three between them, and has room for 100.
class SlowQueue final : public runtime::QueueClock {
 public:
  void mark() override {
    if (++marks_ - passed_ <= 200) return;
    std::this_thread::sleep_for(std::chrono::microseconds(50));
    ++passed_;
  }
  bool has_passed(std::size_t marks) override { return taken_ + marks <= passed_; }
  double take() override {
    passed_ = std::max(passed_, ++taken_);
    return taken_ % 2 == 1 ? 1 : 3;
  }

 private:
  std::size_t marks_ = 0, passed_ = 0, taken_ = 0;
};

TEST(QueueTimer, TellsAFullQueueFromWorkAndWorkFromIdleness) {
  measure::QueueTimer timer([] { return std::make_unique<SlowQueue>(); });
  Doubles seconds;
  for (int launch = 0; launch < 300; ++launch)
    EXPECT_EQ(timer.time([] {}, [&](measure::Span span) { seconds.push_back(span.seconds()); }), launch >= 100)
        << launch;
  EXPECT_TRUE(timer.drain());
  EXPECT_THAT(seconds, testing::AllOf(testing::SizeIs(300), testing::Each(testing::DoubleNear(1, 1e-6))));
}

TEST(Explain, RefusesWhatItCannotRun) {
  auto a = zeros<float>({4}, "reference");
  const Program step = compile([&] { a += 1; });
  EXPECT_REFUSED(explain(step, 0), "explain()", "at least one step");
  EXPECT_REFUSED(compile([&] { explain(step); }), "explain()", "compile()");
  EXPECT_REFUSED(explain([&] { explain(step); }), "function that it explains");
  EXPECT_REFUSED(benchmark(std::function<void()>()), "empty function");
  EXPECT_THAT(explain(step).verdict, HasSubstr("reference"));
  EXPECT_TRUE(json::accept(explain(compile([] {})).json()));
}

TEST(Probes, CompileForCudaWithoutAGpu) {
  const std::vector<int> architectures = runtime::cuda::nvrtc_architectures();
  if (architectures.empty()) GTEST_SKIP() << "NVRTC is not installed";
  const runtime::cuda::Compiler compiler(architectures.back());
  using enum measure::Probe;
  for (const measure::Probe probe : {empty, copy, reread, float_arithmetic, double_arithmetic, barrier})
    EXPECT_EQ(
        compiler.compile(probe_source(probe, {.dialect = Dialect::cuda, .max_block_threads = 1024})).spilled_bytes, 0);
}

class Transfers : public CoreTest {};

TEST_P(Transfers, GoBetweenViewsAndMemoryThatExists) {
  auto a = counting({3, 4});
  Floats column(3);
  download(column, a(all, 1));
  EXPECT_EQ(column, (Floats{1, 5, 9}));
  upload(a(1, upto(3)), column);
  EXPECT_EQ(a(1).to_vector(), (Floats{1, 5, 9, 7}));
  EXPECT_REFUSED(upload(a, column), "12 elements", "3");
  EXPECT_REFUSED(download(column, a), "12 elements", "3");
}

TEST_P(Transfers, KeepEveryValueOfLargeArraysBetweenDevices) {
  for (const Shape& shape : {Shape{3'000'001}, Shape{1001, 1301}}) {
    const auto a = counting<std::int32_t>(shape);
    Ints expected(static_cast<std::size_t>(shape.count()));
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_TRUE(a.to("cpu").to("reference").to(device).to_vector() == expected);
  }
}

TEST_P(Transfers, ThatOverlapKernelsKeepTheOrderOfStatements) {
  auto a = counting({2, 3});
  Pinned<float> host(6, device);
  Transfer down = host.start_download(a);
  a += 10;
  down.wait();
  EXPECT_TRUE(down.ready());
  EXPECT_EQ(Floats(host.begin(), host.end()), (Floats{0, 1, 2, 3, 4, 5}));

  Transfer up = host.start_upload(transpose(a));
  EXPECT_EQ(a.at(0, 1), 11);
  up.wait();
  EXPECT_EQ(a.to_vector(), (Floats{0, 2, 4, 1, 3, 5}));
  EXPECT_REFUSED(host.start_download(a(0)).wait(), "3 elements", "6");
  EXPECT_REFUSED(Pinned<float>(std::size_t{1} << 50U, device), "out of memory");
}

SHOAL_TEST_ON_EVERY_DEVICE(Transfers);

}  // namespace
}  // namespace shoal::test
