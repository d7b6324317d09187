// Threefry-2x32-13, of Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011), who know of
// no statistical flaw from 13 rounds on. It only adds, rotates and xors 32-bit words, which every vector unit can.
#include "lower/noise.hpp"

namespace shoal::detail {
namespace {

using ir::Op;
using ir::Value;
using Words = std::array<Value, 2>;

Value word(ir::Graph& graph, std::int64_t value) { return graph.constant(ir::Scalar::of(value), DType::int32); }

Words low_and_high(ir::Graph& graph, Value wide) {
  const Value high = graph.apply(Op::floor_div, {wide, graph.integer(std::int64_t{1} << 32U)});
  return {graph.cast(wide, DType::int32), graph.cast(high, DType::int32)};
}

Words threefry(ir::Graph& graph, Words x, Words key) {
  constexpr std::size_t rounds = 13;
  constexpr std::array rotations{13, 15, 26, 6, 17, 29, 16, 24};
  constexpr std::int64_t parity = 0x1bd11bda;
  const auto sum = [&](Value a, Value b) { return graph.apply(Op::add, {a, b}); };
  const auto mix = [&](Value a, Value b) { return graph.apply(Op::bit_xor, {a, b}); };
  const std::array keys{key[0], key[1], mix(mix(key[0], key[1]), word(graph, parity))};
  for (std::size_t round = 0; round < rounds; ++round) {
    if (round % 4 == 0) {
      const std::size_t turn = round / 4;
      x = {sum(x[0], keys[turn % 3]), sum(x[1], sum(keys[(turn + 1) % 3], word(graph, static_cast<int>(turn))))};
    }
    x[0] = sum(x[0], x[1]);
    x[1] = mix(graph.apply(Op::rotate, {x[1], word(graph, rotations[round % rotations.size()])}), x[0]);
  }
  return x;
}

}  // namespace

Value uniform_at(ir::Graph& graph, Value counter, std::int64_t count, Value seed, DType type) {
  Words position = low_and_high(graph, counter);
  if (count <= std::int64_t{1} << 32U) position[1] = word(graph, 0);
  const Words bits = threefry(graph, position, low_and_high(graph, seed));
  // Each of these conversions, products and sums is exact.
  const auto digits = [&](Value source, unsigned kept, double unit) {
    const Value whole = graph.apply(Op::bit_and, {source, word(graph, (std::int64_t{1} << kept) - 1)});
    return graph.apply(
        Op::mul, {graph.cast(whole, type), graph.cast(graph.constant(ir::Scalar::of(unit), DType::float64), type)});
  };
  const Value leading = digits(bits[1], 24, 0x1p-24);
  return type == DType::float32 ? leading : graph.apply(Op::add, {leading, digits(bits[0], 29, 0x1p-53)});
}

}  // namespace shoal::detail
