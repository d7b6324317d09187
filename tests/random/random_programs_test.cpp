// Random programs must give the reference device's bits on every other device.

#include <regex>

#include "common/on_each_device.hpp"
#include "random/seeds.hpp"

namespace shoal::test {
namespace {

class RandomPrograms : public OnEachDevice {
 protected:
  /// A program is telling if its plans have this `pattern`.
  void try_programs(const Generator& generate, std::int64_t count, const std::string& pattern = "",
                    double share = 0.5) {
    // Kernels take OpenCL's compilers several times longer.
    try_seeds(count / (GetParam() == "opencl" ? 3 : 1), share, [&](std::uint64_t seed) {
      Script expected(seed, "reference"), actual(seed, device);
      Verdict verdict = compare(generate, expected, generate, actual);
      verdict.is_telling = std::regex_search(actual.plans(), std::regex(pattern));
      return verdict;
    });
  }

  static Generator stencils(Schedule schedule, int depth = 0) {
    return [=](Script& script) { stencil_program(script, schedule, depth); };
  }
  static Generator models(Schedule schedule) {
    return [=](Script& script) { model_program(script, schedule); };
  }
};

TEST_P(RandomPrograms, General) { try_programs(general_program, 120); }
TEST_P(RandomPrograms, Stream) { try_programs(stencils(Schedule::stream), 36, "schedule: stream"); }
// Single steps write in place and trade arrays, which passes never do.
TEST_P(RandomPrograms, SingleSteps) { try_programs(stencils(Schedule::stream, 1), 12, "schedule: stream"); }
TEST_P(RandomPrograms, Resident) { try_programs(stencils(Schedule::resident), 15, "schedule: resident"); }

TEST_P(RandomPrograms, ModelsAsMaps) { try_programs(models(Schedule::map), 15, "schedule: map"); }
TEST_P(RandomPrograms, ModelsAsStreams) { try_programs(models(Schedule::stream), 30, R"(up to \d+ at a time)", 0.25); }
TEST_P(RandomPrograms, ModelsInResidence) { try_programs(models(Schedule::resident), 12, "resident", 0.25); }

TEST_P(RandomPrograms, Borders) {
  try_programs([](Script& script) { bordered_program(script, Schedule::stream); }, 6, R"(up to \d+ at a time)", 0.25);
}

SHOAL_TEST_ON(RandomPrograms, "cpu", "opencl", "cuda");

}  // namespace
}  // namespace shoal::test
