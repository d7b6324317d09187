// A step repeats as the plain loop would or is refused, and programs follow their arrays and Params through moves.

#include <random>
#include <thread>

#include "core/fixture.hpp"

namespace shoal::test {
namespace {

constexpr const char* interpreter = "reference";

class Steps : public testing::Test {
 protected:
  Array<double> u = full<double>({3}, 1, interpreter).named("u"), v = full<double>({3}, 2, interpreter).named("v");
};

TEST_F(Steps, ThatKeepStateOnTheHostAreRefused) {
  double t = 0;
  EXPECT_REFUSED(compile([&] { u += t += 0.1; }), "does not repeat", "repetition_test.cpp:", "step_index()");
  int row = 0;
  EXPECT_REFUSED(compile([&] { u(row++) = 0; }), "does not repeat");
  std::mt19937 generator(1);
  const auto draw = [&] { return Doubles{0, 0, std::normal_distribution()(generator)}; };
  EXPECT_REFUSED(compile([&] { u += from_vector(draw(), {3}, interpreter); }), "other values from the host");
  EXPECT_REFUSED(compile([&] { u.upload(draw()); }), "other values from the host");
  EXPECT_REFUSED(compile([&] { u += uniform<double>({3}, generator(), interpreter); }), "does not repeat");
  EXPECT_REFUSED(compile([&] { u += Param<double>(t += 0.1); }), "another Param");
  Array<double>*now = &u, *next = &v;
  EXPECT_REFUSED(compile([&] { *next = *now + 1, std::swap(now, next); }), "another array in place of v");
  std::optional<Array<double>> old;
  const auto adams_bashforth = [&] {
    if (!old) old = v.copy();
    u += 1.5 * v - 0.5 * *old;
    *old = v;
  };
  EXPECT_REFUSED(compile(adams_bashforth), "2 statements and not 3");
  EXPECT_EQ(u.to_vector(), Doubles(3, 1));
}

TEST_F(Steps, ThatWrapOtherMemoryEachTimeAreRefused) {
  std::array<Doubles, 2> levels{Doubles(3, 1), Doubles(3, 2)};
  int turn = 0;
  const auto level = [&] { return wrap(levels.at(turn++ % 2).data(), {3}, interpreter); };
  EXPECT_REFUSED(compile([&] { u += level(); }), "other values from the host");
  EXPECT_REFUSED(compile([&] { level() += u; }), "new in each step");
  const auto clock = wrap(levels[1].data(), {}, interpreter);
  EXPECT_REFUSED(compile([&] { levels[1][0] += 1, u += clock; }), "the host wrote");
  compile([&] { wrap(levels[0].data(), {3}, interpreter) += v; }).run(3);
  EXPECT_EQ(levels[0][2], 7);
}

TEST_F(Steps, ThatWriteFromAnotherThreadAreRefused) {
  EXPECT_REFUSED(compile([&] { u += v, std::jthread([&] { v += 1; }).join(); }), "v (", "another thread");
}

TEST_F(Steps, MayMakeTheirOwnArraysAndParams) {
  Array<double> kept;
  int names = 0;
  Program program = compile([&] {
    auto scratch = zeros<double>({3}, interpreter).named("scratch" + std::to_string(names++));
    const Param<double> factor = 2;
    scratch += factor * from_vector(Doubles{1, 2, 3}, {3}, interpreter);
    kept = u.copy();
    u += scratch + kept;
  });
  program.run(2);
  EXPECT_EQ(kept.to_vector(), (Doubles{4, 6, 8}));
  EXPECT_EQ(u.to_vector(), (Doubles{10, 16, 22}));
}

TEST_F(Steps, ThatFixTheValueOfAParamRunOnlyWithThatValue) {
  Param<double> dt = 1;
  Program program = compile([&] { u += dt.value(); });
  program.run();
  dt = 2;
  EXPECT_REFUSED(program.run(), "value of a Param", "the Param itself");
  EXPECT_EQ(u.at(0), 2);
}

struct Solver {
  explicit Solver(double k, std::int64_t cells = 4)
      : u(zeros<double>({cells}, interpreter)), rate(k), step(compile([this] { u += rate; })) {}
  double after(int steps) {
    step.run(steps);
    return u.at(-1);
  }

  Array<double> u;
  Param<double> rate;
  Program step;
};

TEST(Moves, KeepAProgramWithItsArraysAndParams) {
  Solver solver(1);
  solver = Solver(2);
  EXPECT_EQ(solver.after(10), 20);
  solver = Solver(3, 1);
  solver.rate = 4;
  EXPECT_EQ(solver.after(10), 40);
  EXPECT_EQ(solver.u.size(), 1);

  std::vector<Solver> solvers;
  for (const int k : {1, 2, 3}) solvers.emplace_back(k, k);
  solvers.erase(solvers.begin());
  solvers.insert(solvers.begin(), Solver(5));
  std::swap(solvers[0], solvers[2]);
  solvers[0].rate *= 10;
  EXPECT_THAT((std::array{solvers[0].after(10), solvers[1].after(10), solvers[2].after(10)}),
              testing::ElementsAre(300, 20, 50));
}

TEST(Moves, RefuseWhatTheyLeaveBehind) {
  Solver solver(1);
  auto total = zeros<double>({}, interpreter);
  const View<double> first = solver.u(0);
  Program reads_array = compile([&] { total += first; }), reads_param = compile([&] { total += solver.rate; });
  solver = Solver(2);
  EXPECT_REFUSED(first = 1, "moved into its variable");
  EXPECT_REFUSED(reads_array.run(), "moved into its variable");
  EXPECT_REFUSED(reads_param.run(), "moved into its variable");
  Doubles memory(4);
  auto wrapped = wrap(memory.data(), {4}, interpreter);
  EXPECT_REFUSED(wrapped = std::move(solver.u), "stay at its address");
}

TEST(Moves, OfWhatNoProgramUsesAreAssignments) {
  Solver solver(1), other(3);
  solver.u = full<double>({1}, 5, interpreter);
  solver.rate = Param<double>(other.rate);
  other.rate = 100;
  EXPECT_EQ(solver.after(1), 8);
}

TEST(Moves, SwapExchangesTheValuesOfParams) {
  Solver a(1), b(2);
  std::swap(a.rate, b.rate);
  EXPECT_EQ(std::pair(a.after(1), b.after(1)), std::pair(2.0, 1.0));
  std::vector<Param<int>> params{3, 1, 2};
  std::ranges::sort(params, {}, &Param<int>::value);
  std::ranges::reverse(params);
  EXPECT_EQ(100 * params[0].value() + 10 * params[1].value() + params[2].value(), 321);
}

class Powers : public CoreTest {};

TEST_P(Powers, OfIntegersKeepAllTheirDigits) {
  const auto k = array(Longs{34, 35, 36, -1});
  EXPECT_THAT(values<double>(pow(3, k) % 7), testing::ElementsAre(4, 5, 1, testing::DoubleNear(1.0 / 3, 1e-14)));
  EXPECT_EQ(values<std::int64_t>(cast<std::int64_t>(pow(3, k)))[1], 50'031'545'098'999'707);
  EXPECT_NEAR(values<double>(pow(10, k))[0], 1e34, 1e20);
}

SHOAL_TEST_ON_EVERY_DEVICE(Powers);

}  // namespace
}  // namespace shoal::test
