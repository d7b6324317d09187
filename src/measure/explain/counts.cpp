#include "measure/explain/counts.hpp"

#include <map>
#include <set>

#include "measure/explain/footprint.hpp"
#include "schedule/cost.hpp"
#include "schedule/plan.hpp"

namespace shoal::measure {
namespace {

using ir::Op;
using ir::Value;
using schedule::Part;
using schedule::Store;

/// Adds the arithmetic that `roots` take at `points` cells, leaving out indices and what varies with none of `varying`.
/// Returns the share of it that lies on its longest chain of dependences.
double add_arithmetic(Counts& counts, const ir::Graph& graph, std::span<const Value> roots, ir::Uses varying,
                      double points) {
  double slots = 0, longest = 0;
  std::unordered_map<Value, double> chain_to;
  for (const Value value : graph.walk_to_loads(roots)) {
    const ir::Node& node = graph[value];
    if (!is_arithmetic(node, varying)) continue;
    counts.add_operation(graph, value, points);
    const double cost = schedule::operation_cost(node);
    slots += cost;
    double chain = 0;
    for (const Value operand : node.operands()) chain = std::max(chain, chain_to[operand]);
    longest = std::max(longest, chain_to[value] = chain + cost);
  }
  return slots > 0 ? longest / slots : 0;
}

class LoopCounter {
 public:
  LoopCounter(const ir::Program& program, const schedule::LoopKernel& kernel, std::int64_t steps)
      : program_(program), graph_(program.graph), kernel_(kernel), steps_(steps) {
    for (const Part& part : kernel.parts) {
      for (const schedule::SerialLoop& loop : part.opens) own_counters_ |= ir::bit(loop.counter);
    }
  }

  Counts count() {
    double cells = 0, vectorized = 0;
    for (const Part& part : kernel_.parts) {
      const ir::Box box = box_of_launch(part.box);
      const double points =
          part.share * points_in(box, (ir::uses_coordinates & ~ir::bit(ir::chunk_variable)) | ir::uses_counters);
      cells += points;
      vectorized += part.vectorizes ? points : 0;
      count_arithmetic(part, points);
      count_accesses(part, box, points);
    }
    if (kernel_.fold) {
      const Value result = kernel_.fold->result.element;
      written_[graph_[result].id()].add(
          access_of(graph_, result, box_of_launch(kernel_.domain), kernel_.lane_axis()).lattice);
    }
    counts_.bytes_read = total(read_, line_bytes);
    counts_.bytes_written = total(written_, line_bytes);
    counts_.bytes_used = total(read_, 1) + total(written_, 1);
    if (cells > 0) counts_.vectorized = vectorized / cells;
    if (fetched_ > 0) counts_.coalescing = wanted_ / fetched_;
    counts_.is_recurrence = kernel_.in_order || own_counters_ != 0;
    return counts_;
  }

 private:
  using Footprints = std::map<int, Footprint>;

  /// The host's loops launch the kernel once for each value of their counters. One beside a pass ends with it.
  [[nodiscard]] ir::Box box_of_launch(ir::Box box) const {
    box[ir::turn_in_pass].last = std::min(box[ir::turn_in_pass].last, steps_ - 1);
    for (const int counter : ir::variables_in(ir::uses_counters & ~own_counters_))
      box[counter] = {box[counter].first, box[counter].first};
    return box;
  }

  void count_arithmetic(const Part& part, double points) {
    std::vector<Value> roots{part.term};
    for (const Store& store : part.stores) roots.push_back(store.value);
    const double chained = add_arithmetic(counts_, graph_, roots, ir::uses_coordinates | own_counters_, points);
    if (&part == &kernel_.largest_part()) counts_.chained = chained;
    if (part.term != ir::no_value) counts_.add_terms(graph_[part.term].type, points);
  }

  void count_accesses(const Part& part, const ir::Box& box, double points) {
    const std::span<const Store> stores = part.stores;
    std::vector<Value> roots{part.term};
    for (const Store& store : stores) {
      roots.insert(roots.end(), {store.value, store.condition, graph_[store.element].in[0]});
      if (store.mode == Store::Mode::add || store.mode == Store::Mode::max) roots.push_back(store.element);
    }
    for (const Value load : graph_.loads(roots)) {
      if (!is_carried(load, stores)) note(read_, load, box, points);
    }
    for (const Store& store : stores) {
      note(written_, store.element, box, points);
      if (2 * points >= static_cast<double>(program_.field_of(store.element).layout.elements))
        filled_.insert(graph_[store.element].id());
    }
  }

  /// Whether the load finds what this kernel has just stored, as a recurrence does.
  [[nodiscard]] bool is_carried(Value load, std::span<const Store> stores) const {
    if (filled_.contains(graph_[load].id())) return true;
    const auto in_buffer = [&](const Store& store) { return graph_[store.element].a == graph_[load].a; };
    return (graph_[load].uses & own_counters_) != 0 && std::ranges::any_of(stores, in_buffer) &&
           std::ranges::count(stores, load, &Store::element) == 0;
  }

  void note(Footprints& footprints, Value load, const ir::Box& box, double points) {
    constexpr double sector_bytes = 32;
    Access access = access_of(graph_, load, box, kernel_.lane_axis());
    const double element = access.lattice.element;
    if (access.gathers) access.lattice = {element, 0, {{line_bytes, points}}};
    footprints[graph_[load].id()].add(access.lattice);

    const double fetched = access.gathers ? sector_bytes : std::clamp(access.lane_stride, element, sector_bytes);
    wanted_ += points * element;
    fetched_ += points * fetched;
    if (points * (fetched - element) <= most_waste_) return;
    most_waste_ = points * (fetched - element);
    counts_.scattered_array = program_.field_of(load).name;
    counts_.scattered_stride = access.gathers ? 0 : access.lane_stride / element;
  }

  [[nodiscard]] double total(const Footprints& footprints, double grain) const {
    double bytes = 0;
    for (const auto& [buffer, footprint] : footprints) {
      const auto whole = static_cast<double>(program_.field(buffer).layout.bytes());
      bytes += std::min(footprint.bytes(grain), std::max(whole, grain));
    }
    return bytes;
  }

  const ir::Program& program_;
  const ir::Graph& graph_;
  const schedule::LoopKernel& kernel_;
  std::int64_t steps_;
  ir::Uses own_counters_ = 0;
  Counts counts_;
  Footprints read_, written_;
  std::set<int> filled_;
  double wanted_ = 0, fetched_ = 0, most_waste_ = 0;
};

/// The cells that tiles compute for each one that they own. A GPU's tile keeps its width and height, halo and all;
/// elsewhere the halo shrinks with each step.
double overlap_of(const ir::Graph& graph, const schedule::TiledKernel& kernel, const Target& target, double repeats) {
  const schedule::Tiling& tiling = kernel.tiling;
  const schedule::Frame& frame = kernel.chain.frame;
  const ir::Box reach = kernel.chain.reach(graph);
  double overlap = 1;
  for (const int axis : frame.axes()) {
    const auto tiles = static_cast<double>(tiling.cuts[axis].count), extent = static_cast<double>(frame.extent[axis]);
    if (target.is_gpu() && (axis == tiling.lane_axis || axis == tiling.row_axis)) {
      overlap *= tiles * (axis == tiling.lane_axis ? tiling.width() : tiling.height()) / extent;
    } else {
      const double seams = frame.wraps[axis] ? tiles : tiles - 1;
      overlap *= 1 + seams * (repeats - 1) / 2 * static_cast<double>(reach[axis].count() - 1) / extent;
    }
  }
  return std::max(overlap, 1.0);
}

Counts count_tiles(const ir::Program& program, const schedule::TiledKernel& kernel, const Target& target,
                   std::int64_t steps) {
  const schedule::Chain& chain = kernel.chain;
  const auto cells = static_cast<double>(chain.frame.cells());
  steps = std::min(steps, kernel.tiling.depth);
  const double repeats = static_cast<double>(steps) / kernel.tiling.granule();
  const schedule::CellBytes bytes = schedule::cell_bytes(program, chain);
  const double sunk = bytes.each_turn * cells * repeats;
  Counts counts{.bytes_read = bytes.loaded * cells,
                .bytes_written = bytes.stored * cells + sunk,
                .bytes_used = bytes.over(chain.frame) + sunk,
                .overlap = overlap_of(program.graph, kernel, target, repeats),
                .steps = steps};
  ir::Graph graph = program.graph;  // Deciding the tests of position adds to it.
  for (const int stage : chain.stages()) {
    const Value inside = chain.frame.as_usual(graph, chain[stage].value);
    add_arithmetic(counts, graph, {&inside, 1}, ir::bit(kernel.tiling.lane_axis), cells * repeats);
  }
  for (const schedule::Chain::Sink& sink : chain.sinks) {
    using enum schedule::Chain::Sink::Kind;
    if (sink.kind == totals || sink.kind == column_sums) counts.add_terms(chain[sink.field].type, cells * repeats);
  }
  return counts;
}

}  // namespace

void Counts::add_operation(const ir::Graph& graph, Value value, double points) {
  const ir::Node& node = graph[value];
  const bool is_wide = ir::size_of(ir::is_comparison(node.op) ? graph[node.in[0]].type : node.type) == 8;
  (is_wide ? double_slots : single_slots) += schedule::operation_cost(node) * points;
  if (node.op == Op::div || node.op == Op::sqrt) (is_wide ? double_divisions : single_divisions) += points;
  if (node.op != Op::cast && node.op != Op::neg) operations += (node.op == Op::fma ? 2 : 1) * points;
}

void Counts::add_terms(DType type, double points) {
  operations += points;
  (ir::size_of(type) == 8 ? double_slots : single_slots) += points;
}

bool is_arithmetic(const ir::Node& node, ir::Uses varying) {
  const bool is_index = !ir::is_float(node.type) && (node.uses & ir::uses_memory) == 0;
  return node.op >= Op::cast && (node.uses & varying) != 0 && !is_index;
}

double points_in(const ir::Box& box, ir::Uses varying) {
  double points = 1;
  for (const int variable : ir::variables_in(varying)) points *= static_cast<double>(box[variable].count());
  return points;
}

Counts count_work(const schedule::Plan& plan, const schedule::Kernel& kernel, const Target& target,
                  std::int64_t steps) {
  if (const auto* loops = std::get_if<schedule::LoopKernel>(&kernel.body))
    return LoopCounter(plan.program, *loops, steps).count();
  return count_tiles(plan.program, std::get<schedule::TiledKernel>(kernel.body), target, steps);
}

}  // namespace shoal::measure
