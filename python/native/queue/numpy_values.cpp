// NumPy's scalars and arrays, without its headers.
#include <cstring>

#include "array/recording.hpp"
#include "marked.hpp"

namespace shoal::python {
namespace {

constexpr std::size_t type_count = 5;

struct {
  std::array<nb::handle, type_count> dtypes, scalar_classes;  // In the order of DType.
  nb::handle ndarray, geterr;
  nb::handle error_state;  // Gives an object that changes with errstate; null if this NumPy keeps it elsewhere.
} numpy;

/// As in NumPy's PyArrayScalar_VAL.
std::byte* value_in(nb::handle scalar) { return reinterpret_cast<std::byte*>(scalar.ptr()) + sizeof(PyObject); }

std::optional<DType> type_of_scalar(nb::handle object) {
  for (std::size_t at = type_count; at-- > 0;) {
    if (object.type().is(numpy.scalar_classes[at])) return static_cast<DType>(at);
  }
  return {};
}

std::optional<DType> type_of_format(std::string_view format, Py_ssize_t size) {
  if (format == "?") return DType::boolean;
  if (format == "f") return DType::float32;
  if (format == "d") return DType::float64;
  if (format == "i" || format == "l" || format == "q") return size == 4 ? DType::int32 : DType::int64;
  return {};
}

bool read_int(nb::handle number, std::int64_t& value) {
  int overflow = 0;
  value = PyLong_AsLongLongAndOverflow(number.ptr(), &overflow);
  return overflow == 0;
}

}  // namespace

void import_numpy() {
  const nb::module_ module = nb::module_::import_("numpy");
  const auto lasting = [](nb::object object) { return object.release(); };
  for (std::size_t at = 0; const char* name : {"bool", "int32", "int64", "float32", "float64"}) {
    numpy.scalar_classes[at] = lasting(module.attr(name));
    numpy.dtypes[at++] = lasting(module.attr("dtype")(name));
  }
  numpy.ndarray = lasting(module.attr("ndarray"));
  numpy.geterr = lasting(module.attr("geterr"));
  const nb::object state = nb::getattr(module.attr("_core").attr("umath"), "_extobj_contextvar", nb::none());
  if (!state.is_none()) numpy.error_state = lasting(state.attr("get"));
}

nb::handle dtype_of(DType type) { return numpy.dtypes[static_cast<std::size_t>(type)]; }

nb::handle scalar_class_of(DType type) { return numpy.scalar_classes[static_cast<std::size_t>(type)]; }

std::optional<DType> type_of(nb::handle dtype) {
  auto* found = std::ranges::find(numpy.dtypes, dtype.ptr(), &nb::handle::ptr);
  if (found == numpy.dtypes.end())
    found = std::ranges::find_if(numpy.dtypes, [&](nb::handle each) { return each.equal(dtype); });
  return found != numpy.dtypes.end() ? static_cast<DType>(found - numpy.dtypes.begin()) : std::optional<DType>();
}

nb::object numpy_scalar(ir::Scalar value, DType type) {
  if (type == DType::boolean) return scalar_class_of(type)(value.bits != 0);
  nb::object scalar = checked(PyType_GenericAlloc(reinterpret_cast<PyTypeObject*>(scalar_class_of(type).ptr()), 0));
  ir::write_scalar(value_in(scalar), type, value);
  return scalar;
}

bool read_term(nb::handle object, queue::Term& term) {
  const auto number = [&](ir::Scalar value, DType type, bool is_weak) {
    term.number = value;
    term.type = type;
    term.is_weak = is_weak;
    return true;
  };
  if (const Marked* const marked = as_marked(object)) {
    term.array = marked->array;
    return number({}, marked->array.type(), marked->is_weak);
  }
  if (PyFloat_CheckExact(object.ptr()))
    return number(ir::Scalar::of(PyFloat_AsDouble(object.ptr())), DType::float64, true);
  if (PyBool_Check(object.ptr())) return number(ir::Scalar::of(object.ptr() == Py_True), DType::boolean, true);
  if (std::int64_t value = 0; PyLong_CheckExact(object.ptr()))
    return read_int(object, value) && number(ir::Scalar::of(value), DType::int64, true);
  if (const std::optional<DType> type = type_of_scalar(object))
    return number(ir::read_scalar(value_in(object), *type), *type, false);
  if (!object.type().is(numpy.ndarray) || detail::is_recording()) return false;
  const NumpyMemory memory(object);
  if (!memory.elements) return false;
  const queue::HostArray& elements = *memory.elements;
  if (elements.shape.empty()) return number(ir::read_scalar(elements.data, elements.type), elements.type, false);
  term = queue::snapshot(elements);
  return true;
}

bool read_integer(nb::handle object, std::int64_t& value) {
  if (PyLong_CheckExact(object.ptr())) return read_int(object, value);
  if (is_scalar(object)) {
    const queue::Strided& array = as_marked(object)->array;
    if (!ir::is_integer(array.type()) || detail::is_recording()) return false;
    value = queue::value_of(array).integer();
    return true;
  }
  const std::optional<DType> type = type_of_scalar(object);
  if (!type || !ir::is_integer(*type)) return false;
  value = ir::read_scalar(value_in(object), *type).integer();
  return true;
}

bool numpy_raises() {
  static nb::handle known_state;
  static bool raises = false;
  nb::object state = numpy.error_state ? checked(PyObject_CallNoArgs(numpy.error_state.ptr())) : nb::object();
  if (state && state.is(known_state)) return raises;
  bool acts = false;
  const auto actions = nb::cast<nb::dict>(numpy.geterr());
  for (const auto& [error, action] : actions)
    acts = acts || !(action.equal(nb::str("warn")) || action.equal(nb::str("ignore")));
  raises = acts;
  std::exchange(known_state, state.release()).dec_ref();
  return acts;
}

NumpyMemory::NumpyMemory(nb::handle array) {
  if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return;
  }
  const std::optional<DType> type = type_of_format(view_.format, view_.itemsize);
  if (!type || view_.ndim > max_rank || reinterpret_cast<std::intptr_t>(view_.buf) % view_.itemsize != 0) return;
  queue::HostArray found{static_cast<std::byte*>(view_.buf), *type};
  for (int axis = 0; axis < view_.ndim; ++axis) {
    if (view_.strides[axis] % view_.itemsize != 0) return;
    found.shape.push_back(view_.shape[axis]);
    found.steps[axis] = view_.strides[axis] / view_.itemsize;
  }
  elements = found;
}

NumpyMemory::~NumpyMemory() {
  if (view_.obj != nullptr) PyBuffer_Release(&view_);
}

}  // namespace shoal::python
