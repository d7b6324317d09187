#include "emit/common/loops.hpp"

#include <ranges>

#include "emit/common/scalar.hpp"
#include "emit/gpu/syntax.hpp"
#include "ir/print.hpp"

namespace shoal::emit {

using schedule::Store;

void print_tile_bounds(Unit& unit, const schedule::LoopKernel& kernel, std::span<const int> axes,
                       const std::string& index) {
  std::string rest = index;
  for (const int axis : axes | std::views::reverse) {
    const std::string name = ir::variable_name(axis);
    const ir::Interval tiles = kernel.tiles_along(axis);
    const std::string first = unit.number(kernel.domain[axis].first);
    const std::string end = unit.number(kernel.domain[axis].end());
    if (tiles.is_point() && !unit.is_generic()) {
      unit.code.line("const i64 first_{0} = {1}, end_{0} = {2};", name, first, end);
      continue;
    }
    const std::string count = unit.number(tiles.count());
    const std::string extent = unit.number(kernel.tile(axis));
    unit.code.line("const i64 tile_{} = ({} + {}) * {};", name, axis == axes.front() ? rest : rest + " % " + count,
                   unit.number(tiles.first), extent);
    unit.code.line(
        "const i64 first_{0} = tile_{0} > {1} ? tile_{0} : {1}, end_{0} = tile_{0} + {3} < {2} ? tile_{0} + {3} : {2};",
        name, first, end, extent);
    rest += " / " + count;
  }
}

void open_tile_loops(Unit& unit, Values& values, std::span<const int> axes) {
  for (const int axis : axes) {
    unit.code.open("for (i64 {0} = first_{0}; {0} < end_{0}; ++{0})", ir::variable_name(axis));
    values.bind_variable(axis, ir::variable_name(axis));
  }
}

void open_serial_loops(Unit& unit, Values& values, const schedule::Part& part) {
  for (const auto [counter, end] : part.opens) {
    const std::string count = values(end);
    // A sweep has few threads, so each must have the loads of several steps under way.
    constexpr std::size_t longest_unrolled = 128;
    const bool is_innermost = counter == part.opens.back().counter && part.closes > 0;
    if (unit.is_cuda() && is_innermost && unit.graph.walk(part.roots()).size() < longest_unrolled)
      unit.code.line("#pragma unroll 8");
    unit.code.open("for (i64 {0} = 0; {0} < {1}; ++{0})", ir::variable_name(counter), count);
    values.bind_variable(counter, ir::variable_name(counter));
  }
}

void open_part(Unit& unit, const schedule::LoopKernel& kernel, const schedule::Part& part, std::span<const int> axes) {
  std::vector<std::string> tests;
  for (const int axis : axes) {
    const ir::Interval range = part.box[axis];
    if (range.first > kernel.domain[axis].first)
      tests.push_back(fmt::format("{} >= {}", ir::variable_name(axis), unit.number(range.first)));
    if (range.last < kernel.domain[axis].last)
      tests.push_back(fmt::format("{} < {}", ir::variable_name(axis), unit.number(range.end())));
  }
  unit.code.open("{}", tests.empty() ? "" : "if (" + all_of(tests) + ")");
}

void print_gather(Unit& unit, const schedule::Fold& fold, const std::string& total, const std::string& term) {
  unit.code.line("{} = {};", total, scalar_operation(unit, fold.combine, fold.type, {total, term}));
}

void print_point(Unit& unit, Values values, const schedule::LoopKernel& kernel, const schedule::Part& part) {
  if (part.term != ir::no_value) print_gather(unit, *kernel.fold, "total", values(part.term));
  print_stores(unit, values, part.stores, unit.target.is_gpu() && !kernel.in_order);
}

std::string identity_of(Unit& unit, const schedule::Fold& fold) {
  return unit.literal(ir::identity(fold.combine, fold.type), fold.type);
}

void print_result(Unit& unit, Values values, const schedule::Fold& fold, const std::string& total) {
  values.bind(unit.graph.leaf(ir::Op::total, fold.type), total);
  print_stores(unit, values, {&fold.result, 1}, false);
}

void print_stores(Unit& unit, Values& values, std::span<const Store> stores, bool atomic) {
  std::vector<std::string> lines;
  for (const Store& store : stores) {
    const DType type = unit.graph[store.element].type;
    const std::string value = values(store.value);
    const std::string element = values.element(store.element, true);
    const ir::Op combine = store.mode == Store::Mode::add ? ir::Op::add : ir::Op::max;
    std::string& line =
        lines.emplace_back(store.condition == ir::no_value ? "" : "if (" + values(store.condition) + ") ");
    if (store.mode < Store::Mode::add) {
      line += fmt::format("{} = {};", element, value);
    } else if (atomic) {
      line += atomic_update(unit, combine, type, "&" + element, value);
    } else {
      line += fmt::format("{} = {};", element, scalar_operation(unit, combine, type, {element, value}));
    }
  }
  for (const std::string& line : lines) unit.code.line("{}", line);
}

}  // namespace shoal::emit
