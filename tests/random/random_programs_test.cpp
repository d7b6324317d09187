// Seeded random programs must give the reference device's bits on every other device.
//
//   SHOAL_TEST_DEVICES=cpu,cuda   the devices to try; by default, all that are present
//   SHOAL_TEST_PROGRAMS=2000      how many programs each test tries
//   SHOAL_TEST_SEED=17            the first seed
//   SHOAL_TEST_JOBS=16            how many programs are tried at once
//   SHOAL_TEST_VERBOSE=1          print each program, and whether it got its schedule

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "common/on_each_device.hpp"
#include "generators/generators.hpp"

namespace shoal::test {
namespace {

using Generator = std::function<void(Script&)>;

constexpr int most_failures_shown = 5;

std::int64_t setting(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoll(text);
}

struct Verdict {
  std::string program;
  std::string fault;
  bool got_forced_schedule = false;
};

Verdict try_program(const Generator& generate, std::uint64_t seed, const Device& device) {
  Script expected(seed, "reference");
  Script actual(seed, device);
  for (Script* script : {&expected, &actual}) {
    try {
      generate(*script);
    } catch (const std::exception& error) {
      return {script->text(), fmt::format("{} threw: {}", script == &actual ? "it" : "the reference", error.what())};
    }
  }
  return {actual.text(), first_difference(expected.snapshots(), actual.snapshots()), actual.got_forced_schedule()};
}

class RandomPrograms : public OnEachDevice {
 protected:
  struct Tally {
    std::int64_t tried = 0;
    std::int64_t got_forced_schedule = 0;
  };

  Tally try_programs(const Generator& generate, std::int64_t usual_count) {
    const std::int64_t first = setting("SHOAL_TEST_SEED", 1);
    // Kernels take OpenCL's compilers several times longer.
    const std::int64_t end = first + setting("SHOAL_TEST_PROGRAMS", usual_count / (GetParam() == "opencl" ? 2 : 1));
    const std::string test = testing::UnitTest::GetInstance()->current_test_info()->name();
    std::atomic<std::int64_t> next = first, tried = 0, forced = 0, failures = 0;
    const auto work = [&] {
      for (std::int64_t seed = next++; seed < end && failures < most_failures_shown; seed = next++) {
        const Verdict verdict = try_program(generate, static_cast<std::uint64_t>(seed), device);
        ++tried;
        forced += verdict.got_forced_schedule ? 1 : 0;
        if (setting("SHOAL_TEST_VERBOSE", 0) != 0) {
          fmt::print("// seed {}, forced schedule taken: {}\n{}\n", seed, verdict.got_forced_schedule, verdict.program);
        }
        if (verdict.fault.empty()) continue;
        ++failures;
        ADD_FAILURE() << fmt::format(
            "Seed {0} on {1}: {2}\n\n{3}\nTo run it alone:\n"
            "  SHOAL_TEST_SEED={0} SHOAL_TEST_PROGRAMS=1 test_random --gtest_filter='*{4}'\n",
            seed, device.name(), verdict.fault, verdict.program, test);
      }
    };
    {
      std::vector<std::jthread> helpers;
      for (std::int64_t job = setting("SHOAL_TEST_JOBS", 2); job > 1; --job) helpers.emplace_back(work);
      work();
    }
    fmt::print("{} programs tried on {}, {} wrong\n", tried.load(), device.name(), failures.load());
    return {tried, forced};
  }

  void try_schedule(Schedule schedule, std::int64_t usual_count, int depth = 0) {
    const Tally tally = try_programs([=](Script& script) { stencil_program(script, schedule, depth); }, usual_count);
    fmt::print("{} of them took the forced schedule\n", tally.got_forced_schedule);
    // Falling back to a map gives the right bits too, and would prove nothing. A few seeds are no sample.
    if (tally.tried >= 10) {
      EXPECT_GT(2 * tally.got_forced_schedule, tally.tried);
    }
  }
};

TEST_P(RandomPrograms, General) { try_programs(general_program, 120); }
TEST_P(RandomPrograms, Map) { try_schedule(Schedule::map, 16); }
TEST_P(RandomPrograms, Stream) { try_schedule(Schedule::stream, 60); }
// Single steps write in place and trade arrays, which passes never do.
TEST_P(RandomPrograms, SingleSteps) { try_schedule(Schedule::stream, 20, 1); }
TEST_P(RandomPrograms, Resident) { try_schedule(Schedule::resident, 24); }

SHOAL_TEST_ON(RandomPrograms, "cpu", "opencl", "cuda");

}  // namespace
}  // namespace shoal::test
