#include "generators/generators.hpp"

namespace shoal::test {
namespace {

Term numeric(const Term& a) { return a.is_boolean() ? cast(a, DType::int32) : a; }

Term comparison(Dice& dice, const Term& a, const Term& b) {
  return call(dice.pick({"<", "<=", ">", ">=", "<", ">", "==", "!="}), a, b);
}

Term unary(Dice& dice, const Term& a) {
  if (dice.chance(0.3)) return cast(a, random_type(dice));
  if (a.is_boolean()) return call(dice.pick({"!", "~"}), a);
  if (!a.is_floating()) return call(dice.pick({"-", "abs", "square", "~"}), a);
  if (dice.chance(0.2)) return call("sqrt", dice.chance(0.8) ? call("abs", a) : a);
  return call(dice.pick({"-", "-", "abs", "square", "square", "floor", "ceil", "isnan", "isfinite"}), a);
}

}  // namespace

Term combined(Dice& dice, const Term& a, const Term& b) {
  if (a.is_boolean() && b.is_boolean()) return call(dice.pick({"&&", "||", "^", "&", "|", "!=", "=="}), a, b);
  if (dice.chance(0.06)) return comparison(dice, a, b);
  if (dice.chance(0.15)) return call(dice.pick({"min", "max"}), a, b);
  if (!a.is_floating() && !b.is_floating() && dice.chance(0.4)) {
    return call(dice.pick({"%", "floor_div", "&", "|", "^"}), a, b);
  }
  if (dice.chance(0.03)) return call(dice.pick({"%", "floor_div"}), a, b);
  return call(dice.pick({"+", "+", "+", "-", "-", "*", "*", "*", "/"}), a, b);
}

Term arithmetic(Dice& dice, int depth, const std::function<Term()>& operand) {
  if (depth == 0 || dice.chance(0.1)) return operand();
  const auto deeper = [&] { return arithmetic(dice, depth - 1, operand); };
  const Term a = deeper();
  if (dice.chance(0.15)) return unary(dice, a);
  const Term b = dice.chance(0.2) ? random_number(dice) : deeper();
  if (dice.chance(0.8)) return dice.chance(0.5) ? combined(dice, a, b) : combined(dice, b, a);
  const Term c = deeper();
  if (a.is_floating() && dice.chance(0.3)) return call("fma", a, numeric(b), numeric(c));
  return call("where", comparison(dice, a, b), c, dice.chance(0.5) ? a : b);
}

Term summable(Dice& dice, const Term& a, DType type) {
  const Term spread = a.is_floating() ? a * 100 : a;
  return cast(cast(spread, DType::int32) % dice.between(2, 8), type);
}

Term with_boundaries(Dice& dice, const Term& a) {
  const auto kind = [&] { return std::string(dice.pick({"periodic", "clamped", "mirrored", "padded"})); };
  const auto padding = [&] { return a.is_boolean() ? Term(Expr(true), "true") : Term(dice.between(-3, 3)); };
  if (dice.chance(0.6)) {
    const std::string name = kind();
    return name == "padded" ? call(name, a, padding()) : call(name, a);
  }
  Term wrapped = a;
  for (int axis = 0; axis < a.shape().rank(); ++axis) {
    const std::string name = kind();
    wrapped = name == "padded" ? padded(wrapped, padding(), axis) : call_along(name, wrapped, axis);
  }
  return wrapped;
}

Term random_number(Dice& dice) {
  if (dice.chance(0.4)) return dice.between(-3, 7);
  // The first few tempt a compiler to simplify.
  return dice.pick({0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 0.1, -0.3, 1.7, 3.0, 1e-30, 0.7});
}

DType random_type(Dice& dice) {
  return dice.pick({DType::boolean, DType::int32, DType::int32, DType::int64, DType::float32, DType::float32,
                    DType::float32, DType::float64, DType::float64});
}

}  // namespace shoal::test
