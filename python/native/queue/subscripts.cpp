// Basic indexing: integers, slices, new axes and an ellipsis.
#include <cmath>
#include <limits>

#include "marked.hpp"

namespace shoal::python {
namespace {

using queue::Strided;

enum class Part : std::uint8_t { other, view, element };

/// Builds the view under a key. It is `other` for a key that is not basic, or is wrong.
class Indexing {
 public:
  Indexing(const Strided& whole, Strided& part) : whole_(whole), part_(part) {}

  Part under(PyObject* key) {
    std::array<PyObject*, 2 * max_rank + 1> items{key};
    const Py_ssize_t count = PyTuple_CheckExact(key) ? PyTuple_Size(key) : 1;
    if (count > std::ssize(items)) return Part::other;
    int unnamed = whole_.shape.rank(), ellipses = 0;
    for (Py_ssize_t at = 0; at < count; ++at) {
      if (PyTuple_CheckExact(key)) items[at] = PyTuple_GetItem(key, at);
      ellipses += items[at] == Py_Ellipsis ? 1 : 0;
      unnamed -= items[at] != Py_Ellipsis && items[at] != Py_None ? 1 : 0;
    }
    if (unnamed < 0 || ellipses > 1) return Part::other;
    part_.offset = whole_.offset;
    for (PyObject* item : std::span(items).first(static_cast<std::size_t>(count))) {
      const bool is_taken = PySlice_Check(item)   ? take_slice(item)
                            : item == Py_None     ? add_axis(1, 0)
                            : item == Py_Ellipsis ? keep_axes(unnamed)
                                                  : take_position(item);
      if (!is_taken) return Part::other;
    }
    if (ellipses == 0 && !keep_axes(unnamed)) return Part::other;
    if (part_.cells() == 0) part_.offset = 0;
    part_.store = whole_.store;
    return part_.shape.empty() && ellipses == 0 ? Part::element : Part::view;
  }

 private:
  bool add_axis(std::int64_t length, std::int64_t step) {
    if (part_.shape.rank() == max_rank) return false;
    part_.steps[part_.shape.size()] = step;
    part_.shape.push_back(length);
    return true;
  }

  bool keep_axes(int count) {
    for (; count > 0; --count, ++axis_) {
      if (!add_axis(whole_.shape[axis_], whole_.steps[axis_])) return false;
    }
    return true;
  }

  bool take_slice(PyObject* slice) {
    Py_ssize_t start = 0, stop = 0, step = 0;
    if (PySlice_Unpack(slice, &start, &stop, &step) != 0) throw nb::python_error();
    const Py_ssize_t length = PySlice_AdjustIndices(whole_.shape[axis_], &start, &stop, step);
    const std::int64_t stride = whole_.steps[axis_++];
    part_.offset += start * stride;
    return add_axis(length, length > 1 ? step * stride : stride);
  }

  bool take_position(PyObject* item) {
    const std::int64_t length = whole_.shape[axis_];
    std::int64_t position = 0;
    if (!read_integer(item, position) || position < -length || position >= length) return false;
    part_.offset += (position < 0 ? position + length : position) * whole_.steps[axis_++];
    return true;
  }

  const Strided& whole_;
  Strided& part_;
  std::size_t axis_ = 0;
};

/// NumPy refuses a number that an array of integers can't hold.
bool fits(const queue::Term& value, DType type) {
  if (value.is_array() || !ir::is_integer(type) || value.type <= type) return true;
  const double number = ir::convert(value.number, value.type, DType::float64).float64();
  return std::abs(number) < (type == DType::int32 ? 0x1p31 : 0x1p63);
}

bool assign(const Marked& target, PyObject* key, PyObject* value) {
  const queue::Lock lock;
  Strided view;
  queue::Term term;
  const Part part = target.is_writable ? Indexing(target.array, view).under(key) : Part::other;
  if (part == Part::other || !read_term(value, term) || !fits(term, view.type())) return false;
  if (part == Part::element && !term.array.shape.empty()) return false;
  // Whether a queued number fits is not yet known.
  if (is_scalar(value) && term.is_array() && ir::is_float(term.type) && ir::is_integer(view.type())) return false;
  const bool may_overflow = term.type > view.type() && term.type >= DType::float32;
  return !(may_overflow && numpy_raises()) && queue::assign(view, term);
}

}  // namespace

PyObject* get_item(PyObject* self, PyObject* key) {
  return slot_of([&] {
    if (const Marked& whole = *as_marked(self); !is_scalar(self)) {
      const queue::Lock lock;
      Strided view;
      const Part part = Indexing(whole.array, view).under(key);
      if (part == Part::view) return wrap(std::move(view), whole.is_writable);
      if (part == Part::element) return wrap_result(queue::element(view));
    }
    return nb::handle(self).attr("_getitem")(nb::handle(key));
  });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) {
  return status_of([&] {
    if (value == nullptr) throw nb::value_error("cannot delete array elements");
    if (!assign(*as_marked(self), key, value)) nb::handle(self).attr("_setitem")(nb::handle(key), nb::handle(value));
    return 0;
  });
}

}  // namespace shoal::python
