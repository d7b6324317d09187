#pragma once

#include "array/queue/instruction.hpp"
#include "array/queue/kernels.hpp"

/// A pass takes prebuilt kernels over an array a tile at a time, so that what they hand on stays in the cache.
namespace shoal::queue {

/// Elements in the host's memory, or in a register: a tile's worth that belongs to the thread.
struct Elements {
  std::byte* data;
  Steps steps;
  int size;  ///< Of one, in bytes.
  int in_register;

  static Elements at(void* address, DType type, const Steps& steps) {
    return {static_cast<std::byte*>(address), steps, ir::size_of(type), -1};
  }
  /// A number's bits are read where they are.
  static Elements of(const Operand& operand, bool writes);

  [[nodiscard]] Elements moved(std::size_t axis, std::int64_t by) const {
    return {data + by * steps[axis] * size, steps, size, in_register};
  }
};

struct Call {
  Kernel kernel;
  ir::Op op;
  int count;
  std::array<Elements, 4> operands;
  std::int64_t length;
  std::int64_t stride;
};

inline constexpr int most_registers = 24;

enum class Order : std::uint8_t {
  any,
  along_axes,  ///< Each axis ascends, on one thread.
  row_major,
};

void run_pass(const Shape& shape, std::span<const Call> calls, Order order);
/// Converts, if the types differ.
void copy_elements(const Shape& shape, const Elements& to, DType to_type, const Elements& from, DType from_type);

}  // namespace shoal::queue
