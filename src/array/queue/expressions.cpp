#include "array/queue/expressions.hpp"

#include <unordered_map>

#include "array/queue/queue.hpp"
#include "array/queue/submit.hpp"
#include "lower/survey.hpp"

namespace shoal::queue {
namespace {

using detail::Node;
using ir::Op;

constexpr int most_nodes = 1024, deepest_node = 256;

struct Declined {};

void require(bool holds) {
  if (!holds) throw Declined();
}

/// A node's values. A shift with no boundary has none near an edge, so they cover a part of its shape.
struct Part {
  Term values;
  Steps first{};

  [[nodiscard]] std::int64_t end(std::size_t axis) const { return first[axis] + values.array.shape[axis]; }

  void narrow(std::size_t axis, std::int64_t from, std::int64_t to) {
    require(first[axis] <= from && from < to && to <= end(axis));
    values.array.offset += (from - first[axis]) * values.array.steps[axis];
    values.array.shape[axis] = to - from;
    first[axis] = from;
  }

  [[nodiscard]] const Term& all_of(const Shape& shape) const {
    require(values.array.shape == shape);
    return values;
  }
};

Strided elements_of(const std::shared_ptr<detail::Buffer>& buffer) {
  require(&buffer->backend == &device() && !buffer->pinned() && buffer->layout.shape.count() > 0);
  Strided elements = Strided::of(Store::on(buffer));
  require(!elements.store->is_visible());
  return elements;
}

Strided as_array(const Term& term) {
  if (term.is_array()) return term.array;
  Strided array = Strided::empty(term.type, {});
  assign(array, term);
  return array;
}

Strided selected(const Part& source, const detail::Selection& selection) {
  require(!detail::is_symbolic(selection) && selection.shape.count() > 0);
  const Strided whole = as_array(source.values);
  Strided part{whole.store, whole.offset, selection.shape};
  for (std::size_t axis = 0; axis < whole.shape.size(); ++axis) {
    const detail::Pick& pick = selection.picks[axis];
    const std::int64_t last = pick.start + (pick.axis >= 0 ? pick.step * (selection.shape[pick.axis] - 1) : 0);
    require(std::min(pick.start, last) >= source.first[axis] && std::max(pick.start, last) < source.end(axis));
    part.offset += (pick.start - source.first[axis]) * whole.steps[axis];
    if (pick.axis >= 0) part.steps[pick.axis] = pick.step * whole.steps[axis];
  }
  return part;
}

class Translation {
 public:
  const Part& of(const Node& node) {
    if (const auto found = done_.find(&node); found != done_.end()) return found->second;
    require(std::ssize(done_) < most_nodes && ++depth_ < deepest_node && node.shape.count() > 0);
    Part part = translate(node);
    --depth_;
    return done_.emplace(&node, std::move(part)).first->second;
  }

 private:
  Part translate(const Node& node) {
    switch (node.kind) {
      case Node::Kind::number:
      case Node::Kind::parameter:
        return {cast({detail::Survey::value_of(node), detail::Survey::type_of(node)}, node.type)};
      case Node::Kind::read: return {selected({elements_of(as_select(node).buffer)}, as_select(node).selection)};
      case Node::Kind::select: return {selected(of(*node.operands[0]), as_select(node).selection)};
      case Node::Kind::apply: return applied(node);
      case Node::Kind::shift:
      case Node::Kind::boundary: return shifted(node, {});
      case Node::Kind::concatenate: return {joined(node)};
      case Node::Kind::reduce: return {reduced(node)};
      default: throw Declined();
    }
  }

  Part applied(const Node& node) {
    require(node.op == Op::cast || node.op == Op::select || node.op >= Op::add);
    const bool fuses = node.fused_operand >= 0;
    const Node& product = fuses ? *node.operands[node.fused_operand] : node;
    const std::array operands{product.operands[0].get(), product.operands[1].get(),
                              node.operands[fuses ? 1 - node.fused_operand : 2].get()};
    std::array<Part, 3> parts;
    Part result;
    for (std::size_t at = 0; at < 3 && operands[at] != nullptr; ++at) parts[at] = of(*operands[at]);
    for (std::size_t back = 1; back <= node.shape.size(); ++back) {
      std::int64_t& first = result.first[node.shape.size() - back];
      std::int64_t end = node.shape[node.shape.size() - back];
      const auto for_each_that_runs_along = [&](const auto& visit) {
        for (std::size_t at = 0; at < 3 && operands[at] != nullptr; ++at) {
          const Shape& shape = operands[at]->shape;
          if (back <= shape.size() && shape[shape.size() - back] > 1) visit(parts[at], shape.size() - back);
        }
      };
      for_each_that_runs_along([&](const Part& part, std::size_t axis) {
        first = std::max(first, part.first[axis]);
        end = std::min(end, part.end(axis));
      });
      for_each_that_runs_along([&](Part& part, std::size_t axis) { part.narrow(axis, first, end); });
    }
    if (fuses && node.op == Op::sub) {
      Term& subtracted = parts[node.fused_operand == 0 ? 2 : 0].values;
      subtracted = map(Op::neg, node.type, {&subtracted});
    }
    const Term *a = &parts[0].values, *b = &parts[1].values, *c = &parts[2].values;
    // A GPU's own library must give these.
    require(!ir::is_library_call(node.op) || !node.shape.empty());
    result.values = operands[2] != nullptr   ? map(fuses ? Op::fma : node.op, node.type, {a, b, c})
                    : operands[1] != nullptr ? map(node.op, node.type, {a, b})
                                             : map(node.op, node.type, {a});
    return result;
  }

  /// Element i is that of the node at i + `distance`, which is 0 along the axes that have no boundary.
  Part shifted(const Node& node, Steps distance) {
    if (node.kind != Node::Kind::shift && node.kind != Node::Kind::boundary) return of(node);
    const Node& source = *node.operands[0];
    const auto axis = static_cast<std::size_t>(node.axis);
    const std::int64_t length = node.shape[axis];
    require(++depth_ < deepest_node);
    const std::int64_t outside = node.kind == Node::Kind::boundary ? std::exchange(distance[axis], 0) : 0;
    if (node.kind == Node::Kind::shift && source.is_open(axis)) distance[axis] += node.distance;
    Part part = shifted(source, distance);
    --depth_;
    if (node.kind == Node::Kind::shift && !source.is_open(axis)) {
      part.first[axis] -= node.distance;
      part.narrow(axis, std::max<std::int64_t>(part.first[axis], 0), std::min(part.end(axis), length));
    } else if (outside != 0) {
      constexpr std::array rules{Outside::wrap, Outside::wrap, Outside::edge, Outside::symmetric, Outside::constant};
      require(part.values.array.shape[axis] == length);
      const Term padding = node.operands[1] ? of(*node.operands[1]).values : Term();
      const auto moved =
          window(part.values.array, node.axis, outside, length, rules[static_cast<int>(node.outside)], padding);
      require(moved.has_value());
      part.values = *moved;
    }
    return part;
  }

  Strided joined(const Node& node) {
    const Part whole{Strided::empty(node.type, node.shape)};
    const auto axis = static_cast<std::size_t>(node.axis);
    std::int64_t first = 0;
    for (const detail::NodePtr& piece : std::span(node.operands).first(2)) {
      Part place = whole;
      place.narrow(axis, first, first + piece->shape[axis]);
      assign(place.values.array, of(*piece).all_of(piece->shape));
      first += piece->shape[axis];
    }
    return whole.values.array;
  }

  Term reduced(const Node& node) {
    const Node& terms = *node.operands[0];
    // The order of a floating-point sum may follow its loads.
    require(node.divisor == 1 && (node.op != Op::add || !ir::is_float(node.type)));
    const std::optional<int> axis = node.axis >= 0 ? std::optional(node.axis) : std::nullopt;
    std::optional<Term> result = reduce(node.op, as_array(of(terms).all_of(terms.shape)), axis);
    require(result && result->type == node.type);
    return *result;
  }

  std::unordered_map<const Node*, Part> done_;
  int depth_ = 0;
};

/// Instructions that are queued meanwhile belong to a line.
class AtLine {
 public:
  explicit AtLine(const ir::Origin& origin) { line_of_statement = {origin.file, origin.line}; }
  AtLine(const AtLine&) = delete;
  AtLine& operator=(const AtLine&) = delete;
  ~AtLine() { line_of_statement = {}; }
};

}  // namespace

bool queue_assignment(const detail::Event& statement) try {
  const AtLine line(statement.origin);
  const detail::SelectNode& target = as_select(*statement.target);
  const Strided to = selected({elements_of(target.buffer)}, target.selection);
  const Term values = Translation().of(*statement.value).all_of(statement.value->shape);
  // A new array, as copy() makes, needs no memory unless it outlives the queue.
  const bool is_new = target.buffer->version() == 0 && to.store->uses == 0 && to.store->views == 1;
  if (is_new && detail::is_whole(target.selection, target.buffer->layout.shape)) {
    to.store->make_blank();
  } else if (to.store->uses == 0) {
    note_held_bytes(target.buffer->version() == 0 ? to.store->bytes() : 0);
  }
  return assign(to, values);
} catch (const Declined&) {
  return false;
}

bool queue_swap(const std::shared_ptr<detail::Buffer>& a, const std::shared_ptr<detail::Buffer>& b) try {
  const Strided first = elements_of(a), second = elements_of(b);
  const Strided held = Strided::of(new Store(first.type(), first.store->frame));
  assign(held, first);
  assign(first, second);
  return assign(second, held);
} catch (const Declined&) {
  return false;
}

}  // namespace shoal::queue
