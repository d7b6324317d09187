#include "array/make_node.hpp"

#include "array/allocation.hpp"
#include "array/queue/handover.hpp"
#include "array/recording.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

std::shared_ptr<SelectNode> make_selecting(Node::Kind kind, DType type, runtime::Backend* backend,
                                           const Selection& selection) {
  auto node = std::make_shared<SelectNode>();
  node->kind = kind;
  node->type = type;
  node->shape = selection.shape;
  node->selection = selection;
  node->backend = backend;
  for (const Pick& pick : selection.picks) {
    if (pick.subscript) node->backend = common_backend(node->backend, pick.subscript->backend);
  }
  return node;
}

}  // namespace

DType promote(DType a, DType b) {
  const auto [narrow, wide] = std::minmax(a, b);
  return wide == DType::float32 && ir::is_integer(narrow) ? DType::float64 : wide;
}

void check_countable(const Shape& shape) {
  check_lengths(shape);
  double count = 1;
  for (const std::int64_t length : shape) count *= static_cast<double>(std::max<std::int64_t>(length, 1));
  if (count > 0x1p48) fail("the shape {} is too large; an expression has at most 2^48 elements", ir::to_string(shape));
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  for (std::size_t back = 1; back <= from.size(); ++back) {
    const std::int64_t length = from[from.size() - back];
    if (length != 1 && (back > to.size() || length != to[to.size() - back])) return false;
  }
  return true;
}

std::shared_ptr<Node> make_node(Node::Kind kind, DType type, const Shape& shape, std::array<NodePtr, 3> operands) {
  auto node = std::make_shared<Node>();
  node->kind = kind;
  node->type = type;
  node->shape = shape;
  for (const NodePtr& operand : operands) {
    if (operand) node->backend = common_backend(node->backend, operand->backend);
  }
  node->operands = std::move(operands);
  return node;
}

NodePtr make_number(ir::Scalar bits, DType type, bool weak) {
  auto node = make_node(Node::Kind::number, type, {});
  node->bits = bits;
  node->weak = weak;
  return node;
}

NodePtr make_read(const std::shared_ptr<Buffer>& buffer, const Selection& selection) {
  if (is_recording()) queue::flush_recorded();  // It reads what those statements leave.
  auto node = make_selecting(Node::Kind::read, buffer->layout.type, &buffer->backend, selection);
  node->buffer = buffer;
  node->version = buffer->version();
  node->made = now();
  return node;
}

NodePtr make_select(const NodePtr& source, const Selection& selection) {
  auto node = make_selecting(Node::Kind::select, source->type, source->backend, selection);
  node->weak = source->weak;
  node->operands[0] = source;
  return node;
}

NodePtr make_cast(const NodePtr& source, DType type, bool weak) {
  if (source->type == type && source->weak == weak) return source;
  if (source->kind == Node::Kind::number) return make_number(ir::convert(source->bits, source->type, type), type, weak);
  auto node = make_node(Node::Kind::apply, type, source->shape, {source});
  node->op = ir::Op::cast;
  node->weak = weak;
  return node;
}

const NodePtr& Access::node(const Expr& expr) {
  if (!expr.node_) fail("an Expr is used that holds nothing; assign an expression to it first");
  return expr.node_;
}

}  // namespace shoal::detail
