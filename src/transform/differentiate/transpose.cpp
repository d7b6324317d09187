#include "transform/differentiate/transpose.hpp"

#include <ranges>
#include <utility>

namespace shoal::transform {
namespace {

using ir::Interval;
using ir::no_value;
using ir::Op;
using ir::Value;

/// Of all axes together. An index with more is transposed by a scatter.
constexpr std::size_t most_branches = 128;

/// Along one axis: some cells, and for each the point that read it, if `test` holds.
struct Branch {
  Interval cells;
  int coordinate = -1;
  Value point = no_value;
  Value test = no_value;
};

/// The one coordinate in an index, if nothing else is in it.
std::optional<int> sole_coordinate(const ir::Node& index) {
  if (!std::has_single_bit(index.uses) || (index.uses & ir::uses_coordinates) == 0) return {};
  return std::countr_zero(index.uses);
}

/// The inverse of an index over `box`, in terms of `cell`. Empty if it has no simple one.
std::vector<Branch> invert(ir::Graph& graph, Value index, const ir::Box& box, Value cell) {
  if (const auto fixed = graph.as_integer(index)) return {{{*fixed, *fixed}}};
  const ir::Node& node = graph[index];
  const std::optional<int> axis = sole_coordinate(node);
  if (!axis) return {};
  const Interval range = box[*axis], image = ir::Bounds(graph, box).of(index);
  if (const auto stride = graph.stride(index, *axis)) {
    if (std::abs(*stride) != 1) return {};
    return {{image, *axis, graph.affine(cell, *stride, -*stride * graph.linear(index).constant)}};
  }

  const std::vector<ir::Piece> pieces = ir::pieces_of(graph, index, *axis, range);
  const std::int64_t divisor = node.arity == 2 ? graph.as_integer(node.in[1]).value_or(0) : 0;
  const bool divides_offset = divisor > 0 && graph.stride(node.in[0], *axis) == 1 && pieces.size() != 1;
  const std::int64_t offset = divides_offset ? graph.linear(node.in[0]).constant : 0;
  const auto branch_to = [&](Value point, bool is_always_inside) {
    return Branch{image, *axis, point, is_always_inside ? no_value : graph.within(point, range.first, range.end())};
  };
  std::vector<Branch> branches;
  if (divides_offset && node.op == Op::mod && Interval::below(divisor).contains(range)) {
    branches = {
        branch_to(graph.apply(Op::mod, {graph.affine(cell, 1, -offset), node.in[1]}), range.count() == divisor)};
  } else if (divides_offset && node.op == Op::floor_div && std::cmp_less_equal(divisor, most_branches)) {
    for (std::int64_t rest = 0; rest < divisor; ++rest)
      branches.push_back(
          branch_to(graph.affine(cell, divisor, rest - offset), range.count() == divisor * image.count()));
  } else {
    for (const ir::Piece& piece : pieces)
      branches.push_back({piece.range.shifted(piece.value), *axis, graph.affine(cell, 1, -piece.value)});
  }
  return branches;
}

/// The branches of each index, or nothing if some has none.
std::optional<std::vector<std::vector<Branch>>> invert_all(Dataflow& flow, const ir::Node& load, const ir::Box& box) {
  ir::Graph& graph = flow.program.graph;
  const Dataflow::Vertex& field = flow[load.id()];
  std::vector<std::vector<Branch>> inverse;
  std::size_t count = 1;
  ir::Uses taken = 0;
  for (std::size_t at = 0; at < load.arity; ++at) {
    std::vector<Branch> branches = invert(graph, load.in[at], box, graph.variable(field.axes[at]));
    count *= branches.size();
    if (count == 0 || count > most_branches || (taken & graph[load.in[at]].uses) != 0) return {};
    taken |= graph[load.in[at]].uses;
    for (Branch& branch : branches) {
      if (field.has_shape)
        branch.cells = branch.cells & Interval::below(flow.program.field(load.id()).layout.shape[at]);
    }
    std::erase_if(branches, [](const Branch& branch) { return branch.cells.empty(); });
    inverse.push_back(std::move(branches));
  }
  return inverse;
}

/// The runs at which an index stays at its least, moves, and stays at its most; or else all of the axis.
std::vector<Interval> runs_of_clamp(ir::Graph& graph, Value index, ir::Box box, int axis) {
  const Interval whole = box[axis];
  const auto stays_over = [&](Interval run) {
    box[axis] = run;
    return ir::Bounds(graph, box).of(index).is_point();
  };
  // The field's own first and last cell stay with the middle.
  const auto repeats = [&](const auto& stays) {
    const auto counts = std::views::iota(std::int64_t{1}, whole.count());
    return static_cast<std::int64_t>(std::ranges::partition_point(counts, stays) - counts.begin());
  };
  const std::int64_t low = repeats([&](std::int64_t more) { return stays_over({whole.first, whole.first + more}); });
  const std::int64_t high = repeats([&](std::int64_t more) { return stays_over({whole.last - more, whole.last}); });
  const Interval middle = box[axis] = {whole.first + low, whole.last - high};
  if (middle.empty() || !graph.stride(ir::Bounds(graph, box).specialize(index), axis)) return {whole};
  return {{whole.first, middle.first - 1}, middle, {middle.end(), whole.last}};
}

class Gatherer {
 public:
  Gatherer(Dataflow& flow, Cotangents& algebra, const std::vector<int>& axes, const Cotangent& term)
      : flow_(flow), graph_(flow.program.graph), algebra_(algebra), axes_(axes), term_(term) {}

  /// Adds a term for each choice of one branch along each axis from `at` on.
  void gather(std::span<const std::vector<Branch>> inverse, std::size_t at, ir::Box box, ir::Graph::Substitution points,
              Value test) {
    if (at == inverse.size()) return add(box, points, test);
    for (const Branch& branch : inverse[at]) {
      box[axes_[at]] = branch.cells;
      if (branch.coordinate >= 0) {
        const bool stays = branch.point == graph_.variable(branch.coordinate);
        points[static_cast<std::size_t>(branch.coordinate)] = stays ? no_value : branch.point;
      }
      gather(inverse, at + 1, box, points, algebra_.both(test, branch.test));
    }
  }

  std::vector<Cotangent> terms;

 private:
  void add(const ir::Box& box, const ir::Graph::Substitution& points, Value test) {
    Cotangent& term = terms.emplace_back(term_);
    term.box = box;
    if (points != ir::Graph::no_substitution()) {
      term.value = algebra_.masked(term_);
      term.mask = no_value;
      term.masks_zeros = false;
      const ir::Node& value = graph_[term.value];
      if (value.op != Op::load && (value.uses & ir::uses_coordinates) != 0)
        term.value = flow_.add_formula(term.value, true);
      graph_.substitute({&term.value, 1}, points);
    }
    term.mask = algebra_.both(test, term.mask);
  }

  Dataflow& flow_;
  ir::Graph& graph_;
  Cotangents& algebra_;
  const std::vector<int>& axes_;
  const Cotangent& term_;
};

/// The coordinates that can be told from a sum: each term outweighs all the lesser ones, as the digits of a number do.
ir::Uses told_by(const ir::Graph& graph, ir::Linear sum, const ir::Box& box) {
  std::erase_if(sum.terms, [&](const auto& term) { return (graph[term.value].uses & ir::uses_coordinates) == 0; });
  std::ranges::sort(sum.terms, {}, [](const ir::Linear::Term& term) { return std::abs(term.factor); });
  ir::Uses told = 0;
  std::int64_t lesser = 0;
  for (const auto& [value, factor] : sum.terms) {
    if (graph[value].op != Op::variable || std::abs(factor) <= lesser) return 0;
    lesser += std::abs(factor) * (box[graph[value].id()].count() - 1);
    told |= graph[value].uses;
  }
  return told;
}

/// Whether each point of the box reads a cell of its own, inside the field.
bool is_injective(ir::Program& program, Value load, const ir::Box& box) {
  ir::Graph& graph = program.graph;
  ir::Bounds bounds(graph, box);
  const auto is_inside = [&](std::size_t at) {
    return Interval::below(program.field_of(load).layout.shape[at]).contains(bounds.of(graph[load].in[at]));
  };
  ir::Uses unplaced = graph[load].uses & ir::uses_coordinates;
  for (std::size_t at = 0; at < graph[load].arity; ++at) {
    Value index = graph[load].in[at];
    if (!is_inside(at)) continue;
    // A change of shape reads at a quotient and its remainder, which together tell the dividend.
    for (std::size_t later = at + 1; later < graph[load].arity; ++later) {
      const ir::Node& other = graph[graph[load].in[later]];
      if (graph[index].op == Op::floor_div && other.op == Op::mod && other.in == graph[index].in && is_inside(later))
        index = graph[index].in[0];
    }
    unplaced &= ~told_by(graph, graph.linear(index), box);
  }
  return unplaced == 0;
}

}  // namespace

std::vector<std::pair<Value, Cotangent>> cut_at_clamps(Dataflow& flow, Value load, const Cotangent& term) {
  ir::Graph& graph = flow.program.graph;
  const ir::Node node = graph[load];
  std::vector<std::pair<Value, Cotangent>> parts{{load, term}};
  if (invert_all(flow, node, term.box)) return parts;
  for (const Value index : node.operands()) {
    const std::optional<int> axis = sole_coordinate(graph[index]);
    if (!axis) continue;
    const std::vector<Interval> runs = runs_of_clamp(graph, index, term.box, *axis);
    for (const auto& [whole, of_whole] : std::exchange(parts, {})) {
      for (const Interval run : runs) {
        Cotangent part = of_whole;
        part.box[*axis] = run & of_whole.box[*axis];
        if (part.box.points() > 0) parts.emplace_back(ir::Bounds(graph, part.box).specialize(whole), part);
      }
    }
  }
  return parts;
}

Transposed transpose(Dataflow& flow, Cotangents& algebra, Value load, Cotangent term) {
  const ir::Node& node = flow.program.graph[load];
  if (const auto inverse = invert_all(flow, node, term.box)) {
    Gatherer gatherer(flow, algebra, flow[node.id()].axes, term);
    gatherer.gather(*inverse, 0, {}, ir::Graph::no_substitution(), no_value);
    return {std::move(gatherer.terms)};
  }
  ir::Stage stage{.box = term.box, .target = load, .value = algebra.total(term, term.box)};
  if (!is_injective(flow.program, load, term.box)) {
    stage.kind = ir::Stage::Kind::scatter;
    stage.combine = Op::add;
  }
  return {.added = stage};
}

Cotangent unbroadcast(Dataflow& flow, Cotangents& algebra, Value load, Cotangent term) {
  ir::Graph& graph = flow.program.graph;
  const ir::Uses kept = graph[load].uses & ir::uses_coordinates;
  ir::Stage sum{.kind = ir::Stage::Kind::reduce, .box = term.box, .combine = Op::add};
  ir::Graph::Substitution fixed = ir::Graph::no_substitution();
  for (int axis = 0; axis < ir::max_coordinates; ++axis) {
    if ((kept & ir::bit(axis)) != 0) continue;
    if (!term.box[axis].is_point()) {
      sum.folded |= ir::bit(axis);
    } else if (graph[term.value].varies_with(axis) || (term.mask != no_value && graph[term.mask].varies_with(axis))) {
      fixed[static_cast<std::size_t>(axis)] = graph.integer(term.box[axis].first);
    }
    if (term.box[axis].is_point()) sum.box[axis] = {};
    term.box[axis] = {};
  }
  if (fixed != ir::Graph::no_substitution()) {
    std::array roots{term.value, term.mask};
    graph.substitute(roots, fixed);
    std::tie(term.value, term.mask) = std::tuple_cat(roots);
  }
  if (sum.folded == 0) return term;

  sum.value = graph.cast(algebra.masked(term), DType::float64);
  sum.target = flow.program.temporary_over(sum.box, ir::variables_in(kept), graph[load].type, "adjoint");
  flow.add_store(sum);
  return {.value = sum.target, .box = term.box, .scale = term.scale, .is_negated = term.is_negated};
}

}  // namespace shoal::transform
