// Arithmetic, comparisons and ufuncs.
#include <unordered_map>

#include "layout.hpp"
#include "marked.hpp"

namespace shoal::python {
namespace {

using F = queue::Function;

/// In Python's module `operator`.
template <std::size_t size>
struct Name {
  constexpr Name(const char (&given)[size]) { std::copy_n(given, size, text); }
  char text[size]{};
};

template <Name name, F function>
PyObject* unary(PyObject* a) {
  return slot_of([&] {
    nb::object result = apply(function, {&a, 1}, nullptr);
    return result ? result : other_operator(name.text, a);
  });
}

PyObject* binary_by(const char* name, F function, PyObject* a, PyObject* b, PyObject* out) {
  return slot_of([&] {
    nb::object result = apply(function, std::array{a, b}, out);
    return result ? result : other_operator(name, a, b);
  });
}

template <Name name, F function>
PyObject* binary(PyObject* a, PyObject* b) {
  return binary_by(name.text, function, a, b, nullptr);
}

/// A scalar is replaced, and not written.
template <Name name, F function>
PyObject* in_place(PyObject* a, PyObject* b) {
  return is_scalar(a) ? binary_by(name.text + 1, function, a, b, nullptr) : binary_by(name.text, function, a, b, a);
}

template <Name name>
PyObject* unqueued(PyObject* a, PyObject* b) {
  return slot_of([&] { return other_operator(name.text + (name.text[0] == 'i' && is_scalar(a) ? 1 : 0), a, b); });
}

template <auto power>
PyObject* without_modulus(PyObject* a, PyObject* b, PyObject* modulus) {
  return modulus == Py_None ? power(a, b) : Py_NewRef(Py_NotImplemented);
}

PyObject* compare(PyObject* a, PyObject* b, int relation) {
  constexpr std::array names{"lt", "le", "eq", "ne", "gt", "ge"};
  constexpr std::array functions{F::less, F::less_equal, F::equal, F::not_equal, F::greater, F::greater_equal};
  return binary_by(names[relation], functions[relation], a, b, nullptr);
}

/// The arguments of a ufunc, from `first` on. Null if it is declined.
nb::object call(F function, PyObject* arguments, Py_ssize_t first, PyObject* keywords) {
  const auto arity = static_cast<Py_ssize_t>(queue::arity(function)), count = PyTuple_Size(arguments) - first;
  const Py_ssize_t named = keywords != nullptr ? PyDict_Size(keywords) : 0;
  if (count < arity || count + named > (function == F::where ? arity : arity + 1)) return {};
  std::array<PyObject*, 4> given{};
  for (Py_ssize_t at = 0; at < count; ++at) given[at] = PyTuple_GetItem(arguments, first + at);
  PyObject* out = named > 0 ? PyDict_GetItemString(keywords, "out") : given[arity];
  if (named > 0 && out == nullptr) return {};
  if (named > 0 && PyTuple_CheckExact(out) && PyTuple_Size(out) == 1) out = PyTuple_GetItem(out, 0);
  const std::span operands = std::span(given).first(static_cast<std::size_t>(arity));
  const auto has_axes = [](PyObject* operand) {
    return as_marked(operand) && !as_marked(operand)->array.shape.empty();
  };
  // Unlike a ufunc, `where` gives an array even if that has no axes.
  if (function == F::where && std::ranges::none_of(operands, has_axes)) return {};
  return apply(function, operands, out != Py_None ? out : nullptr);
}

struct Ufunc {
  PyObject head;
  std::optional<F> function;
  nb::object (*other)(PyObject*, PyObject*);  ///< For one of the few that are no ufuncs.
};

int set_up_ufunc(PyObject* self, PyObject* arguments, PyObject* /*keywords*/) {
  const char* name = nullptr;
  if (PyArg_ParseTuple(arguments, "s", &name) == 0) return -1;
  reinterpret_cast<Ufunc*>(self)->function = function_named(name);
  const std::string_view text = name;
  reinterpret_cast<Ufunc*>(self)->other = text == "roll" ? roll : text == "pad" ? pad : nullptr;
  return 0;
}

PyObject* call_ufunc(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return slot_of([&] {
    const auto& [head, function, other] = *reinterpret_cast<Ufunc*>(self);
    nb::object result = function           ? call(*function, arguments, 0, keywords)
                        : other != nullptr ? other(arguments, keywords)
                                           : nb::object();
    return result ? result : checked(PyObject_Call(nb::getattr(self, "_call").ptr(), arguments, keywords));
  });
}

auto& functions_of_ufuncs = *new std::unordered_map<PyObject*, F>;

}  // namespace

nb::object apply(F function, std::span<PyObject* const> operands, nb::handle out) {
  const Marked* const target = out ? as_marked(out) : nullptr;
  if (out ? target == nullptr || !target->is_writable : std::ranges::none_of(operands, as_marked)) return {};
  if (numpy_raises()) return {};
  const queue::Lock lock;
  std::array<queue::Term, 3> terms;
  for (std::size_t at = 0; at < operands.size(); ++at) {
    if (!read_term(operands[at], terms[at])) return {};
  }
  const std::span given = std::span(terms).first(operands.size());
  std::optional<queue::Term> result = queue::apply(function, given, target != nullptr ? &target->array : nullptr);
  if (!result) return {};
  if (out) return nb::borrow(out);
  nb::object wrapped = wrap_result(std::move(*result));
  if (is_scalar(wrapped)) as_marked(wrapped)->is_weak = std::ranges::all_of(given, &queue::Term::is_weak);
  return wrapped;
}

std::optional<F> function_named(std::string_view name) {
  const std::span names = queue::function_names();
  const auto found = std::ranges::find(names, name);
  return found != names.end() ? static_cast<F>(found - names.begin()) : std::optional<F>();
}

std::vector<PyType_Slot> operator_slots() {
  // clang-format off
  return {
      slot(Py_nb_add, binary<"add", F::add>), slot(Py_nb_inplace_add, in_place<"iadd", F::add>),
      slot(Py_nb_subtract, binary<"sub", F::subtract>), slot(Py_nb_inplace_subtract, in_place<"isub", F::subtract>),
      slot(Py_nb_multiply, binary<"mul", F::multiply>), slot(Py_nb_inplace_multiply, in_place<"imul", F::multiply>),
      slot(Py_nb_true_divide, binary<"truediv", F::divide>),
      slot(Py_nb_inplace_true_divide, in_place<"itruediv", F::divide>),
      slot(Py_nb_floor_divide, binary<"floordiv", F::floor_divide>),
      slot(Py_nb_inplace_floor_divide, in_place<"ifloordiv", F::floor_divide>),
      slot(Py_nb_remainder, binary<"mod", F::remainder>), slot(Py_nb_inplace_remainder, in_place<"imod", F::remainder>),
      slot(Py_nb_power, without_modulus<binary<"pow", F::power>>),
      slot(Py_nb_inplace_power, without_modulus<in_place<"ipow", F::power>>),
      slot(Py_nb_and, binary<"and", F::bitwise_and>), slot(Py_nb_inplace_and, in_place<"iand", F::bitwise_and>),
      slot(Py_nb_or, binary<"or", F::bitwise_or>), slot(Py_nb_inplace_or, in_place<"ior", F::bitwise_or>),
      slot(Py_nb_xor, binary<"xor", F::bitwise_xor>), slot(Py_nb_inplace_xor, in_place<"ixor", F::bitwise_xor>),
      slot(Py_nb_lshift, unqueued<"lshift">), slot(Py_nb_inplace_lshift, unqueued<"ilshift">),
      slot(Py_nb_rshift, unqueued<"rshift">), slot(Py_nb_inplace_rshift, unqueued<"irshift">),
      slot(Py_nb_matrix_multiply, unqueued<"matmul">), slot(Py_nb_inplace_matrix_multiply, unqueued<"imatmul">),
      slot(Py_nb_divmod, unqueued<"divmod">),
      slot(Py_nb_negative, unary<"neg", F::negative>), slot(Py_nb_positive, unary<"pos", F::positive>),
      slot(Py_nb_absolute, unary<"abs", F::absolute>), slot(Py_nb_invert, unary<"invert", F::invert>),
      slot(Py_tp_richcompare, compare)};
  // clang-format on
}

// One of NumPy's scalars on the left of an operator comes this way.
PyObject* array_ufunc(PyObject* self, PyObject* arguments, PyObject* keywords) {
  return slot_of([&] {
    nb::object result;
    if (PyTuple_Size(arguments) > 2 && PyUnicode_Check(PyTuple_GetItem(arguments, 1)) != 0 &&
        PyUnicode_CompareWithASCIIString(PyTuple_GetItem(arguments, 1), "__call__") == 0) {
      const auto found = functions_of_ufuncs.find(PyTuple_GetItem(arguments, 0));
      if (found != functions_of_ufuncs.end()) result = call(found->second, arguments, 2, keywords);
    }
    return result ? result : checked(PyObject_Call(nb::getattr(self, "_array_ufunc").ptr(), arguments, keywords));
  });
}

void bind_ufuncs(nb::module_& module) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  nb::list names;
  for (const std::string_view name : queue::function_names()) {
    const nb::str text(name.data(), name.size());
    names.append(text);
    if (nb::hasattr(numpy, text)) functions_of_ufuncs[nb::getattr(numpy, text).release().ptr()] = *function_named(name);
  }
  module.attr("UFUNCS") = checked(PyFrozenSet_New(names.ptr()));

  std::array slots{slot(Py_tp_new, PyType_GenericNew), slot(Py_tp_init, set_up_ufunc), slot(Py_tp_call, call_ufunc),
                   PyType_Slot{}};
  PyType_Spec spec{"shoal._queue.Ufunc", sizeof(Ufunc), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots.data()};
  module.attr("Ufunc") = checked(PyType_FromSpec(&spec));
}

}  // namespace shoal::python
