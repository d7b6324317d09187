#include "lower/elements.hpp"

#include "ir/print.hpp"
#include "ir/stop_gradient.hpp"
#include "lower/noise.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

using ir::Interval;
using ir::no_value;
using ir::Op;
using ir::Value;

bool is_guarded(Interval needed) { return needed != Interval::everything(); }

Interval mapped(Interval needed, std::int64_t step, std::int64_t start) {
  if (!is_guarded(needed)) return needed;
  const auto [first, last] = std::minmax({start + step * needed.first, start + step * needed.last});
  return {first, last};
}

std::string describe(const Node& node) {
  if (node.kind == Node::Kind::read) return as_select(node).buffer->describe();
  const Node* inner = &node;
  while (inner->operands[0]) inner = inner->operands[0].get();
  return fmt::format("an expression of shape {}{}", ir::to_string(node.shape),
                     inner->kind == Node::Kind::read ? " on " + describe(*inner) : "");
}

[[noreturn]] void refuse_index(std::int64_t index, std::int64_t length, const Node& indexed, std::size_t axis) {
  fail(
      "index {} is outside axis {} of {}, where indices run from 0 to {}. An Index never counts from the end: narrow "
      "the range, or say what lies outside with periodic, clamped, mirrored or padded",
      index, axis, describe(indexed), length - 1);
}

}  // namespace

Place broadcast_place(const Place& place, const Shape& from, const Shape& to) {
  Place result;
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    const bool paired = axis + from.size() >= to.size() && from[axis + from.size() - to.size()] == to[axis];
    result.index[axis] = paired ? place.index[axis + from.size() - to.size()] : ir::Graph::zero;
    if (paired) result.needed[axis] = place.needed[axis + from.size() - to.size()];
  }
  return result;
}

std::size_t ElementLowering::Hash::operator()(const Request& request) const {
  std::size_t hash = std::hash<const Node*>{}(request.node);
  for (const Value index : request.place.index) hash = hash * 1000003 + static_cast<std::size_t>(index);
  return hash;
}

Value ElementLowering::value(const Node& node, const Place& place) {
  for (need(node, place); !pending_.empty();) {
    const Request request = pending_.back();
    const Value result = done_.contains(request) ? done_[request] : attempt(*request.node, request.place);
    if (result == no_value) continue;
    done_[request] = result;
    pending_.pop_back();
  }
  return done_.at({&node, place});
}

Value ElementLowering::target(const SelectNode& node, const Place& place) {
  target_ = &node;
  return value(node, place);
}

Value ElementLowering::need(const Node& node, const Place& place) {
  const auto found = done_.find({&node, place});
  if (found != done_.end()) return found->second;
  pending_.push_back({&node, place});
  return no_value;
}

Value ElementLowering::attempt(const Node& node, const Place& place) {
  switch (node.kind) {
    case Node::Kind::number:
    case Node::Kind::parameter: return scalar(node, node.type);
    case Node::Kind::loop_index: return graph_.affine(context_.iteration(node), node.stride, node.first);
    case Node::Kind::step: return graph_.variable(ir::step_variable);
    case Node::Kind::read:
    case Node::Kind::select: return select(as_select(node), place);
    case Node::Kind::apply:
      if (const auto stage = context_.stage_of(node))
        return graph_.load(*stage, node.type, indices_in(node.shape, place));
      return node.fused_operand >= 0 && contract_ ? fused(node, place) : apply(node, place);
    case Node::Kind::shift: return shift(node, place);
    case Node::Kind::boundary: return boundary(node, place);
    case Node::Kind::concatenate: return concatenate(node, place);
    case Node::Kind::reduce: return context_.reduced(node, indices_in(node.shape, place));
    case Node::Kind::reshape: return reshape(node, place);
    case Node::Kind::noise: return noise(node, place);
    case Node::Kind::position: break;
  }
  return row_major(place.index, node.shape, 0, node.shape.size());
}

Value ElementLowering::row_major(std::span<const Value> indices, const Shape& shape, std::size_t first,
                                 std::size_t end) {
  Value number = ir::Graph::zero;
  for (std::size_t axis = first; axis < end; ++axis)
    number = graph_.apply(Op::add, {graph_.affine(number, shape[axis], 0), indices[axis]});
  return number;
}

Value ElementLowering::noise(const Node& node, const Place& place) {
  const Value seed = need(*node.operands[0], {});
  if (seed == no_value) return no_value;
  return uniform_at(graph_, row_major(place.index, node.shape, 0, node.shape.size()), node.shape.count(), seed,
                    node.type);
}

// The host converts what it passes, so that a float kernel holds no double.
Value ElementLowering::scalar(const Node& node, DType type) {
  if (const auto entry = survey_.table_entry(node))
    return graph_.load(entry->first, type, std::array{graph_.integer(entry->second)});
  const std::optional<int> number = survey_.scalar_of(node);
  if (!number) return graph_.constant(ir::convert(node.bits, node.type, type), type);
  const ir::Argument argument{*number, Survey::type_of(node), type};
  auto place = std::ranges::find(program_.arguments, argument);
  if (place == program_.arguments.end()) place = program_.arguments.insert(place, argument);
  return graph_.leaf(Op::argument, type, place - program_.arguments.begin());
}

Value ElementLowering::apply(const Node& node, const Place& place) {
  if (node.op == Op::cast && node.operands[0]->kind == Node::Kind::parameter)
    return scalar(*node.operands[0], node.type);
  ir::Node result{.op = node.op, .type = node.type};
  for_each_child(node, [&](const NodePtr& operand) {
    result.in[result.arity++] = need(*operand, broadcast_place(place, node.shape, operand->shape));
  });
  if (std::ranges::count(result.operands(), no_value) > 0) return no_value;
  if (node.op == Op::guard) return ir::stop_gradient(graph_, result.in[0]);
  if (node.op != Op::checked) return graph_.make(result);
  return graph_.bound(Op::checked, result.in[0], 1, program_.site(ir::exponent_site));
}

Value ElementLowering::fused(const Node& node, const Place& place) {
  const auto at = [&](const NodePtr& operand) {
    return need(*operand, broadcast_place(place, node.shape, operand->shape));
  };
  const Node& product = *node.operands[static_cast<std::size_t>(node.fused_operand)];
  Value a = at(product.operands[0]);
  const Value b = at(product.operands[1]);
  Value c = at(node.operands[static_cast<std::size_t>(1 - node.fused_operand)]);
  if (a == no_value || b == no_value || c == no_value) return no_value;
  if (node.op == Op::sub) {
    Value& subtracted = node.fused_operand == 0 ? c : a;
    subtracted = graph_.apply(Op::neg, {subtracted});
  }
  return graph_.apply(Op::fma, {a, b, c});
}

Value ElementLowering::select(const SelectNode& node, const Place& place) {
  const Selection& selection = node.selection;
  Shape gathered;
  Place among_gathered;
  for (std::size_t axis = 0; axis < static_cast<std::size_t>(selection.gather_rank); ++axis) {
    const std::size_t own = axis + static_cast<std::size_t>(selection.gather_axis);
    gathered.push_back(node.shape[own]);
    among_gathered.index[axis] = place.index[own];
    among_gathered.needed[axis] = place.needed[own];
  }

  const Node& indexed = node.buffer ? node : *node.operands[0];
  Place source;
  for (std::size_t axis = 0; axis < node.source_shape().size(); ++axis) {
    const Pick& pick = selection.picks[axis];
    Value index = ir::Graph::zero;
    if (pick.subscript) {
      index = need(*pick.subscript, broadcast_place(among_gathered, gathered, pick.subscript->shape));
      if (index == no_value) return no_value;
      index = graph_.cast(index, DType::int64);
      if (!indexed.is_open(axis)) index = check(index, pick.length, indexed, axis);
    } else if (pick.axis >= 0) {
      index = place.index[static_cast<std::size_t>(pick.axis)];
      source.needed[axis] = mapped(place.needed[static_cast<std::size_t>(pick.axis)], pick.step, pick.start);
    }
    source.index[axis] = graph_.affine(index, pick.step, pick.start);
  }
  if (!node.buffer) return need(indexed, source);
  const Value load = graph_.load(survey_.number_of(*node.buffer), node.type, indices_in(node.source_shape(), source));
  return &node == target_ ? load : context_.as_it_was(node, load, box_);
}

std::vector<Value> ElementLowering::indices_in(const Shape& shape, const Place& place) {
  std::vector<Value> indices;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Value index = place.index[axis];
    const bool may_stray = is_guarded(place.needed[axis]) && !Interval::below(shape[axis]).contains(bounds_.of(index));
    indices.push_back(may_stray ? graph_.bound(Op::guard, index, shape[axis]) : index);
  }
  return indices;
}

Value ElementLowering::check(Value index, std::int64_t length, const Node& indexed, std::size_t axis) {
  const ir::Containment containment = ir::contains(graph_, box_, index, Interval::below(length));
  if (containment.verdict == ir::Containment::Verdict::inside) return index;
  if (containment.verdict == ir::Containment::Verdict::outside || length == 0) {
    refuse_index(containment.witness, length, indexed, axis);
  }
  const std::string site = fmt::format("axis {} of {}", axis, describe(indexed));
  return graph_.bound(Op::checked, index, length, program_.site(site));
}

Value ElementLowering::shift(const Node& node, Place place) {
  const auto axis = static_cast<std::size_t>(node.axis);
  const Node& source = *node.operands[0];
  Value& index = place.index[axis];
  Interval& needed = place.needed[axis];
  index = graph_.affine(index, 1, node.distance);
  needed = mapped(needed, 1, node.distance);
  if (source.is_open(axis)) return need(source, place);

  const std::int64_t length = source.shape[axis];
  if (!is_guarded(needed)) {
    index = check(index, length, source, axis);
  } else if (const Interval read = needed & bounds_.of(index); !Interval::below(length).contains(read)) {
    refuse_index(read.first < 0 ? read.first : read.last, length, source, axis);
  }
  return need(source, place);
}

Value ElementLowering::boundary(const Node& node, Place place) {
  const auto axis = static_cast<std::size_t>(node.axis);
  const std::int64_t length = node.shape[axis];
  const Value index = place.index[axis];
  if (node.outside == Outside::padded) {
    const Interval range = bounds_.of(index) & place.needed[axis];
    if (Interval::below(length).contains(range)) return need(*node.operands[0], place);
    const Value padding = need(*node.operands[1], {});
    place.needed[axis] = place.needed[axis] & Interval::below(length);
    if (padding == no_value || (range & place.needed[axis]).empty()) return padding;
    const Value inside = need(*node.operands[0], place);
    return inside == no_value ? no_value : graph_.apply(Op::select, {graph_.within(index, 0, length), inside, padding});
  }

  if (length == 0)
    fail("axis {} of {} is empty, so it has no cell to stand for what lies outside", axis, describe(node));
  // These stay even where they change nothing, so that a neighbour's flux has the same form as a cell's own.
  place.needed[axis] = Interval::everything();
  if (node.outside == Outside::periodic) {
    place.index[axis] = graph_.apply(Op::mod, {index, graph_.integer(length)});
  } else if (node.outside == Outside::clamped) {
    place.index[axis] =
        graph_.apply(Op::min, {graph_.apply(Op::max, {index, ir::Graph::zero}), graph_.integer(length - 1)});
  } else {
    const Value phase = graph_.apply(Op::mod, {index, graph_.integer(2 * length)});
    place.index[axis] = graph_.apply(Op::min, {phase, graph_.affine(phase, -1, 2 * length - 1)});
  }
  return need(*node.operands[0], place);
}

// Runs of axes with as many elements on both sides are paired, so that an axis which stays keeps its index as it is.
Value ElementLowering::reshape(const Node& node, const Place& place) {
  const Shape &outer = node.shape, &inner = node.operands[0]->shape;
  Place source;
  for (std::size_t from = 0, to = 0; from < outer.size() && to < inner.size();) {
    if (outer[from] == inner[to]) {
      source.index[to] = place.index[from];
      source.needed[to++] = place.needed[from++];
    } else if (outer[from] == 1 || inner[to] == 1) {
      ++(outer[from] == 1 ? from : to);
    } else {
      const std::size_t first_from = from, first_to = to;
      for (std::int64_t ours = outer[from++], theirs = inner[to++]; ours != theirs;)
        ours < theirs ? ours *= outer[from++] : theirs *= inner[to++];
      Value number = row_major(indices_in(outer, place), outer, first_from, from);
      for (std::size_t axis = to - 1; axis > first_to; --axis)
        std::tie(number, source.index[axis]) = divide(number, inner[axis]);
      source.index[first_to] = number;
    }
  }
  return need(*node.operands[0], source);
}

std::pair<Value, Value> ElementLowering::divide(Value index, std::int64_t length) {
  ir::Linear whole, rest = graph_.linear(index);
  for (const auto& [value, factor] : rest.terms) {
    if (factor % length == 0) whole.terms.push_back({value, factor / length});
  }
  rest.add(whole, -length);
  const Value dividend = graph_.sum(rest), divisor = graph_.integer(length);
  const Interval range = bounds_.of(dividend);
  if (const std::int64_t row = ir::floor_div(range.first, length); row == ir::floor_div(range.last, length))
    return {graph_.affine(graph_.sum(whole), 1, row), graph_.affine(dividend, 1, -row * length)};
  return {graph_.apply(Op::add, {graph_.sum(whole), graph_.apply(Op::floor_div, {dividend, divisor})}),
          graph_.apply(Op::mod, {dividend, divisor})};
}

Value ElementLowering::concatenate(const Node& node, const Place& place) {
  const auto axis = static_cast<std::size_t>(node.axis);
  const Value index = place.index[axis];
  const Interval range = bounds_.of(index) & place.needed[axis];
  std::vector<Value> pieces;
  std::int64_t start = 0;
  for (const NodePtr& piece : std::span(node.operands).first(2)) {
    const Interval own = Interval::below(piece->shape[axis]);
    if (!(range & own.shifted(start)).empty()) {
      Place inner = broadcast_place(place, node.shape, piece->shape);
      inner.index[axis] = graph_.affine(index, 1, -start);
      inner.needed[axis] = mapped(place.needed[axis], 1, -start) & own;
      pieces.push_back(need(*piece, inner));
    }
    start += own.count();
  }
  if (pieces.empty()) return graph_.constant({}, node.type);
  if (pieces.size() == 1 || pieces[0] == no_value) return pieces[0];
  if (pieces[1] == no_value) return no_value;
  const Value in_first = graph_.within(graph_.bound(Op::guard, index, start), 0, node.operands[0]->shape[axis]);
  return graph_.apply(Op::select, {in_first, pieces[0], pieces[1]});
}

}  // namespace shoal::detail
