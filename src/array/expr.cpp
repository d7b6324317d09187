#include <shoal/inspect.hpp>
#include <shoal/math.hpp>

#include "array/recording.hpp"
#include "array/selection.hpp"
#include "support/fail.hpp"

namespace shoal {

using detail::Access;
using detail::make_number;

Expr::Expr() noexcept : loop_(detail::now().loop) {}

Expr::Expr(const detail::AnyView& view) : Expr() {
  node_ = detail::make_read(Access::buffer(view), Access::selection(view));
}

Expr::Expr(const detail::AnyParam& param) : Expr() {
  const DType type = Access::type(param);
  auto node = detail::make_node(detail::Node::Kind::parameter, ir::is_integer(type) ? DType::int64 : type, {});
  node->weak = type != DType::boolean && type != DType::float32;
  node->cell = Access::cell(param);
  node_ = std::move(node);
}

Expr::Expr(const Expr& other) noexcept : node_(other.node_), loop_(detail::now().loop) {}

Expr::Expr(Expr&& other) noexcept : node_(std::move(other.node_)), loop_(detail::now().loop) {}

Expr::~Expr() = default;

Expr& Expr::operator=(Expr other) & {
  if (node_ && other.loop_ != 0 && other.loop_ != loop_) {
    fail(
        "an Expr declared outside a loop is assigned in its body, which would carry a value from one iteration to the "
        "next. Declare it in the body; to add up use sum(), and for a recurrence assign to an array, in serial() or "
        "repeat()");
  }
  node_ = std::move(other.node_);
  return *this;
}

Expr& Expr::operator+=(const Expr& other) & { return *this = *this + other; }
Expr& Expr::operator-=(const Expr& other) & { return *this = *this - other; }
Expr& Expr::operator*=(const Expr& other) & { return *this = *this * other; }
Expr& Expr::operator/=(const Expr& other) & { return *this = *this / other; }

void Expr::hold(bool value) { node_ = make_number(ir::Scalar::of(value), DType::boolean, false); }
void Expr::hold(std::int64_t value) { node_ = make_number(ir::Scalar::of(value), DType::int64, true); }
void Expr::hold(double value) { node_ = make_number(ir::Scalar::of(value), DType::float64, true); }

const Shape& Expr::shape() const { return Access::node(*this)->shape; }

DType Expr::dtype() const { return Access::node(*this)->type; }

Expr Expr::select(std::initializer_list<detail::Subscript> subscripts) const {
  const detail::Selection selection = detail::subscripted(detail::select_all(shape()), subscripts, nullptr);
  return Access::expr(detail::make_select(node_, selection));
}

Term inspect(const Expr& a) {
  using Kind = detail::Node::Kind;
  const detail::Node& node = *Access::node(a);
  Term term{.identity = &node};
  if (node.kind == Kind::read) {
    term.kind = Term::Kind::array;
    term.source = as_select(node).buffer.get();
  } else if (node.kind == Kind::parameter) {
    term.kind = Term::Kind::param;
    term.source = node.cell.get();
  } else if (node.kind == Kind::apply && (node.op == ir::Op::add || node.op == ir::Op::sub)) {
    term.kind = Term::Kind::sum;
  }
  for_each_child(node, [&](const detail::NodePtr& child) { term.operands.push_back(Access::expr(child)); });
  return term;
}

Index::Index(const Expr& position) : Expr(position) {
  if (!ir::is_integer(dtype())) {
    fail(
        "a subscript must be an integer, but this one is {}; use cast<int64_t>, floor_div in place of /, or where() "
        "in place of a mask",
        ir::name(dtype()));
  }
}

}  // namespace shoal
