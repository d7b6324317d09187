#include "layout.hpp"

namespace shoal::python {
namespace {

using queue::Outside;
using queue::Strided;

/// An array and two more arguments, of which the last may be named or left out.
struct Call {
  Call(PyObject* arguments, PyObject* keywords, const char* last_name) {
    const Py_ssize_t count = PyTuple_Size(arguments), named = keywords != nullptr ? PyDict_Size(keywords) : 0;
    if (count < 2 || count + named > 3) return;
    second = PyTuple_GetItem(arguments, 1);
    last = count == 3 ? PyTuple_GetItem(arguments, 2) : named > 0 ? PyDict_GetItemString(keywords, last_name) : nullptr;
    const Marked* const first = as_marked(PyTuple_GetItem(arguments, 0));
    if (first != nullptr && !first->array.shape.empty() && (named == 0 || last != nullptr)) array = &first->array;
  }

  const Strided* array = nullptr;  ///< Null if the call has another form.
  PyObject* second = nullptr;
  PyObject* last = nullptr;
};

/// Null unless it is in a list or a tuple of that length.
PyObject* item_of(PyObject* items, Py_ssize_t length, Py_ssize_t at) {
  if (PyTuple_CheckExact(items)) return PyTuple_Size(items) == length ? PyTuple_GetItem(items, at) : nullptr;
  return PyList_CheckExact(items) && PyList_Size(items) == length ? PyList_GetItem(items, at) : nullptr;
}

std::optional<Outside> outside_of(PyObject* mode) {
  constexpr std::array names{"wrap", "edge", "symmetric", "constant"};
  if (mode == nullptr) return Outside::constant;
  for (std::size_t at = 0; PyUnicode_CheckExact(mode) && at < names.size(); ++at) {
    if (PyUnicode_CompareWithASCIIString(mode, names[at]) == 0) return static_cast<Outside>(at);
  }
  return {};
}

}  // namespace

nb::object roll(PyObject* arguments, PyObject* keywords) {
  const queue::Lock lock;
  const Call call(arguments, keywords, "axis");
  if (call.array == nullptr || call.array->cells() == 0) return {};
  const int rank = call.array->shape.rank();
  std::int64_t shift = 0, axis = 0;
  if (!read_integer(call.second, shift) || (call.last != nullptr ? !read_integer(call.last, axis) : rank > 1))
    return {};
  if (axis < -rank || axis >= rank) return {};
  axis += axis < 0 ? rank : 0;
  const std::int64_t length = call.array->shape[static_cast<std::size_t>(axis)], half = length / 2;
  // The nearest of the equal shifts, which is the smallest stencil.
  const std::int64_t first = ir::floor_mod(half - shift % length, length) - half;
  std::optional<Strided> rolled = queue::window(*call.array, static_cast<int>(axis), first, length, Outside::wrap, {});
  return rolled ? wrap(std::move(*rolled)) : nb::object();
}

nb::object pad(PyObject* arguments, PyObject* keywords) {
  const queue::Lock lock;
  const Call call(arguments, keywords, "mode");
  const std::optional<Outside> outside = outside_of(call.last);
  if (call.array == nullptr || !outside) return {};
  const Shape& shape = call.array->shape;
  std::optional<Strided> padded;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const std::int64_t length = shape[static_cast<std::size_t>(axis)];
    PyObject* const pair = item_of(call.second, shape.rank(), axis);
    std::array<std::int64_t, 2> widths{};
    for (Py_ssize_t end = 0; end < 2; ++end) {
      PyObject* const width = pair != nullptr ? item_of(pair, 2, end) : call.second;
      if (width == nullptr || !read_integer(width, widths[end]) || widths[end] < 0 || widths[end] > length) return {};
    }
    if (widths[0] + widths[1] == 0) continue;
    padded =
        queue::window(padded ? *padded : *call.array, axis, -widths[0], widths[0] + length + widths[1], *outside, {});
    if (!padded) return {};
  }
  return padded ? wrap(std::move(*padded)) : nb::object();
}

}  // namespace shoal::python
