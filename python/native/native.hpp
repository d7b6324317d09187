#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <shoal/shoal.hpp>

#include "gil.hpp"
#include "runtime/backend.hpp"

/// shoal._native: the library with its types erased. The typed, documented package is written on it in Python.
namespace shoal::python {

namespace nb = nanobind;
using Lengths = std::vector<std::int64_t>;

/// A view whose element type is known only at run time.
struct RuntimeView : detail::AnyView {
  RuntimeView(AnyView view) : AnyView(std::move(view)) {}
  using AnyView::accumulate;
  using AnyView::allocate;
  using AnyView::assign;
  using AnyView::borrow;
  using AnyView::copy_to;
  using AnyView::exchange;
  using AnyView::fill_uniform;
  using AnyView::fill_zero;
  using AnyView::hand_out;
  using AnyView::read;
  using AnyView::rename;
  using AnyView::write;
};

/// The bytes of a contiguous Python object, such as a NumPy array. Make and drop it with the GIL held.
class HostBytes {
 public:
  HostBytes(nb::handle object, bool writable) {
    if (PyObject_GetBuffer(object.ptr(), &view_, writable ? PyBUF_WRITABLE : PyBUF_SIMPLE) != 0) {
      throw nb::python_error();
    }
  }
  HostBytes(const HostBytes&) = delete;
  HostBytes& operator=(const HostBytes&) = delete;
  ~HostBytes() { PyBuffer_Release(&view_); }

  [[nodiscard]] void* data() const { return view_.buf; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(view_.len); }

 private:
  Py_buffer view_{};
};

inline nb::tuple tuple_of(const Shape& shape) { return nb::tuple(nb::cast(Lengths(shape.begin(), shape.end()))); }

/// None for a null one.
std::optional<Device> device_of(runtime::Backend* backend);

/// The positions of a Python range.
Range range_of(nb::handle positions);

/// A `break` can't raise where it happens, so the next call that could show its effect raises for it.
void raise_if_loop_was_left();

/// NumPy sees the host's memory with no wait, so the errors of the work that wrote it can't be left for one.
void raise_faults_if_visible(const detail::Buffer& written);

void bind_errors(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_arrays(nb::module_& module);
void bind_programs(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_queue(nb::module_& parent);
void bind_gradients(nb::module_& module);
void bind_models(nb::module_& module);

}  // namespace shoal::python
