// A scatter that adds in the order of its points. A block works out a point for each of its threads. The first thread
// with an element then adds all that the block has for it.
#include <ranges>

#include "emit/common/loops.hpp"
#include "emit/common/scalar.hpp"
#include "emit/gpu/syntax.hpp"

namespace shoal::emit {
namespace {

void print_point_of(Unit& unit, Values& values, const schedule::LoopKernel& kernel, std::string item) {
  for (const int axis : kernel.axes | std::views::reverse) {
    const std::string count = unit.number(kernel.domain[axis].count());
    values.bind_variable(
        axis, values.declare("i64", fmt::format("{} % {} + {}", item, count, unit.number(kernel.domain[axis].first))));
    item += " / " + count;
  }
}

}  // namespace

Emitted emit_gpu_ordered_scatter(Unit& unit, const schedule::LoopKernel& kernel, const std::string& name) {
  const schedule::Store& store = kernel.parts[0].stores[0];
  const ir::Node element = unit.graph[store.element];
  const int block = std::min(schedule::points_added_together, unit.target.max_block_threads);
  const int bytes = block * (ir::size_of(DType::int64) + ir::size_of(element.type));
  const std::int64_t owners = kernel.domain[ir::chunk_variable].count();
  const std::string points = unit.number(kernel.domain.points() / owners), type = unit.type(element.type);
  Code& code = unit.code;
  Values values(unit);
  values.bind_variable(ir::chunk_variable, "((i64)block)");

  print_thread_numbers(unit);
  print_shared_memory(unit, bytes);
  code.line("{0} const places = ({0})shared;", shared_pointer_type(unit, "i64"));
  code.line("{0} const terms = ({0})(places + {1});", shared_pointer_type(unit, type), block);
  code.open("for (i64 first = 0; first < {}; first += {})", points, block);
  code.line("i64 place = -1;");
  code.open("if (first + thread < {})", points);
  print_point_of(unit, values, kernel, "(first + thread)");
  code.line("terms[thread] = {};", values(store.value));
  code.line("if ({}) place = {};", store.condition == ir::no_value ? "true" : values(store.condition),
            values(element.in[0]));
  code.close();
  code.line("places[thread] = place;");
  code.line("{}", barrier(unit));

  code.open("if (place >= 0)");
  const std::string target = unit.pointer(element.id(), true) + "[place]";
  const ir::Op combine = store.mode == schedule::Store::Mode::add ? ir::Op::add : ir::Op::max;
  code.line("{} total = {};", type, target);
  code.line("bool is_first = true;");
  code.line("#pragma unroll 8");
  code.open("for (int other = 0; other < {}; ++other)", block);
  code.line("const bool is_same = places[other] == place;");
  code.line("is_first &= !is_same | (other >= thread);");
  code.line("if (is_same) total = {};", scalar_operation(unit, combine, element.type, {"total", "terms[other]"}));
  code.close();
  code.line("if (is_first) {} = total;", target);
  code.close();
  code.line("{}", barrier(unit));
  code.close();
  return unit.finish(name, owners, block, bytes);
}

}  // namespace shoal::emit
