#include "models/case/formula.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numbers>

#include "models/case/formula_operations.hpp"
#include "models/case/nearest_word.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }

/// The output function of SplitMix64.
std::uint64_t scramble(std::uint64_t bits) {
  bits += 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

std::vector<double> noise_values(std::uint64_t stream, std::int64_t first_point, std::size_t count) {
  std::vector<double> values(count);
  std::uint64_t point = stream + static_cast<std::uint64_t>(first_point);
  for (double& value : values) value = static_cast<double>(scramble(point++) >> 11) * 0x1p-52 - 1;
  return values;
}

/// Operands of one value are not spread out, so what depends on y alone is computed once a row.
std::vector<double> applied(const FormulaOperation& operation, std::span<const std::vector<double>> operands) {
  std::size_t count = 1;
  for (const auto& operand : operands) count = std::max(count, operand.size());
  std::vector<double> results(count);
  std::array<double, 3> values{};
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < operands.size(); ++k) values[k] = operands[k][operands[k].size() > 1 ? i : 0];
    results[i] = operation.on_host(values.data());
  }
  return results;
}

}  // namespace

/// Recursive descent, from the loosest operators to the tightest.
class Formula::Parser {
 public:
  Parser(std::string_view text, std::span<const std::string_view> variables) : text_(text), variables_(variables) {}

  std::vector<Step> parse() {
    binary(0);
    if (peek() == ',') refuse("numbers take a decimal point, not a comma");
    if (at_ < text_.size()) refuse(peek() == ')' ? "this ) has no (" : "an operator such as * is missing");
    return std::move(steps_);
  }

 private:
  char peek() {
    at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
    return at_ < text_.size() ? text_[at_] : '\0';
  }

  bool take(std::string_view token) {
    peek();
    if (!text_.substr(at_).starts_with(token)) return false;
    at_ += token.size();
    return true;
  }

  [[noreturn]] void refuse(std::string_view problem) const {
    fail("in the formula \"{:.80}\", at character {}: {}", text_, at_ + 1, problem);
  }

  void emit(std::string_view name, std::size_t arity) {
    const FormulaOperation* namesake = nullptr;
    for (const FormulaOperation& operation : formula_operations()) {
      if (operation.name != name) continue;
      if (operation.arity == arity) return steps_.push_back({.kind = Step::Kind::operation, .operation = &operation});
      namesake = &operation;
    }
    if (namesake != nullptr) refuse(fmt::format("{}() takes {} values, not {}", name, namesake->arity, arity));
    std::vector<std::string_view> names = {"noise"};
    for (const FormulaOperation& operation : formula_operations()) {
      if (is_letter(operation.name[0])) names.push_back(operation.name);
    }
    refuse(fmt::format("unknown function {:.40}(); the nearest known one is {}()", name, nearest_word(name, names)));
  }

  void binary(std::size_t level) {
    static const std::vector<std::vector<std::string_view>> levels = {
        {"||"}, {"&&"}, {"<=", ">=", "==", "!=", "<", ">"}, {"+", "-"}, {"*", "/", "%"}};
    constexpr std::size_t comparisons = 2;
    if (level == levels.size()) return unary();
    binary(level + 1);
    for (bool chained = false;; chained = true) {
      const auto symbol = std::ranges::find_if(levels[level], [this](std::string_view token) { return take(token); });
      if (symbol == levels[level].end()) return;
      if (level == comparisons && chained) refuse("comparisons don't chain: write a < x && x < b");
      binary(level + 1);
      emit(*symbol, 2);
    }
  }

  /// A power binds tighter than the sign before it, and groups to the right.
  void unary() {
    if (++depth_ > max_formula_nesting) refuse(fmt::format("formulas nest at most {} deep", max_formula_nesting));
    if (const char sign = peek(); sign == '-' || sign == '+' || sign == '!') {
      const std::string_view symbol = text_.substr(at_++, 1);
      unary();
      if (sign != '+') emit(symbol, 1);
    } else {
      operand();
      if (take("^") || take("**")) power();
    }
    --depth_;
  }

  void power() {
    unary();
    const bool squared = steps_.back().kind == Step::Kind::number && steps_.back().number == 2;
    if (squared) steps_.pop_back();
    emit(squared ? "square" : "pow", squared ? 1 : 2);
  }

  void operand() {
    const char first = peek();
    if (is_letter(first)) return name();
    if (is_digit(first) || first == '.') return number();
    if (!take("(")) refuse("a number, a name or ( is missing");
    binary(0);
    if (!take(")")) refuse("a ) is missing");
  }

  void number() {
    double value = 0;
    const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
    if (error != std::errc()) refuse("this is not a finite number");
    at_ = static_cast<std::size_t>(end - text_.data());
    steps_.push_back({.number = value});
  }

  void name() {
    const std::size_t start = at_;
    while (at_ < text_.size() && (is_letter(text_[at_]) || is_digit(text_[at_]))) ++at_;
    const std::string_view word = text_.substr(start, at_ - start);
    if (take("(")) return call(word);
    if (word == "pi") return steps_.push_back({.number = std::numbers::pi});
    const auto found = std::ranges::find(variables_, word);
    if (found == variables_.end()) {
      at_ = start;
      refuse(fmt::format("unknown name {:.40}; here there are {} and pi", word, fmt::join(variables_, ", ")));
    }
    steps_.push_back({.kind = Step::Kind::variable, .variable = static_cast<std::size_t>(found - variables_.begin())});
  }

  void call(std::string_view function) {
    std::size_t count = 0;
    if (peek() != ')') {
      for (bool more = true; more; more = take(","), ++count) binary(0);
    }
    if (!take(")")) refuse("a ) is missing");
    if (function != "noise") return emit(function, count);
    if (count != 0) refuse("noise() takes no values");
    steps_.push_back({.kind = Step::Kind::noise});
  }

  std::string_view text_;
  std::span<const std::string_view> variables_;
  std::size_t at_ = 0;
  int depth_ = 0;
  std::vector<Step> steps_;
};

Formula::Formula(std::string_view text, std::span<const std::string_view> variables) {
  if (text.size() > max_formula_length) fail("a formula has at most {} characters", max_formula_length);
  steps_ = Parser(text, variables).parse();
}

bool Formula::uses(std::size_t variable) const {
  return std::ranges::any_of(
      steps_, [&](const Step& step) { return step.kind == Step::Kind::variable && step.variable == variable; });
}

bool Formula::is_constant() const {
  return std::ranges::none_of(
      steps_, [](const Step& step) { return step.kind == Step::Kind::variable || step.kind == Step::Kind::noise; });
}

void Formula::evaluate(std::span<const std::span<const double>> variables, std::span<double> results,
                       std::uint64_t seed, std::int64_t first_point) const {
  std::vector<std::vector<double>> stack;
  for (const Step& step : steps_) {
    switch (step.kind) {
      case Step::Kind::number: stack.push_back({step.number}); break;
      case Step::Kind::variable:
        stack.emplace_back(variables[step.variable].begin(), variables[step.variable].end());
        break;
      case Step::Kind::noise:
        seed = scramble(seed);
        stack.push_back(noise_values(seed, first_point, results.size()));
        break;
      case Step::Kind::operation: {
        const std::size_t first = stack.size() - step.operation->arity;
        stack[first] = applied(*step.operation, std::span(stack).subspan(first));
        stack.resize(first + 1);
      }
    }
  }
  for (std::size_t i = 0; i < results.size(); ++i) results[i] = stack[0][stack[0].size() > 1 ? i : 0];
}

Expr Formula::compile(std::span<const Expr> variables, const std::function<Expr()>& noise) const {
  std::vector<Expr> stack;
  for (const Step& step : steps_) {
    switch (step.kind) {
      case Step::Kind::number: stack.emplace_back(step.number); break;
      case Step::Kind::variable: stack.push_back(variables[step.variable]); break;
      case Step::Kind::noise:
        if (!noise) fail("noise() can't be used in a formula that changes with time");
        stack.push_back(noise());
        break;
      case Step::Kind::operation: {
        const std::size_t first = stack.size() - step.operation->arity;
        stack[first] = step.operation->on_device(&stack[first]);
        stack.resize(first + 1);
      }
    }
  }
  return stack[0];
}

}  // namespace shoal::models
