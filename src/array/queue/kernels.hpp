#pragma once

#include "array/queue/store.hpp"

/// Prebuilt kernels for the host: one operation each, with the bits that generated code gives.
namespace shoal::queue {

/// Rows of elements. Operand 0 is written, a row after the one before.
struct Tile {
  struct Lane {
    std::byte* data;
    std::int64_t pitch;  ///< In elements, from row to row.
    std::int64_t step;
  };

  std::int64_t rows;
  std::int64_t columns;
  std::array<Lane, 4> lanes;
  ir::Op op;
  std::int64_t length;  ///< Of the axis that a take or a put indexes.
  std::int64_t stride;
};

using Kernel = void (*)(const Tile&);

/// `type` is that of the operands, conditions aside. Only a cast needs `result`.
Kernel map_kernel(ir::Op op, DType type, DType result);
/// Adds float32 terms, the second operand, to float64 totals.
Kernel widening_sum_kernel();
/// A sum whose first operand may be what was written just before.
Kernel running_sum_kernel(DType type);
Kernel take_kernel(DType type);
Kernel put_kernel(DType type, bool adds);

/// One element, by map_kernel().
ir::Scalar evaluate(ir::Op op, DType type, DType result, std::array<ir::Scalar, 3> operands);

}  // namespace shoal::queue
