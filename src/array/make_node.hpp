#pragma once

#include "array/access.hpp"

namespace shoal::detail {

/// A node over `operands`, on their device; refuses to mix devices.
std::shared_ptr<Node> make_node(Node::Kind kind, DType type, const Shape& shape, std::array<NodePtr, 3> operands = {});
NodePtr make_number(ir::Scalar bits, DType type, bool weak);
NodePtr make_read(const std::shared_ptr<Buffer>& buffer, const Selection& selection);
NodePtr make_select(const NodePtr& source, const Selection& selection);
/// The same values in another type.
NodePtr make_cast(const NodePtr& source, DType type, bool weak = false);

/// A power of integers in their own type, which wraps. A negative exponent is an error at the next wait.
Expr integer_power(const Expr& base, const Expr& exponent);

/// NumPy's common type of two arrays.
DType promote(DType a, DType b);
/// Refuses the shape of an expression if a length is negative, or if an index can't number its elements.
void check_countable(const Shape& shape);
/// Whether `from` broadcasts to `to`, apart from leading axes of length 1.
bool broadcasts_to(const Shape& from, const Shape& to);

}  // namespace shoal::detail
