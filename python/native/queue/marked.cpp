// The types Marked and Scalar.
#include "marked.hpp"
#include "array/gradient/hooks.hpp"

#include <structmember.h>

#include "array/queue/placement.hpp"

namespace shoal::python {
namespace {

using queue::Strided;

/// Throws `in_flight` where nanobind translates it.
nb::handle rethrower;
thread_local std::exception_ptr in_flight;

Marked& of(PyObject* self) { return *reinterpret_cast<Marked*>(self); }

nb::object make(PyTypeObject* type, Strided&& array, bool is_writable) {
  auto* const memory = static_cast<Marked*>(PyObject_Malloc(sizeof(Marked)));
  if (memory == nullptr) throw std::bad_alloc();
  new (&memory->array) Strided(std::move(array));
  memory->weak_references = nullptr;
  memory->is_writable = is_writable;
  memory->is_weak = false;
  return nb::steal(PyObject_Init(&memory->head, type));
}

void destroy(PyObject* self) {
  if (of(self).weak_references != nullptr) PyObject_ClearWeakRefs(self);
  PyTypeObject* const type = Py_TYPE(self);
  {
    const queue::Lock lock;
    const bool is_borrowed = of(self).array.store->is_borrowed();
    of(self).array.~Strided();
    if (is_borrowed) queue::Store::drop_owners();
  }
  PyObject_Free(self);
  Py_DECREF(reinterpret_cast<PyObject*>(type));
}

nb::object tuple_of(std::span<const std::int64_t> numbers, std::int64_t factor = 1) {
  nb::object tuple = checked(PyTuple_New(std::ssize(numbers)));
  for (Py_ssize_t at = 0; at < std::ssize(numbers); ++at)
    PyTuple_SetItem(tuple.ptr(), at, checked(PyLong_FromLongLong(numbers[at] * factor)).release().ptr());
  return tuple;
}

nb::object steps_of(const Strided& array, std::int64_t factor) {
  return tuple_of(std::span(array.steps).first(array.shape.size()), factor);
}

template <auto get>
PyGetSetDef attribute(const char* name, setter set = nullptr) {
  return {name, [](PyObject* self, void*) { return slot_of([&] { return nb::object(get(of(self))); }); }, set};
}

nb::object transposed(const Marked& a) {
  if (Py_TYPE(&a.head) == scalar_type) return nb::borrow(const_cast<PyObject*>(&a.head));
  const queue::Lock lock;
  return wrap(a.array.transposed(), a.is_writable);
}

nb::object stamp(const Marked& a) {
  const queue::Lock lock;
  const std::uint64_t version = a.array.store->version();
  return version != 0 ? nb::object(nb::int_(version)) : nb::none();
}

int set_writable(PyObject* self, PyObject* value, void* /*closure*/) {
  of(self).is_writable = value == Py_True && !is_scalar(self);
  return 0;
}

ir::Scalar only_element(PyObject* self) {
  if (of(self).array.cells() != 1) throw nb::value_error("can only convert an array of size 1 to a Python scalar");
  const queue::Lock lock;
  return queue::value_of(of(self).array);
}

nb::object value(PyObject* self) { return numpy_scalar(only_element(self), of(self).array.type()); }

int truth(PyObject* self) {
  return status_of([&] {
    if (of(self).array.cells() != 1) return PyObject_IsTrue(other_operator("bool", self).ptr());
    const detail::Glance glance;
    return static_cast<int>(ir::convert(only_element(self), of(self).array.type(), DType::boolean).bits);
  });
}

template <PyObject* (*convert)(PyObject*)>
PyObject* converted(const char* name, PyObject* self) {
  return slot_of(
      [&] { return of(self).array.shape.empty() ? checked(convert(value(self).ptr())) : other_operator(name, self); });
}

PyObject* as_float(PyObject* self) { return converted<PyNumber_Float>("float", self); }
PyObject* as_int(PyObject* self) { return converted<PyNumber_Long>("int", self); }

// Much code tries this on any object, so a refusal must not wait.
PyObject* as_index(PyObject* self) {
  if (of(self).array.shape.empty() && ir::is_integer(of(self).array.type())) return as_int(self);
  PyErr_SetString(PyExc_TypeError, "only integer scalar arrays can be converted to a scalar index");
  return nullptr;
}

Py_ssize_t length(PyObject* self) {
  if (!of(self).array.shape.empty()) return of(self).array.shape[0];
  PyErr_SetString(PyExc_TypeError, "len() of unsized object");
  return -1;
}

// Only with this does C code take it for a sequence, as NumPy's does a shape.
PyObject* item_at(PyObject* self, Py_ssize_t position) { return get_item(self, nb::int_(position).ptr()); }

PyObject* copy(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return slot_of([&] {
    if (PyTuple_Size(arguments) > 0 || (keywords != nullptr && PyDict_Size(keywords) > 0))
      return checked(PyObject_Call(nb::getattr(self, "_copy").ptr(), arguments, keywords));
    if (is_scalar(self)) return nb::borrow(self);
    const queue::Lock lock;
    return wrap(queue::copy_as(of(self).array, of(self).array.type()));
  });
}

/// For `a.shape = ...`.
PyObject* become(PyObject* self, PyObject* other) {
  return slot_of([&] {
    const queue::Lock lock;
    if (is_scalar(self)) throw nb::value_error("cannot change the shape of this array in place");
    of(self).array = require_marked(other).array;
    return nb::none();
  });
}

struct Exported {
  queue::StoreRef store;
  std::array<Py_ssize_t, max_rank> shape, strides;
};

bool lies_as_asked(const Strided& array, int flags) {
  const auto asks = [&](int layout) { return (flags & layout) == layout; };
  if (!asks(PyBUF_STRIDES) || asks(PyBUF_C_CONTIGUOUS)) return array.is_contiguous();
  const bool is_reversed = array.transposed().is_contiguous();
  return asks(PyBUF_F_CONTIGUOUS) ? is_reversed : !asks(PyBUF_ANY_CONTIGUOUS) || is_reversed || array.is_contiguous();
}

int export_memory(PyObject* self, Py_buffer* view, int flags) {
  view->obj = nullptr;
  return status_of([&] {
    constexpr std::array formats{"?", "i", sizeof(long) == 8 ? "l" : "q", "f", "d"};
    const queue::Lock lock;
    const Strided& array = of(self).array;
    if ((flags & PyBUF_WRITABLE) != 0 && !of(self).is_writable) throw nb::buffer_error("the array is read-only");
    if (!lies_as_asked(array, flags)) throw nb::buffer_error("the array is not contiguous");
    const queue::HostArray elements = [&] {
      try {
        return queue::on_host(array, of(self).is_writable);
      } catch (const Interrupted&) {
        PyErr_SetInterrupt();  // NumPy drops whatever this slot raises.
        throw nb::buffer_error("interrupted");
      }
    }();
    const int size = ir::size_of(array.type());
    auto* const exported = new Exported{array.store};
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
      exported->shape[axis] = array.shape[axis];
      exported->strides[axis] = array.steps[axis] * size;
    }
    array.store->expose();
    const bool has_shape = (flags & PyBUF_ND) != 0;
    *view = {
        .buf = elements.data,
        .obj = Py_NewRef(self),
        .len = array.cells() * size,
        .itemsize = size,
        .readonly = of(self).is_writable ? 0 : 1,
        .ndim = has_shape ? array.shape.rank() : 1,
        .format = (flags & PyBUF_FORMAT) != 0 ? const_cast<char*>(formats[static_cast<int>(array.type())]) : nullptr,
        .shape = has_shape ? exported->shape.data() : nullptr,
        .strides = (flags & PyBUF_STRIDES) == PyBUF_STRIDES ? exported->strides.data() : nullptr,
        .internal = exported};
    return 0;
  });
}

void end_export(PyObject* /*self*/, Py_buffer* view) {
  const queue::Lock lock;
  const std::unique_ptr<Exported> exported(static_cast<Exported*>(view->internal));
  exported->store->unexpose();
}

template <class Function>
PyMethodDef method(const char* name, Function* function, int flags) {
  return {name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function)), flags};
}

PyTypeObject* make_type(const char* name, std::vector<PyType_Slot> slots, PyTypeObject* base) {
  slots.push_back(slot(Py_tp_dealloc, destroy));
  slots.push_back({});
  PyType_Spec spec{name, sizeof(Marked), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots.data()};
  return reinterpret_cast<PyTypeObject*>(
      checked(PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(base))).release().ptr());
}

}  // namespace

Marked& require_marked(nb::handle object) {
  if (as_marked(object) == nullptr) throw nb::type_error("this takes an array of shoal.numpy's");
  return *as_marked(object);
}

nb::object wrap(Strided array, bool is_writable) { return make(marked_type, std::move(array), is_writable); }

nb::object wrap_result(queue::Term result) {
  if (!result.is_array()) return numpy_scalar(result.number, result.type);
  const bool has_axes = !result.array.shape.empty();
  return make(has_axes ? marked_type : scalar_type, std::move(result.array), has_axes);
}

RuntimeView view_of(nb::handle marked) {
  const queue::Lock lock;
  return queue::view_of(require_marked(marked).array);
}

void raise_in_python() noexcept {
  in_flight = std::current_exception();
  PyObject_CallNoArgs(rethrower.ptr());
}

void bind_marked(nb::module_& module) {
  rethrower = nb::cpp_function([] { std::rethrow_exception(std::exchange(in_flight, {})); }).release();
  static std::array attributes{
      attribute<[](const Marked& a) { return tuple_of(std::span(a.array.shape.begin(), a.array.shape.end())); }>(
          "shape"),
      attribute<[](const Marked& a) { return nb::int_(a.array.shape.rank()); }>("ndim"),
      attribute<[](const Marked& a) { return nb::int_(a.array.cells()); }>("size"),
      attribute<[](const Marked& a) { return nb::borrow(dtype_of(a.array.type())); }>("dtype"),
      attribute<[](const Marked& a) { return steps_of(a.array, ir::size_of(a.array.type())); }>("strides"),
      attribute<[](const Marked& a) { return steps_of(a.array, 1); }>("_steps"),
      attribute<[](const Marked& a) { return nb::int_(a.array.offset); }>("_offset"),
      attribute<[](const Marked& a) { return nb::bool_(a.is_writable); }>("_writable", set_writable),
      attribute<stamp>("_stamp"),
      attribute<transposed>("T"),
      PyGetSetDef{}};
  static std::array methods{
      method("copy", copy, METH_VARARGS | METH_KEYWORDS), method("_become", become, METH_O),
      method("__array_ufunc__", array_ufunc, METH_VARARGS | METH_KEYWORDS),
      method(
          "_value", +[](PyObject* self, PyObject*) { return slot_of([&] { return value(self); }); }, METH_NOARGS),
      PyMethodDef{}};
  static std::array members{PyMemberDef{"__weaklistoffset__", T_PYSSIZET, sizeof(PyObject), READONLY}, PyMemberDef{}};
  std::vector<PyType_Slot> slots = operator_slots();
  slots.insert(slots.end(), {slot(Py_tp_getset, attributes.data()), slot(Py_tp_methods, methods.data()),
                             slot(Py_tp_members, members.data()), slot(Py_mp_subscript, get_item),
                             slot(Py_mp_ass_subscript, set_item), slot(Py_mp_length, length), slot(Py_nb_bool, truth),
                             slot(Py_nb_float, as_float), slot(Py_nb_int, as_int), slot(Py_nb_index, as_index),
                             slot(Py_bf_getbuffer, export_memory), slot(Py_bf_releasebuffer, end_export)});
  slots.insert(slots.end(), {slot(Py_sq_length, length), slot(Py_sq_item, item_at)});
  marked_type = make_type("shoal._queue.Marked", slots, nullptr);

  // So isinstance() takes it for the scalar that it stands for.
  static std::array disguise{
      attribute<[](const Marked& a) { return nb::borrow(scalar_class_of(a.array.type())); }>("__class__"),
      PyGetSetDef{}};
  scalar_type = make_type("shoal._queue.Scalar", {slot(Py_tp_getset, disguise.data())}, marked_type);
  module.attr("Marked") = nb::handle(marked_type);
  module.attr("Scalar") = nb::handle(scalar_type);
}

}  // namespace shoal::python
