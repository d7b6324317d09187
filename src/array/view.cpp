// Making views, and the statements that write through them.
#include <ostream>

#include "array/allocation.hpp"
#include "array/gradient/hooks.hpp"
#include "array/queue/handover.hpp"
#include "array/queue/plain_statements.hpp"
#include "array/recording.hpp"
#include "array/selection.hpp"
#include "execute/ranks/distributed_backend.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal {

std::int64_t Shape::count() const {
  std::uint64_t product = 1;  // A shape too large to count is refused when its array is made.
  for (const std::int64_t length : *this) product *= static_cast<std::uint64_t>(length);
  return static_cast<std::int64_t>(product);
}

void Shape::refuse_another_axis() { fail("an array has at most {} axes; its rank can't be higher", max_rank); }

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << ir::to_string(shape); }

namespace detail {
namespace {

Event store(Event::Kind kind, const AnyView& view, const Expr& source, ir::Origin origin) {
  const std::shared_ptr<Buffer>& buffer = Access::buffer(view);
  if (buffer->is_borrowed() && overlaps_itself(Access::selection(view), buffer->layout)) {
    fail("can't write to {}: with strides {}, two of its elements share an address. Write to a copy()",
         buffer->describe(), ir::to_string(buffer->layout.strides));
  }
  Event event{.kind = kind,
              .target = make_read(buffer, Access::selection(view)),
              .value = Access::node(source),
              .origin = origin};
  common_backend(event.target->backend, event.value->backend);
  if (event.value->type != buffer->layout.type) event.value = Access::node(cast(source, buffer->layout.type));
  return event;
}

}  // namespace

DType AnyView::dtype() const { return Access::buffer(*this)->layout.type; }

Device AnyView::device() const { return Access::device(Access::buffer(*this)->backend); }

std::string AnyView::name() const { return Access::buffer(*this)->name; }

void AnyView::rename(const std::string& name) const { Access::buffer(*this)->name = name; }

AnyView AnyView::allocate(DType type, const Shape& shape, const Device& device) {
  if (is_in_loop()) refuse_while_recording("making an array");
  return Access::view(allocate_buffer(Access::backend(device), type, shape), select_all(shape));
}

AnyView AnyView::borrow(void* address, DType type, const Shape& shape, const Shape* strides, const Device& device) {
  return Access::view(borrow_buffer(Access::backend(device), address, type, shape, strides), select_all(shape));
}

AnyView AnyView::select(std::initializer_list<Subscript> subscripts) const {
  return Access::view(buffer_, subscripted(selection_, subscripts, Access::buffer(*this).get()));
}

AnyView AnyView::select_along(int axis, const Subscript& subscript) const {
  return Access::view(buffer_, subscripted_along(selection_, axis, subscript, Access::buffer(*this).get()));
}

AnyView AnyView::of_type(DType type) const {
  if (type != dtype())
    fail("{} has no view of {}; ask for its own type, or use cast()", buffer_->describe(), ir::name(type));
  return *this;
}

AnyView AnyView::inner(std::int64_t width) const {
  return Access::view(buffer_, interior_of(selection_, width, Access::buffer(*this).get()));
}

AnyView AnyView::transposed() const { return Access::view(buffer_, detail::transposed(selection_)); }

Shape AnyView::strides() const {
  if (is_symbolic(selection_)) fail("a view through an Index or an array of positions has no strides; copy() it");
  return place(selection_, Access::buffer(*this)->layout).strides;
}

void* AnyView::hand_out() const {
  Buffer& buffer = *Access::buffer(*this);
  if (is_symbolic(selection_)) fail("a view through an Index or an array of positions has no address; copy() it");
  refuse_if_varied(buffer);
  execute::refuse_if_distributed(buffer.backend, "the address of an array");
  if (buffer.backend.target().dialect == Dialect::opencl) {
    fail("OpenCL memory has no address; use to_vector(), or wrap() memory of your own");
  }
  const queue::Handover handover("an address");
  queue::note_lent(buffer);
  buffer.pin(buffer.memory().handle, buffer.layout.bytes());
  return static_cast<std::byte*>(buffer.memory().handle) +
         place(selection_, buffer.layout).first * ir::size_of(dtype());
}

void AnyView::assign(const Expr& value, const char* file, int line) const {
  Event event = store(Event::Kind::assign, *this, value, {file, line});
  if (!broadcasts_to(value.shape(), shape())) {
    fail(
        "the shapes differ in an assignment to {}: the left side has {} and the right side {}; slice them so that "
        "each axis on the right is equal or of length 1",
        buffer_->describe(), ir::to_string(shape()), ir::to_string(value.shape()));
  }
  submit(std::move(event));
}

void AnyView::accumulate(const Source& source) const {
  if (dtype() == DType::boolean) fail("scatter_add can't add to {}; count in integers", buffer_->describe());
  broadcast(shape(), source.value.shape(), "scatter_add");
  submit(store(Event::Kind::accumulate, *this, source.value, {source.file, source.line}));
}

void AnyView::exchange(const AnyView& other) const {
  Buffer& first = *Access::buffer(*this);
  Buffer& second = *Access::buffer(other);
  common_backend(&first.backend, &second.backend);
  if (shape() != other.shape()) {
    fail("swap needs equal shapes, but got {} and {}", ir::to_string(shape()), ir::to_string(other.shape()));
  }
  if (dtype() != other.dtype()) fail("swap needs one type, but got {} and {}", first.describe(), second.describe());
  const bool whole = is_whole(selection_, first.layout.shape) && is_whole(other.selection_, second.layout.shape);
  if (whole && &first == &second) return;
  if (whole && !is_recording() && queue::defer_swap(*this, other)) return;
  const queue::Handover handover("a swap");
  if (!whole || first.pinned() || second.pinned() || first.layout != second.layout || is_in_parallel_loop()) {
    store(Event::Kind::assign, other, *this, {});  // Refuses the second half before the first is recorded.
    return submit_together([&] {
      const Expr mine = *this;
      assign(other, nullptr, 0);
      other.assign(mine, nullptr, 0);
    });
  }
  if (is_recording() || is_varied(first) || is_varied(second))
    return submit(store(Event::Kind::swap, *this, other, {}));
  std::swap(first.memory(), second.memory());
  first.mark_written();
  second.mark_written();
}

void AnyView::fill_zero() const {
  // An array made under compile() starts afresh in every step, as it would without.
  if (is_recording() || is_varied(*buffer_) || queue::would_defer(*this)) return assign(0, nullptr, 0);
  buffer_->backend.zero(buffer_->memory());
}

void AnyView::fill_uniform(std::uint64_t seed) const {
  const auto hash = [](const Expr& key) {
    auto node = make_node(Node::Kind::apply, DType::int64, key.shape(), {Access::node(key)});
    node->op = ir::Op::hash;
    return Access::expr(node);
  };
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15U;
  const ir::Scalar stream = ir::evaluate(ir::Op::hash, DType::int64, {seed + golden_ratio});
  const Expr position = Access::expr(make_node(Node::Kind::position, DType::int64, shape()));
  const Expr bits = hash(position * golden_ratio + stream.bits);
  // A float keeps the 24 bits that it can hold exactly, so that rounding never gives 1.
  const Expr kept = dtype() == DType::float32 ? bits & -(std::int64_t{1} << 29U) : bits;
  assign(cast(kept, dtype()) * 0x1p-53, nullptr, 0);
}

}  // namespace detail
}  // namespace shoal
