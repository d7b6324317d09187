#include "schedule/cost.hpp"

#include <cmath>
#include <map>
#include <set>

namespace shoal::schedule {
namespace {

/// Additions in a cycle: of a GPU's multiprocessor, and of a CPU's core on vectors and on scalars.
constexpr double gpu_additions = 80, vector_additions = 1.5, scalar_additions = 2;

/// Bytes in a cycle, for each multiprocessor or core.
constexpr double gpu_l2_rate = 22, gpu_memory_rate = 11.8;
constexpr double cpu_l2_rate = 32, cpu_l3_rate = 14, cpu_memory_rate = 5;
/// A multiprocessor can take this many times its share of the bandwidth.
constexpr double gpu_greed = 2.5;
/// Data stays in a cache if it takes less than this share of it.
constexpr double usable_cache = 0.6;

double additions_per_cycle(const Target& target, const Part& part, DType type) {
  if (target.is_gpu()) return gpu_additions / (type == DType::float64 ? double_cost(target) : 1);
  return part.vectorizes ? vector_additions * target.vector_bytes / std::max(ir::size_of(type), 4) : scalar_additions;
}

/// A GPU's block shares few rows, so those of a wide stencil each come from the L2 cache. These bytes are for a point.
double bytes_of_far_rows(const ir::Graph& graph, std::span<const ir::Value> loads) {
  constexpr std::int64_t shared_rows = 5;
  std::map<int, std::set<std::int64_t>> offsets;
  for (const ir::Value load : loads) offsets[graph[load].id()].insert(graph.linear(graph[load].in[0]).constant);
  double bytes = 0;
  for (const auto& [field, all] : offsets) {
    const auto starts_row = [&](std::int64_t offset) { return !all.contains(offset - 1); };
    bytes += 4 * static_cast<double>(std::max<std::int64_t>(std::ranges::count_if(all, starts_row) - shared_rows, 0));
  }
  return bytes;
}

double loop_seconds(const ir::Program& program, const LoopKernel& kernel, const Target& target) {
  const ir::Graph& graph = program.graph;
  std::map<std::pair<int, bool>, double> cells;  // Of each field, loaded or stored.
  double cycles = 0;
  ir::Uses own_counters = 0;
  for (const Part& part : kernel.parts) {
    for (const SerialLoop& loop : part.opens) own_counters |= ir::bit(loop.counter);
    const auto chunks = static_cast<double>(part.box[ir::chunk_variable].count());
    double points = part.share * static_cast<double>(part.box.points()) / chunks;
    for (const int counter : ir::variables_in(own_counters)) points *= static_cast<double>(part.box[counter].count());
    std::vector<ir::Value> values{part.term};
    for (const Store& store : part.stores) {
      values.push_back(store.value);
      cells[{graph[store.element].id(), true}] += points;
    }
    std::map<int, double> loaded;
    for (const ir::Value value : graph.walk_to_loads(values)) {
      const ir::Node& node = graph[value];
      if (!node.varies_with(kernel.lane_axis())) continue;
      if (node.op == ir::Op::load) loaded[node.id()] = points;
      cycles += points * operation_cost(node) / additions_per_cycle(target, part, node.type);
    }
    if (target.is_gpu()) cycles += points * bytes_of_far_rows(graph, graph.loads(values)) / gpu_l2_rate;
    for (const auto& [field, count] : loaded) cells[{field, false}] += count;
  }
  double bytes = 0;
  for (const auto& [access, count] : cells) {
    const ir::Layout& layout = program.field(access.first).layout;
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

double operation_cost(const ir::Node& node) {
  if (ir::is_library_call(node.op)) return 20;
  if (node.op == ir::Op::mod || node.op == ir::Op::floor_div) return 20;
  if (node.op == ir::Op::div || node.op == ir::Op::sqrt) return division_cost;
  return node.arity == 0 || node.op == ir::Op::neg ? 0 : 1;
}

bool divides_without_branches(const Target& target, const Options& options) {
  constexpr int hopper = 90;
  return target.dialect == Dialect::cuda && target.architecture == hopper && !options.fast_math &&
         !options.flush_subnormals;
}

double clock_hertz(const Target& target) { return target.is_gpu() ? 1.85e9 : 3.5e9; }

double launch_seconds(const Target& target, std::int64_t tasks) {
  constexpr double gpu_launch = 2.5e-6, waking_threads = 1.5e-6, function_call = 3e-8;
  return target.is_gpu() ? gpu_launch : tasks > 1 ? waking_threads : function_call;
}

double memory_seconds(const Target& target, double bytes, double footprint, double units) {
  const auto fits = [&](double cache) { return footprint < usable_cache * cache; };
  const auto l2 = static_cast<double>(target.l2_bytes);
  double per_cycle = 0;
  if (target.is_gpu()) {
    per_cycle = std::min<double>(gpu_greed * units, target.units) * (fits(l2) ? gpu_l2_rate : gpu_memory_rate);
  } else if (fits(units * l2)) {
    per_cycle = cpu_l2_rate * units;
  } else if (fits(static_cast<double>(target.l3_bytes))) {
    per_cycle = cpu_l3_rate * units;
  } else {
    per_cycle = cpu_memory_rate * std::min(units, 4 + units / 4);  // Past a few cores, each adds little.
  }
  return bytes / per_cycle / clock_hertz(target);
}

double double_cost(const Target& target) {
  if (!target.is_gpu()) return 1;
  // Cards for science, from the P100 to the B200, are numbered x.0. OpenCL gives no number.
  const bool is_for_science = target.architecture % 10 == 0 && target.architecture >= 60 && target.architecture <= 100;
  return is_for_science || target.architecture == 0 ? 2 : 32;
}

double overlapped(double a, double b) { return std::cbrt(a * a * a + b * b * b); }

double bytes_worth(const Target& target, const ir::Node& node) {
  const double additions = additions_per_cycle(target, {.vectorizes = true}, node.type);
  return operation_cost(node) / additions * (target.is_gpu() ? gpu_memory_rate : cpu_memory_rate);
}

double estimated_seconds(const Builder& builder, const Actions& actions) {
  /// A transform passes over its arrays about so often.
  constexpr double passes_of_a_call = 4;
  double seconds = 0;
  for (const Action& action : actions) {
    if (const auto* launch = std::get_if<Launch>(&action.what)) {
      const auto* loops = std::get_if<LoopKernel>(&launch->kernel->body);
      seconds += loops != nullptr ? loop_seconds(builder.program, *loops, builder.target)
                                  : std::get<TiledKernel>(launch->kernel->body).tiling.seconds;
    } else if (std::holds_alternative<Call>(action.what)) {
      double bytes = 0;
      for (const int field : action.fields) bytes += static_cast<double>(builder.program.field(field).layout.bytes());
      seconds += memory_seconds(builder.target, passes_of_a_call * bytes, bytes, builder.target.units);
    }
  }
  return seconds;
}

}  // namespace shoal::schedule
