#include "models/case/formula.hpp"

#include <gmock/gmock.h>

#include <cmath>
#include <numeric>
#include <shoal/shoal.hpp>

#include "models/case/formula_operations.hpp"
#include "models/case/quantity.hpp"

namespace shoal::models {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::array<std::string_view, 1> names = {"x"};

std::vector<double> on_host(const std::string& text, const std::vector<double>& x, std::uint64_t seed = 0) {
  std::vector<double> results(x.size());
  Formula(text, names).evaluate(std::array{std::span(x)}, results, seed);
  return results;
}

TEST(Formula, FollowsTheRulesOfArithmetic) {
  const std::pair<const char*, double> cases[] = {
      {"1 + 2 * x", 7},        {"-x^2", -9},
      {"2^3^2", 512},          {"2 ** -1", 0.5},
      {"1 / 2", 0.5},          {"12 / x / 2", 2},
      {"x - 1 - 1", 1},        {"-7 % x", 2},
      {"cos(pi) + 1.5e1", 14}, {"2 * (x > 1 && x <= 3)", 2},
      {"!(x == 3) || 0", 0},   {"where(x != 3, 1, min(x, .5))", 0.5},
  };
  for (const auto& [text, value] : cases) EXPECT_EQ(on_host(text, {3})[0], value) << text;
}

TEST(Formula, MeansTheSameOnADevice) {
  std::string text = "(x < 0.5) + 2 * (x >= 0.25 || !x) - (x > 0 && x <= 0.3) + (x == 0.25) * (x != 1) + -x % 0.2 / 3";
  for (const FormulaOperation& operation : formula_operations()) {
    const std::array arguments = {"(x)", "(x, 0.3)", "(x, 0.3, 2)"};
    if (operation.name[0] >= 'a' && operation.name[0] <= 'z')
      text += "+" + std::string(operation.name) + arguments[operation.arity - 1];
  }
  const std::vector<double> x = {0.125, 0.25, 0.75};
  auto results = zeros<double>({3});
  results = Formula(text, names).compile(std::array{Expr(from_vector(x, {3}))});
  EXPECT_THAT(results.to_vector(), testing::Pointwise(testing::DoubleNear(1e-12), on_host(text, x)));
}

TEST(Formula, NoiseIsSeededAndUniform) {
  const std::vector<double> x(10'000), noise = on_host("noise()", x);
  EXPECT_EQ(noise, on_host("noise()", x));
  EXPECT_NE(noise, on_host("noise()", x, 1));
  EXPECT_NE(x, on_host("noise() - noise()", x));
  EXPECT_NEAR(std::reduce(noise.begin(), noise.end()) / 1e4, 0, 0.02);
  EXPECT_NEAR(std::inner_product(noise.begin(), noise.end(), noise.begin(), 0.0) / 1e4, 1.0 / 3, 0.01);
}

TEST(Formula, MistakesAreNamed) {
  const std::pair<std::string, const char*> cases[] = {
      {"2 x", "character 3: an operator"},
      {"1 + lon", "unknown name lon"},
      {"sqr(x)", "nearest known one is sqrt()"},
      {"max(x)", "takes 2 values, not 1"},
      {"(x", ") is missing"},
      {"", "is missing"},
      {"0,5", "decimal point"},
      {"0 < x < 1", "don't chain"},
      {"1e999", "finite"},
      {std::string(5000, '('), "64 deep"},
      {std::string(5000, '-'), "64 deep"},
      {std::string(10'001, '1'), "10000 characters"},
  };
  for (const auto& entry : cases) {
    EXPECT_THAT([&] { return Formula(entry.first, names); }, ThrowsMessage<Error>(HasSubstr(entry.second)));
  }
}

TEST(Quantity, TakesUnitsOfItsKind) {
  EXPECT_EQ(parse_quantity("9 h", io::Measure::time), 32400);
  EXPECT_EQ(parse_quantity(" +35km ", io::Measure::length), 35000);
  EXPECT_DOUBLE_EQ(parse_quantity("5 arcmin", io::Measure::angle), 1.0 / 12);
  EXPECT_THAT([] { parse_quantity("30 m", io::Measure::time); }, ThrowsMessage<Error>(HasSubstr("s, min, h")));
  EXPECT_THAT([] { parse_quantity("1,5 h", io::Measure::time); }, ThrowsMessage<Error>(HasSubstr("decimal point")));
  EXPECT_THAT([] { parse_quantity("nan s", io::Measure::time); }, ThrowsMessage<Error>(HasSubstr("finite")));
  EXPECT_EQ(readable_duration(11760), "3 h 16 min");
}

}  // namespace
}  // namespace shoal::models
