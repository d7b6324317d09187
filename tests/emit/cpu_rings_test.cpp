// What a CPU's tile keeps in its cache.

#include <gtest/gtest.h>

#include <shoal/shoal.hpp>

#include "array/recorded.hpp"
#include "schedule/tiles/cpu/layout.hpp"

namespace shoal::test {
namespace {

constexpr Range in = range(1, -1);
constexpr Options blocked{.schedule = Schedule::stream, .depth = 6, .tile_width = 48, .tune = false};

struct Waves {
  explicit Waves(const Device& device)
      : eta(uniform<float>({60, 100}, 1, device)),
        u(zeros<float>({60, 101}, device)),
        v(zeros<float>({61, 100}, device)) {}

  /// The source comes after the velocities have read the surface, so a step has two versions of that.
  Program with_source() {
    const auto step = [&] {
      eta -= 0.3 * (u(all, from(1)) - u(all, upto(-1)) + v(from(1), all) - v(upto(-1), all));
      u(all, in) -= 0.1 * (eta(all, from(1)) - eta(all, upto(-1)));
      v(in, all) -= 0.1 * (eta(from(1), all) - eta(upto(-1), all));
      eta(30, 47) += cast<float>(step_index());
    };
    return compile(step, blocked);
  }

  Array<float> eta, u, v;
};

TEST(CpuRings, AnArrayThatIsUpdatedTwiceInAStepNeedsOnlyItsOwn) {
  Waves waves("cpu"), expected("reference");
  Program program = waves.with_source();
  program.run(18);
  expected.with_source().run(18);
  EXPECT_EQ(waves.eta.to_vector(), expected.eta.to_vector());
  EXPECT_EQ(waves.v.to_vector(), expected.v.to_vector());

  const schedule::Plan& plan = detail::Access::recorded(program).runner()->executable().plan();
  const auto& kernel = std::get<schedule::TiledKernel>(plan.kernels.at(0)->body);
  EXPECT_EQ(kernel.chain.stages().size(), 4);
  EXPECT_EQ(schedule::CpuLayout(plan.program.graph, kernel.chain, kernel.tiling, kernel.lags).rings.size(), 3);
}

}  // namespace
}  // namespace shoal::test
