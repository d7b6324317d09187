#include "core/fixture.hpp"

namespace shoal::test {
namespace {

class Noise : public CoreTest {};

TEST_P(Noise, HasTheInterpretersBitsInEverySchedule) {
  const auto after_steps = [](const Device& on, Schedule schedule) {
    auto u = zeros<float>({24, 45}, on);
    const Param<int> stream = 7;
    const auto step = [&] {
      const Expr kick = noise<float>(u.shape(), 1000 * step_index() + stream), around = periodic(u);
      u = 0.5 * (shift(around, 0, 1) + shift(around, 1, -1)) + kick - shift(periodic(kick), 1, 1);
      u(all, from(3)) += noise<float>(u.shape(), -step_index())(all, reversed(upto(-3)));
    };
    compile(step, {.schedule = schedule, .tune = false}).run(6);
    return u.to_vector();
  };
  const Floats expected = after_steps("reference", Schedule::map);
  EXPECT_EQ(after_steps(device, Schedule::map), expected);
  EXPECT_EQ(after_steps(device, Schedule::stream), expected);
}

TEST_P(Noise, IsThreefry) {
  const auto from_words = [](std::uint32_t first, std::uint32_t second) {
    return (second & 0xffffffU) * 0x1p-24 + (first & 0x1fffffffU) * 0x1p-53;
  };
  // The known answer of Random123 for a counter and a key of zero.
  const Doubles first = values<double>(noise<double>({19}, 0));
  EXPECT_EQ(first[0], from_words(0x9d1c5ec6, 0x8bd50731));
  EXPECT_EQ(values(noise<float>({19}, 0))[18], std::floor(first[18] * 0x1p24) * 0x1p-24);
  const Expr huge = noise<double>({3, std::int64_t{1} << 32U}, array(Ints{0})(0));
  EXPECT_EQ(values<double>(huge(0, upto(19))), first);
  EXPECT_NE(values<double>(huge(1, upto(19))), first);
}

SHOAL_TEST_ON_EVERY_DEVICE(Noise);

class NoiseOnTheCpu : public CoreTest {};

TEST_P(NoiseOnTheCpu, IsUniformAndUncorrelated) {
  constexpr int side = 1024, bins = 256;
  // A correlation of independent numbers has a standard deviation of 1 / side.
  constexpr double five_sigma = 5.0 / side;
  const auto draw = [&](std::int64_t seed) {
    auto centred = zeros<double>({side, side}, device);
    centred = std::sqrt(12.0) * (noise<double>(centred.shape(), seed) - 0.5);
    return centred;
  };
  const auto a = draw(1);
  EXPECT_NEAR(mean(a).item(), 0, five_sigma);
  for (const std::int64_t seed : {0L, 2L, 3L, -1L, (1L << 32U) + 1}) {
    const auto b = draw(seed);
    for (const int distance : {-1, 0, 1})
      EXPECT_NEAR(mean(a * shift(periodic(b), 1, distance)).item(), 0, five_sigma) << seed;
  }
  for (const int axis : {0, 1}) {
    for (const int distance : {1, 2, 16})
      EXPECT_NEAR(mean(a * shift(periodic(a), axis, distance)).item(), 0, five_sigma) << distance;
  }
  // The leading digits, and the last.
  for (const double scale : {double{bins}, 0x1p53}) {
    auto counts = zeros<int>({bins}, device);
    scatter_add(counts, cast<std::int64_t>(scale * noise<double>({side, side}, 1)) % bins, 1);
    constexpr double expected = 1.0 * side * side / bins;
    EXPECT_NEAR(sum(square(counts - expected) / expected).item(), bins - 1, 5 * std::sqrt(2 * (bins - 1)));
  }
}

TEST_P(NoiseOnTheCpu, LeavesALoopBlockedInTimeWithFullVectors) {
  auto u = zeros<float>({4096, 4096}, device);
  const auto step = [&] {
    interior(u) =
        0.5 * (u(from(2), range(1, -1)) + u(range(1, -1), upto(-2))) + interior(noise<float>(u.shape(), step_index()));
  };
  const std::string source = compile(step, {.schedule = Schedule::stream, .depth = 4}).source();
  EXPECT_THAT(source, testing::Not(testing::AnyOf(testing::HasSubstr("not blocked"), testing::HasSubstr("vi64"))));
}

SHOAL_TEST_ON(NoiseOnTheCpu, "cpu");

TEST(NoiseMistakes, AreNamed) {
  EXPECT_REFUSED(noise<float>({3}, 0.5), "one integer", "float64");
  EXPECT_REFUSED(noise({3}, 1, DType::int32), "float32 or float64");
  EXPECT_REFUSED(noise<float>({-3}, 1), "negative");
  EXPECT_REFUSED(noise<float>({1L << 40U, 1L << 40U}, 1), "too large");
}

}  // namespace
}  // namespace shoal::test
