// Programs whose limit is known, and what the measuring tools make of them.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "measure.hpp"
#include "measure/timing/stopwatch.hpp"
#include "runtime/backend.hpp"
#include "studies.hpp"
#include "support/readable.hpp"

namespace shoal::bench {
namespace {

struct Case {
  const char* name;
  std::function<Explanation(const Device&)> explain;
  std::optional<Bound> bound;
  const char* words = "";  ///< That the verdict must have.
};

Explanation explain_workload(const char* name, const Device& device) {
  const Workload workload = make_workload(definition(name), device, sizes_for(device));
  workload.initialise();
  return explain(compile(workload.step), std::min<std::int64_t>(workload.steps, 20'000));
}

Case workload(const char* name, Bound bound, const char* words = "") {
  return {name, [=](const Device& device) { return explain_workload(name, device); }, bound, words};
}

Explanation long_polynomial(const Device& device) {
  const std::int64_t cells = sizes_for(device) == Sizes::gpu ? 1 << 26 : 1 << 21;
  auto x = uniform<float>({cells}, 1, device).named("x"), y = zeros<float>({cells}, device).named("y");
  return explain(compile([&] { y = polynomial(x, 256); }));
}

Explanation tiny_statements(const Device& device) {
  auto a = zeros<float>({64}, device).named("a");
  return explain([&] {
    for (int statement = 0; statement < 2000; ++statement) a += 1;
  });
}

Explanation download_each_step(const Device& device) {
  auto u = uniform<float>({4096, 4096}, 1, device).named("u");
  Program step = compile([&] { u = 0.5 * u + 0.25; });
  return explain([&] {
    step.run();
    static_cast<void>(u.to_vector());
  });
}

Explanation column(const Device& device) {
  auto a = uniform<float>({1 << 21, 32}, 1, device).named("a");
  return explain(compile([&] { a(all, 3) = 0.5 * a(all, 3) + 0.25; }));
}

Explanation sweep_in_l2(const Device& device) {
  const Target& target = runtime::open_backend(device.name()).target();
  const std::int64_t cells = target.l2_bytes * (target.is_gpu() ? 1 : target.units) / 20;
  auto a = uniform<float>({cells}, 1, device).named("a"), b = zeros<float>({cells}, device).named("b");
  return explain(compile([&] { b = 2 * a; }));
}

/// Each sweep runs at the bandwidth of memory, but the step needs only one pass.
Explanation unfused_sweeps(const Device& device) {
  auto u = uniform<float>({sizes_for(device) == Sizes::gpu ? 16384 : 4096, 8192}, 1, device).named("u");
  const auto step = [&] {
    for (int sweep = 0; sweep < 6; ++sweep) u = 0.5 * (u + u(reversed(all), all));
  };
  return explain(compile(step));
}

/// Some processors take subnormal numbers at full speed, and must not be told otherwise.
bool check_subnormals(const Device& device) {
  auto a = full<float>({1 << 15}, 1e-40F, device).named("a"), b = zeros<float>({1 << 15}, device).named("b");
  const auto step = [&] { b = (a * 0.9 * 1.1 * 0.9 * 1.1 * 0.9 * 1.1 * 0.9) / 1.1; };
  const Explanation found = explain(compile(step));
  const double slowdown =
      found.timing.median_seconds / benchmark(compile(step, {.flush_subnormals = true})).median_seconds;
  const bool named = found.verdict.find("subnormal") != std::string::npos;
  const bool right = named ? slowdown > 1.15 : slowdown < 1.5;
  fmt::print("{:<6}subnormal numbers, {:.2f} times slower than flushed\n      {}\n", right ? "ok" : "WRONG", slowdown,
             found.verdict);
  return right;
}

std::vector<Case> cases_for(const Device& device) {
  std::vector<Case> cases{workload("dx3d", Bound::memory),
                          {"long polynomial", long_polynomial, Bound::compute},
                          {"2000 tiny statements", tiny_statements, Bound::launch},
                          {"a download each step", download_each_step, Bound::transfer},
                          {"six unfused sweeps", unfused_sweeps, Bound::memory, "times the bytes"},
                          {"a column", column, std::nullopt, "uncoalesced"}};
  if (sizes_for(device) == Sizes::gpu) {
    cases.insert(cases.end(),
                 {workload("fused", Bound::memory), workload("wave1d", Bound::latency, "multiprocessors")});
  } else {
    cases.push_back({"a sweep in L2", sweep_in_l2, Bound::cache});
  }
  return cases;
}

}  // namespace

int study_verdicts(const Request& /*request*/, const Device& device) {
  bool all_right = true;
  for (const Case& entry : cases_for(device)) {
    const Explanation found = entry.explain(device);
    const bool right =
        found.bound == entry.bound.value_or(found.bound) && found.verdict.find(entry.words) != std::string::npos;
    all_right = all_right && right;
    fmt::print("{:<6}{}, {}\n      {}\n      Gain at most {:.2f}. {}\n", right ? "ok" : "WRONG", entry.name,
               readable_seconds(found.timing.median_seconds), found.verdict, found.possible_gain, found.advice);
    std::fflush(stdout);
  }
  if (device == Device("cpu")) all_right = check_subnormals(device) && all_right;
  return all_right ? 0 : 1;
}

int study_queue(const Request& request, const Device& device) {
  constexpr int launches = 10'000, few = 200;
  const Workload fused = make_workload(definition("fused"), device, sizes_for(request, device));
  fused.initialise();
  Program step = compile(fused.step, {.tune = false});
  step.prepare();
  const auto host_seconds = [&](int count) {
    const auto launch_all = [&] {
      for (int launch = 0; launch < count; ++launch) step.run();
    };
    return shoal::measure::seconds_of(launch_all) / count;
  };
  double first = 0, rest = 0;
  const double ms = time_ms(device, [&] { first = host_seconds(few), rest = host_seconds(launches - few); });
  fmt::print("The first {} launches seem to take {} each, and the other {} take {}. The work takes {}.\n", few,
             readable_seconds(first), launches - few, readable_seconds(rest), readable_seconds(ms / 1e3 / launches));
  return 0;
}

}  // namespace shoal::bench
