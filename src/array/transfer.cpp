// Moving elements between the host and arrays, and between devices.
#include "array/transfer.hpp"

#include <cstring>
#include <shoal/transfer.hpp>

#include "array/allocation.hpp"
#include "array/gradient/hooks.hpp"
#include "array/queue/handover.hpp"
#include "array/queue/plain_statements.hpp"
#include "array/recording.hpp"
#include "array/selection.hpp"
#include "execute/faults.hpp"
#include "execute/ranks/distributed_backend.hpp"
#include "ir/print.hpp"
#include "runtime/host_backend.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace detail {
namespace {

/// The selection as equally spaced rows of adjacent elements, if it is that.
std::optional<runtime::Rows> as_rows(const Selection& selection, const ir::Layout& layout) {
  if (is_symbolic(selection)) return {};
  const auto [first, strides] = place(selection, layout);
  std::int64_t length = 1;
  std::int64_t rows = 1;
  std::int64_t pitch = 0;
  for (std::size_t axis = selection.shape.size(); axis-- > 0;) {
    if (selection.shape[axis] == 1) continue;
    if (rows == 1 && strides[axis] == length) {
      length *= selection.shape[axis];
      continue;
    }
    if (rows == 1) pitch = strides[axis];
    if (pitch < length || strides[axis] != pitch * rows) return {};
    rows *= selection.shape[axis];
  }
  // Copy engines are slow on many short rows, and limit the pitch; a kernel packs those first.
  constexpr std::int64_t many = 4096;
  if (rows > 1 && ((length < 16 && rows > many) || pitch > (std::int64_t{1} << 27U))) return {};
  const auto bytes = [&](std::int64_t elements) {
    return static_cast<std::size_t>(elements * ir::size_of(layout.type));
  };
  return runtime::Rows{bytes(first), bytes(length), static_cast<std::size_t>(rows), bytes(rows == 1 ? length : pitch)};
}

/// The selection as a box of the array, if it is that with its axes in order.
std::optional<ir::Box> as_box(const Selection& selection, const Shape& shape) {
  if (is_symbolic(selection)) return {};
  ir::Box box;
  int axis = 0, kept = 0;
  for (const Pick& pick : std::span(selection.picks).first(shape.size())) {
    if (pick.axis >= 0 && (pick.axis != kept++ || pick.step != 1)) return {};
    const std::int64_t length = pick.axis < 0 ? 1 : selection.shape[static_cast<std::size_t>(pick.axis)];
    box[axis++] = ir::Interval::below(length).shifted(pick.start);
  }
  return box;
}

/// These return false if the elements lie in a way that takes a kernel.
bool read_directly(const Buffer& buffer, const Selection& selection, void* to) {
  if (execute::DistributedBackend* const distributed = execute::DistributedBackend::of(buffer.backend)) {
    const std::optional<ir::Box> box = as_box(selection, buffer.layout.shape);
    if (box) distributed->read(static_cast<std::byte*>(to), buffer.memory(), buffer.layout, *box);
    return box.has_value();
  }
  const std::optional<runtime::Rows> rows = as_rows(selection, buffer.layout);
  if (!rows) return false;
  buffer.backend.download(to, buffer.memory(), *rows);
  execute::raise_faults(buffer.backend);
  return true;
}

bool write_directly(const Buffer& buffer, const Selection& selection, const void* from) {
  if (execute::DistributedBackend* const distributed = execute::DistributedBackend::of(buffer.backend)) {
    const std::optional<ir::Box> box = as_box(selection, buffer.layout.shape);
    if (box) distributed->write(buffer.memory(), buffer.layout, *box, static_cast<const std::byte*>(from));
    return box.has_value();
  }
  const std::optional<runtime::Rows> rows = as_rows(selection, buffer.layout);
  if (rows) buffer.backend.upload(buffer.memory(), *rows, from);
  return rows.has_value();
}

void check_count(const AnyView& view, std::size_t count) {
  if (static_cast<std::int64_t>(count) == view.size()) return;
  fail("the shape {} has {} elements, but {} are given or asked for; they must be as many", ir::to_string(view.shape()),
       view.size(), count);
}

/// Where the elements of a view lie, if that is one run of the host's memory; else null.
std::byte* dense_on_host(const AnyView& view) {
  const Buffer& buffer = *Access::buffer(view);
  if (buffer.backend.target().is_gpu() || execute::DistributedBackend::of(buffer.backend) != nullptr ||
      view.size() == 0)
    return nullptr;
  const std::optional<runtime::Rows> rows = as_rows(Access::selection(view), buffer.layout);
  return rows && rows->count == 1 ? static_cast<std::byte*>(buffer.memory().handle) + rows->offset : nullptr;
}

/// With any contents.
std::unique_ptr<std::byte[]> host_elements(DType type, std::size_t count) {
  const std::size_t bytes = count * static_cast<std::size_t>(ir::size_of(type));
  auto elements = std::make_unique_for_overwrite<std::byte[]>(bytes);
  populate(elements.get(), bytes);
  return elements;
}

void convert_all(void* to, DType to_type, const void* from, DType from_type, std::size_t count) {
  if (from_type == DType::float64 && to_type == DType::float32) {
    std::copy_n(static_cast<const double*>(from), count, static_cast<float*>(to));
  } else if (from_type == DType::float32 && to_type == DType::float64) {
    std::copy_n(static_cast<const float*>(from), count, static_cast<double*>(to));
  } else {
    for (std::int64_t at = 0; std::cmp_less(at, count); ++at) {
      const ir::Scalar value =
          ir::read_scalar(static_cast<const std::byte*>(from) + at * ir::size_of(from_type), from_type);
      ir::write_scalar(static_cast<std::byte*>(to) + at * ir::size_of(to_type), to_type,
                       ir::convert(value, from_type, to_type));
    }
  }
}

}  // namespace

AnyView allocate_dense(DType type, const Shape& shape, const Device& device) {
  return Access::view(std::make_shared<Buffer>(Access::backend(device), ir::Layout::dense(type, shape), now()),
                      select_all(shape));
}

AnyView uploaded(const void* from, DType type, const Shape& shape, const Device& device) {
  AnyView result = allocate_dense(type, shape, device);
  if (result.size() == 0) return result;
  Buffer& buffer = *Access::buffer(result);
  buffer.upload(from);
  const std::string_view bytes(static_cast<const char*>(from), result.size() * ir::size_of(type));
  if (is_recording()) buffer.upload_hash = std::hash<std::string_view>{}(bytes);
  return result;
}

void populate(void* block, std::size_t bytes) { runtime::populate(static_cast<std::byte*>(block), bytes); }

void upload(const AnyView& to, const void* from, DType given, std::size_t count) {
  if (given == to.dtype()) return Access::write(to, from, count);
  const auto converted = host_elements(to.dtype(), count);
  convert_all(converted.get(), to.dtype(), from, given, count);
  Access::write(to, converted.get(), count);
}

void download(void* to, DType wanted, std::size_t count, const AnyView& from) {
  if (wanted == from.dtype()) return Access::read(from, to, count);
  double one = 0;  // item() allocates nothing.
  const auto many = count > 1 ? host_elements(from.dtype(), count) : nullptr;
  void* const elements = many ? static_cast<void*>(many.get()) : &one;
  Access::read(from, elements, count);
  convert_all(to, wanted, elements, from.dtype(), count);
}

void AnyView::read(void* to, std::size_t count) const {
  refuse_while_recording("reading a value on the host, by item(), at() or to_vector(),");
  const Buffer& buffer = *Access::buffer(*this);
  check_count(*this, count);
  const queue::Handover handover("values on the host");
  queue::note_wait();
  refuse_if_varied(buffer);
  if (count == 0 || read_directly(buffer, selection_, to)) return;
  const AnyView packed = allocate_dense(dtype(), shape(), device());
  packed.assign(*this, nullptr, 0);
  packed.read(to, count);
}

void AnyView::write(const void* from, std::size_t count) const {
  Buffer& buffer = *Access::buffer(*this);
  check_count(*this, count);
  if (count == 0) return;
  const queue::Handover handover("values from the host");
  if (!is_recording() && !is_varied(buffer) && write_directly(buffer, selection_, from)) return buffer.mark_written();
  assign(uploaded(from, dtype(), shape(), device()), nullptr, 0);
}

AnyView AnyView::copy_to(const Device& destination) const {
  AnyView result = allocate(dtype(), shape(), destination);
  const Buffer& source = *buffer_;
  const bool same_device = destination == device();
  if (same_device && queue::would_defer(result)) {
    result.assign(*this, nullptr, 0);
    return result;
  }
  const queue::Handover handover("a copy");
  if (same_device && !is_recording() && !is_varied(source) && !source.is_borrowed() &&
      is_whole(selection_, source.layout.shape) && source.layout == result.buffer_->layout) {
    source.backend.copy(result.buffer_->memory(), source.memory());
  } else if (same_device) {
    result.assign(*this, nullptr, 0);
  } else {
    refuse_while_recording("to(device)");
    refuse_if_varied(source);
    const auto count = static_cast<std::size_t>(size());
    if (std::byte* const to = dense_on_host(result)) {
      read(to, count);
    } else if (const std::byte* const from = dense_on_host(*this)) {
      execute::raise_faults(source.backend);
      result.write(from, count);
    } else {
      const auto staged = host_elements(dtype(), count);
      read(staged.get(), count);
      result.write(staged.get(), count);
    }
  }
  return result;
}

double AnyView::item() const {
  if (size() != 1) {
    fail("item() needs exactly one element, but the shape is {}; use at(), to_vector() or a reduction",
         ir::to_string(shape()));
  }
  double value = 0;
  download(&value, DType::float64, 1, *this);
  return value;
}

}  // namespace detail

double Expr::item() const {
  using detail::Access;
  detail::refuse_while_recording("item()");
  const detail::NodePtr& node = Access::node(*this);
  if (node->shape.count() != 1) {
    fail("item() needs exactly one element, but the shape is {}; use a reduction, or assign it to an array",
         ir::to_string(node->shape));
  }
  runtime::Backend& backend = node->backend != nullptr ? *node->backend : runtime::default_backend();
  const detail::AnyView result = Access::view(detail::allocate_buffer(backend, node->type, {}), {});
  detail::submit({.target = Access::node(result), .value = node});
  return result.item();
}

}  // namespace shoal
