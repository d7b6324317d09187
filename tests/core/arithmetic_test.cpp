// Types, rounding and the maths library.

#include <algorithm>
#include <random>

#include "core/fixture.hpp"

namespace shoal::test {
namespace {

using testing::ElementsAre;
using testing::IsNan;

constexpr std::int32_t int_max = std::numeric_limits<std::int32_t>::max();
constexpr std::int32_t int_min = std::numeric_limits<std::int32_t>::min();

TEST(Types, ArraysPromoteAsInNumPyAndNumbersAdapt) {
  const auto b = zeros<bool>({1}, "reference");
  const auto i = zeros<std::int32_t>({1}, "reference");
  const auto l = zeros<std::int64_t>({1}, "reference");
  const auto f = zeros<float>({1}, "reference");
  const auto d = zeros<double>({1}, "reference");
  for (const Expr& e : {0.1 * f, f + 1, f * b, sqrt(f), where(b, f, 0.0), pow(f, 2), max(f, 0.5), sum(f), mean(f)}) {
    EXPECT_EQ(e.dtype(), DType::float32);
  }
  for (const Expr& e : {0.5 * i, f + i, f + l, f + d, i / i, i / 2, sqrt(i), mean(i), 0.5 * b}) {
    EXPECT_EQ(e.dtype(), DType::float64);
  }
  for (const Expr& e : {i + 1, i * b, i % 2, floor_div(i, 2), abs(i), amax(i)}) EXPECT_EQ(e.dtype(), DType::int32);
  for (const Expr& e : {i + l, sum(i), sum(b)}) EXPECT_EQ(e.dtype(), DType::int64);
  for (const Expr& e : {f < d, !b, b && b, b ^ b, isnan(f), amax(b)}) EXPECT_EQ(e.dtype(), DType::boolean);
  for (Index k : parallel(1)) {
    EXPECT_EQ((k * f(k)).dtype(), DType::float32);
    EXPECT_EQ((0.1 * k + f(k)).dtype(), DType::float32);
  }
}

class Arithmetic : public CoreTest {};

TEST_P(Arithmetic, ManyReciprocalsInOneKernelAreRoundedCorrectly) {
  constexpr std::int64_t rows = 4, length = 1 << 17;
  // Any bits, and then the neighbours of each power of two, from 0 to infinity.
  std::mt19937_64 random(1);
  Doubles divisors(rows * length);
  std::ranges::generate(divisors, [&] { return std::bit_cast<double>(random()); });
  for (std::uint64_t at = 0; at < 2048 * 32; ++at)
    divisors[at] = std::bit_cast<double>((at / 32 << 52U) + at % 32 - 16);
  const auto a = from_vector(divisors, {rows, length}, device);
  std::vector<Array<double>> results;
  for (int row = 0; row < rows; ++row) results.push_back(zeros<double>({length}, device));
  compile([&] {
    for (std::size_t row = 0; row < results.size(); ++row) results[row] = 1 / a(row);
  }).run();

  int wrong = 0;
  auto divisor = divisors.begin();
  for (const Array<double>& row : results) {
    for (const double found : row.to_vector()) {
      const double exact = 1 / *divisor++;
      const bool same = std::bit_cast<std::uint64_t>(found) == std::bit_cast<std::uint64_t>(exact);
      wrong += same || (std::isnan(found) && std::isnan(exact)) ? 0 : 1;
    }
  }
  EXPECT_EQ(wrong, 0);
}

TEST_P(Arithmetic, BroadcastsAsInNumPy) {
  const auto column = counting({2, 1}), row = counting({3});
  EXPECT_EQ(values(where(column < row, 10 * column + row, -1)), (Floats{-1, 1, 2, -1, -1, 12}));
}

TEST_P(Arithmetic, ANumberDoesNotMakeFloatsDouble) {
  auto x = array(Floats{9});
  Program tenth = compile([&] { x = x * 0.1; });
  tenth.run();
  EXPECT_EQ(x.at(0), 0.900000036F);
  EXPECT_THAT(tenth.source(), testing::Not(testing::HasSubstr("double")));
}

TEST_P(Arithmetic, DividesAsPythonDoes) {
  const auto a = array(Ints{7, -7, 7, -7, 5, int_min}), b = array(Ints{2, 2, -2, -2, 0, -1});
  EXPECT_EQ(values<double>(a / b), (Doubles{3.5, -3.5, -3.5, 3.5, infinity, 2147483648.0}));
  EXPECT_EQ(values<std::int32_t>(floor_div(a, b)), (Ints{3, -4, -4, 3, 0, int_min}));
  EXPECT_EQ(values<std::int32_t>(a % b), (Ints{1, 1, -1, -1, 0, 0}));

  const auto x = array(Doubles{5.5, -5.5, 5.5, 1}), y = array(Doubles{2, 2, -2, 0.1});
  EXPECT_EQ(values<double>(floor_div(x, y)), (Doubles{2, -3, -3, 9}));
  EXPECT_EQ(values<double>(x % y), (Doubles{1.5, 0.5, -0.5, 0.09999999999999995}));
}

TEST_P(Arithmetic, IntegersWrap) {
  const auto a = array(Ints{int_max, int_min});
  EXPECT_EQ(values<std::int32_t>(concatenate({a + 1, a * 2, -a, abs(a), cast<std::int32_t>(a + 1 > a)})),
            (Ints{int_min, int_min + 1, -2, 0, -int_max, int_min, int_max, int_min, 0, 1}));
}

TEST_P(Arithmetic, CastsFromFloatsSaturate) {
  const auto x = array(Floats{-2.9F, 2.9F, 3e9F, -1e30F, infinity, not_a_number});
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  EXPECT_EQ(values<std::int32_t>(cast<std::int32_t>(x)), (Ints{-2, 2, int_max, int_min, int_max, 0}));
  EXPECT_EQ(values<std::int64_t>(cast<std::int64_t>(x)), (Longs{-2, 2, 3'000'000'000, -most - 1, most, 0}));
}

TEST_P(Arithmetic, AnIntegerZeroHasNoSign) {
  const auto x = full<double>({}, -0.5, device);
  EXPECT_FALSE(std::signbit(cast<double>(cast<std::int32_t>(x)).item()));
}

TEST_P(Arithmetic, NothingIsSimplifiedOrReassociated) {
  const auto d = array(Floats{0, 2}), e = array(Floats{3, 3});
  EXPECT_THAT(values(d / d - e / e), ElementsAre(IsNan(), 0));

  const auto x = array(Floats{infinity, 1, -0.0F});
  const Floats got = values(concatenate({x * 0, (x + 1e8) - 1e8, x - x, 1 / (x + 0)}));
  EXPECT_THAT(got, ElementsAre(IsNan(), 0, 0, infinity, 0, 0, IsNan(), 0, 0, 0, 1, infinity));
}

TEST_P(Arithmetic, SubnormalsAreKeptUnlessFlushed) {
  constexpr float tiny = std::numeric_limits<float>::min();
  const auto x = array(Floats{tiny, tiny / 4});
  auto y = zeros<float>({2}, device);
  compile([&] { y = x * 0.5; }, {.flush_subnormals = true}).run();
  // OpenCL can only permit flushing, and NVIDIA's driver declines.
  if (GetParam() != "opencl" || !device.hardware().starts_with("NVIDIA")) {
    EXPECT_EQ(y.to_vector(), (Floats{0, 0}));
  }
  y = x * 0.5;
  EXPECT_EQ(y.to_vector(), (Floats{tiny / 2, tiny / 8}));
}

// x * x is 1 + 2^-11 + 2^-24. Rounding loses the last term, so what is left after the subtraction shows a fusion.
TEST_P(Arithmetic, AProductFusesOnlyWithTheSumAppliedDirectlyToIt) {
  constexpr float lost = 0x1p-24F;
  const auto x = array(Floats{1 + 0x1p-12F}), rounded = array(Floats{1 + 0x1p-11F}), one = array(Floats{1});
  auto stored = zeros<float>({1}, device), out = zeros<float>({8}, device);
  const auto statements = [&] {
    const Expr product = x * x;
    stored = product;
    const std::vector<Expr> cases{
        product - rounded,       rounded - product, -rounded + product,     fma(x, x, -rounded),
        product - rounded * one, stored - rounded,  product(all) - rounded, shift(periodic(product), 0, 1) - rounded};
    out = concatenate(cases);
  };
  const Floats fused{lost, -lost, lost, lost, 0, 0, 0, 0};
  statements();
  EXPECT_EQ(out.to_vector(), fused);
  compile(statements, {.contract = false}).run();
  EXPECT_EQ(out.to_vector(), (Floats{0, 0, 0, lost, 0, 0, 0, 0}));
  compile(statements).run();
  EXPECT_EQ(out.to_vector(), fused);
}

TEST_P(Arithmetic, MinAndMaxPassNaNOnAndOrderZeros) {
  const auto a = array(Floats{not_a_number, 1, 0.0F, -0.0F}), b = array(Floats{1, not_a_number, -0.0F, 0.0F});
  EXPECT_THAT(values(1 / min(a, b)), ElementsAre(IsNan(), IsNan(), -infinity, -infinity));
  EXPECT_THAT(values(1 / max(a, b)), ElementsAre(IsNan(), IsNan(), infinity, infinity));
}

TEST_P(Arithmetic, FastMathIsCloseToExact) {
  const auto x = uniform<float>({500}, 1, device);
  auto y = zeros<float>({500}, device);
  const auto formula = [&] { return sqrt(x + 1) / (x + 2) + exp(x); };
  compile([&] { y = formula(); }, {.fast_math = true}).run();
  EXPECT_THAT(y.to_vector(), testing::Pointwise(testing::FloatNear(1e-5F), values(formula())));
}

struct Function {
  const char* name;
  Expr (*lazy)(const Expr&);
  double (*exact)(double);
};

const std::vector<Function>& library_functions() {
  static const std::vector<Function> functions{
      {"exp", exp, std::exp},
      {"log", log, std::log},
      {"sin", sin, std::sin},
      {"cos", cos, std::cos},
      {"tan", tan, std::tan},
      {"asin", asin, std::asin},
      {"acos", acos, std::acos},
      {"atan", atan, std::atan},
      {"sinh", sinh, std::sinh},
      {"cosh", cosh, std::cosh},
      {"tanh", tanh, std::tanh},
      {"pow", [](const Expr& x) { return pow(x, x); }, [](double x) { return std::pow(x, x); }},
      {"atan2", [](const Expr& x) { return atan2(x, -2); }, [](double x) { return std::atan2(x, -2); }}};
  return functions;
}

template <class T>
void expect_functions_near_libm(const Device& device) {
  const auto& functions = library_functions();
  const auto x = uniform<T>({203}, 1, device);
  auto y = zeros<T>({functions.size(), 203}, device);
  for (Index i : parallel(203)) {
    for (std::size_t f = 0; f < functions.size(); ++f) y(f, i) = functions[f].lazy(x(i));
  }
  const std::vector<T> arguments = x.to_vector(), results = y.to_vector();
  for (std::size_t c = 0; c < results.size(); ++c) {
    const Function& function = functions[c / 203];
    const double exact = function.exact(arguments[c % 203]);
    // OpenCL allows pow 16 units in the last place, and the rest 6 at most.
    ASSERT_NEAR(results[c], exact, 16 * std::numeric_limits<T>::epsilon() * std::abs(exact)) << function.name;
  }
}

TEST_P(Arithmetic, FunctionsAgreeWithTheCLibrary) {
  expect_functions_near_libm<float>(device);
  expect_functions_near_libm<double>(device);
}

TEST_P(Arithmetic, FunctionsAreTheSameUnderEverySchedule) {
  const auto run = [&](Schedule schedule) {
    auto u = uniform<float>({23, 37}, 1, device);
    const auto step = [&] {
      const Expr p = clamped(u);
      u = sin(3 * shift(p, 1, 1)) + exp(-square(shift(p, 0, -1))) - tanh(u) * log(2 + abs(u));
    };
    compile(step, {.schedule = schedule, .depth = 2, .tune = false}).run(5);
    return u.to_vector();
  };
  const Floats expected = run(Schedule::map);
  EXPECT_EQ(run(Schedule::stream), expected);
  EXPECT_EQ(run(Schedule::resident), expected);
}

TEST_P(Arithmetic, AnExpressionMayReuseItselfSixtyTimes) {
  const auto a = array(Floats{1, 3});
  Expr e = a;
  for (int i = 0; i < 60; ++i) e = e + e;
  EXPECT_EQ(values(e(reversed(all))), (Floats{0x3p60F, 0x1p60F}));
}

TEST_P(Arithmetic, AnExpressionMayBeTenThousandAdditionsLong) {
  const auto a = array(Floats{1, 3});
  Expr e = a;
  for (int i = 0; i < 10'000; ++i) e = e + a;
  EXPECT_EQ(values(e), (Floats{10'001, 30'003}));
}

SHOAL_TEST_ON_EVERY_DEVICE(Arithmetic);

}  // namespace
}  // namespace shoal::test

// Outside namespace shoal, as a user's code is.
TEST(Types, MixWithNamespaceStd) {
  using namespace std;
  using namespace shoal;
  using test::Floats;
  auto a = from_vector(Floats{-4, 9}, {2}, "reference"), b = from_vector(Floats{1, 1}, {2}, "reference");
  const Expr e = a, view = a(all);
  b = max(a, b) + min(e, view) + max(a(all), b(all)) + sqrt(abs(a)) + pow(b, 2) + min(a, 0) + floor(b);
  EXPECT_EQ(b.to_vector(), (Floats{-2, 32}));
  swap(a, b);
  EXPECT_EQ(b.to_vector(), (Floats{-4, 9}));
  EXPECT_EQ(max(1, 2) + square(3) + sqrt(4.0), 13);
}
