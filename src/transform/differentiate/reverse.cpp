// Takes the vertices last to first. A cotangent stays an expression as long as it passes from cell to same cell, and
// becomes a field only where it is read at an offset, summed, or changed in part.
#include "transform/differentiate/reverse.hpp"

#include <ranges>
#include <utility>

#include "support/linear_work.hpp"
#include "transform/differentiate/rules.hpp"
#include "transform/differentiate/transpose.hpp"

namespace shoal::transform {
namespace {

using ir::no_value;
using ir::Op;
using ir::Stage;
using ir::Value;
using Kind = Dataflow::Vertex::Kind;

/// What reaches less than one in so many cells is added to those alone.
constexpr std::int64_t small_ratio = 8;

ir::Box hull_of(std::span<const Cotangent> terms) {
  ir::Box box = terms[0].box;
  for (const Cotangent& term : terms) box = ir::hull(box, term.box);
  return box;
}

class Sweep {
 public:
  Sweep(Dataflow& flow, const ir::FieldSet& varied, bool has_finite_arguments)
      : flow_(flow),
        program_(flow.program),
        graph_(program_.graph),
        varied_(varied),
        algebra_(program_, has_finite_arguments) {}

  std::map<int, int> run(std::span<const std::pair<int, int>> seeds) && {
    for (const auto& [vertex, seed] : seeds) send_array(vertex, seed);
    std::map<int, int> results;
    for (const std::vector<int> primal = flow_.order; const int vertex : primal | std::views::reverse) {
      const Sum sum = collect(vertex);
      if (sum.terms.empty() && sum.additions.empty()) continue;
      switch (flow_[vertex].kind) {
        case Kind::input: results[vertex] = as_array(vertex, sum); break;
        case Kind::store: through_store(vertex, as_array(vertex, sum)); break;
        case Kind::call: through_call(vertex, as_array(vertex, sum)); break;
        case Kind::formula:
          through_formula(vertex, sum.additions.empty() ? algebra_.sum(sum.terms) : whole(as_array(vertex, sum)));
      }
    }
    return results;
  }

 private:
  /// The cotangents of one load, with one extent along the axes that it lacks.
  struct Read {
    Value load;
    ir::Box broadcast;
    std::vector<Cotangent> terms;
  };
  /// The cotangent of a vertex: the sum of terms, and of stages that add to some cells.
  struct Sum {
    std::vector<Cotangent> terms;
    std::vector<Stage> additions;
  };

  [[nodiscard]] bool is_varied(Value value) const {
    return graph_[value].op == Op::load && varied_.contains(graph_[value].id());
  }

  Cotangent whole(int array) { return {flow_.own_cell(array), program_.field(array).extent()}; }

  void send(Value load, const Cotangent& term) {
    if (!is_varied(load) || term.box.points() == 0) return;
    ir::Box broadcast = term.box;
    for (const int axis : ir::variables_in(graph_[load].uses & ir::uses_coordinates)) broadcast[axis] = {};
    std::vector<Read>& reads = reads_[graph_[load].id()];
    const auto read = std::ranges::find_if(
        reads, [&](const Read& other) { return other.load == load && other.broadcast == broadcast; });
    (read == reads.end() ? reads.emplace_back(Read{load, broadcast}) : *read).terms.push_back(term);
  }

  void send_array(int vertex, int cotangent) { send(flow_.own_cell(vertex), whole(cotangent)); }

  Sum collect(int vertex) {
    Sum sum;
    std::vector<std::vector<Cotangent>> groups;
    ir::Box reached;
    for (const Read& read : std::exchange(reads_[vertex], {})) {
      for (const auto& [load, term] : cut_at_clamps(flow_, read.load, algebra_.sum(read.terms))) {
        Transposed transposed = transpose(flow_, algebra_, load, unbroadcast(flow_, algebra_, load, term));
        if (transposed.added) sum.additions.push_back(*transposed.added);
        if (transposed.gathered.empty()) continue;
        reached = groups.empty() ? hull_of(transposed.gathered) : ir::hull(reached, hull_of(transposed.gathered));
        groups.push_back(std::move(transposed.gathered));
      }
    }
    if (flow_[vertex].kind != Kind::formula) reached = program_.field(vertex).extent();
    for (const std::vector<Cotangent>& group : groups) {
      if (!flow_[vertex].has_shape || small_ratio * hull_of(group).points() >= reached.points()) {
        sum.terms.insert(sum.terms.end(), group.begin(), group.end());
        continue;
      }
      const Cotangent few = algebra_.sum(group);
      sum.additions.push_back(
          {.box = few.box, .target = flow_.own_cell(vertex), .value = algebra_.total(few, few.box)});
    }
    return sum;
  }

  /// Appends a stage that changes some cells of an array, whichever field its target names.
  int changed(int array, Stage stage) {
    const ir::Layout layout = program_.field(array).layout;
    const int next = program_.add_temporary(ir::Layout::owned(layout.type, layout.shape), "adjoint");
    stage.target = at(next, stage.target);
    stage.base = array;
    return flow_.add_store(stage);
  }

  /// The element of an array at the indices of a load.
  Value at(int array, Value load) {
    return graph_.load(array, program_.field(array).layout.type, graph_[load].operands());
  }

  int as_array(int vertex, const Sum& sum) {
    const ir::Field field = program_.field(vertex);
    const Value value = sum.terms.empty() ? algebra_.number(0, field.layout.type)
                                          : algebra_.total(algebra_.sum(sum.terms), field.extent());
    const int read = graph_[value].op == Op::load ? graph_[value].id() : ir::no_field;
    const bool is_array = read != ir::no_field && flow_[read].has_shape && value == flow_.own_cell(read) &&
                          program_.field(read).layout.shape == field.layout.shape;
    int array = is_array ? read : graph_[flow_.add_array(field.layout.shape, value, true)].id();
    for (Stage stage : sum.additions) {
      if (!stage.combine) stage.value = graph_.apply(Op::add, {at(array, stage.target), stage.value});
      array = changed(array, stage);
    }
    return array;
  }

  void through_formula(int vertex, const Cotangent& term) {
    const Value value = flow_[vertex].value;
    if (graph_[value].op == Op::load) return send(value, term);
    for (std::size_t operand = 0; operand < graph_[value].arity; ++operand) {
      const Value load = graph_[value].in[operand];
      if (is_varied(load)) send(load, pull_back(flow_, algebra_, vertex, operand, term));
    }
  }

  void through_store(int vertex, int cotangent) {
    const Stage stage = *flow_[vertex].stage;
    Cotangent term{at(cotangent, stage.target), stage.box};
    if (stage.kind == Stage::Kind::reduce) return through_reduction(stage, term);
    const Value increment = flow_[vertex].increment, stored = increment == no_value ? stage.value : increment;
    if (is_varied(stored)) {
      // These cells are taken out now, so that the array can then change in place.
      term.value = flow_.add_formula(term.value, true);
      const bool overwrites = stage.kind == Stage::Kind::scatter && !stage.combine;
      send(stored, overwrites ? algebra_.where(term, is_last_point(stage), true) : term);
    }
    if (!varied_.contains(stage.base)) return;
    Stage clearing = stage;
    clearing.value = algebra_.number(0, graph_[stage.target].type);
    send_array(stage.base, increment == no_value ? changed(cotangent, clearing) : cotangent);
  }

  /// Whether no later point of a scatter has the same cell.
  Value is_last_point(Stage scatter) {
    scatter.value = ir::Graph::zero;
    for (int axis = 0; axis < ir::max_coordinates; ++axis) {
      if (scatter.box[axis].is_point()) continue;
      scatter.value =
          graph_.apply(Op::add, {graph_.affine(scatter.value, scatter.box[axis].count(), 0), graph_.variable(axis)});
    }
    const Shape shape = program_.field_of(scatter.target).layout.shape;
    const int claims = program_.add_temporary(ir::Layout::owned(DType::int64, shape), "claims");
    scatter.target = at(claims, scatter.target);
    scatter.base = ir::no_field;
    flow_.add_store(scatter);
    return flow_.add_formula(graph_.apply(Op::equal, {scatter.target, scatter.value}));
  }

  void through_reduction(Stage stage, Cotangent term) {
    const Value terms = stage.value;
    const DType type = graph_[terms].type;
    term = algebra_.cast(term, type);
    if (stage.combine == Op::add)
      return send(terms, algebra_.over(term, algebra_.number(static_cast<double>(stage.divisor), type)));

    // Equal extremes share it.
    const Value is_extreme = flow_.add_formula(graph_.apply(Op::equal, {terms, stage.target}));
    const Shape shape = program_.field_of(stage.target).layout.shape;
    stage.target = at(program_.add_temporary(ir::Layout::owned(DType::int64, shape), "ties"), stage.target);
    stage.value = graph_.cast(is_extreme, DType::int64);
    stage.combine = Op::add;
    flow_.add_store(stage);
    term.value = graph_.apply(Op::div, {term.value, graph_.cast(stage.target, type)});
    send(terms, algebra_.where(term, is_extreme, true));
  }

  int weighted(int array, const std::vector<double>& weights) {
    if (weights.empty()) return array;
    const ir::Layout layout = program_.field(array).layout;
    const int table = program_.add_temporary(ir::Layout::dense(layout.type, {std::ssize(weights)}), "weights");
    auto numbers = std::make_shared<std::vector<ir::Scalar>>();
    for (const double weight : weights)
      numbers->push_back(ir::convert(ir::Scalar::of(weight), DType::float64, layout.type));
    program_.field(table).table = std::move(numbers);
    flow_.add(table, {.kind = Kind::input, .value = program_.own_cell(table)});
    Value position = ir::Graph::zero;
    std::int64_t stride = 1;
    for (int axis = layout.shape.rank(); stride < std::ssize(weights);
         stride *= layout.shape[static_cast<std::size_t>(axis)])
      position = graph_.apply(Op::add, {position, graph_.affine(graph_.variable(--axis), stride, 0)});
    const Value weight = graph_.load(table, layout.type, {{position}});
    return graph_[flow_.add_array(layout.shape, graph_.apply(Op::mul, {flow_.own_cell(array), weight}))].id();
  }

  void through_call(int vertex, int cotangent) {
    Stage stage = *flow_[vertex].stage;
    const int source = stage.base;
    const LinearWork::Transpose transpose = static_cast<const LinearWork&>(*stage.call.work).transpose();
    stage.call.work = transpose.work;
    stage.base = weighted(cotangent, transpose.before);
    const ir::Layout layout = program_.field(source).layout;
    const int result = program_.add_temporary(ir::Layout::owned(layout.type, layout.shape), "adjoint");
    send_array(source, weighted(flow_.add(result, {.kind = Kind::call, .stage = stage}), transpose.after));
  }

  Dataflow& flow_;
  ir::Program& program_;
  ir::Graph& graph_;
  const ir::FieldSet& varied_;
  Cotangents algebra_;
  std::map<int, std::vector<Read>> reads_;
};

}  // namespace

std::map<int, int> reverse(Dataflow& flow, const ir::FieldSet& varied, std::span<const std::pair<int, int>> seeds,
                           bool has_finite_arguments) {
  return Sweep(flow, varied, has_finite_arguments).run(seeds);
}

}  // namespace shoal::transform
