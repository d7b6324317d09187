#include "emit/common/scalar.hpp"

#include "emit/cpu/vectors.hpp"

namespace shoal::emit {
namespace {

using ir::Op;

std::string unsigned_type(DType type) { return ir::size_of(type) == 4 ? "u32" : "u64"; }

/// A function of the device's maths library.
std::string library(Unit& unit, std::string_view name, DType type) {
  const char* single = type == DType::float32 ? "f" : "";
  if (unit.is_opencl()) return std::string(name);
  return fmt::format("{}{}{}", unit.is_cuda() ? "" : "__builtin_", name, single);
}

std::string float_extreme(Unit& unit, Op op, DType type) {
  const bool least = op == Op::min;
  if (unit.is_cuda() && type == DType::float32 && unit.target.architecture >= 80) {
    return fmt::format(R"(f32 r; asm("{}.NaN.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b)); return r;)", ir::name(op));
  }
  if (unit.is_cuda() && type == DType::float64) {
    return fmt::format(
        R"(f64 r; asm("{}.f64 %0, %1, %2;" : "=d"(r) : "d"(a), "d"(b)); return a != a || b != b ? a + b : r;)",
        ir::name(op));
  }
  const std::string zeros = unit.from_bits(
      fmt::format("{} {} {}", unit.to_bits("a", type), least ? "|" : "&", unit.to_bits("b", type)), type);
  return fmt::format("return a {0} b ? a : b {0} a ? b : a == b ? {1} : a + b;", least ? "<" : ">", zeros);
}

std::string float_division(Unit& unit, Op op, DType type) {
  const std::string t = unit.type(type);
  const std::string zero = unit.literal({}, type);
  const std::string remainder = fmt::format("const {} r = {}(a, b); const bool under = r != 0 && (r < 0) != (b < 0); ",
                                            t, library(unit, "fmod", type));
  const std::string copysign = library(unit, "copysign", type);
  if (op == Op::mod) return remainder + fmt::format("return r == 0 ? {}({}, b) : under ? r + b : r;", copysign, zero);
  return remainder + fmt::format(
                         "const {0} q = (a - r) / b - (under ? 1 : 0), whole = {1}(q); "
                         "return b == 0 ? a / b : q == 0 ? {2}({3}, a / b) : 2 * (q - whole) > 1 ? whole + 1 : whole;",
                         t, library(unit, "floor", type), copysign, zero);
}

std::string integer_helper(Op op, DType type) {
  switch (op) {
    case Op::min: return "return a < b ? a : b;";
    case Op::max: return "return a > b ? a : b;";
    case Op::mod:
      return fmt::format(
          "if (b == 0 || b == -1) return 0; const {} r = a % b; return r != 0 && (r < 0) != (b < 0) ? r + b : r;",
          suffix(type));
    case Op::floor_div:
      return fmt::format(
          "if (b == 0) return 0; if (b == -1) return ({})-({})a; return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 "
          ": 0);",
          suffix(type), unsigned_type(type));
    default:
      return "u64 x = (u64)a; x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9UL; x = (x ^ (x >> 27)) * 0x94d049bb133111ebUL; "
             "return (i64)((x ^ (x >> 31)) >> 11);";
  }
}

std::string call_helper(Unit& unit, Op op, DType type, const std::vector<std::string>& in) {
  const std::string t = unit.type(type);
  const std::string name = fmt::format("{}_{}", ir::name(op), t);
  if (unit.lacks(name)) {
    const std::string body = !ir::is_float(type)              ? integer_helper(op, type)
                             : op == Op::min || op == Op::max ? float_extreme(unit, op, type)
                             : ir::is_library_call(op)        ? cpu_library_call(unit, op, type)
                                                              : float_division(unit, op, type);
    unit.define_function(t, name, fmt::format("({} a{}) {{ {} }}", t, in.size() > 1 ? ", " + t + " b" : "", body));
  }
  return fmt::format("{}({})", name, fmt::join(in, ", "));
}

}  // namespace

std::string scalar_operation(Unit& unit, Op op, DType type, const std::vector<std::string>& in) {
  const bool is_float = ir::is_float(type);
  // Signed overflow is undefined, so integers wrap as unsigned ones.
  const auto wrapping = [&](const std::string& left, const std::string& right) {
    return fmt::format("({0})(({1}){2} {3} ({1}){4})", suffix(type), unsigned_type(type), left,
                       op == Op::neg || op == Op::abs ? "-" : ir::symbol(op), right);
  };
  switch (op) {
    case Op::select: return fmt::format("{} ? {} : {}", in[0], in[1], in[2]);
    case Op::add:
    case Op::sub:
    case Op::mul: return is_float ? fmt::format("{} {} {}", in[0], ir::symbol(op), in[1]) : wrapping(in[0], in[1]);
    case Op::neg: return is_float ? "-" + in[0] : wrapping("0", in[0]);
    case Op::abs:
      return is_float ? fmt::format("{}({})", library(unit, "fabs", type), in[0])
                      : fmt::format("{0} < 0 ? {1} : {0}", in[0], wrapping("0", in[0]));
    case Op::rotate: return fmt::format("(i32)((u32){0} << {1} | (u32){0} >> (32 - {1}))", in[0], in[1]);
    case Op::bit_not: return (type == DType::boolean ? "!" : "~") + in[0];
    case Op::min:
    case Op::max:
    case Op::mod:
    case Op::floor_div:
    case Op::hash: return call_helper(unit, op, type, in);
    default: break;
  }
  if (!ir::symbol(op).empty()) return fmt::format("{} {} {}", in[0], ir::symbol(op), in[1]);
  if (ir::is_library_call(op) && !unit.target.is_gpu()) return call_helper(unit, op, type, in);
  return fmt::format("{}({})", library(unit, ir::name(op), type), fmt::join(in, ", "));
}

std::string scalar_cast(Unit& unit, DType from, DType to, const std::string& value) {
  if (to == DType::boolean) return value + " != 0";
  if (!ir::is_float(from) || ir::is_float(to)) return fmt::format("({}){}", unit.type(to), value);
  const std::string name = fmt::format("saturate_{}_{}", unit.type(from), unit.type(to));
  if (unit.lacks(name)) {
    const ir::Scalar least = ir::identity(Op::max, to);
    const std::string limit = unit.literal(ir::convert(least, to, from), from);
    // The test for NaN takes in fractions too: g++ 12 makes trunc(a) of a cast there and back, and -0.5 would give -0.
    unit.define_function(unit.type(to), name,
                         fmt::format("({} a) {{ return !({}(a) >= 1) ? 0 : a <= {} ? {} : a >= -{} ? {} : ({})a; }}",
                                     unit.type(from), library(unit, "fabs", from), limit, unit.literal(least, to),
                                     limit, unit.literal(ir::identity(Op::min, to), to), unit.type(to)));
  }
  return fmt::format("{}({})", name, value);
}

}  // namespace shoal::emit
