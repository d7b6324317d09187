// Seeded random programs must give the reference device's bits when their arrays are distributed.
// SHOAL_TEST_PROGRAMS and SHOAL_TEST_SEED are as for tests/random. Each number of ranks has seeds of its own.
#include <fmt/core.h>

#include "common/on_each_device.hpp"
#include "generators/generators.hpp"
#include "mpi/settings.hpp"

namespace shoal::test {
namespace {

std::int64_t setting(const char* name, std::int64_t otherwise) {
  const char* text = std::getenv(name);
  return text == nullptr ? otherwise : std::stoll(text);
}

class RandomPrograms : public OnEachDevice {
 protected:
  /// The interpreter needs no compiler, so it can try many more.
  void try_programs(const std::function<void(Script&)>& generate, std::int64_t interpreted, std::int64_t compiled) {
    const Device distributed = Device::distributed(device);
    const std::int64_t first = setting("SHOAL_TEST_SEED", 100'000 * std::int64_t{distributed.ranks()});
    const std::int64_t count = setting("SHOAL_TEST_PROGRAMS", GetParam() == "reference" ? interpreted : compiled);
    for (std::int64_t seed = first; seed < first + count; ++seed) {
      // In turn: cuts across the first axis, across several, and across the last.
      const Division division(distributed, std::array{5.0, 1.0, 0.05, 1.0}[static_cast<std::size_t>(seed / 2 % 4)]);
      const Overlapping overlapping(seed % 2 == 0);
      Script expected(static_cast<std::uint64_t>(seed), "reference"),
          actual(static_cast<std::uint64_t>(seed), distributed);
      expected.may_wrap = actual.may_wrap = false;
      generate(expected);
      const std::string context = fmt::format("Seed {} on {}:\n{}", seed, distributed.name(), expected.text());
      ASSERT_NO_THROW(generate(actual)) << context;
      ASSERT_EQ(first_difference(expected.snapshots(), actual.snapshots()), "") << context;
    }
  }
};

TEST_P(RandomPrograms, General) { try_programs(general_program, 30, 3); }

TEST_P(RandomPrograms, SmallStencils) {
  try_programs([](Script& script) { stencil_program(script, Schedule::resident); }, 12, 1);
}

TEST_P(RandomPrograms, Stencils) {
  try_programs([](Script& script) { stencil_program(script, Schedule::stream); }, 2, 2);
}

TEST_P(RandomPrograms, Models) {
  try_programs([](Script& script) { model_program(script, Schedule::automatic, Cells::few); }, 30, 2);
}

TEST_P(RandomPrograms, LargerModels) {
  try_programs([](Script& script) { model_program(script, Schedule::automatic, Cells::many); }, 2, 1);
}

SHOAL_TEST_ON(RandomPrograms, "reference", "cpu", "cuda");

}  // namespace
}  // namespace shoal::test
