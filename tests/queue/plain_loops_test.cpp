// Plain loops of the library's own statements, which go through the queue once they are seen to be loops.
#include <gtest/gtest.h>

#include <cmath>
#include <shoal/shoal.hpp>
#include <thread>

#include "array/queue/plain_statements.hpp"
#include "array/queue/queue.hpp"

namespace shoal::test {
namespace {

using queue::Kernels;

/// Its rows are padded.
const Shape grid{260, 301};
constexpr int turns = 40;

using Grid = Array<float>;
using Turn = std::function<void(Grid& u, Grid& v, int turn)>;

class PlainLoop : public testing::Test {
 protected:
  static void SetUpTestSuite() { ::setenv("SHOAL_DEVICE", "cpu", 0); }
  void TearDown() override { queue::kernels() = Kernels::automatic; }

  static std::vector<float> run(const Turn& turn, bool waits) {
    Grid u = uniform<float>(grid, 1), v = uniform<float>(grid, 2);
    for (int at = 0; at < turns; ++at) {
      turn(u, v, at);
      if (waits) synchronize();
    }
    EXPECT_EQ(queue::is_deferring(), !waits);
    std::vector<float> values = u.to_vector();
    for (const float value : v.to_vector()) values.push_back(value);
    return values;
  }

  /// Returns the launches of the compiled loop.
  static std::int64_t expect_same_bits(const Turn& turn) {
    const std::vector<float> one_by_one = run(turn, true);
    queue::kernels() = Kernels::prebuilt;
    EXPECT_TRUE(run(turn, false) == one_by_one);
    queue::kernels() = Kernels::compiled;
    const std::int64_t before = stats().launches;
    EXPECT_TRUE(run(turn, false) == one_by_one);
    return stats().launches - before;
  }
};

Expr around(const Expr& a) { return shift(a, 0, 1) + shift(a, 0, -1) + shift(a, 1, 1) + shift(a, 1, -1); }

TEST_F(PlainLoop, IsBlockedInTimeWithItsNumbersInATable) {
  const std::int64_t launches = expect_same_bits([](Grid& u, Grid& /*v*/, int turn) {
    const Grid old = u.copy();
    interior(u) = interior(0.2 * around(old) + 0.2 * old);
    u(0) = std::sin(0.1 * turn);
  });
  EXPECT_LT(launches, turns);
}

TEST_F(PlainLoop, TakesSwapsParamsAndEveryBoundary) {
  Param<double> weight;
  expect_same_bits([&](Grid& u, Grid& v, int turn) {
    weight = 0.1 + 0.001 * turn;
    v = weight * around(periodic(mirrored(u, 1), 0)) - 0.1 * v + tanh(shift(clamped(u), 1, 2)) -
        shift(shift(padded(u, 0.5), 0, -1), 1, 1) * 0.3;
    swap(u, v);
  });
}

TEST_F(PlainLoop, TakesExtremesJoinsAndStrides) {
  expect_same_bits([](Grid& u, Grid& v, int turn) {
    v = concatenate({u(from(1)), v(upto(1))}) / amax(abs(u));
    u(range(0, 260, 2), reversed(all)) = where(v > 0.5, v, 1 - u)(range(1, 260, 2));
    u(3, 4) += turn % 3;
  });
}

TEST_F(PlainLoop, RaisesAMistakeAtItsStatement) {
  Grid u = uniform<float>(grid, 1), expected = u.copy();
  for (int turn = 0; turn < turns; ++turn) u = u + 1;
  ASSERT_TRUE(queue::is_deferring());
  const Expr stale = u * 2;
  u = u + 1;
  EXPECT_THROW(u = stale, Error);
  EXPECT_THROW(u = shift(u, 0, 1), Error);
  for (int turn = 0; turn <= turns; ++turn) {
    expected = expected + 1;
    synchronize();
  }
  EXPECT_TRUE(u.to_vector() == expected.to_vector());
}

TEST_F(PlainLoop, IsSeenByProgramsThreadsAndAddresses) {
  Grid u = zeros<float>(grid);
  Program twice = compile([&] { u = 2 * u; });
  const auto count_up = [&] {
    for (int turn = 0; turn < turns; ++turn) u = u + 1;
  };
  count_up();
  twice.run();
  count_up();
  std::thread([&] { EXPECT_EQ(u.at(7, 7), 3 * turns); }).join();
  if (u.device().name() != "cpu") return;
  count_up();
  const float* const first = u.data();
  EXPECT_EQ(*first, 4 * turns);
  count_up();
  EXPECT_EQ(*first, 5 * turns);
}

}  // namespace
}  // namespace shoal::test
