// Loops, reductions, gathers and scatters.

#include <sstream>

#include "core/fixture.hpp"

namespace shoal::test {
namespace {

class Loops : public CoreTest {};

TEST_P(Loops, RunTheirBodyOnceAndTheirStatementsAtTheEnd) {
  auto a = zeros<float>({4, 3}, device);
  int passes = 0;
  const std::int64_t launches = stats().launches;
  for (Index j : parallel(range(1, 3))) {
    for (Index i : parallel(3)) {
      a(j, i) = 10 * j + i;
      ++passes;
    }
    EXPECT_EQ(stats().launches, launches);
  }
  EXPECT_EQ(passes, 1);
  EXPECT_EQ(a.to_vector(), (Floats{0, 0, 0, 10, 11, 12, 20, 21, 22, 0, 0, 0}));
}

TEST_P(Loops, MayBeEmptyOrTakeSteps) {
  auto a = zeros<float>({6}, device);
  for (Index i : parallel(0)) a(i + 100) = 1;
  for (Index i : serial(range(4, 2))) a(i) = 1;
  for (Index i : parallel(range(1, 6, 2))) a(i) = a(i - 1) + i;
  EXPECT_EQ(a.to_vector(), (Floats{0, 1, 0, 3, 0, 5}));
}

TEST_P(Loops, SeeTheirOwnEarlierStatements) {
  auto a = counting({3}), b = zeros<float>({3}, device);
  for (Index i : parallel(3)) {
    const Expr before = a(i);
    a(i) += 10;
    b(i) = a(i) * before;
  }
  EXPECT_EQ(b.to_vector(), (Floats{0, 11, 24}));
}

TEST_P(Loops, MayWriteWholeRows) {
  auto a = counting({2, 3});
  for (Index j : parallel(2)) a(j, all) = a(j, reversed(all)) + sum(a(j));
  EXPECT_EQ(a.to_vector(), (Floats{5, 4, 3, 17, 16, 15}));
}

TEST_P(Loops, SerialIsARecurrence) {
  auto a = counting({5});
  for (Index i : serial(range(1, 5))) a(i) += a(i - 1);
  EXPECT_EQ(a.to_vector(), (Floats{0, 1, 3, 6, 10}));
  for (Index i : serial(reversed(range(0, 4)))) a(i) += a(i + 1);
  EXPECT_EQ(a.to_vector(), (Floats{20, 20, 19, 16, 10}));
}

TEST_P(Loops, SerialAndParallelNestEitherWay) {
  auto a = counting({3, 2}), b = counting({3, 2});
  for (Index k : serial(range(1, 3))) {
    for (Index i : parallel(2)) a(k, i) += a(k - 1, i);
  }
  for (Index i : parallel(2)) {
    b(0, i) *= 1;
    for (Index k : serial(range(1, 3))) b(k, i) += b(k - 1, i);
  }
  EXPECT_EQ(a.to_vector(), (Floats{0, 1, 2, 4, 6, 9}));
  EXPECT_EQ(b.to_vector(), a.to_vector());
}

TEST_P(Loops, SerialMayAccumulateIntoOneCell) {
  const auto a = counting({2, 3}), b = counting({3, 2});
  auto product = zeros<float>({2, 2}, device);
  for (auto [j, i] : parallel(2, 2)) {
    for (Index k : serial(3)) product(j, i) += a(j, k) * b(k, i);
  }
  EXPECT_EQ(product.to_vector(), (Floats{10, 13, 28, 40}));
}

TEST_P(Loops, IndicesTakeMinMaxModuloAndWhere) {
  const auto f = array(Floats{1, 2, 4, 8});
  auto g = zeros<float>({4, 4}, device);
  for (Index i : parallel(4)) {
    g(0, i) = f(max(i - 1, 0));
    g(1, i) = f(min(2 * i, 3));
    g(2, i) = f((i - 1) % 4);
    g(3, i) = f(where(i == 0, 2, i - 1));
  }
  EXPECT_EQ(g.to_vector(), (Floats{1, 1, 2, 4, 1, 4, 8, 8, 8, 1, 2, 4, 4, 1, 2, 4}));
}

TEST_P(Loops, ThePeriodicDifferenceIsOneLaunchInEachForm) {
  const auto f = uniform<float>({3, 4, 37}, 1, device);
  auto d = zeros<float>(f.shape(), device);
  const std::vector<std::function<void()>> forms{[&] {
                                                   d(all, all, upto(-1)) = f(all, all, from(1)) - f(all, all, upto(-1));
                                                   d(all, all, -1) = f(all, all, 0) - f(all, all, -1);
                                                 },
                                                 [&] {
                                                   const auto dx = [](const Expr& e, Index k, Index j, Index i) {
                                                     return e(k, j, i + 1) - e(k, j, i);
                                                   };
                                                   for (auto [k, j, i] : parallel(3, 4, 37))
                                                     d(k, j, i) = dx(periodic(f), k, j, i);
                                                 },
                                                 [&] { d = shift(periodic(f), 2, +1) - f; }};

  const Floats input = f.to_vector();
  Floats expected(input.size());
  for (std::size_t c = 0; c < input.size(); ++c) expected[c] = input[c % 37 == 36 ? c - 36 : c + 1] - input[c];
  for (const auto& form : forms) {
    d.upload(input);
    Program program = compile(form, {.tune = false});
    program.prepare();
    const std::int64_t before = stats().launches;
    program.run();
    if (GetParam() != "reference") {
      EXPECT_EQ(stats().launches, before + 1);
    }
    EXPECT_EQ(d.to_vector(), expected);
  }
}

SHOAL_TEST_ON_EVERY_DEVICE(Loops);

class Reductions : public CoreTest {};

TEST_P(Reductions, WorkOnAllOrOneAxis) {
  const auto a = counting({2, 3});
  EXPECT_EQ(sum(a).item(), 15);
  EXPECT_EQ((mean(a) + amax(a) * amin(a + 2)).item(), 12.5);
  EXPECT_EQ(values(sum(a, 0) + amax(a, 0)), (Floats{6, 9, 12}));
  EXPECT_EQ(values(mean(a, -1) + amin(a, 1)), (Floats{1, 7}));
}

TEST_P(Reductions, CanStayOnTheDevice) {
  auto a = counting({4});
  Program centre = compile([&] { a -= mean(a); });
  centre.prepare();
  const std::int64_t before = stats().bytes_transferred;
  centre.run();
  EXPECT_EQ(stats().bytes_transferred, before);
  EXPECT_EQ(a.to_vector(), (Floats{-1.5, -0.5, 0.5, 1.5}));
}

TEST_P(Reductions, SumsAreAccurate) {
  EXPECT_EQ(sum(full<float>({1 << 25}, 1, device)).item(), 33554432);
  EXPECT_EQ(sum(full<float>({10'000'000}, 0.1F, device)).item(), 1000000);
}

TEST_P(Reductions, ABillionOnesGiveABillion) {
  if (GetParam() == "reference") GTEST_SKIP() << "too slow to interpret";
  const auto column = full<float>({1000, 1}, 1, device), row = full<float>({1'000'000}, 1, device);
  EXPECT_EQ(sum(column * row).item(), 1e9);
}

TEST_P(Reductions, SumsAgreeWithPlainOnesToRoundOff) {
  const auto a = uniform<double>({301, 1003}, 3, device);
  const Doubles numbers = a.to_vector();
  const auto exact = static_cast<double>(std::accumulate(numbers.begin(), numbers.end(), 0.0L));
  EXPECT_NEAR(sum(a).item(), exact, 1e-14 * exact);
}

TEST_P(Reductions, IntegersAreSummedIn64Bits) {
  const auto big = full<std::int32_t>({5}, 2'000'000'000, device);
  EXPECT_EQ(values<std::int64_t>(sum(big) + sum(big > 0)), Longs{10'000'000'005});
  EXPECT_EQ(values<double>(mean(big)), Doubles{2e9});
}

TEST_P(Reductions, ExtremesPassNaNOnAndOrderZeros) {
  Floats numbers(5000, 0.0F);
  numbers[3333] = -0.0F;
  auto a = array(numbers);
  EXPECT_TRUE(std::signbit(amin(a).item()));
  EXPECT_FALSE(std::signbit(amax(a).item()));
  numbers[77] = not_a_number;
  a.upload(numbers);
  EXPECT_TRUE(std::isnan(amin(a).item()));
  EXPECT_TRUE(std::isnan(amax(a).item()));
}

TEST_P(Reductions, GatherAndScatter) {
  auto a = array(Floats{10, 20, 30, 40});
  const auto picks = array(Ints{3, 0, 3});
  auto b = zeros<float>({3}, device);
  for (Index i : parallel(3)) b(i) = a(picks(i));
  EXPECT_EQ(b.to_vector(), (Floats{40, 10, 40}));
  a(picks(upto(2))) = a(picks(from(1))) + 1;
  EXPECT_EQ(a.to_vector(), (Floats{41, 20, 30, 11}));
}

TEST_P(Reductions, ScatterAddLosesNoValue) {
  constexpr int n = 100'000;
  const auto numbers = counting<std::int32_t>({n});
  auto counts = zeros<std::int64_t>({4}, device);
  auto weights = full<float>({4}, 1, device);
  scatter_add(counts, numbers % 3, 1);
  for (Index i : parallel(n)) scatter_add(weights(numbers(i) % 2), 0.5);
  EXPECT_EQ(counts.to_vector(), (Longs{33334, 33333, 33333, 0}));
  EXPECT_EQ(weights.to_vector(), (Floats{25001, 25001, 1, 1}));
}

SHOAL_TEST_ON_EVERY_DEVICE(Reductions);

// The thread count is fixed when the device opens, so a second process does the sums on one thread.
TEST(ReductionsDeathTest, SumsDoNotDependOnTheThreadCount) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto sums = [] {
    const auto a = uniform<double>({701, 1003}, 1, "cpu");
    std::ostringstream text;
    text << std::hexfloat << sum(a - 0.5).item() << sum(square(sum(a - 0.5, 0))).item();
    return text.str();
  };
  ::setenv("SHOAL_TEST_SUMS", sums().c_str(), 0);  // A child keeps its parent's.
  const std::string threads_before = std::getenv("SHOAL_THREADS") != nullptr ? std::getenv("SHOAL_THREADS") : "";
  ::setenv("SHOAL_THREADS", "1", 1);
  EXPECT_EXIT(std::_Exit(sums() == std::getenv("SHOAL_TEST_SUMS") ? 0 : 1), testing::ExitedWithCode(0), "");
  ::setenv("SHOAL_THREADS", threads_before.c_str(), 1);
}

}  // namespace
}  // namespace shoal::test
