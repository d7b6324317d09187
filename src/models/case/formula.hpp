#pragma once

#include <cstdint>
#include <functional>
#include <shoal/expr.hpp>
#include <span>
#include <string_view>
#include <vector>

namespace shoal::models {

inline constexpr std::size_t max_formula_length = 10'000;
inline constexpr int max_formula_nesting = 64;

struct FormulaOperation;

/// Arithmetic on named variables, such as "0.1 * exp(-(x / 5e3)^2)". Comparisons give 1 or 0.
class Formula {
 public:
  /// The Error says what is wrong and at which character.
  Formula(std::string_view text, std::span<const std::string_view> variables);

  /// Whether the result is the same everywhere.
  [[nodiscard]] bool is_constant() const;
  /// Whether it reads the variable of this number.
  [[nodiscard]] bool uses(std::size_t variable) const;

  /// On the host, for a run of points. Each variable has one value, or one for each point.
  /// noise() is uniform in [-1, 1), and depends only on `seed` and the point's number, counted from `first_point`.
  void evaluate(std::span<const std::span<const double>> variables, std::span<double> results, std::uint64_t seed = 0,
                std::int64_t first_point = 0) const;

  /// For a device. `noise` is called once for each noise() in the text; without it, a noise() is an Error.
  [[nodiscard]] Expr compile(std::span<const Expr> variables, const std::function<Expr()>& noise = {}) const;

 private:
  class Parser;

  /// One step of a stack machine.
  struct Step {
    enum class Kind : std::uint8_t { number, variable, noise, operation } kind = Kind::number;
    double number = 0;
    std::size_t variable = 0;
    const FormulaOperation* operation = nullptr;
  };
  std::vector<Step> steps_;
};

}  // namespace shoal::models
