#include "ir/dependence.hpp"

#include <numeric>

namespace shoal::ir {
namespace {

/// Past this, sums of intervals could overflow, and nothing is claimed.
constexpr Interval tractable{-(std::int64_t{1} << 58U), std::int64_t{1} << 58U};

/// The values that a difference of two indices can take: those in `range` that are `residue` modulo `modulus`.
struct Gap {
  Interval range;
  std::int64_t residue = 0;
  std::int64_t modulus = 0;
  bool known = true;

  void add(Interval term, std::int64_t factor) {
    known = known && tractable.contains(factor) &&
            Interval{tractable.first / std::abs(factor), tractable.last / std::abs(factor)}.contains(term) &&
            tractable.contains(range);
    if (!known) return;
    range.first += std::min(term.first * factor, term.last * factor);
    range.last += std::max(term.first * factor, term.last * factor);
    if (term.is_point()) {
      residue += term.first * factor;
    } else {
      modulus = std::gcd(modulus, factor);
    }
  }

  [[nodiscard]] bool may_be_zero() const {
    return !known || (range.contains(0) && (modulus == 0 || residue % modulus == 0));
  }

  /// Whether it can be a multiple of `unit` other than 0.
  [[nodiscard]] bool may_be_multiple(std::int64_t unit, std::int64_t most) const {
    if (!known || !tractable.contains(unit)) return true;
    unit = std::abs(unit);
    const Interval multiples =
        Interval{ceil_div(range.first, unit), floor_div(range.last, unit)} & Interval{-most, most};
    return !multiples.empty() && multiples != Interval{0, 0} && residue % std::gcd(modulus, unit) == 0;
  }
};

class Pair {
 public:
  Pair(Graph& graph, const Access& a, const Access& b, Uses shared)
      : graph_(graph),
        a_(graph, a.box),
        b_(graph, b.box),
        shared_(shared | uses_arguments | bit(step_variable) | bit(pass_variable)) {}

  /// a - b, where terms in the shared variables cancel; `ignored` is left out of both.
  Gap gap(Value a, Value b, Value ignored = no_value) {
    Linear first = graph_.linear(a);
    Linear second = graph_.linear(b);
    for (const Linear::Term& term : std::vector(second.terms)) {
      if (!is_shared(term.value) || first.factor_of(term.value) == 0) continue;
      first.add({.terms = {term}}, -1);
      second.add({.terms = {term}}, -1);
    }
    Gap result;
    result.add({first.constant, first.constant}, 1);
    result.add({second.constant, second.constant}, -1);
    for (const auto& [value, factor] : first.terms) {
      if (value != ignored) result.add(a_.of(value), factor);
    }
    for (const auto& [value, factor] : second.terms) {
      if (value != ignored) result.add(b_.of(value), -factor);
    }
    return result;
  }

  bool are_apart(Value a, Value b) { return (a_.of(a) & b_.of(b)).empty() || !gap(a, b).may_be_zero(); }

  /// Whether the indices differ whenever `axis` does, by up to `most`.
  bool separate(Value a, Value b, int axis, std::int64_t most) {
    const auto stride = graph_.stride(a, axis);
    if (stride && *stride != 0 && stride == graph_.stride(b, axis)) {
      return !gap(a, b, graph_.variable(axis)).may_be_multiple(*stride, most);
    }
    return a == b && is_rotation(a, axis, most);
  }

 private:
  [[nodiscard]] bool is_shared(Value value) const { return (graph_[value].uses & ~(shared_ | uses_check)) == 0; }

  /// (i + c) % n takes each value once in any n steps of i.
  bool is_rotation(Value index, int axis, std::int64_t most) {
    const Linear linear = graph_.linear(index);
    if (linear.terms.size() != 1) return false;
    const Node& node = graph_[linear.terms[0].value];
    if (node.op != Op::mod || (node.uses & ~(shared_ | bit(axis))) != 0) return false;
    const auto period = graph_.as_integer(node.in[1]);
    const auto stride = graph_.stride(node.in[0], axis);
    return period && stride && *period > most && tractable.contains(*stride) && std::gcd(*stride, *period) == 1;
  }

  Graph& graph_;
  Bounds a_;
  Bounds b_;
  Uses shared_;
};

/// An index that fails its check reaches no element that matters, so the check can be looked through.
Value unchecked(Graph& graph, Value index) {
  if ((graph[index].uses & uses_check) == 0) return index;
  graph.rewrite({&index, 1}, [&](Value old, Value rebuilt) {
    return graph[old].op == Op::checked && graph[rebuilt].op == Op::checked ? graph[rebuilt].in[0] : rebuilt;
  });
  return index;
}

/// Whether `holds` for the two indices along some axis of the one field.
template <class Test>
bool along_some_axis(Graph& graph, const Access& a, const Access& b, Test holds) {
  for (std::size_t axis = 0; axis < graph[a.element].arity; ++axis) {
    if (holds(unchecked(graph, graph[a.element].in[axis]), unchecked(graph, graph[b.element].in[axis]))) return true;
  }
  return false;
}

}  // namespace

bool may_overlap(Program& program, const Access& a, const Access& b, Uses shared) {
  Graph& graph = program.graph;
  if (graph[a.element].id() != graph[b.element].id()) {
    const int group = program.field_of(a.element).alias_group;
    return group >= 0 && group == program.field_of(b.element).alias_group;
  }
  Pair pair(graph, a, b, shared);
  return !along_some_axis(graph, a, b, [&](Value i, Value j) { return pair.are_apart(i, j); });
}

bool may_collide(Program& program, const Access& a, const Access& b, Uses shared, int axis) {
  Graph& graph = program.graph;
  const std::int64_t most = (a.box[axis] | b.box[axis]).count() - 1;
  if (most == 0 || !may_overlap(program, a, b, shared)) return false;
  if (graph[a.element].id() != graph[b.element].id()) return true;
  Pair pair(graph, a, b, shared);
  return !along_some_axis(graph, a, b, [&](Value i, Value j) { return pair.separate(i, j, axis, most); });
}

bool disturbs(Program& program, const Stage& writer, Value element, const Box& box) {
  const bool is_same_point = element == writer.target && writer.kind == Stage::Kind::assign &&
                             (writer.box == box || program.writes_own_cell(writer));
  return !is_same_point && may_overlap(program, {writer.target, writer.box}, {element, box}, uses_counters);
}

bool meet_only_pointwise(Program& program, const Stage& first, const Stage& second) {
  const auto disturbs_a_read = [&](const Stage& writer, const Stage& reader) {
    return std::ranges::any_of(program.reads(reader),
                               [&](Value load) { return disturbs(program, writer, load, reader.box); });
  };
  return !disturbs(program, first, second.target, second.box) && !disturbs_a_read(first, second) &&
         !disturbs_a_read(second, first);
}

bool is_scan(Program& program, const Stage& loop) {
  std::vector<const Stage*> stores;
  bool fits = true;
  for_each_stage(std::span(&loop, 1), [&](const Stage& stage) {
    if (stage.kind == Stage::Kind::repeat && stage.limit == no_field) return;
    stores.push_back(&stage);
    fits = fits && stage.kind == Stage::Kind::assign && stage.box.has_points_of(stores[0]->box);
  });
  if (!fits) return false;
  for (const Stage* other : stores) {
    std::vector<Value> touched = program.reads(*other);
    touched.push_back(other->target);
    for (const Stage* writer : stores) {
      for (const Value element : touched) {
        for (int axis = 0; axis < max_coordinates; ++axis) {
          if (may_collide(program, {writer->target, writer->box}, {element, other->box}, bit(axis) - 1, axis))
            return false;
        }
      }
    }
  }
  return !stores.empty();
}

}  // namespace shoal::ir
