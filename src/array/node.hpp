#pragma once

#include <shoal/param.hpp>
#include <shoal/program.hpp>
#include <shoal/view.hpp>
#include <utility>

#include "array/buffer.hpp"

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
/// NumPy's common shape of two; `what` names the operation in the error.
Shape broadcast(const Shape& a, const Shape& b, std::string_view what);
/// Refuses the shape of an expression if a length is negative, or if an index can't number its elements.
void check_countable(const Shape& shape);
/// Whether `from` broadcasts to `to`, apart from leading axes of length 1.
bool broadcasts_to(const Shape& from, const Shape& to);
/// The device of two operands, either of which may have none.
runtime::Backend* common_backend(runtime::Backend* a, runtime::Backend* b);

void require_unreplaced(const Buffer& buffer);
void require_unreplaced(const Cell& cell);

/// The library's way in to the private parts of the public classes.
struct Access {
  static const NodePtr& node(const Expr& expr);
  static Expr expr(NodePtr node) {
    Expr result;
    result.node_ = std::move(node);
    return result;
  }
  static const std::shared_ptr<Buffer>& buffer(const AnyView& view);
  static const Selection& selection(const AnyView& view) { return view.selection_; }
  static AnyView view(std::shared_ptr<Buffer> buffer, const Selection& selection) {
    AnyView result;
    result.buffer_ = std::move(buffer);
    result.selection_ = selection;
    return result;
  }
  static void read(const AnyView& view, void* to, std::size_t count) { view.read(to, count); }
  static void write(const AnyView& view, const void* from, std::size_t count) { view.write(from, count); }
  static DType type(const AnyParam& param) { return param.type_; }
  static const std::shared_ptr<Cell>& cell(const AnyParam& param);
  static runtime::Backend& backend(const Device& device) { return static_cast<runtime::Backend&>(*device.backend_); }
  static Device device(runtime::Backend& backend) { return Device(backend); }
  static Recorded& recorded(const Program& program);
  static Program program(std::unique_ptr<Recorded> recorded);
};

}  // namespace shoal::detail
