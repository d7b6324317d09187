// The functions of shoal._queue, and what the queue asks of Python.
#include <nanobind/stl/string_view.h>

#include <set>

#include "array/queue/build.hpp"
#include "array/queue/compiled.hpp"
#include "array/queue/placement.hpp"
#include "array/queue/queue.hpp"
#include "array/queue/submit.hpp"
#include "array/recording.hpp"
#include "marked.hpp"

namespace shoal::python {
namespace {

using queue::Strided;
using queue::Term;
using Locked = nb::call_guard<queue::Lock>;

nb::object declined() { return nb::borrow(Py_NotImplemented); }

const Strided& array_of(nb::handle object) { return require_marked(object).array; }

nb::object wrap_or_decline(std::optional<Strided> array) { return array ? wrap(std::move(*array)) : declined(); }

std::optional<Shape> shape_of(const Lengths& lengths) {
  const bool is_shape =
      lengths.size() <= max_rank && std::ranges::none_of(lengths, [](auto length) { return length < 0; });
  return is_shape ? Shape(lengths) : std::optional<Shape>();
}

template <class Choice>
Choice choice_of(std::string_view name, std::initializer_list<std::pair<std::string_view, Choice>> choices) {
  const auto found = std::ranges::find(choices, name, &std::pair<std::string_view, Choice>::first);
  if (found == choices.end()) throw nb::value_error(("there is no such choice as " + std::string(name)).c_str());
  return found->second;
}

nb::object apply_named(std::string_view name, const nb::args& operands, nb::handle out) {
  const std::optional<queue::Function> function = function_named(name);
  if (!function || operands.size() != queue::arity(*function)) return declined();
  std::array<PyObject*, 3> given{};
  for (std::size_t at = 0; at < operands.size(); ++at) given[at] = operands[at].ptr();
  nb::object result = apply(*function, std::span(given).first(operands.size()), out.is_none() ? nullptr : out);
  return result ? result : declined();
}

nb::object empty(const Lengths& lengths, nb::handle dtype) {
  const std::optional<DType> type = type_of(dtype);
  const std::optional<Shape> shape = shape_of(lengths);
  return type && shape && queue::fits_in_memory(*type, *shape) ? wrap(Strided::empty(*type, *shape)) : declined();
}

nb::object astype(nb::handle a, nb::handle dtype) {
  const std::optional<DType> type = type_of(dtype);
  if (!type) return declined();
  return is_scalar(a) ? wrap_result(queue::cast(array_of(a), *type)) : wrap(queue::copy_as(array_of(a), *type));
}

nb::object from_host(nb::handle values) {
  const NumpyMemory memory(values);
  return memory.elements ? wrap(queue::from_host(*memory.elements)) : declined();
}

nb::object borrow(nb::handle values) {
  const std::shared_ptr<NumpyMemory> memory(new NumpyMemory(values), [](NumpyMemory* lent) {
    if (Py_IsInitialized() != 0) with_gil([&] { delete lent; });
  });
  return memory->elements ? wrap(queue::borrow(*memory->elements, memory), memory->is_writable()) : declined();
}

nb::object host(nb::handle a, bool writes) {
  static const nb::handle asarray = nb::object(nb::module_::import_("numpy").attr("asarray")).release();
  const nb::object view = [&] {
    const queue::Lock lock;
    const bool is_writable = writes && require_marked(a).is_writable;
    queue::on_host(array_of(a), is_writable);  // Here Ctrl-C is raised as itself.
    return wrap(array_of(a), is_writable);
  }();
  return asarray(checked(PyMemoryView_FromObject(view.ptr())));
}

nb::object strided(nb::handle a, const Lengths& lengths, const Lengths& steps, std::int64_t offset, bool is_writable) {
  const std::optional<Shape> shape = shape_of(lengths);
  if (!shape || steps.size() != lengths.size()) return declined();
  const Strided& whole = array_of(a);
  Strided view{whole.store, 0, *shape};
  std::ranges::copy(steps, view.steps.begin());
  // In doubles, which can't wrap.
  double low = static_cast<double>(whole.offset) + static_cast<double>(offset), high = low, cells = 1;
  for (std::size_t axis = 0; axis < steps.size(); ++axis) {
    (steps[axis] < 0 ? low : high) += static_cast<double>(steps[axis]) * static_cast<double>(lengths[axis] - 1);
    cells *= static_cast<double>(lengths[axis]);
  }
  if (cells > 0 && (low < 0 || high >= static_cast<double>(whole.store->cells) || cells > 0x1p48)) return declined();
  if (cells > 0) view.offset = whole.offset + offset;
  return wrap(std::move(view), is_writable && !is_scalar(a));
}

nb::object reshape(nb::handle a, const Lengths& lengths) {
  const std::optional<Shape> shape = shape_of(lengths);
  if (!shape || shape->count() != array_of(a).cells()) return declined();
  std::optional<Strided> view = queue::reshaped(array_of(a), *shape);
  return view ? wrap(std::move(*view), require_marked(a).is_writable) : nb::none();
}

nb::object reduce(std::string_view name, nb::handle a, std::optional<int> axis) {
  const auto op = choice_of<ir::Op>(name, {{"sum", ir::Op::add}, {"min", ir::Op::min}, {"max", ir::Op::max}});
  std::optional<Term> result = queue::reduce(op, array_of(a), axis);
  return result ? wrap_result(std::move(*result)) : declined();
}

nb::object cumsum(nb::handle a, int axis) {
  const Strided& array = array_of(a);
  const bool is_plain = axis >= 0 && axis < array.shape.rank() && array.type() != DType::boolean;
  return is_plain ? wrap(queue::running_sums(array, axis)) : declined();
}

nb::object window(nb::handle a, int axis, std::int64_t first, std::int64_t length, std::string_view mode,
                  nb::handle fill) {
  using queue::Outside;
  const auto outside = choice_of<Outside>(mode, {{"wrap", Outside::wrap},
                                                 {"edge", Outside::edge},
                                                 {"symmetric", Outside::symmetric},
                                                 {"constant", Outside::constant}});
  Term padding;
  return read_term(fill, padding) ? wrap_or_decline(queue::window(array_of(a), axis, first, length, outside, padding))
                                  : declined();
}

/// Raises IndexError if one lies outside the axis.
bool read_positions(nb::handle given, std::int64_t length, Term& positions) {
  if (!read_term(given, positions) || !positions.is_array() || !ir::is_integer(positions.type)) return false;
  if (const std::optional<std::int64_t> stray = queue::stray_position(positions.array, length)) {
    PyErr_Format(PyExc_IndexError, "index %lld is out of bounds for axis 0 with size %lld",
                 static_cast<long long>(*stray), static_cast<long long>(length));
    throw nb::python_error();
  }
  return true;
}

nb::object take(nb::handle a, nb::handle given) {
  Term positions;
  if (array_of(a).shape.empty() || !read_positions(given, array_of(a).shape[0], positions)) return declined();
  return wrap_or_decline(queue::take(array_of(a), positions.array));
}

nb::object put(nb::handle a, nb::handle given, nb::handle source, bool adds) {
  Term positions, values;
  const bool is_done = require_marked(a).is_writable && !array_of(a).shape.empty() &&
                       read_positions(given, array_of(a).shape[0], positions) && read_term(source, values) &&
                       queue::put(array_of(a), positions.array, values, adds);
  return is_done ? nb::none() : declined();
}

nb::object marked(const Expr& values) {
  nb::object result = wrap_result(queue::copy_of(values));
  as_marked(result)->is_weak = is_scalar(result) && detail::Access::node(values)->weak;
  return result;
}

std::string& package_folder = *new std::string;

queue::Line line_of_caller() {
  if (Py_IsInitialized() == 0) return {};
  return with_gil([]() -> queue::Line {
    static auto& files = *new std::set<std::string, std::less<>>;  // Statements keep the name by address.
    const nb::error_scope pending;
    nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
    for (; frame && !frame.is_none(); frame = frame.attr("f_back")) {
      const nb::object name = frame.attr("f_code").attr("co_filename");
      std::string_view file;
      if (!nb::try_cast(name, file) || file.starts_with(package_folder)) continue;
      const auto known = files.find(file);
      return {(known != files.end() ? known : files.emplace(file).first)->c_str(),
              PyFrame_GetLineNumber(reinterpret_cast<PyFrameObject*>(frame.ptr()))};
    }
    return {};
  });
}

void stand_aside(const std::function<void()>& wait) {
  if (Py_IsInitialized() == 0) return wait();
  with_gil([&] {
    const GilReleased released;
    wait();
  });
}

bool lets_others_run_or_wants_stop() {
  if (!queue::interpreter.is_ending) stand_aside([] {});
  return wants_stop();
}

void finish(bool waits) {
  queue::interpreter.is_ending = true;
  const Interruptible interruptible(wants_stop);
  if (waits) queue::finish_builds();
}

}  // namespace

void bind_queue(nb::module_& parent) {
  using namespace nb::literals;
  nb::module_ module = parent.def_submodule("queue");
  queue::interpreter = {line_of_caller, lets_others_run_or_wants_stop, stand_aside};
  import_numpy();
  bind_marked(module);
  bind_ufuncs(module);
  bind_fourier(module);
  module.def("apply", apply_named, "name"_a, "operands"_a, "out"_a = nb::none());
  module.def("empty", empty, Locked());
  module.def("astype", astype, Locked());
  module.def(
      "as_scalar",
      [](nb::handle a) { return array_of(a).shape.empty() ? wrap_result(queue::element(array_of(a))) : declined(); },
      Locked());
  module.def("from_host", from_host, Locked());
  module.def("borrow", borrow, Locked());
  module.def("host", host, "a"_a, "writes"_a = false);
  module.def("strided", strided, "a"_a, "shape"_a, "steps"_a, "offset"_a = 0, "writable"_a = true, Locked());
  module.def("reshape", reshape, Locked());
  module.def("same_store",
             [](nb::handle a, nb::handle b) { return array_of(a).store.get() == array_of(b).store.get(); });
  module.def("reduce", reduce, "name"_a, "a"_a, "axis"_a.none(), Locked());
  module.def("cumsum", cumsum, Locked());
  module.def("window", window, "a"_a, "axis"_a, "first"_a, "length"_a, "mode"_a, "padding"_a = 0, Locked());
  module.def("take", take, Locked());
  module.def("put", put, "a"_a, "positions"_a, "values"_a, "adds"_a = false, Locked());
  module.def(
      "check_indices",
      [](nb::handle given, std::int64_t length) {
        Term positions;
        read_positions(given, length, positions);
      },
      Locked());
  module.def("marked", marked, Locked());
  module.def("view_of", view_of);

  module.def("raises", numpy_raises);
  module.def(
      "flush", [] { queue::flush(); }, Locked());
  module.def("device", [] { return detail::Access::device(queue::device()); });
  module.def(
      "use_kernels",
      [](std::string_view name) {
        using queue::Kernels;
        queue::kernels() = choice_of<Kernels>(
            name,
            {{"automatic", Kernels::automatic}, {"prebuilt", Kernels::prebuilt}, {"compiled", Kernels::compiled}});
      },
      Locked());
  module.def("finish", finish, Locked());
  Py_AtExit(queue::stop_builds);
  module.def("set_package_folder", [](const std::string& folder) { package_folder = folder; });
  module.attr("PROFILING") = queue::is_profiling();
  module.def("note_fallback", queue::note_fallback, Locked());
  module.def("profile", queue::profile_text, Locked());
}

}  // namespace shoal::python
