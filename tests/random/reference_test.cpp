// The reference device judges the others, so it is itself held to plain C++ loops, on random sizes and data.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <shoal/shoal.hpp>

#include "generators/dice.hpp"

namespace shoal::test {
namespace {

using std::int64_t;

/// A plain row-major matrix.
struct Matrix {
  float& operator()(int64_t j, int64_t i) { return values.at(static_cast<std::size_t>(j * nx + i)); }
  [[nodiscard]] Array<float> to_array() const { return from_vector(values, {ny, nx}, "reference"); }

  int64_t ny;
  int64_t nx;
  std::vector<float> values;
};

/// Where position `i` of an axis of `n` cells leads, by walking there one reflection or period at a time.
int64_t fold(int64_t i, int64_t n, bool mirror) {
  while (i < 0 || i >= n) i = i < 0 ? (mirror ? -1 - i : i + n) : (mirror ? 2 * n - 1 - i : i - n);
  return i;
}

class Reference : public testing::TestWithParam<int> {
 protected:
  Matrix random_matrix(int64_t rows, int64_t columns) {
    Matrix matrix{rows, columns, std::vector<float>(static_cast<std::size_t>(rows * columns))};
    for (float& value : matrix.values) value = static_cast<float>(dice.real(-1, 1));
    return matrix;
  }

  template <class Body>
  void for_each_cell(const Body& body) const {
    for (int64_t j = 0; j < ny; ++j) {
      for (int64_t i = 0; i < nx; ++i) body(j, i);
    }
  }

  Dice dice{static_cast<std::uint64_t>(GetParam())};
  int64_t ny = dice.between(1, 9);
  int64_t nx = dice.between(1, 40);
  Matrix a = random_matrix(ny, nx);
  Matrix b = random_matrix(ny, nx);
  Array<float> x = a.to_array();
  Array<float> y = b.to_array();
};

TEST_P(Reference, RoundsEachOperationAndFusesProducts) {
  y = (x * y + 0.3) / (2 - x * x) - sqrt(abs(y)) + (x * y - y * y);
  for_each_cell([&](int64_t j, int64_t i) {
    const float p = a(j, i), q = b(j, i);
    b(j, i) = std::fma(p, q, 0.3F) / std::fma(-p, p, 2.0F) - std::sqrt(std::abs(q)) + (p * q - q * q);
  });
  EXPECT_EQ(y.to_vector(), b.values);
}

TEST_P(Reference, ReadsOverlappingViewsBeforeItWrites) {
  const int64_t step = dice.between(1, 3);
  const int64_t count = (nx + step - 1) / step;
  x(all, range(0, nx, step)) = x(reversed(all), reversed(upto(count))) - x(-1, from(nx - count));
  Matrix old = a;
  for_each_cell([&](int64_t j, int64_t i) {
    if (i < count) a(j, i * step) = old(ny - 1 - j, count - 1 - i) - old(ny - 1, nx - count + i);
  });
  EXPECT_EQ(x.to_vector(), a.values);
}

TEST_P(Reference, TransposesAndBroadcasts) {
  Matrix c = random_matrix(nx, ny);
  const Array<float> z = c.to_array();
  y = transpose(z) - x(all, upto(1));
  for_each_cell([&](int64_t j, int64_t i) { b(j, i) = c(i, j) - a(j, 0); });
  EXPECT_EQ(y.to_vector(), b.values);
}

TEST_P(Reference, ReadsThroughBoundariesAtAnyDistance) {
  const int64_t dj = dice.between(-3 * ny, 3 * ny), di = dice.between(-2 * nx, 2 * nx);
  const auto moved = [&](const Expr& e) { return shift(shift(e, 0, dj), 1, di); };
  y = moved(periodic(x)) + moved(mirrored(x)) - moved(clamped(x)) + moved(padded(periodic(x, 0), 5, 1));
  for_each_cell([&](int64_t j, int64_t i) {
    const int64_t r = j + dj, c = i + di;
    b(j, i) = a(fold(r, ny, false), fold(c, nx, false)) + a(fold(r, ny, true), fold(c, nx, true)) -
              a(std::clamp<int64_t>(r, 0, ny - 1), std::clamp<int64_t>(c, 0, nx - 1)) +
              (c < 0 || c >= nx ? 5 : a(fold(r, ny, false), c));
  });
  EXPECT_EQ(y.to_vector(), b.values);
}

TEST_P(Reference, RunsTheStatementsOfALoopInOrder) {
  for (Index j : parallel(ny)) {
    for (Index i : serial(reversed(range(0, nx - 1)))) {
      x(j, i) = x(j, i + 1) - y(j, max(i - 1, 0));
      y(j, i) = x(j, i) + y(j, i + 1) + cast<float>((i + 2 * j) % 3);
    }
  }
  for (int64_t j = 0; j < ny; ++j) {
    for (int64_t i = nx - 2; i >= 0; --i) {
      a(j, i) = a(j, i + 1) - b(j, std::max<int64_t>(i - 1, 0));
      b(j, i) = a(j, i) + b(j, i + 1) + static_cast<float>((i + 2 * j) % 3);
    }
  }
  EXPECT_EQ(x.to_vector(), a.values);
  EXPECT_EQ(y.to_vector(), b.values);
}

TEST_P(Reference, RunsAParallelLoopInsideASerialOne) {
  for (Index j : serial(range(1, ny))) {
    for (Index i : parallel(nx)) x(j, i) += x(j - 1, (i + 1) % nx);
  }
  for_each_cell([&](int64_t j, int64_t i) {
    if (j > 0) a(j, i) += a(j - 1, (i + 1) % nx);
  });
  EXPECT_EQ(x.to_vector(), a.values);
}

TEST_P(Reference, ReducesGathersAndScatters) {
  const Expr bin = cast<int32_t>(floor(x * 100)) % nx;
  auto counts = zeros<int32_t>({nx}, "reference");
  auto sums = zeros<int64_t>({ny}, "reference");
  scatter_add(counts(bin), 2);
  sums = sum(bin, 1);
  y = x(0, bin) - amax(x, 0);

  std::vector<int32_t> expected_counts(static_cast<std::size_t>(nx));
  std::vector<int64_t> expected_sums(static_cast<std::size_t>(ny));
  for_each_cell([&](int64_t j, int64_t i) {
    const int64_t k = fold(static_cast<int64_t>(std::floor(a(j, i) * 100)), nx, false);
    expected_counts[static_cast<std::size_t>(k)] += 2;
    expected_sums[static_cast<std::size_t>(j)] += k;
    float highest = a(0, i);
    for (int64_t row = 1; row < ny; ++row) highest = std::max(highest, a(row, i));
    b(j, i) = a(0, k) - highest;
  });
  EXPECT_EQ(counts.to_vector(), expected_counts);
  EXPECT_EQ(sums.to_vector(), expected_sums);
  EXPECT_EQ(y.to_vector(), b.values);
}

TEST_P(Reference, StepsATimeLoop) {
  const int64_t steps = dice.between(1, 9), source = dice.between(0, nx - 1);
  auto trace = zeros<float>({steps}, "reference");
  Program program = compile([&] {
    const Expr next = shift(periodic(x), 1, 1) - y;
    y = x;
    x = next;
    x(0, source) += step_index();
    x(-1, all) = x(0, all);
    swap(x, y);
    trace(step_index()) = y(-1, -1);
  });
  program.run(steps);

  std::vector<float> expected_trace;
  for (int64_t step = 0; step < steps; ++step) {
    for_each_cell([&](int64_t j, int64_t i) { b(j, i) = a(j, (i + 1) % nx) - b(j, i); });
    b(0, source) += static_cast<float>(step);
    for (int64_t i = 0; i < nx; ++i) b(ny - 1, i) = b(0, i);
    expected_trace.push_back(b(ny - 1, nx - 1));
  }
  EXPECT_EQ(x.to_vector(), a.values);
  EXPECT_EQ(y.to_vector(), b.values);
  EXPECT_EQ(trace.to_vector(), expected_trace);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Reference, testing::Range(0, 12));

}  // namespace
}  // namespace shoal::test
