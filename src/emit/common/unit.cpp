#include "emit/common/unit.hpp"

#include <cmath>

#include "support/fail.hpp"

namespace shoal::emit {
namespace {

/// OpenCL promises room for 128 words of arguments; numbers past this many are literals.
constexpr std::size_t most_scalars = 84;

}  // namespace

std::string_view suffix(DType type) {
  static constexpr std::array<std::string_view, 5> names{"bool", "i32", "i64", "f32", "f64"};
  return names[static_cast<std::size_t>(type)];
}

std::size_t Unit::word(std::vector<Word>& words, Word wanted) {
  const auto place = std::ranges::find(words, wanted);
  if (place != words.end()) return static_cast<std::size_t>(place - words.begin());
  words.push_back(wanted);
  return words.size() - 1;
}

std::string Unit::pointer(int field, bool writes) {
  if (writes) written_.insert(field);
  return fmt::format("p{}", word(handles_, {Word::Kind::field, field}));
}

std::string Unit::argument(int number) {
  const DType wanted = program.arguments[static_cast<std::size_t>(number)].to;
  const std::string bits = fmt::format("s{}", word(scalars_, {Word::Kind::argument, number}));
  return ir::is_float(wanted) ? from_bits(bits, wanted) : fmt::format("({}){}", type(wanted), bits);
}

std::string Unit::host_variable(int variable) {
  return fmt::format("s{}", word(scalars_, {Word::Kind::variable, variable}));
}

std::string Unit::number(std::int64_t value) {
  if (!settings_.generic || scalars_.size() >= most_scalars) {
    return std::abs(static_cast<double>(value)) < 0x1p31 ? fmt::format(fmt::runtime(value < 0 ? "({})" : "{}"), value)
                                                         : literal(ir::Scalar::of(value), DType::int64);
  }
  scalars_.push_back({Word::Kind::number, value});
  return fmt::format("s{}", scalars_.size() - 1);
}

std::string Unit::fault_arguments() {
  return fmt::format("p{}, s{}", word(handles_, {Word::Kind::fault_table}), word(scalars_, {Word::Kind::fault_code}));
}

std::string Unit::type(DType type) {
  if (type == DType::float64 && lacks("f64")) {
    if (!target.has_double)
      fail("{} has no float64 arithmetic, which sums need too; use another device", target.hardware);
    define(is_opencl() ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\ntypedef double f64;" : "typedef double f64;");
  }
  return std::string(suffix(type));
}

std::string Unit::stored_type(DType element) { return element == DType::boolean ? "u8" : type(element); }

std::string Unit::pointer_type(const std::string& element, bool writes) const {
  return fmt::format("{}{}{}*", is_opencl() ? "__global " : "", writes ? "" : "const ", element);
}

std::string Unit::literal(ir::Scalar value, DType of) {
  const char* wide = is_opencl() ? "L" : "LL";
  if (of == DType::boolean) return value.bits != 0 ? "true" : "false";
  if (ir::is_integer(of)) {
    const bool is_small = std::abs(static_cast<double>(value.integer())) < 0x1p31;
    if (is_small)
      return fmt::format(fmt::runtime(value.integer() < 0 ? "({}{})" : "{}{}"), value.integer(),
                         of == DType::int64 ? wide : "");
    return fmt::format("({}){:#x}U{}", type(of), value.bits, wide);
  }
  const double number = of == DType::float32 ? value.float32() : value.float64();
  const bool is_plain = of == DType::float32 ? std::isnormal(value.float32()) : std::isnormal(number);
  if (!is_plain && (value.bits << (of == DType::float32 ? 33U : 1U)) != 0)
    return from_bits(fmt::format("{:#x}U{}", value.bits, wide), of);
  type(of);
  std::string text = of == DType::float32 ? fmt::format("{}", value.float32()) : fmt::format("{}", number);
  if (text.find_first_of(".e") == std::string::npos) text += ".0";
  if (of == DType::float32) text += 'f';
  return std::signbit(number) ? "(" + text + ")" : text;
}

std::string Unit::from_bits(const std::string& bits, DType of) {
  const bool single = of == DType::float32;
  const std::string result = type(of);
  if (is_cuda()) return fmt::format("{}({})", single ? "__uint_as_float" : "__longlong_as_double", bits);
  if (is_opencl()) return fmt::format("{}({}))", single ? "as_float((u32)" : "as_double((u64)", bits);
  return fmt::format("__builtin_bit_cast({}, ({})({}))", result, single ? "u32" : "u64", bits);
}

std::string Unit::to_bits(const std::string& value, DType of) {
  const bool single = of == DType::float32;
  if (is_cuda()) return fmt::format("{}({})", single ? "__float_as_uint" : "(u64)__double_as_longlong", value);
  if (is_opencl()) return fmt::format("{}({})", single ? "as_uint" : "as_ulong", value);
  return fmt::format("__builtin_bit_cast({}, {})", single ? "u32" : "u64", value);
}

void Unit::define_function(const std::string& result, const std::string& name, const std::string& rest) {
  const char* qualifiers =
      is_cuda() ? "static __device__ __forceinline__" : "static inline __attribute__((always_inline))";
  define(fmt::format("{} {} {}{}", qualifiers, result, name, rest));
}

std::vector<std::string> Unit::parameters() {
  std::vector<std::string> declared;
  for (const Word& handle : handles_) {
    std::string pointer = pointer_type("i64", true);
    if (handle.kind == Word::Kind::field) {
      const ir::Field& field = program.field(static_cast<int>(handle.value));
      pointer = pointer_type(stored_type(field.layout.type), written_.contains(static_cast<int>(handle.value)));
      if (target.is_gpu() && field.alias_group < 0) pointer += is_cuda() ? " __restrict__" : " restrict";
    }
    declared.push_back(fmt::format("{} p{}", pointer, declared.size()));
  }
  for (std::size_t i = 0; i < scalars_.size(); ++i) declared.push_back(fmt::format("const i64 s{}", i));
  return declared;
}

std::string Unit::cpu_head(const std::string& name) {
  std::string head =
      fmt::format("extern \"C\" void {}(const u64* words, i64 first_task, i64 end_task, int worker) {{\n", name);
  std::size_t position = 0;
  for (const std::string& parameter : parameters()) {
    head += fmt::format("  {} = ({})words[{}];\n", parameter, parameter.substr(0, parameter.rfind(' ')), position++);
  }
  return head;
}

Emitted Unit::finish(const std::string& name, std::int64_t tasks, int block_threads, int shared_bytes,
                     int blocks_per_unit) {
  std::string head;
  if (is_cuda()) {
    head = fmt::format("extern \"C\" __global__ void __launch_bounds__({}{}) {}({}) {{\n", block_threads,
                       blocks_per_unit > 0 ? fmt::format(", {}", blocks_per_unit) : "", name,
                       fmt::join(parameters(), ", "));
  } else if (is_opencl()) {
    head = fmt::format("__kernel __attribute__((reqd_work_group_size({}, 1, 1))) void {}({}) {{\n", block_threads, name,
                       fmt::join(parameters(), ", "));
  } else {
    head = cpu_head(name);
  }
  const std::string types = fmt::format(
      "typedef unsigned char u8;\ntypedef int i32;\ntypedef unsigned u32;\ntypedef {0} i64;\ntypedef unsigned {0} "
      "u64;\n"
      "typedef float f32;\n",
      is_opencl() ? "long" : "long long");

  Emitted emitted{.source = {.name = name,
                             .text = types + helpers_ + head + code.text() + "}\n",
                             .block_threads = block_threads,
                             .shared_bytes = shared_bytes,
                             .flush_subnormals = settings_.options.flush_subnormals,
                             .fast_math = settings_.options.fast_math},
                  .words = handles_,
                  .tasks = tasks};
  emitted.words.insert(emitted.words.end(), scalars_.begin(), scalars_.end());
  return emitted;
}

}  // namespace shoal::emit
