#include "models/case/formula_operations.hpp"

#include <cmath>
#include <shoal/math.hpp>
#include <vector>

namespace shoal::models {
namespace {

// What Expr has and <cmath> lacks, so that one spelling serves both.
double min(double a, double b) { return a < b || std::isnan(a) ? a : b; }
double max(double a, double b) { return a > b || std::isnan(a) ? a : b; }
double where(bool condition, double a, double b) { return condition ? a : b; }
double as_number(bool truth) { return truth ? 1 : 0; }
Expr as_number(const Expr& truth) { return where(truth, 1.0, 0.0); }
double modulo(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}
Expr modulo(const Expr& a, const Expr& b) { return a % b; }

using std::abs, std::acos, std::asin, std::atan, std::atan2, std::ceil, std::cos, std::cosh, std::exp, std::floor,
    std::fma, std::isfinite, std::isnan, std::log, std::pow, std::sin, std::sinh, std::sqrt, std::tan, std::tanh;

template <class Meaning>
FormulaOperation define(std::string_view name, std::size_t arity, Meaning meaning) {
  return {name, arity, meaning, meaning};
}

}  // namespace

std::span<const FormulaOperation> formula_operations() {
  static const std::vector<FormulaOperation> operations = {
      define("+", 2, [](auto* a) { return a[0] + a[1]; }),
      define("-", 2, [](auto* a) { return a[0] - a[1]; }),
      define("*", 2, [](auto* a) { return a[0] * a[1]; }),
      define("/", 2, [](auto* a) { return a[0] / a[1]; }),
      define("%", 2, [](auto* a) { return modulo(a[0], a[1]); }),
      define("-", 1, [](auto* a) { return -a[0]; }),
      define("<", 2, [](auto* a) { return as_number(a[0] < a[1]); }),
      define("<=", 2, [](auto* a) { return as_number(a[0] <= a[1]); }),
      define(">", 2, [](auto* a) { return as_number(a[0] > a[1]); }),
      define(">=", 2, [](auto* a) { return as_number(a[0] >= a[1]); }),
      define("==", 2, [](auto* a) { return as_number(a[0] == a[1]); }),
      define("!=", 2, [](auto* a) { return as_number(a[0] != a[1]); }),
      define("&&", 2, [](auto* a) { return as_number(a[0] != 0 && a[1] != 0); }),
      define("||", 2, [](auto* a) { return as_number(a[0] != 0 || a[1] != 0); }),
      define("!", 1, [](auto* a) { return as_number(a[0] == 0); }),
      define("where", 3, [](auto* a) { return where(a[0] != 0, a[1], a[2]); }),
      define("min", 2, [](auto* a) { return min(a[0], a[1]); }),
      define("max", 2, [](auto* a) { return max(a[0], a[1]); }),
      define("fma", 3, [](auto* a) { return fma(a[0], a[1], a[2]); }),
      define("pow", 2, [](auto* a) { return pow(a[0], a[1]); }),
      define("atan2", 2, [](auto* a) { return atan2(a[0], a[1]); }),
      define("floor_div", 2, [](auto* a) { return floor(a[0] / a[1]); }),
      define("abs", 1, [](auto* a) { return abs(a[0]); }),
      define("square", 1, [](auto* a) { return square(a[0]); }),
      define("sqrt", 1, [](auto* a) { return sqrt(a[0]); }),
      define("floor", 1, [](auto* a) { return floor(a[0]); }),
      define("ceil", 1, [](auto* a) { return ceil(a[0]); }),
      define("isnan", 1, [](auto* a) { return as_number(isnan(a[0])); }),
      define("isfinite", 1, [](auto* a) { return as_number(isfinite(a[0])); }),
      define("exp", 1, [](auto* a) { return exp(a[0]); }),
      define("log", 1, [](auto* a) { return log(a[0]); }),
      define("sin", 1, [](auto* a) { return sin(a[0]); }),
      define("cos", 1, [](auto* a) { return cos(a[0]); }),
      define("tan", 1, [](auto* a) { return tan(a[0]); }),
      define("asin", 1, [](auto* a) { return asin(a[0]); }),
      define("acos", 1, [](auto* a) { return acos(a[0]); }),
      define("atan", 1, [](auto* a) { return atan(a[0]); }),
      define("sinh", 1, [](auto* a) { return sinh(a[0]); }),
      define("cosh", 1, [](auto* a) { return cosh(a[0]); }),
      define("tanh", 1, [](auto* a) { return tanh(a[0]); }),
      define("sech", 1, [](auto* a) { return 1 / cosh(a[0]); }),
  };
  return operations;
}

}  // namespace shoal::models
