#pragma once

#include <shoal/view.hpp>

#include "lower/buffer.hpp"

/// The array-level graph behind Expr. Building it only checks shapes and types; lowering gives it indices.
namespace shoal::detail {

using NodePtr = std::shared_ptr<const Node>;

enum class Outside : std::uint8_t { nothing, periodic, clamped, mirrored, padded };

struct Node {
  enum class Kind : std::uint8_t {
    number,       ///< `bits`
    parameter,    ///< `cell`
    loop_index,   ///< `first` + `stride` * the iteration of the loop `made.loop`
    step,         ///< step_index()
    read,         ///< A SelectNode on a buffer.
    select,       ///< A SelectNode on operand 0.
    apply,        ///< `op`, on operands of one type.
    shift,        ///< By `distance` along `axis`.
    boundary,     ///< What is `outside` along `axis`; operand 1 pads.
    concatenate,  ///< Two operands along `axis`.
    reduce,       ///< By `op` along `axis`, or all axes if -1; divided by `divisor`.
    reshape,      ///< Operand 0 in this shape.
    noise,        ///< Operand 0 is the seed.
    position,     ///< Each element's number in row-major order.
  };

  Node() = default;
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;
  /// Takes a long chain apart in a loop, where recursion would exhaust the stack.
  ~Node();

  Kind kind = Kind::number;
  DType type = DType::float64;
  bool weak = false;  ///< Made of plain numbers and indices alone, so it takes the type of the array that it meets.
  bool of_integers = false;  ///< Of a power: its operands are casts of integers.
  ir::Op op = ir::Op::constant;
  Outside outside = Outside::nothing;
  std::uint8_t open_axes = 0;  ///< A bit for each axis along which it may be read outside its shape.
  int axis = -1;
  int fused_operand = -1;  ///< Of a sum or difference: the product that it fuses with, if any.
  std::int64_t distance = 0;
  std::int64_t first = 0;
  std::int64_t stride = 0;
  std::int64_t divisor = 1;
  ir::Scalar bits;
  Shape shape;
  Moment made;
  runtime::Backend* backend = nullptr;  ///< Of its arrays, if it has any.
  std::shared_ptr<Cell> cell;
  mutable std::array<NodePtr, 3> operands;

  [[nodiscard]] bool selects() const { return kind == Kind::read || kind == Kind::select; }
  [[nodiscard]] bool is_open(std::size_t along) const { return ((open_axes >> along) & 1U) != 0; }
};

struct SelectNode : Node {
  mutable Selection selection;
  std::shared_ptr<Buffer> buffer;
  std::uint64_t version = 0;

  /// The shape of what is selected from.
  [[nodiscard]] const Shape& source_shape() const { return buffer ? buffer->layout.shape : operands[0]->shape; }
};

inline const SelectNode& as_select(const Node& node) { return static_cast<const SelectNode&>(node); }

/// Calls `visit` on each node that `node` refers to.
template <class Visit>
void for_each_child(const Node& node, Visit visit) {
  for (NodePtr& operand : node.operands) {
    if (operand) visit(operand);
  }
  if (!node.selects()) return;
  for (Pick& pick : as_select(node).selection.picks) {
    if (pick.subscript) visit(pick.subscript);
  }
}

/// Whether the selection is all of `shape`, in order.
bool is_whole(const Selection& selection, const Shape& shape);
bool is_symbolic(const Selection& selection);

/// NumPy's common shape, in `shape`. False if there is none.
bool broadcast(Shape& shape, const Shape& other);
/// NumPy's common shape of two; `what` names the operation in the error.
Shape broadcast(const Shape& a, const Shape& b, std::string_view what);
/// The device of two operands, either of which may have none.
runtime::Backend* common_backend(runtime::Backend* a, runtime::Backend* b);

}  // namespace shoal::detail
