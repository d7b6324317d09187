// An operation is moved to the cell of its first index before it is looked up. So it is found at whatever offset it
// was written, and all but its first occurrence become taps of that one.
#include "transform/differentiate/factor.hpp"

#include "ir/taps.hpp"
#include "support/fail.hpp"
#include "support/linear_work.hpp"
#include "transform/differentiate/demand.hpp"

namespace shoal::transform {
namespace {

using ir::Op;
using ir::Stage;
using ir::Value;
using Vertex = Dataflow::Vertex;
using PerCoordinate = std::array<std::int64_t, ir::max_coordinates>;

/// What touches less than one in so many cells of a field is a small part of it.
constexpr std::int64_t small_ratio = 4;
/// Reads of small parts that start further apart than this have nothing in common.
constexpr std::int64_t neighbourhood = 64;

struct Offset {
  int axis;
  std::int64_t distance;
};

std::optional<Offset> as_offset(const ir::Graph& graph, Value index) {
  if (graph[index].type != DType::int64) return {};
  const ir::Linear linear = graph.linear(index);
  if (linear.terms.size() != 1 || linear.terms[0].factor != 1) return {};
  const ir::Node& term = graph[linear.terms[0].value];
  if (term.op != Op::variable || term.id() >= ir::max_coordinates) return {};
  return Offset{term.id(), linear.constant};
}

class Factoring {
 public:
  Factoring(Dataflow& flow, const std::map<int, int>& vertex_of_scalar)
      : flow_(flow), program_(flow.program), graph_(program_.graph), vertex_of_scalar_(vertex_of_scalar) {}

  void run(std::span<const Stage> stages) {
    std::vector<Value> roots;
    for (const Stage& stage : stages) {
      roots.push_back(stage.value);
      if (stage.box.points() > largest_.points()) largest_ = stage.box;
    }
    for (const Value value : graph_.walk(roots)) {
      if (const std::optional<Offset> wrapped = as_wrap(value))
        wraps_.emplace(wrapped->axis, *graph_.as_integer(graph_[value].in[1]));
    }
    for (const Stage& stage : stages) {
      std::ranges::for_each(program_.inputs(stage), [&](int field) { require(field); });
      stage.stores() ? add_stage(stage) : add_call(stage);
    }
    for (const Dataflow::Part& part : flow_.parts) require(part.last);
  }

 private:
  struct Occurrence {
    int vertex;
    PerCoordinate anchor;
  };

  [[nodiscard]] std::optional<Offset> as_wrap(Value value) const {
    const ir::Node& node = graph_[value];
    return node.op == Op::mod && graph_.as_integer(node.in[1]) ? as_offset(graph_, node.in[0]) : std::nullopt;
  }

  /// What no stage makes is a table, or else has any values.
  void require(int field) {
    if (flow_.vertices.contains(field)) return;
    if (program_.field(field).table) {
      flow_.add(field, {.kind = Vertex::Kind::input, .value = program_.own_cell(field)});
    } else {
      flow_.add(field, {.value = graph_.constant({}, program_.field(field).layout.type)});
    }
  }

  void add_call(const Stage& region) {
    Stage stage = region.body[0];
    const auto* const work = dynamic_cast<const LinearWork*>(stage.call.work.get());
    if (work == nullptr) fail("{} has no gradient yet", stage.call.work->name());
    const int spoiled = stage.call.fields[work->input()], made = stage.call.fields[1 - work->input()];
    stage.base = std::ranges::find(region.carried, spoiled, &ir::Carry::result)->initial;
    flow_.add(spoiled, {.value = program_.own_cell(stage.base)});
    flow_.add(made, {.kind = Vertex::Kind::call, .stage = stage});
  }

  void add_stage(Stage stage) {
    if (stage.kind == Stage::Kind::reduce) stage.base = ir::no_field;
    box_ = stage.box;
    for (int axis = 0; axis < ir::max_coordinates; ++axis) {
      const bool wraps = box_[axis].first == 0 && wraps_.contains({axis, box_[axis].count()});
      periods_[axis] = wraps ? box_[axis].count() : 0;
    }
    const int field = program_.target_of(stage);
    const bool is_small = small_ratio * box_.points() < program_.field(field).cells();
    Vertex vertex{.as_written = stage};
    if (program_.writes_own_cell(stage) && (stage.base == ir::no_field || !is_small)) {
      vertex.value = factored(stage.value);
      if (stage.base != ir::no_field) vertex.value = over_base(stage, vertex.value);
      vertex.is_kept = small_ratio * box_.points() < largest_.points();
    } else {
      vertex.kind = Vertex::Kind::store;
      if (const Value added = increment_of(stage); added != ir::no_value) vertex.increment = factored(added);
      ir::Node target = graph_[stage.target];
      for (Value& index : std::span(target.in).first(target.arity)) index = factored(index);
      stage.target = graph_.make(target);
      stage.value = factored(stage.value);
      for (int axis = 0; axis < ir::max_coordinates; ++axis) {
        if (box_[axis].is_point()) stage.box[axis] = {};
      }
      vertex.stage = stage;
    }
    flow_.add(field, std::move(vertex));
  }

  Value over_base(const Stage& stage, Value value) {
    const ir::Box whole = program_.field(stage.base).extent();
    Value inside = graph_.truth(true);
    for (int axis = 0; axis < max_rank; ++axis) {
      if (box_[axis] == whole[axis]) continue;
      inside =
          graph_.apply(Op::bit_and, {inside, graph_.within(graph_.variable(axis), box_[axis].first, box_[axis].end())});
    }
    return graph_.apply(Op::select, {inside, value, program_.own_cell(stage.base)});
  }

  /// The x of `cell += x`.
  Value increment_of(const Stage& stage) {
    if (stage.base == ir::no_field) return ir::no_value;
    if (stage.combine) return stage.value;
    const ir::Node& sum = graph_[stage.value];
    const Value cell = graph_.load(stage.base, sum.type, graph_[stage.target].operands());
    if (sum.op == Op::fma && sum.in[2] == cell) return graph_.apply(Op::mul, {sum.in[0], sum.in[1]});
    if (sum.op == Op::sub && sum.in[0] == cell) return graph_.apply(Op::neg, {sum.in[1]});
    if (sum.op != Op::add || (sum.in[0] != cell && sum.in[1] != cell)) return ir::no_value;
    return sum.in[sum.in[0] == cell ? 1 : 0];
  }

  /// The same value as a load of a vertex, unless it reads no field or is arithmetic on indices.
  Value factored(Value root) {
    graph_.rewrite({&root, 1}, [&](Value old, Value rebuilt) {
      const ir::Node& node = graph_[rebuilt];
      if (node.op != graph_[old].op) return rebuilt;  // It came down to an operand.
      switch (node.op) {
        case Op::variable:
          return node.id() < ir::max_coordinates && box_[node.id()].is_point() ? graph_.integer(box_[node.id()].first)
                                                                               : rebuilt;
        case Op::argument: return argument(rebuilt);
        case Op::checked: return graph_.bound(Op::guard, node.in[0], node.a);
        case Op::load: return load(node);
        default: break;
      }
      const bool is_index = node.type == DType::int64 && !ir::is_float(graph_[node.in[0]].type);
      return (node.uses & ir::uses_memory) == 0 || is_index ? tidied(rebuilt) : vertex_for(rebuilt, false);
    });
    return root;
  }

  Value argument(Value value) {
    const ir::Node& node = graph_[value];
    const auto found = vertex_of_scalar_.find(program_.arguments[static_cast<std::size_t>(node.a)].scalar);
    if (found == vertex_of_scalar_.end()) return value;
    const Value wide = flow_.own_cell(found->second);
    return node.type == DType::float64 ? wide : vertex_for(graph_.cast(wide, node.type), false);
  }

  /// A read of a small part is a vertex, so that a tape can keep just that part.
  Value load(ir::Node node) {
    ir::Uses uses = 0;
    for (Value& index : std::span(node.in).first(node.arity)) {
      if (graph_[index].op == Op::guard && (graph_[index].uses & ir::uses_coordinates) != 0)
        index = graph_[index].in[0];
      uses |= graph_[index].uses;
    }
    std::int64_t points = 1;
    for (const int axis : ir::variables_in(uses & ir::uses_coordinates)) points *= box_[axis].count();
    const bool is_plain =
        (uses & ~ir::uses_coordinates) == 0 && small_ratio * points >= program_.field(node.id()).cells();
    return is_plain ? graph_.make(node) : vertex_for(graph_.make(node), true);
  }

  Value moved_coordinate(int axis, std::int64_t distance) {
    const std::int64_t period = periods_[axis];
    if (period > 0) distance = ir::floor_mod(distance + period / 2, period) - period / 2;
    const Value sum = graph_.affine(graph_.variable(axis), 1, distance);
    return period > 0 && distance != 0 ? graph_.apply(Op::mod, {sum, graph_.integer(period)}) : sum;
  }

  /// Gives equal wraps one form.
  Value tidied(Value value) {
    const std::optional<Offset> wrapped = as_wrap(value);
    const bool is_periodic =
        wrapped && periods_[wrapped->axis] > 0 && graph_.as_integer(graph_[value].in[1]) == periods_[wrapped->axis];
    return is_periodic ? moved_coordinate(wrapped->axis, wrapped->distance) : value;
  }

  Value moved(Value value, const PerCoordinate& to, const PerCoordinate& from) {
    if (to == from) return value;
    graph_.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
      const ir::Node& node = graph_[old];
      if (node.op != Op::variable || node.id() >= ir::max_coordinates) return tidied(rebuilt);
      return moved_coordinate(node.id(), to[node.id()] - from[node.id()]);
    });
    return value;
  }

  void find_anchor(Value value, ir::Uses& missing, PerCoordinate& anchor) const {
    if ((graph_[value].uses & missing) == 0) return;
    if (const std::optional<Offset> offset = as_offset(graph_, value)) {
      anchor[offset->axis] = offset->distance;
      missing &= ~ir::bit(offset->axis);
      return;
    }
    for (const Value operand : graph_[value].operands()) find_anchor(operand, missing, anchor);
  }

  Value vertex_for(Value operation, bool reads_part) {
    PerCoordinate anchor{};
    ir::Uses missing = graph_[operation].uses & ir::uses_coordinates;
    const std::vector<int> axes = ir::variables_in(missing);
    find_anchor(operation, missing, anchor);
    std::vector<std::int64_t> key{moved(operation, {}, anchor)};
    for (const int axis : axes) {
      const std::int64_t start = anchor[axis] + (reads_part ? box_[axis].first : 0);
      // Two strips that meet in a corner would otherwise be one vertex, as large as the grid.
      const bool is_narrow = small_ratio * box_[axis].count() < largest_[axis].count();
      key.insert(key.end(), {periods_[axis], ir::floor_div(start + neighbourhood / 2, neighbourhood), is_narrow});
    }
    const auto [entry, is_new] = occurrences_.try_emplace(std::move(key));
    if (is_new) {
      // Padding lies on the cells that it pads. Anywhere else, its cotangent would have to be stored to reach them.
      const PerCoordinate home = pads(graph_, operation) ? PerCoordinate{} : anchor;
      entry->second = {graph_[flow_.add_formula(moved(operation, home, anchor))].id(), home};
    }
    return moved(flow_.own_cell(entry->second.vertex), anchor, entry->second.anchor);
  }

  Dataflow& flow_;
  ir::Program& program_;
  ir::Graph& graph_;
  const std::map<int, int>& vertex_of_scalar_;
  std::set<std::pair<int, std::int64_t>> wraps_;  // Each a coordinate, and a period at which some index wraps it.
  ir::Box largest_;
  ir::Box box_;              // Of the present stage,
  PerCoordinate periods_{};  // and the period of each axis along which it is periodic.
  std::map<std::vector<std::int64_t>, Occurrence> occurrences_;
};

}  // namespace

void factor(Dataflow& flow, std::span<const Stage> stages, const std::map<int, int>& vertex_of_scalar) {
  Factoring(flow, vertex_of_scalar).run(stages);
}

}  // namespace shoal::transform
