#include "emit/gpu/division.hpp"

#include <cmath>

#include "schedule/cost.hpp"

namespace shoal::emit {
namespace {

// In float64 nothing underflows, and rounding twice does no harm (Figueroa 1995). The last two lines but one make an
// exact quotient exact, since a subnormal result may be a tie; the last gives zeros their sign, and infinities.
std::string quotient(Unit& unit, const std::string& a, const std::string& b) {
  if (unit.lacks("quotient")) {
    unit.type(DType::float64);
    unit.define_function("f32", "quotient", R"((f64 a, f64 b) {
  f64 rough;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(b));
  const f64 r = fma(rough, fma(-b, rough, 1.0), rough);
  f64 q = a * r;
  q = fma(fma(-b, q, a), r, q);
  return (f32)(fabs(q) > 0 ? q : a * rough);
})");
  }
  return fmt::format("quotient({}, {})", a, b);
}

/// The reciprocal in two parts of one sign, so that zeros and infinities need no care.
std::string quotient_by_constant(Unit& unit, const std::string& a, double b) {
  double high = 1 / b;
  if (std::fma(-b, high, 1) <= 0) high = std::nextafter(high, 0.0);
  const auto literal = [&](double value) { return unit.literal(ir::Scalar::of(value), DType::float64); };
  return fmt::format("(f32)fma((f64){0}, {1}, {0} * {2})", a, literal(high), literal(std::fma(-b, high, 1) / b));
}

// Markstein's refinement, on an argument that is scaled clear of underflow. What is added to it changes only a zero.
std::string square_root(Unit& unit, const std::string& a) {
  if (unit.lacks("square_root")) {
    unit.define_function("f32", "square_root", R"((f32 given) {
  const bool is_tiny = given < 0x1p-100f;
  const f32 a = is_tiny ? given * 0x1p64f : given, clear = a + 0x1p-126f;
  f32 r;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(clear));
  const f32 rough = a * r, root = fmaf(fmaf(-rough, rough, a), 0.5f * r, rough);
  return given > 0x1.fffffep127f ? given : is_tiny ? root * 0x1p-32f : root;
})");
  }
  return fmt::format("square_root({})", a);
}

}  // namespace

std::optional<std::string> branchless_operation(Unit& unit, const ir::Node& node, std::span<const std::string> in) {
  if (node.type != DType::float32 || !unit.is_tiled || !schedule::divides_without_branches(unit.target, unit.options()))
    return {};
  if (node.op == ir::Op::sqrt) return square_root(unit, in[0]);
  if (node.op != ir::Op::div) return {};
  const ir::Node& divisor = unit.graph[node.in[1]];
  if (divisor.op != ir::Op::constant) return quotient(unit, in[0], in[1]);
  const float number = ir::Scalar::of(divisor.a).float32();
  // The compiler multiplies for a power of two.
  int exponent = 0;
  if (!std::isnormal(number) || std::abs(std::frexp(number, &exponent)) == 0.5F) return {};
  return quotient_by_constant(unit, in[0], number);
}

}  // namespace shoal::emit
