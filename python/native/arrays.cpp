// Expressions, views and statements.
#include <algorithm>
#include <set>

#include "array/recording.hpp"
#include "array/selection.hpp"
#include "array/transfer.hpp"
#include "execute/faults.hpp"
#include "native.hpp"

namespace shoal::python {

Range range_of(nb::handle positions) {
  const auto count = static_cast<std::int64_t>(nb::len(positions));
  if (count == 0) return range(0, 0);
  const auto first = nb::cast<std::int64_t>(positions[0]), last = nb::cast<std::int64_t>(positions[count - 1]);
  const auto [low, high] = std::minmax(first, last);
  const std::int64_t step = count == 1 ? 1 : std::abs(nb::cast<std::int64_t>(positions.attr("step")));
  const Range ascending = range(low, high + 1, step);
  return last < first ? reversed(ascending) : ascending;
}

namespace {

using detail::Access;
using detail::Selection;

template <class Function>
struct Named {
  const char* name;
  Function* function;
};

template <class Function>
void define_each(nb::module_& module, std::initializer_list<Named<Function>> functions) {
  for (const auto& [name, function] : functions) module.def(name, function);
}

void bind_operations(nb::module_& module) {
  // clang-format off
  define_each<Expr(const Expr&)>(module, {
      {"negative", operator- }, {"invert", operator~}, {"logical_not", operator!}, {"abs", abs}, {"square", square},
      {"sqrt", sqrt}, {"floor", floor}, {"ceil", ceil}, {"isnan", isnan}, {"isfinite", isfinite}, {"exp", exp},
      {"log", log}, {"sin", sin}, {"cos", cos}, {"tan", tan}, {"asin", asin}, {"acos", acos}, {"atan", atan},
      {"sinh", sinh}, {"cosh", cosh}, {"tanh", tanh}, 
      {"sum", sum}, {"mean", mean}, {"amin", amin}, {"amax", amax}});
  define_each<Expr(const Expr&, const Expr&)>(module, {
      {"add", operator+}, {"subtract", operator- }, {"multiply", operator*}, {"divide", operator/},
      {"remainder", operator%}, {"floor_divide", floor_div}, {"pow", pow},
      {"integer_power", detail::integer_power}, {"atan2", atan2},
      {"equal", operator==}, {"not_equal", operator!=}, {"less", operator<}, {"less_equal", operator<=},
      {"greater", operator>}, {"greater_equal", operator>=}, {"logical_and", operator&&}, {"logical_or", operator||},
      {"bitwise_and", operator&}, {"bitwise_or", operator|}, {"bitwise_xor", operator^},
      {"minimum", min}, {"maximum", max}});
  define_each<Expr(const Expr&, const Expr&, const Expr&)>(module, {{"where", where}, {"fma", fma}});
  define_each<Expr(const Expr&, int)>(module, {
      {"sum", sum}, {"mean", mean}, {"amin", amin}, {"amax", amax},
      {"periodic", periodic}, {"clamped", clamped}, {"mirrored", mirrored}});
  // clang-format on
  module.def("padded", nb::overload_cast<const Expr&, const Expr&, int>(padded));
  module.def("shift", shift);
  module.def("concatenate", concatenate);
  module.def("stack", stack);
  module.def("broadcast_to", [](const Expr& a, const Lengths& shape) { return broadcast_to(a, shape); });
  module.def("noise", [](const Lengths& shape, const Expr& seed, DType type) { return noise(shape, seed, type); });
  module.def("step_index", [] { return Expr(step_index()); });
}

/// `key` has a number, a range or an Expr for each axis, the new ones included.
Selection subscripted(Selection base, const std::vector<int>& new_axes, const nb::list& key,
                      const detail::Buffer* buffer) {
  for (const int axis : new_axes) base = detail::with_new_axis(base, axis);
  std::vector<detail::Subscript> subscripts;
  for (const nb::handle item : key) {
    if (nb::isinstance<Expr>(item)) {
      subscripts.emplace_back(nb::cast<const Expr&>(item));
    } else if (nb::isinstance<nb::int_>(item)) {
      subscripts.emplace_back(nb::cast<std::int64_t>(item));
    } else {
      subscripts.emplace_back(range_of(item));
    }
  }
  return detail::subscripted(base, subscripts, buffer);
}

/// Axis i of the result is `axes[i]`.
Selection permuted(const Selection& base, const std::vector<int>& axes) {
  if (base.gather_rank > 0) return detail::transposed(base);  // Which refuses it.
  Selection result = base;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) result.shape[axis] = base.shape[axes[axis]];
  for (detail::Pick& pick : result.picks) {
    if (pick.axis >= 0) pick.axis = static_cast<int>(std::ranges::find(axes, pick.axis) - axes.begin());
  }
  return result;
}

/// Each element's number in row-major order.
Expr numbering(const Lengths& shape) {
  return Access::expr(detail::make_node(detail::Node::Kind::position, DType::int64, shape));
}

std::size_t count_nodes(const Expr& a) {
  std::set<const detail::Node*> seen;
  for (std::vector pending{Access::node(a).get()}; !pending.empty();) {
    const detail::Node* const node = pending.back();
    pending.pop_back();
    if (seen.insert(node).second) for_each_child(*node, [&](const auto& child) { pending.push_back(child.get()); });
  }
  return seen.size();
}

template <class T>
void bind_param(nb::module_& module, const char* name) {
  nb::class_<Param<T>>(module, name)
      .def(nb::init<T>())
      .def_prop_rw("value", &Param<T>::value, [](Param<T>& param, T value) { param = value; })
      .def("expr", [](const Param<T>& param) { return Expr(param); });
}

void bind_expressions(nb::module_& module) {
  nb::class_<Expr>(module, "Expr")
      .def_static("of_bool", [](bool value) { return Expr(value); })
      .def_static("of_int", [](std::int64_t value) { return Expr(value); })
      .def_static("of_float", [](double value) { return Expr(value); })
      .def_prop_ro("shape", [](const Expr& a) { return tuple_of(a.shape()); })
      .def_prop_ro("dtype", &Expr::dtype)
      .def_prop_ro("device", [](const Expr& a) { return device_of(Access::node(a)->backend); })
      .def_prop_ro("open_axes", [](const Expr& a) { return Access::node(a)->open_axes; })
      .def_prop_ro("is_weak", [](const Expr& a) { return Access::node(a)->weak; })
      .def_prop_ro("is_number", [](const Expr& a) { return Access::node(a)->kind == detail::Node::Kind::number; })
      .def("cast", [](const Expr& a, DType type) { return cast(a, type); })
      .def("count_nodes", count_nodes)
      .def("reshape", [](const Expr& a, const Lengths& shape) { return reshape(a, shape); })
      .def("permuted",
           [](const Expr& a, const std::vector<int>& axes) {
             return Access::expr(detail::make_select(Access::node(a), permuted(detail::select_all(a.shape()), axes)));
           })
      .def("select", [](const Expr& a, const std::vector<int>& new_axes, const nb::list& key) {
        const Selection selection = subscripted(detail::select_all(a.shape()), new_axes, key, nullptr);
        return Access::expr(detail::make_select(Access::node(a), selection));
      });
  bind_param<bool>(module, "BoolParam");
  bind_param<std::int64_t>(module, "IntParam");
  bind_param<double>(module, "FloatParam");
}

/// Statements keep the name of their file by address.
const char* lasting(const std::string& file) {
  static auto& files = *new std::set<std::string>;
  return files.insert(file).first->c_str();
}

void store(const RuntimeView& target, const Expr& value, bool adds, const std::string& file, int line) {
  raise_if_loop_was_left();
  const detail::Source source(value, lasting(file), line);
  const Stoppable stoppable;
  adds ? target.accumulate(source) : target.assign(source.value, source.file, source.line);
  raise_faults_if_visible(*Access::buffer(target));
}

bool is_same(const RuntimeView& a, const RuntimeView& b) {
  const auto same_pick = [](const detail::Pick& p, const detail::Pick& q) {
    return p.start == q.start && p.step == q.step && p.axis == q.axis && p.subscript == q.subscript;
  };
  return Access::buffer(a) == Access::buffer(b) && a.shape() == b.shape() &&
         std::ranges::equal(Access::selection(a).picks, Access::selection(b).picks, same_pick);
}

/// The address and the strides, in bytes, and whether they are true. Unless `is_true`, an array that Shoal owns counts
/// as dense and as at 0.
nb::tuple placement_of(const detail::Buffer& buffer, const Selection& selection, bool is_true) {
  is_true = is_true || buffer.is_borrowed();
  const ir::Layout layout = is_true ? buffer.layout : ir::Layout::dense(buffer.layout.type, buffer.layout.shape);
  auto [first, strides] = detail::place(selection, layout);
  const std::int64_t size = ir::size_of(layout.type);
  for (std::size_t axis = 0; axis < strides.size(); ++axis) strides[axis] *= size;
  const auto start = is_true ? static_cast<std::int64_t>(buffer.address() - buffer.memory().offset) : 0;
  return nb::make_tuple(start + first * size, tuple_of(strides), is_true);
}

RuntimeView allocate_dense(DType type, const Lengths& shape, const Device& device) {
  return detail::allocate_dense(type, shape, device);
}

RuntimeView constant(nb::handle values, DType type, const Lengths& shape, const Device& device) {
  return detail::uploaded(HostBytes(values, false).data(), type, shape, device);
}

std::size_t count_in(const HostBytes& bytes, const RuntimeView& view) {
  return bytes.size() / static_cast<std::size_t>(ir::size_of(view.dtype()));
}

void read(const RuntimeView& view, nb::handle into) {
  raise_if_loop_was_left();
  const HostBytes bytes(into, true);
  const Stoppable stoppable;
  view.read(bytes.data(), count_in(bytes, view));
}

void write(const RuntimeView& view, nb::handle from) {
  const HostBytes bytes(from, false);
  const Stoppable stoppable;
  view.write(bytes.data(), count_in(bytes, view));
}

void bind_views(nb::module_& module) {
  using View = RuntimeView;
  nb::class_<View>(module, "View")
      .def_static("allocate", [](DType type, const Lengths& shape,
                                 const Device& device) { return View(View::allocate(type, shape, device)); })
      .def_static("allocate_dense", allocate_dense)
      .def_static("constant", constant)
      .def_prop_ro("shape", [](const View& view) { return tuple_of(view.shape()); })
      .def_prop_ro("strides", [](const View& view) { return tuple_of(view.strides()); })
      .def_prop_ro("dtype", &View::dtype)
      .def_prop_ro("device", &View::device)
      .def("rename", &View::rename)
      .def("expr", [](const View& view) { return Expr(view); })
      .def("select",
           [](const View& view, const std::vector<int>& new_axes, const nb::list& key) {
             const auto& buffer = Access::buffer(view);
             return View(Access::view(buffer, subscripted(Access::selection(view), new_axes, key, buffer.get())));
           })
      .def("permuted",
           [](const View& view, const std::vector<int>& axes) {
             return View(Access::view(Access::buffer(view), permuted(Access::selection(view), axes)));
           })
      .def_prop_ro("is_shared", [](const View& view) { return Access::buffer(view)->pinned(); })
      .def_prop_ro("is_of_this_call",
                   [](const View& view) {
                     const detail::Buffer& buffer = *Access::buffer(view);
                     return buffer.made.recording == detail::now().recording && !detail::was_made_in_rehearsal(buffer);
                   })
      .def_prop_ro("version", [](const View& view) { return Access::buffer(view)->version(); })
      .def_prop_ro("owner",
                   [](const View& view) { return reinterpret_cast<std::uintptr_t>(Access::buffer(view).get()); })
      .def("placement",
           [](const View& view, bool is_true) {
             return placement_of(*Access::buffer(view), Access::selection(view), is_true);
           })
      .def("is_same", is_same)
      .def("store", store)
      .def("read", read)
      .def("write", write)
      .def("fill_zero", &View::fill_zero, StopOnCtrlC())
      .def("fill_uniform", &View::fill_uniform, StopOnCtrlC())
      .def(
          "exchange", [](const View& a, const View& b) { a.exchange(b); }, StopOnCtrlC())
      .def(
          "copy_to", [](const View& view, const Device& device) { return View(view.copy_to(device)); }, StopOnCtrlC());
}

}  // namespace

void raise_faults_if_visible(const detail::Buffer& written) {
  if (written.pinned() && !written.backend.target().is_gpu() && !detail::is_recording())
    execute::raise_faults(written.backend);
}

void bind_arrays(nb::module_& module) {
  nb::enum_<DType>(module, "DType")
      .value("bool", DType::boolean)
      .value("int32", DType::int32)
      .value("int64", DType::int64)
      .value("float32", DType::float32)
      .value("float64", DType::float64);
  bind_expressions(module);
  bind_operations(module);
  bind_views(module);
  module.def("numbering", numbering);
  module.def("is_recording", detail::is_recording);
}

}  // namespace shoal::python
