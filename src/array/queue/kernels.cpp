#include "array/queue/kernels.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string>

namespace shoal::queue {
namespace {

using ir::Op;
using Mask = std::uint8_t;

template <class T>
using Bits = std::conditional_t<sizeof(T) == 1, Mask, std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>>;
/// The type in which sums and products wrap.
template <class T>
using Wrapping = std::conditional_t<std::floating_point<T>, T, Bits<T>>;

template <class T>
constexpr DType type_of = dtype_of<std::conditional_t<std::same_as<T, Mask>, bool, T>>;

template <class Use>
Kernel with_type(DType type, const Use& use) {
  switch (type) {
    case DType::boolean: return use(Mask());  // NOLINT(bugprone-branch-clone): the types differ.
    case DType::int32: return use(std::int32_t());
    case DType::int64: return use(std::int64_t());
    case DType::float32: return use(float());
    default: return use(double());
  }
}

template <class T>
struct Row {
  Row(const Tile& tile, std::size_t lane, std::int64_t row)
      : data(reinterpret_cast<T*>(tile.lanes[lane].data) + row * tile.lanes[lane].pitch), step(tile.lanes[lane].step) {}
  T& operator[](std::int64_t column) const { return data[column * step]; }

  T* data;
  std::int64_t step;
};

template <bool least, class T>
[[gnu::always_inline]] inline T extreme(T a, T b) {
  const T ordered = (least ? a < b : b < a) ? a : b;
  if constexpr (std::floating_point<T>) {
    const auto x = std::bit_cast<Bits<T>>(a), y = std::bit_cast<Bits<T>>(b);
    const T unless_equal = std::isunordered(a, b) ? a + b : ordered;
    return a == b ? std::bit_cast<T>(least ? x | y : x & y) : unless_equal;
  }
  return ordered;
}

template <class To, class From>
[[gnu::always_inline]] inline To converted(From a) {
  if constexpr (std::same_as<To, Mask>) {
    return a != 0;
  } else if constexpr (std::floating_point<From> && std::integral<To>) {
    using Limits = std::numeric_limits<To>;
    constexpr auto least = static_cast<From>(Limits::min());
    return a >= -least ? Limits::max() : a > least ? static_cast<To>(a) : std::isnan(a) ? 0 : Limits::min();
  } else {
    return static_cast<To>(a);
  }
}

template <Op op, class Out, class T>
[[gnu::always_inline]] inline Out of_one(T a) {
  if constexpr (op == Op::cast) return converted<Out>(a);
  if constexpr (op == Op::neg) return static_cast<T>(-static_cast<Wrapping<T>>(a));
  if constexpr (op == Op::abs && std::integral<T>) return a < 0 ? of_one<Op::neg, T>(a) : a;
  if constexpr (op == Op::abs && std::floating_point<T>) return std::fabs(a);
  if constexpr (op == Op::sqrt) return std::sqrt(a);
  if constexpr (op == Op::floor) return std::floor(a);
  if constexpr (op == Op::ceil) return std::ceil(a);
  if constexpr (op == Op::bit_not) return std::same_as<T, Mask> ? a ^ 1 : ~a;
}

template <Op op, class Out, class T>
[[gnu::always_inline]] inline Out of_two(T a, T b) {
  [[maybe_unused]] const auto x = static_cast<Wrapping<T>>(a), y = static_cast<Wrapping<T>>(b);
  if constexpr (op == Op::add) return static_cast<Out>(x + y);
  if constexpr (op == Op::sub) return static_cast<Out>(x - y);
  if constexpr (op == Op::mul) return static_cast<Out>(x * y);
  if constexpr (op == Op::div) return a / b;
  if constexpr (op == Op::min || op == Op::max) return extreme<op == Op::min>(a, b);
  if constexpr (op == Op::less) return a < b;
  if constexpr (op == Op::less_equal) return a <= b;
  if constexpr (op == Op::equal) return a == b;
  if constexpr (op == Op::not_equal) return a != b;
  if constexpr (op == Op::bit_and) return a & b;
  if constexpr (op == Op::bit_or) return a | b;
  if constexpr (op == Op::bit_xor) return a ^ b;
}

template <Op op, class Out, class T>
struct Unary {
  [[gnu::always_inline]] static void row(const Tile& tile, std::int64_t at, std::int64_t columns) {
    const Row<Out> out(tile, 0, at);
    const Row<T> a(tile, 1, at);
    if (out.step == 1 && a.step == 1) {
#pragma omp simd
      for (std::int64_t x = 0; x < columns; ++x) out.data[x] = of_one<op, Out>(a.data[x]);
    } else if (out.step == 1 && a.step == 0) {
      const Out value = of_one<op, Out>(a[0]);
#pragma omp simd
      for (std::int64_t x = 0; x < columns; ++x) out.data[x] = value;
    } else {
      for (std::int64_t x = 0; x < columns; ++x) out[x] = of_one<op, Out>(a[x]);
    }
  }
};

template <Op op, class Out, class T, class Second = T>
struct Binary {
  [[gnu::always_inline]] static void row(const Tile& tile, std::int64_t at, std::int64_t columns) {
    const Row<Out> out(tile, 0, at);
    const Row<T> a(tile, 1, at);
    const Row<Second> b(tile, 2, at);
    if (out.step == 1 && a.step == 1 && b.step == 1) {
#pragma omp simd
      for (std::int64_t x = 0; x < columns; ++x) out.data[x] = of_two<op, Out, T>(a.data[x], b.data[x]);
    } else if (out.step == 1 && a.step == 0 && b.step == 1) {
      const T first = a[0];
#pragma omp simd
      for (std::int64_t x = 0; x < columns; ++x) out.data[x] = of_two<op, Out, T>(first, b.data[x]);
    } else if (out.step == 1 && a.step == 1 && b.step == 0) {
      const T second = b[0];
#pragma omp simd
      for (std::int64_t x = 0; x < columns; ++x) out.data[x] = of_two<op, Out, T>(a.data[x], second);
    } else {
      for (std::int64_t x = 0; x < columns; ++x) out[x] = of_two<op, Out, T>(a[x], b[x]);
    }
  }
};

template <class T>
struct Select {
  [[gnu::always_inline]] static void row(const Tile& tile, std::int64_t at, std::int64_t columns) {
    const Row<Mask> test(tile, 1, at);
    const Row<T> out(tile, 0, at), a(tile, 2, at), b(tile, 3, at);
    const auto choose = [](Mask holds, T yes, T no) {
      const auto mask = static_cast<Bits<T>>(-static_cast<Bits<T>>(holds != 0));
      return std::bit_cast<T>(
          static_cast<Bits<T>>((std::bit_cast<Bits<T>>(yes) & mask) | (std::bit_cast<Bits<T>>(no) & ~mask)));
    };
    const bool is_dense = out.step == 1 && test.step == 1;
    const T first = a[0], second = b[0];
    if (is_dense && a.step == 1 && b.step == 1) {
#pragma omp simd
      for (std::int64_t x = 0; x < columns; ++x) out.data[x] = choose(test.data[x], a.data[x], b.data[x]);
    } else if (is_dense && a.step == 0 && b.step == 1) {
#pragma omp simd
      for (std::int64_t x = 0; x < columns; ++x) out.data[x] = choose(test.data[x], first, b.data[x]);
    } else if (is_dense && a.step == 1 && b.step == 0) {
#pragma omp simd
      for (std::int64_t x = 0; x < columns; ++x) out.data[x] = choose(test.data[x], a.data[x], second);
    } else {
      for (std::int64_t x = 0; x < columns; ++x) out[x] = choose(test[x], a[x], b[x]);
    }
  }
};

template <class T>
struct MultiplyAdd {
  [[gnu::always_inline]] static void row(const Tile& tile, std::int64_t at, std::int64_t columns) {
    const Row<T> out(tile, 0, at), a(tile, 1, at), b(tile, 2, at), c(tile, 3, at);
    if (out.step == 1 && a.step == 1 && b.step == 1 && c.step == 1) {
#pragma omp simd
      for (std::int64_t x = 0; x < columns; ++x) out.data[x] = std::fma(a.data[x], b.data[x], c.data[x]);
    } else if (out.step == 1 && a.step == 0 && b.step == 1 && c.step == 1) {
      const T factor = a[0];
#pragma omp simd
      for (std::int64_t x = 0; x < columns; ++x) out.data[x] = std::fma(factor, b.data[x], c.data[x]);
    } else {
      for (std::int64_t x = 0; x < columns; ++x) out[x] = std::fma(a[x], b[x], c[x]);
    }
  }
};

template <class Rows>
void portable(const Tile& given) {
  const Tile tile = given;  // Which no store of a mask can alias.
  for (std::int64_t row = 0; row < tile.rows; ++row) Rows::row(tile, row, tile.columns);
}

#ifdef __x86_64__
template <class Rows>
[[gnu::target("avx2,fma")]] void with_avx2(const Tile& given) {
  const Tile tile = given;
  for (std::int64_t row = 0; row < tile.rows; ++row) Rows::row(tile, row, tile.columns);
}
#endif

template <class Rows>
Kernel widest() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return with_avx2<Rows>;
#endif
  return portable<Rows>;
}

/// For the rare operations, by the definition.
template <class T>
void one_by_one(const Tile& tile) {
  const bool is_binary = tile.op == Op::floor_div || tile.op == Op::mod || tile.op == Op::pow || tile.op == Op::atan2;
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    const Row<T> out(tile, 0, row), a(tile, 1, row), b(tile, is_binary ? 2 : 1, row);
    for (std::int64_t x = 0; x < tile.columns; ++x) {
      const ir::Scalar first = ir::read_scalar(&a[x], type_of<T>), second = ir::read_scalar(&b[x], type_of<T>);
      ir::write_scalar(&out[x], type_of<T>, ir::evaluate(tile.op, type_of<T>, first, second));
    }
  }
}

/// The function on whole vectors that generated code calls, if there is one.
void* vector_function(Op op, DType type) {
  static const auto functions = [] {
    std::array<std::array<void*, 2>, static_cast<std::size_t>(Op::tanh) + 1> found{};
    for (const std::string& symbol : host().target().vector_math) {
      for (auto at = static_cast<std::size_t>(Op::pow); at < found.size(); ++at) {
        const std::string name = "_" + std::string(ir::name(static_cast<Op>(at)));
        if (symbol.ends_with(name) || symbol.ends_with(name + "f"))
          found[at][symbol.ends_with(name) ? 1 : 0] = ::dlsym(RTLD_DEFAULT, symbol.c_str());
      }
    }
    return found;
  }();
  return functions[static_cast<std::size_t>(op)][type == DType::float64 ? 1 : 0];
}

// Vectors of any type travel in the same registers, and a function of one ignores the second.
using Vector16 [[gnu::vector_size(16), gnu::may_alias]] = double;
using Vector32 [[gnu::vector_size(32), gnu::may_alias]] = double;
using Vector64 [[gnu::vector_size(64), gnu::may_alias]] = double;

void call16(void* function, void* x, const void* y) {
  auto& a = *static_cast<Vector16*>(x);
  a = reinterpret_cast<Vector16 (*)(Vector16, Vector16)>(function)(a, *static_cast<const Vector16*>(y));
}

#ifdef __x86_64__
[[gnu::target("avx2")]] void call32(void* function, void* x, const void* y) {
  auto& a = *static_cast<Vector32*>(x);
  a = reinterpret_cast<Vector32 (*)(Vector32, Vector32)>(function)(a, *static_cast<const Vector32*>(y));
}

[[gnu::target("avx512f")]] void call64(void* function, void* x, const void* y) {
  auto& a = *static_cast<Vector64*>(x);
  a = reinterpret_cast<Vector64 (*)(Vector64, Vector64)>(function)(a, *static_cast<const Vector64*>(y));
}
#else
constexpr auto call32 = call16, call64 = call16;
#endif

template <class T>
void copy_row(T* to, std::int64_t to_step, const T* from, std::int64_t from_step, std::int64_t count) {
  if (to_step == 1 && from_step == 1) {
    std::memcpy(to, from, static_cast<std::size_t>(count) * sizeof(T));
    return;
  }
  for (std::int64_t x = 0; x < count; ++x) to[x * to_step] = from[x * from_step];
}

template <class T>
void by_library(const Tile& tile) {
  constexpr std::int64_t room = 256;
  static const int bytes = host().target().vector_bytes;
  const auto call = bytes == 64 ? call64 : bytes == 32 ? call32 : call16;
  const std::int64_t lanes = bytes / static_cast<int>(sizeof(T));
  void* const function = vector_function(tile.op, type_of<T>);
  const bool is_binary = tile.op == Op::pow || tile.op == Op::atan2;
  alignas(64) std::array<T, room> x, y;
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    const Row<T> out(tile, 0, row), a(tile, 1, row), b(tile, is_binary ? 2 : 1, row);
    for (std::int64_t first = 0; first < tile.columns; first += room) {
      const std::int64_t count = std::min(room, tile.columns - first);
      copy_row(x.data(), 1, &a[first], a.step, count);
      if (is_binary) copy_row(y.data(), 1, &b[first], b.step, count);
      for (std::int64_t at = count; at % lanes != 0; ++at) x[at] = y[at] = 1;
      for (std::int64_t at = 0; at < count; at += lanes) call(function, &x[at], is_binary ? &y[at] : &x[at]);
      copy_row(&out[first], out.step, x.data(), 1, count);
    }
  }
}

template <class T>
Kernel on_any_type(Op op) {
  switch (op) {
    case Op::select: return widest<Select<T>>();
    case Op::less: return widest<Binary<Op::less, Mask, T>>();
    case Op::less_equal: return widest<Binary<Op::less_equal, Mask, T>>();
    case Op::equal: return widest<Binary<Op::equal, Mask, T>>();
    case Op::not_equal: return widest<Binary<Op::not_equal, Mask, T>>();
    case Op::min: return widest<Binary<Op::min, T, T>>();
    case Op::max: return widest<Binary<Op::max, T, T>>();
    default: break;
  }
  if constexpr (!std::same_as<T, Mask>) {
    if (op == Op::add) return widest<Binary<Op::add, T, T>>();
    if (op == Op::sub) return widest<Binary<Op::sub, T, T>>();
    if (op == Op::mul) return widest<Binary<Op::mul, T, T>>();
    if (op == Op::neg) return widest<Unary<Op::neg, T, T>>();
    if (op == Op::abs) return widest<Unary<Op::abs, T, T>>();
  }
  if constexpr (std::floating_point<T>) {
    if (op == Op::div) return widest<Binary<Op::div, T, T>>();
    if (op == Op::fma) return widest<MultiplyAdd<T>>();
    if (op == Op::sqrt) return widest<Unary<Op::sqrt, T, T>>();
    if (op == Op::floor) return widest<Unary<Op::floor, T, T>>();
    if (op == Op::ceil) return widest<Unary<Op::ceil, T, T>>();
    if (ir::is_library_call(op) && vector_function(op, type_of<T>) != nullptr) return by_library<T>;
  } else {
    if (op == Op::bit_and) return widest<Binary<Op::bit_and, T, T>>();
    if (op == Op::bit_or) return widest<Binary<Op::bit_or, T, T>>();
    if (op == Op::bit_xor) return widest<Binary<Op::bit_xor, T, T>>();
    if (op == Op::bit_not) return widest<Unary<Op::bit_not, T, T>>();
  }
  return one_by_one<T>;
}

template <class T>
void running_sum(const Tile& tile) {
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    const Row<T> out(tile, 0, row), before(tile, 1, row), term(tile, 2, row);
    for (std::int64_t x = 0; x < tile.columns; ++x) out[x] = of_two<Op::add, T>(before[x], term[x]);
  }
}

/// Calls `move` with the element of operand 0, that of operand 1, and how far the position is from the first.
template <class T, class Move>
void at_positions(const Tile& tile, const Move& move) {
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    const Row<T> out(tile, 0, row), in(tile, 1, row);
    const Row<std::int64_t> positions(tile, 2, row);
    for (std::int64_t x = 0; x < tile.columns; ++x)
      move(&out[x], &in[x], (positions[x] < 0 ? positions[x] + tile.length : positions[x]) * tile.stride);
  }
}

template <class T>
void take(const Tile& tile) {
  at_positions<T>(tile, [](T* out, const T* in, std::int64_t far) { *out = in[far]; });
}

template <class T, bool adds>
void put(const Tile& tile) {
  at_positions<T>(
      tile, [](T* out, const T* in, std::int64_t far) { out[far] = adds ? of_two<Op::add, T>(out[far], *in) : *in; });
}

}  // namespace

Kernel map_kernel(Op op, DType type, DType result) {
  return with_type(type, [&]<class T>(T /*element*/) {
    if (op != Op::cast) return on_any_type<T>(op);
    return with_type(result, []<class Out>(Out /*element*/) { return widest<Unary<Op::cast, Out, T>>(); });
  });
}

Kernel widening_sum_kernel() { return widest<Binary<Op::add, double, double, float>>(); }

Kernel running_sum_kernel(DType type) {
  return with_type(type, []<class T>(T /*element*/) -> Kernel { return running_sum<T>; });
}

Kernel take_kernel(DType type) {
  return with_type(type, []<class T>(T /*element*/) -> Kernel { return take<T>; });
}

Kernel put_kernel(DType type, bool adds) {
  return with_type(type, [&]<class T>(T /*element*/) -> Kernel { return adds ? put<T, true> : put<T, false>; });
}

ir::Scalar evaluate(Op op, DType type, DType result, std::array<ir::Scalar, 3> operands) {
  ir::Scalar value;
  Tile tile{.rows = 1, .columns = 1, .op = op};
  tile.lanes[0].data = reinterpret_cast<std::byte*>(&value);
  for (std::size_t at = 0; at < operands.size(); ++at)
    tile.lanes[at + 1].data = reinterpret_cast<std::byte*>(&operands[at]);
  map_kernel(op, type, result)(tile);
  return ir::read_scalar(&value, result);
}

}  // namespace shoal::queue
