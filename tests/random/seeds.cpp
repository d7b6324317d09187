#include "random/seeds.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <atomic>
#include <thread>

namespace shoal::test {
namespace {

std::int64_t setting(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoll(text);
}

}  // namespace

Verdict compare(const Generator& expect, Script& expected, const Generator& generate, Script& actual) {
  for (Script* script : {&expected, &actual}) {
    try {
      (script == &actual ? generate : expect)(*script);
    } catch (const std::exception& error) {
      return {script->text(), fmt::format("{} threw: {}", script == &actual ? "it" : "its judge", error.what())};
    }
    // Before the other runs, which may crash.
    if (setting("SHOAL_TEST_VERBOSE", 0) != 0)
      fmt::print(stderr, "{}\n", script == &actual ? actual.plans() : expected.text());
  }
  return {actual.text() + actual.plans(), first_difference(expected.snapshots(), actual.snapshots())};
}

void try_seeds(std::int64_t usual_count, double telling_share, const std::function<Verdict(std::uint64_t)>& judge) {
  constexpr int most_failures_shown = 5, smallest_sample = 10;
  const std::int64_t first = setting("SHOAL_TEST_SEED", 1), end = first + setting("SHOAL_TEST_PROGRAMS", usual_count);
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  std::atomic<std::int64_t> next = first, tried = 0, telling = 0, failures = 0;
  const auto work = [&] {
    for (std::int64_t seed = next++; seed < end && failures < most_failures_shown; seed = next++) {
      const Verdict verdict = judge(static_cast<std::uint64_t>(seed));
      ++tried;
      telling += verdict.is_telling ? 1 : 0;
      if (verdict.fault.empty()) continue;
      ++failures;
      ADD_FAILURE() << fmt::format(
          "Seed {0}: {1}\n\n{2}\nTo run it alone:\n"
          "  SHOAL_TEST_SEED={0} SHOAL_TEST_PROGRAMS=1 test_random --gtest_filter={3}.{4}\n",
          seed, verdict.fault, verdict.program, test.test_suite_name(), test.name());
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (std::int64_t job = setting("SHOAL_TEST_JOBS", 2); job > 1; --job) helpers.emplace_back(work);
    work();
  }
  fmt::print("{} programs tried, {} telling, {} wrong\n", tried.load(), telling.load(), failures.load());
  if (tried >= smallest_sample) {
    EXPECT_GT(static_cast<double>(telling), telling_share * static_cast<double>(tried));
  }
}

}  // namespace shoal::test
