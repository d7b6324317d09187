#include "plan/cost.hpp"

#include <cmath>
#include <map>

#include "plan/shape_loops.hpp"

namespace shoal::plan {
namespace {

double loop_seconds(const ir::Program& program, const LoopKernel& kernel, const Target& target) {
  const ir::Graph& graph = program.graph;
  std::map<std::pair<int, bool>, double> cells;  // Of each buffer, loaded or stored.
  double cycles = 0;
  for (const Part& part : kernel.parts) {
    const auto chunks = static_cast<double>(part.box[ir::chunk_variable].count());
    double points = part.share * static_cast<double>(part.box.points()) / chunks;
    for (const int counter : ir::variables_in(ir::uses_counters))
      points *= static_cast<double>(part.box[counter].count());
    std::vector<ir::Value> values{part.term};
    for (const Store& store : part.stores) {
      values.push_back(store.value);
      cells[{graph[store.element].id(), true}] += points;
    }
    std::map<int, double> loaded;
    for (const ir::Value value : graph.walk(values, [&](ir::Value v) { return graph[v].op == ir::Op::load; })) {
      const ir::Node& node = graph[value];
      if ((node.uses & ir::bit(kernel.lane_axis())) == 0) continue;
      if (node.op == ir::Op::load) loaded[node.id()] = points;
      const double per_cycle = target.is_gpu()   ? 80 / (node.type == DType::float64 ? double_cost(target) : 1)
                               : part.vectorizes ? 1.5 * target.vector_bytes / std::max(ir::size_of(node.type), 4)
                                                 : 2;
      cycles += points * operation_cost(node) / per_cycle;
    }
    for (const auto& [buffer, count] : loaded) cells[{buffer, false}] += count;
  }
  double bytes = 0;
  for (const auto& [access, count] : cells) {
    const ir::Layout& layout = program.buffer(access.first).layout;
    bytes += std::min(count, static_cast<double>(layout.elements)) * ir::size_of(layout.type);
  }
  std::int64_t tasks = 1;
  for (const int axis : target.is_gpu() ? std::vector<int>() : kernel.axes) tasks *= kernel.tiles_along(axis).count();
  const double units =
      target.is_gpu() ? target.units : static_cast<double>(std::min<std::int64_t>(tasks, target.units));
  return launch_seconds(target, tasks) +
         overlapped(cycles / units / clock_hertz(target), memory_seconds(target, bytes, bytes, units));
}

}  // namespace

double clock_hertz(const Target& target) { return target.is_gpu() ? 1.85e9 : 3.5e9; }

double launch_seconds(const Target& target, std::int64_t tasks) {
  return target.is_gpu() ? 2.5e-6 : tasks > 1 ? 1.5e-6 : 3e-8;
}

double memory_seconds(const Target& target, double bytes, double footprint, double units) {
  const auto fits = [&](double cache) { return footprint < 0.6 * cache; };
  double per_cycle = 0;
  if (target.is_gpu()) {
    per_cycle = std::min<double>(2.5 * units, target.units) * (fits(static_cast<double>(target.l2_bytes)) ? 22 : 11.8);
  } else if (fits(units * static_cast<double>(target.l2_bytes))) {
    per_cycle = 32 * units;
  } else {
    per_cycle = fits(static_cast<double>(target.l3_bytes)) ? 14 * units : 5 * std::min(units, 4 + units / 4);
  }
  return bytes / per_cycle / clock_hertz(target);
}

double double_cost(const Target& target) {
  const bool is_for_science = target.architecture % 10 == 0 && target.architecture >= 60 && target.architecture <= 100;
  return !target.is_gpu() ? 1 : is_for_science || target.architecture == 0 ? 2 : 32;
}

double overlapped(double a, double b) { return std::cbrt(a * a * a + b * b * b); }

double estimated_seconds(const Plan& plan, const std::vector<Action>& actions, const Target& target) {
  double seconds = 0;
  for (const Action& action : actions) {
    if (action.kind == Action::Kind::repeat)
      seconds += static_cast<double>(action.count) * estimated_seconds(plan, action.body, target);
    if (action.kind != Action::Kind::launch) continue;
    const auto& body = plan.kernels[action.kernel].body;
    const auto* loops = std::get_if<LoopKernel>(&body);
    seconds +=
        loops != nullptr ? loop_seconds(plan.program, *loops, target) : std::get<TiledKernel>(body).tiling.seconds;
  }
  return seconds;
}

}  // namespace shoal::plan
