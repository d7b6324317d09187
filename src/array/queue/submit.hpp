#pragma once

#include "array/queue/operations.hpp"

#include "lower/node.hpp"

/// What the operations share.
namespace shoal::queue {

using detail::broadcast;

/// The term as it broadcasts to a shape.
Operand operand_of(const Term& term, const Shape& shape);
Operand operand_of(const Strided& array, const Shape& shape);

/// Queues it, with copies in place of the operands that could change before it reads them.
void submit(Instruction& instruction);
/// `op` on terms of its type, whose shapes broadcast, and to that of `out` if there is one.
Term map(ir::Op op, DType result, std::initializer_list<const Term*> terms, const Strided* out = nullptr);
Term cast(const Term& term, DType type);

}  // namespace shoal::queue
