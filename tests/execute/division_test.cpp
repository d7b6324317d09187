// Tiles have their own division and square root, which must round as IEEE 754 says for every kind of argument.

#include <bit>
#include <cmath>
#include <random>

#include "common/workbench.hpp"

namespace shoal::test {
namespace {

constexpr std::int64_t side = 256;

/// Any bits, or often an edge of the format, or a small multiple of the least subnormal, whose quotients can be ties.
std::vector<float> awkward_numbers(unsigned seed) {
  using Limits = std::numeric_limits<float>;
  constexpr std::array edges{0.0F, 1.0F, 2.0F, 6.0F, Limits::min(), Limits::max(), Limits::infinity(), 0x1p-100F};
  std::mt19937 draw(seed);
  std::vector<float> numbers(side * side);
  for (float& number : numbers) {
    const auto bits = static_cast<std::uint32_t>(draw()), kind = static_cast<std::uint32_t>(draw());
    number = kind % 4 == 0 ? edges[bits % edges.size()] : std::bit_cast<float>(kind % 4 == 1 ? bits % 64 : bits);
    if (kind % 3 == 0) number = -number;
  }
  return numbers;
}

using Division = OnEachDevice;

TEST_P(Division, InTilesIsCorrectlyRounded) {
  const std::vector<float> a = awkward_numbers(1), b = awkward_numbers(2);
  const auto x = from_vector(a, {side, side}, device), y = from_vector(b, {side, side}, device);
  const auto results = [](const auto& u, const auto& v) {
    using std::sqrt;
    return std::array{u / v, 1.0F / v, u / 6.0F, u / -0.7F, sqrt(u)};
  };
  std::vector<View<float>> found;
  while (found.size() < results(1.0F, 1.0F).size()) found.push_back(zeros<float>({side, side}, device));
  const auto step = [&] {
    for (std::size_t at = 0; at < found.size(); ++at) found[at] = results(x, y)[at];
  };
  Program program = compile(step, {.schedule = Schedule::stream, .tune = false});
  program.run();
  EXPECT_THAT(plan_of(program).description, testing::HasSubstr("stream"));

  for (std::size_t at = 0; at < found.size(); ++at) {
    const std::vector<float> values = found[at].to_vector();
    for (std::size_t cell = 0; cell < values.size(); ++cell) {
      const float wanted = results(a[cell], b[cell])[at];
      if (std::isnan(wanted) && std::isnan(values[cell])) continue;
      ASSERT_EQ(std::bit_cast<std::uint32_t>(values[cell]), std::bit_cast<std::uint32_t>(wanted))
          << "result " << at << " of " << a[cell] << " and " << b[cell];
    }
  }
}

SHOAL_TEST_ON(Division, "cpu", "cuda");

}  // namespace
}  // namespace shoal::test
