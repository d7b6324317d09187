#pragma once

#include "../native.hpp"
#include "array/queue/host_access.hpp"
#include "array/queue/operations.hpp"

/// shoal._queue: the arrays of shoal.numpy. Recording a statement must cost less than NumPy takes to run a small one,
/// so the usual cases are written against Python's C interface. The rest go to methods that the package gives the
/// types.
namespace shoal::python {

struct Marked {
  PyObject head;
  PyObject* weak_references;
  queue::Strided array;
  bool is_writable;
  bool is_weak;  ///< It was made of a Param or an index, and promotes as a Python number.
};

inline PyTypeObject* marked_type = nullptr;
/// For a value with no axes that is still queued. It stands for one of NumPy's scalars.
inline PyTypeObject* scalar_type = nullptr;

inline bool is_scalar(nb::handle object) { return Py_TYPE(object.ptr()) == scalar_type; }
/// Null for any other object.
inline Marked* as_marked(nb::handle object) {
  return Py_TYPE(object.ptr()) == marked_type || is_scalar(object) ? reinterpret_cast<Marked*>(object.ptr()) : nullptr;
}
/// Raises TypeError for any other object.
Marked& require_marked(nb::handle object);

nb::object wrap(queue::Strided array, bool is_writable = true);
/// A scalar if it has no axes.
nb::object wrap_result(queue::Term result);
/// The elements as a view of the library's.
RuntimeView view_of(nb::handle marked);

// numpy_values.cpp

void import_numpy();
nb::handle dtype_of(DType type);
nb::handle scalar_class_of(DType type);
std::optional<DType> type_of(nb::handle dtype);
nb::object numpy_scalar(ir::Scalar value, DType type);
/// Of a number, a marked array or an array of NumPy's. False for anything else.
bool read_term(nb::handle object, queue::Term& term);
/// Of an int or one of NumPy's, but not a bool.
bool read_integer(nb::handle object, std::int64_t& value);
/// Whether NumPy is set to act on floating-point errors, which only it can find.
bool numpy_raises();

/// The memory of an array of NumPy's, for as long as this lives.
class NumpyMemory {
 public:
  explicit NumpyMemory(nb::handle array);
  NumpyMemory(const NumpyMemory&) = delete;
  NumpyMemory& operator=(const NumpyMemory&) = delete;
  ~NumpyMemory();

  [[nodiscard]] bool is_writable() const { return view_.readonly == 0; }

  std::optional<queue::HostArray> elements;  ///< Nothing if the queue has no such arrays.

 private:
  Py_buffer view_{};
};

// operators.cpp

std::vector<PyType_Slot> operator_slots();
PyObject* array_ufunc(PyObject* self, PyObject* arguments, PyObject* keywords);
/// Null if it is declined. `out` may be null.
nb::object apply(queue::Function function, std::span<PyObject* const> operands, nb::handle out);
std::optional<queue::Function> function_named(std::string_view name);
void bind_ufuncs(nb::module_& module);

// subscripts.cpp

PyObject* get_item(PyObject* self, PyObject* key);
int set_item(PyObject* self, PyObject* key, PyObject* value);

// marked.cpp

void bind_fourier(nb::module_& module);
void bind_marked(nb::module_& module);
/// What the package does for an operator that is declined.
template <class... Operands>
nb::object other_operator(const char* name, Operands*... operands) {
  return nb::handle(marked_type).attr("_operator")(name, nb::handle(operands)...);
}
/// Makes Python's the exception that is being handled.
void raise_in_python() noexcept;

/// The body of a slot that returns an object.
template <class Body>
PyObject* slot_of(const Body& body) noexcept {
  try {
    return into_python(body).release().ptr();
  } catch (...) {
    raise_in_python();
    return nullptr;
  }
}

/// The same for one that returns a number, or -1.
template <class Body>
auto status_of(const Body& body) noexcept -> decltype(body()) {
  try {
    return into_python(body);
  } catch (...) {
    raise_in_python();
    return -1;
  }
}

template <class Function>
PyType_Slot slot(int number, Function* function) {
  return {number, reinterpret_cast<void*>(function)};
}

inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

}  // namespace shoal::python
