#include "emit/cpu/vectors.hpp"

#include <numeric>

#include "emit/common/scalar.hpp"

namespace shoal::emit {
namespace {

using ir::Op;

DType integer_like(DType type) { return ir::size_of(type) == 8 ? DType::int64 : DType::int32; }

/// Of an operation that gets a helper.
int arity(Op op) {
  switch (op) {
    case Op::fma: return 3;
    case Op::pow:
    case Op::atan2:
    case Op::rotate:
    case Op::min:
    case Op::max:
    case Op::mod:
    case Op::floor_div: return 2;
    default: return 1;
  }
}

std::string library_name(Op op, DType type) {
  return fmt::format("{}{}", ir::name(op), type == DType::float32 ? "f" : "");
}

/// Declares the library's function on whole registers, of the type `whole_f32` or `whole_f64`, if it has one.
std::optional<std::string> vector_library_function(Unit& unit, Op op, DType type) {
  const auto symbol = std::ranges::find_if(
      unit.target.vector_math, [&](const std::string& name) { return name.ends_with("_" + library_name(op, type)); });
  if (symbol == unit.target.vector_math.end()) return {};
  const std::string whole = "whole_" + unit.type(type);
  if (unit.lacks(whole))
    unit.define(fmt::format("typedef {} {} __attribute__((vector_size({})));", unit.type(type), whole,
                            unit.target.vector_bytes));
  if (unit.lacks(*symbol)) {
    unit.define(fmt::format("extern \"C\" __attribute__((const)) {0} {1}({0}{2});", whole, *symbol,
                            arity(op) == 2 ? ", " + whole : ""));
  }
  return *symbol;
}

/// `fast` where the preprocessor finds `feature`, else `portable`.
std::string either(std::string_view feature, const std::string& fast, const std::string& portable) {
  return fmt::format("\n#if {}\n  {}\n#else\n  {}\n#endif\n", feature, fast, portable);
}

}  // namespace

std::string cpu_library_call(Unit& unit, Op op, DType type) {
  const std::string t = unit.type(type);
  const bool binary = arity(op) == 2;
  if (const auto function = vector_library_function(unit, op, type)) {
    return fmt::format("return {0}(a - whole_{1}{{}}{2})[0];", *function, t, binary ? ", b - whole_" + t + "{}" : "");
  }
  // Under another name, so that the compiler does not work it out in its own way for constants.
  unit.define(fmt::format("extern \"C\" {0} library_{1}({0}{2}) __asm__(\"{1}\");", t, library_name(op, type),
                          binary ? ", " + t : ""));
  return fmt::format("return library_{}(a{});", library_name(op, type), binary ? ", b" : "");
}

Vectors::Vectors(Unit& unit, int widest_bytes)
    : unit_(unit),
      mask_(widest_bytes == 8 ? DType::int64 : DType::int32),
      lanes_(unit.target.vector_bytes / ir::size_of(mask_)) {}

std::string Vectors::type(DType element) {
  const std::string lane = unit_.type(lane_type(element));
  if (unit_.lacks("v" + lane))
    unit_.define(fmt::format("typedef {0} v{0} __attribute__((vector_size({1})));", lane, bytes(lane_type(element))));
  return "v" + lane;
}

std::string Vectors::stored_vector(DType element) {
  if (element != DType::boolean) return type(element);
  if (unit_.lacks("vu8")) unit_.define(fmt::format("typedef u8 vu8 __attribute__((vector_size({})));", lanes_));
  return "vu8";
}

std::string Vectors::from_stored(DType element, const std::string& value) {
  return element == DType::boolean ? fmt::format("__builtin_convertvector({}, {}) != 0", value, type(element)) : value;
}

std::string Vectors::to_stored(DType element, const std::string& value) {
  return element == DType::boolean ? fmt::format("__builtin_convertvector(-{}, {})", value, stored_vector(element))
                                   : value;
}

std::string Vectors::convert(const std::string& value, DType from, DType to) {
  return from == to ? fmt::format("({})({})", type(to), value)
                    : fmt::format("__builtin_convertvector({}, {})", value, type(to));
}

std::string Vectors::splat(DType element, const std::string& scalar) {
  const std::string vector = type(element);
  if (unit_.lacks("splat_" + vector)) {
    unit_.define_function(
        vector, "splat_" + vector,
        fmt::format("({} a) {{ return {}{{{}}}; }}", unit_.type(lane_type(element)), vector,
                    fmt::join(std::vector<std::string>(static_cast<std::size_t>(lanes_), "a"), ", ")));
  }
  return fmt::format("splat_{}({}{})", vector, scalar, element == DType::boolean ? " ? -1 : 0" : "");
}

std::string Vectors::ramp(DType element, const std::string& first) {
  std::vector<int> steps(static_cast<std::size_t>(lanes_));
  std::iota(steps.begin(), steps.end(), 0);
  return fmt::format("({} + {}{{{}}})", splat(element, first), type(element), fmt::join(steps, ", "));
}

std::string Vectors::helper_body(Op op, DType element) {
  const std::string vector = type(element);
  const std::string bits = type(integer_like(element));
  std::vector<std::string> lane{"a[l]", "b[l]", "c[l]"};
  lane.resize(static_cast<std::size_t>(arity(op)));
  const auto each_lane = [&] {
    return fmt::format("{} r; for (int l = 0; l < {}; ++l) r[l] = {}; return r;", vector, lanes_,
                       scalar_operation(unit_, op, element, lane));
  };
  if (op == Op::rotate) {
    return fmt::format(
        "typedef u32 w __attribute__((vector_size({}))); return ({})((w)a << b[0] | (w)a >> (32 - b[0]));",
        bytes(element), vector);
  }
  if (!ir::is_float(element)) return each_lane();

  const std::string sign = unit_.literal(ir::identity(Op::max, integer_like(element)), integer_like(element));
  const char* kind = element == DType::float32 ? "ps" : "pd";
  const std::string has_register = bytes(element) >= 16 ? "defined(__AVX__)" : "0";
  const auto instruction = [&](const std::string& text) {
    return either(has_register,
                  fmt::format(R"({} r; asm("{} %1, %0" : "={}"(r) : "{}"(a)); return r;)", vector, text,
                              bytes(element) == 64 ? "v" : "x", bytes(element) == 64 ? "v" : "x"),
                  each_lane());
  };
  const char* round = bytes(element) == 64 ? "vrndscale" : "vround";
  switch (op) {
    case Op::abs: return fmt::format("return ({})(({})a & ~{});", vector, bits, sign);
    // Each order of the operands keeps one of them when they are equal or unordered: together, both signs and any NaN.
    case Op::min: return fmt::format("return ({0})(({1})(a < b ? a : b) | ({1})(b < a ? b : a));", vector, bits);
    case Op::max:
      return fmt::format(
          "const {1} p = ({1})(a > b ? a : b), q = ({1})(b > a ? b : a); return ({0})((p | q) ^ ((p ^ q) & {2}));",
          vector, bits, sign);
    case Op::sqrt: return instruction(fmt::format("vsqrt{}", kind));
    case Op::floor: return instruction(fmt::format("{}{} $9,", round, kind));
    case Op::ceil: return instruction(fmt::format("{}{} $10,", round, kind));
    case Op::fma: {
      const bool widest = bytes(element) == 64;
      const std::string builtin = fmt::format("__builtin_ia32_vfmadd{}{}", kind,
                                              widest                 ? "512_mask"
                                              : bytes(element) == 32 ? "256"
                                                                     : "");
      return either(fmt::format("{} && defined(__FMA__) && __has_builtin({})", has_register, builtin),
                    fmt::format("return {}(a, b, c{});", builtin, widest ? ", -1, 4" : ""), each_lane());
    }
    default: break;
  }
  const auto function = ir::is_library_call(op) ? vector_library_function(unit_, op, element) : std::nullopt;
  if (!function) return each_lane();
  const bool binary = arity(op) == 2;
  return fmt::format(
      "whole_{0} x = 1 - whole_{0}{{}}, y = x; __builtin_memcpy(&x, &a, sizeof a); {1}x = {2}(x{3}); "
      "__builtin_memcpy(&a, &x, sizeof a); return a;",
      unit_.type(element), binary ? "__builtin_memcpy(&y, &b, sizeof b); " : "", *function, binary ? ", y" : "");
}

std::string Vectors::operation(Op op, DType element, const std::vector<std::string>& in) {
  if (op == Op::select)
    return fmt::format("{} ? {} : {}", convert(in[0], mask_, integer_like(lane_type(element))), in[1], in[2]);
  if (!ir::symbol(op).empty()) {
    const std::string result = fmt::format("{} {} {}", in[0], ir::symbol(op), in[1]);
    return ir::is_comparison(op) ? convert(result, integer_like(lane_type(element)), mask_) : result;
  }
  if (op == Op::neg || op == Op::bit_not) return (op == Op::neg ? "-" : "~") + in[0];
  if (!ir::is_float(element)) {
    if (op == Op::abs) return fmt::format("{0} < 0 ? -{0} : {0}", in[0]);
    if (op == Op::min || op == Op::max)
      return fmt::format("{0} {2} {1} ? {0} : {1}", in[0], in[1], op == Op::min ? "<" : ">");
  }
  const std::string vector = type(element);
  const std::string name = fmt::format("{}_{}", ir::name(op), vector);
  if (unit_.lacks(name)) {
    std::vector<std::string> parameters{vector + " a", vector + " b", vector + " c"};
    parameters.resize(in.size());
    unit_.define_function(vector, name,
                          fmt::format("({}) {{ {} }}", fmt::join(parameters, ", "), helper_body(op, element)));
  }
  return fmt::format("{}({})", name, fmt::join(in, ", "));
}

std::string Vectors::cast(DType from, DType to, const std::string& value) {
  if (to == DType::boolean) return convert(value + " != 0", integer_like(from), mask_);
  if (from == DType::boolean) return convert("-" + value, mask_, to);
  if (!ir::is_float(from) || ir::is_float(to)) return convert(value, from, to);
  const std::string name = fmt::format("saturate_{}_{}", type(from), type(to));
  if (unit_.lacks(name)) {
    unit_.define_function(type(to), name,
                          fmt::format("({} a) {{ {} r; for (int l = 0; l < {}; ++l) r[l] = {}; return r; }}",
                                      type(from), type(to), lanes_, scalar_cast(unit_, from, to, "a[l]")));
  }
  return fmt::format("{}({})", name, value);
}

std::string Vectors::shuffle(DType element, const std::string& name, const std::vector<int>& picks) {
  if (unit_.lacks(name)) {
    const std::string body = either("__has_builtin(__builtin_shufflevector)",
                                    fmt::format("return __builtin_shufflevector(a, b, {});", fmt::join(picks, ", ")),
                                    fmt::format("return __builtin_shuffle(a, b, {}{{{}}});",
                                                type(integer_like(lane_type(element))), fmt::join(picks, ", ")));
    unit_.define_function(type(element), name, fmt::format("({0} a, {0} b) {{ {1} }}", type(element), body));
  }
  return name;
}

std::string Vectors::slide(DType element, const std::string& low, const std::string& high, int by) {
  const std::string vector = type(element);
  const std::string name = fmt::format("slide{}_{}", by, vector);
  if (unit_.lacks(name)) {
    std::vector<int> picks(static_cast<std::size_t>(lanes_));
    std::iota(picks.begin(), picks.end(), by);
    const std::string portable = fmt::format("return {}(a, b);", shuffle(element, "portable_" + name, picks));
    // Left to itself, g++ picks a permute that needs a register of indices and a copy.
    const std::string align =
        fmt::format(R"({} r; asm("valignd ${}, %1, %2, %0" : "=v"(r) : "v"(a), "v"(b)); return r;)", vector,
                    by * ir::size_of(lane_type(element)) / 4);
    unit_.define_function(
        vector, name,
        fmt::format("({0} a, {0} b) {{ {1} }}", vector, either("defined(__AVX512VL__)", align, portable)));
  }
  return fmt::format("{}({}, {})", name, low, high);
}

std::string Vectors::masked_move(DType element, bool loads, const std::string& first) {
  const int size = ir::size_of(element);
  std::string portable =
      fmt::format("for (int l = {}; l < count; ++l) {};", first, loads ? "v[l] = p[l]" : "p[l] = v[l]");
  if (bytes(element) < 16) return portable;
  const std::string avx512 = fmt::format(
      fmt::runtime(
          loads ? R"(asm("vmovdqu{} %1, %0%{{%2%}}%{{z%}}" : "=v"(v) : "m"(*(const u8(*)[sizeof v])p), "Yk"({}));)"
                : R"(asm("vmovdqu{} %1, %0%{{%2%}}" : "+m"(*(u8(*)[sizeof v])p) : "v"(v), "Yk"({}));)"),
      8 * size, fmt::format("(1U << count) - (1U << {})", first));
  if (size > 1 && bytes(element) <= 32) {
    const DType bits = integer_like(element);
    const std::string mask =
        fmt::format("({0} >= {1}) & ({0} < {2})", ramp(bits, "0"), splat(bits, first), splat(bits, "count"));
    portable = either(
        "defined(__AVX2__)",
        loads
            ? fmt::format(R"(asm("vpmaskmovd %1, %2, %0" : "=x"(v) : "m"(*(const u8(*)[sizeof v])p), "x"({}));)", mask)
            : fmt::format(R"(asm("vpmaskmovd %1, %2, %0" : "+m"(*(u8(*)[sizeof v])p) : "x"(v), "x"({}));)", mask),
        portable);
  }
  return either("defined(__AVX512BW__) && defined(__AVX512VL__)", avx512, portable);
}

std::string Vectors::load(DType element, const std::string& address, const std::string& count) {
  const std::string stored = stored_vector(element);
  const std::string name = fmt::format("load{}_{}", count.empty() ? "" : "_first", stored);
  if (unit_.lacks(name)) {
    const std::string move = count.empty() ? "__builtin_memcpy(&v, p, sizeof v);" : masked_move(element, true);
    unit_.define_function(type(element), name,
                          fmt::format("(const {}* p{}) {{ {} v = {{}}; {} return {}; }}", unit_.stored_type(element),
                                      count.empty() ? "" : ", int count", stored, move, from_stored(element, "v")));
  }
  return fmt::format("{}({}{})", name, address, count.empty() ? "" : ", " + count);
}

std::string Vectors::load_split(DType element, const std::string& address, const std::string& jump,
                                const std::string& split, const std::string& count) {
  const std::string vector = type(element);
  const std::string stored = stored_vector(element);
  const std::string name = "load_split_" + stored;
  if (unit_.lacks(name)) {
    unit_.define_function(
        vector, name,
        fmt::format("(const {0}* p, i64 jump, i64 split, int count) {{ "
                    "const int first = split < 0 ? 0 : split < count ? split : count; const {1} head = {2}; "
                    "p += jump; {3} v = {{}}; {4} return ({1})(({5})head | ({5})({6})); }}",
                    unit_.stored_type(element), vector, load(element, "p", "first"), stored,
                    masked_move(element, true, "first"), type(integer_like(lane_type(element))),
                    from_stored(element, "v")));
  }
  return fmt::format("{}({}, {}, {}, {})", name, address, jump, split, count);
}

std::string Vectors::load_strided(DType element, const std::string& address, const std::string& stride,
                                  const std::string& count) {
  if (stride == "2" && count.empty()) {
    // The two loads overlap by a cell, so that none goes past the last that is wanted.
    std::vector<int> picks;
    for (int lane = 0; lane < lanes_; ++lane) picks.push_back(2 * lane + (2 * lane < lanes_ ? 0 : 1));
    return fmt::format("{}({}, {})", shuffle(element, "every_other_" + type(element), picks), load(element, address),
                       load(element, fmt::format("{} + {}", address, lanes_ - 1)));
  }
  const std::string stored = stored_vector(element);
  const std::string name = "load_strided_" + stored;
  if (unit_.lacks(name)) {
    unit_.define_function(type(element), name,
                          fmt::format("(const {}* p, i64 stride, int count) {{ {} v = {{}}; _Pragma(\"GCC unroll 16\") "
                                      "for (int l = 0; l < {}; ++l) "
                                      "if (l < count) v[l] = p[l * stride]; return {}; }}",
                                      unit_.stored_type(element), stored, lanes_, from_stored(element, "v")));
  }
  return fmt::format("{}({}, {}, {})", name, address, stride, count.empty() ? std::to_string(lanes_) : count);
}

std::string Vectors::load_halved(DType element, const std::string& row, const std::string& position,
                                 const std::string& count) {
  const std::string vector = type(element), name = "load_halved_" + stored_vector(element);
  if (unit_.lacks(name)) {
    std::array<std::string, 2> spread;
    for (const int parity : {0, 1}) {
      std::vector<int> picks;
      for (int lane = 0; lane < lanes_; ++lane) picks.push_back((lane + parity) / 2);
      spread[parity] = shuffle(element, fmt::format("twice{}_{}", parity, vector), picks);
    }
    const std::string cells = load(element, "p + (at >> 1)", "((int)(at & 1) + count + 1) / 2");
    unit_.define_function(
        vector, name,
        fmt::format("(const {}* p, i64 at, int count) {{ const {} v = {}; return at & 1 ? {}(v, v) : {}(v, v); }}",
                    unit_.stored_type(element), vector, cells, spread[1], spread[0]));
  }
  return fmt::format("{}({}, {}, {})", name, row, position, count.empty() ? std::to_string(lanes_) : count);
}

std::string Vectors::store(DType element, const std::string& address, const std::string& value,
                           const std::string& count) {
  const std::string stored = stored_vector(element);
  const std::string name = fmt::format("store{}_{}", count.empty() ? "" : "_first", stored);
  if (unit_.lacks(name)) {
    const std::string move = count.empty() ? "__builtin_memcpy(p, &v, sizeof v);" : masked_move(element, false);
    unit_.define_function(
        "void", name,
        fmt::format("({}* p, {} a{}) {{ const {} v = {}; {} }}", unit_.stored_type(element), type(element),
                    count.empty() ? "" : ", int count", stored, to_stored(element, "a"), move));
  }
  return fmt::format("{}({}, {}{});", name, address, value, count.empty() ? "" : ", " + count);
}

std::string Vectors::store_past_cache(DType element, const std::string& address, const std::string& value) {
  if (element == DType::boolean || bytes(element) < 16) return store(element, address, value);
  const std::string vector = type(element);
  const std::string name = "stream_" + vector;
  if (unit_.lacks(name)) {
    const std::string plain = store(element, "p", "a");
    const std::string fast = fmt::format(
        R"(if ((u64)p % sizeof a == 0) asm("vmovntps %1, %0" : "=m"(*({}*)p) : "v"(a)); else {})", vector, plain);
    unit_.define_function(
        "void", name,
        fmt::format("({}* p, {} a) {{ {} }}", unit_.type(element), vector, either("defined(__AVX__)", fast, plain)));
  }
  return fmt::format("{}({}, {});", name, address, value);
}

std::string Vectors::fence() {
  if (unit_.lacks("fence")) {
    unit_.define_function("void", "fence",
                          "() {" + either("defined(__AVX__)", R"(asm volatile("sfence" ::: "memory");)", "") + "}");
  }
  return "fence();";
}

}  // namespace shoal::emit
