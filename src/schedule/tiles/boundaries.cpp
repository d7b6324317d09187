#include "schedule/tiles/boundaries.hpp"

#include <map>

namespace shoal::schedule {
namespace {

using ir::Box;
using ir::Interval;
using ir::Op;
using ir::Value;

/// Bounds the time spent on planning and compiling.
constexpr std::size_t most_cases = 40'000;

/// A load's offsets along one axis.
struct Course {
  int axis;
  std::vector<ir::Piece> pieces;

  /// Whether no offset holds for long, as when a coarser grid is read.
  [[nodiscard]] bool drifts() const {
    constexpr std::int64_t shortest_run = 3;
    return std::ssize(pieces) > shortest_run &&
           std::ranges::all_of(pieces, [](const ir::Piece& piece) { return piece.range.count() < shortest_run; });
  }
};

class Resolver {
 public:
  Resolver(ir::Program& program, Chain& chain)
      : program_(program),
        graph_(program.graph),
        chain_(chain),
        frame_(chain.frame),
        taps_(program),
        is_needed_(chain.fields.size()) {}

  void run() {
    const int drafted = chain_.size();
    for (const Chain::Output& output : chain_.outputs) need(output.field, output.cells);
    for (const Chain::Sink& sink : chain_.sinks) need(sink.field, sink.cells);
    for (int field = drafted; field-- > 0;) {
      if (chain_[field].is_input()) continue;
      const Value value = is_needed_[field] ? resolve(chain_[field].value, Box(chain_[field].needed)) : ir::no_value;
      chain_.fields[field].value = value;
    }
    // What one step needs of an array, the step before must make: all of it.
    for (const Chain::Output& output : chain_.outputs) {
      if (output.input >= 0) chain_.fields[output.input].needed = output.cells;
    }
    put_inputs_first(drafted);
  }

 private:
  void need(int field, const Box& box) {
    chain_.fields[field].needed = is_needed_[field] ? hull(chain_[field].needed, box) : box;
    is_needed_[field] = true;
  }

  void put_inputs_first(int drafted) {
    const int added = chain_.size() - drafted;
    const auto number = [&](int field) { return field < drafted ? field + added : field - drafted; };
    std::rotate(chain_.fields.begin(), chain_.fields.begin() + drafted, chain_.fields.end());
    for (Chain::Field& field : chain_.fields) {
      graph_.rewrite({&field.value, 1}, [&](Value old, Value rebuilt) {
        if (!loads_field(graph_[old])) return rebuilt;
        return graph_.load(as_load_id(number(field_of(graph_[old]))), graph_[old].type, graph_[old].operands());
      });
    }
    for (Chain::Output& output : chain_.outputs) {
      output.field = number(output.field);
      if (output.input >= 0) output.input = number(output.input);
    }
    for (Chain::Sink& sink : chain_.sinks) sink.field = number(sink.field);
  }

  /// The test for `run`, left open at an end of `whole` so that cells beyond it don't count as a boundary.
  Value inside(int axis, Interval run, Interval whole) {
    if (run.contains(whole)) return graph_.truth(true);
    return graph_.within(graph_.variable(axis), run.first <= whole.first ? -beyond_any_axis : run.first,
                         run.last >= whole.last ? beyond_any_axis : run.end());
  }

  Value resolve(Value value, const Box& box) {
    const ir::Uses uses = graph_[value].uses;
    if ((uses & (ir::uses_coordinates | ir::uses_memory)) == 0) return value;
    std::vector<std::int64_t> key{value};
    for (int axis = 0; axis < frame_.rank; ++axis) key.insert(key.end(), {box[axis].first, box[axis].last});
    if (const auto known = resolved_.find(key); known != resolved_.end()) return known->second;
    if (resolved_.size() > most_cases) throw NoTile{"the code for its boundaries is too long"};
    return resolved_[key] = resolve_anew(value, box);
  }

  Value resolve_anew(Value value, const Box& box) {
    ir::Node node = graph_[value];
    if (node.op == Op::load) return loads_field(node) ? resolve_field_load(node, box) : resolve_array_load(node, box);
    if (const std::optional<int> axis = ir::sole_axis(node); axis && node.type == DType::boolean) {
      const std::vector<ir::Piece>& runs = taps_.pieces(value, *axis, box[*axis]);
      Value test = graph_.truth(false);
      for (const ir::Piece& run : runs) {
        if (run.value != 0) test = graph_.apply(Op::bit_or, {test, inside(*axis, run.range, box[*axis])});
      }
      if (!runs.empty()) return test;
    }
    if (node.op == Op::select) {
      const Value test = resolve(node.in[0], box);
      if (const auto outcome = graph_.as_integer(test)) return resolve(node.in[*outcome != 0 ? 1 : 2], box);
      const Box taken = taps_.narrowed(box, test, true), other = taps_.narrowed(box, test, false);
      if (taken.points() == 0 || other.points() == 0) return resolve(node.in[taken.points() > 0 ? 1 : 2], box);
      const Value yes = resolve(node.in[1], taken);
      return graph_.apply(Op::select, {test, yes, resolve(node.in[2], other)});
    }
    for (std::size_t at = 0; at < node.arity; ++at) node.in[at] = resolve(node.in[at], box);
    return graph_.make(node);
  }

  /// The offsets of `index` from `base` plus the coordinate, if they are few and short.
  std::optional<Course> course_of(Value index, int axis, Interval range, std::int64_t base, bool may_wrap) {
    if ((graph_[index].uses & ~ir::bit(axis)) != 0) return {};
    Course course{axis, {}};
    for (ir::Piece piece : taps_.pieces(index, axis, range)) {
      piece.value = frame_.shortest(axis, piece.value - base);
      const std::int64_t distance = std::abs(piece.value);
      const std::int64_t around = frame_.extent[axis] - distance;
      // A read that is nearer the other way round the axis is taken for a periodic one.
      if (may_wrap && !frame_.wraps[axis] && distance > 2 && around > 0 && around < distance &&
          around <= ir::longest_offset) {
        throw NeedsWrap{axis};
      }
      if (distance > ir::longest_offset) return {};
      if (course.pieces.empty() || course.pieces.back().value != piece.value) course.pieces.push_back(piece);
      course.pieces.back().range.last = piece.range.last;
    }
    return course.pieces.empty() ? std::optional<Course>() : course;
  }

  /// Selects among the taps of `field` that the courses give, one axis after another. The longest run needs no test.
  Value select_tap(int field, std::span<const Course> courses, const Box& box, Offset offset = {}) {
    if (courses.empty()) {
      need(field, frame_.moved(box, offset));
      return frame_.tap(graph_, field, chain_[field].type, offset);
    }
    const int axis = courses[0].axis;
    const auto tap_for = [&](const ir::Piece& piece) {
      Box part = box;
      part[axis] = piece.range;
      offset[axis] = static_cast<int>(piece.value);
      return select_tap(field, courses.subspan(1), part, offset);
    };
    const std::vector<ir::Piece>& runs = courses[0].pieces;
    const ir::Piece& longest =
        *std::ranges::max_element(runs, {}, [](const ir::Piece& run) { return run.range.count(); });
    Value value = tap_for(longest);
    for (const ir::Piece& run : runs) {
      if (&run != &longest) value = graph_.apply(Op::select, {inside(axis, run.range, box[axis]), tap_for(run), value});
    }
    return value;
  }

  Value resolve_field_load(const ir::Node& load, const Box& box) {
    std::vector<Course> courses;
    for (const int axis : frame_.axes()) {
      const auto course = course_of(load.in[static_cast<std::size_t>(axis)], axis, box[axis], 0, true);
      if (!course) {
        throw NoTile{"along axis " + std::to_string(axis) + ", an array that the step writes is read further than " +
                     std::to_string(ir::longest_offset) + " cells away, or at a distance that varies"};
      }
      courses.push_back(*course);
    }
    return select_tap(field_of(load), courses, box);
  }

  /// An array that is only read rides along as an input if it varies along the lanes; else it is loaded where used.
  Value resolve_array_load(const ir::Node& load, const Box& box) {
    const std::optional<Value> taps = as_input(load, box);
    return taps ? *taps : with_safe_loads(program_, graph_.make(load));
  }

  std::optional<Value> as_input(ir::Node load, const Box& box) {
    const Shape shape = program_.field(load.id()).layout.shape;
    // A small array that only a boundary reads is not worth a place in every tile.
    const bool is_usual = hull(box, frame_.usual_cell()) == box;
    if (!load.varies_with(frame_.axes().back()) || (!is_usual && 2 * shape.count() < frame_.cells())) return {};
    std::vector<Course> courses;
    for (std::size_t at = 0; at < load.arity; ++at) {
      if (graph_.as_integer(load.in[at])) continue;
      const std::optional<int> axis = ir::sole_axis(graph_[load.in[at]]);
      if (!axis || (!courses.empty() && courses.back().axis >= *axis)) return {};
      const std::vector<ir::Piece>& runs = taps_.pieces(load.in[at], *axis, box[*axis]);
      std::int64_t base = 0;
      if (frame_.wraps[*axis] && shape[at] > frame_.extent[*axis]) {
        // A tap would wrap where the array goes on, so each offset is an input of its own.
        if (runs.size() != 1 || std::abs(runs[0].value) > ir::longest_offset) return {};
        base = runs[0].value;
      }
      auto course = course_of(load.in[at], *axis, box[*axis], base, shape[at] == frame_.extent[*axis]);
      if (!course && is_usual && !runs.empty() && !frame_.wraps[*axis]) {
        // A view far into a larger array.
        base = ir::round_down(runs[runs.size() / 2].value + ir::longest_offset / 2, ir::longest_offset);
        if (std::abs(base) < beyond_any_axis / 2) course = course_of(load.in[at], *axis, box[*axis], base, false);
      }
      if (!course || course->drifts()) return {};
      courses.push_back(*course);
      load.in[at] = graph_.affine(graph_.variable(*axis), 1, base);
    }
    const auto [entry, is_new] = inputs_.try_emplace(graph_.make(load), chain_.size());
    if (is_new) {
      chain_.fields.push_back({.type = load.type, .element = entry->first});
      is_needed_.push_back(false);
    }
    return select_tap(entry->second, courses, box);
  }

  ir::Program& program_;
  ir::Graph& graph_;
  Chain& chain_;
  const Frame& frame_;
  ir::Taps taps_;
  std::vector<bool> is_needed_;
  std::map<Value, int> inputs_;
  std::map<std::vector<std::int64_t>, Value> resolved_;
};

}  // namespace

Value with_safe_loads(ir::Program& program, Value value) {
  ir::Graph& graph = program.graph;
  graph.rewrite({&value, 1}, [&](Value old, Value rebuilt) {
    if (graph[old].op != Op::load) return rebuilt;
    ir::Node load = graph[rebuilt];
    const Shape shape = program.field(load.id()).layout.shape;
    for (std::size_t at = 0; at < load.arity; ++at) load.in[at] = graph.bound(Op::guard, load.in[at], shape[at]);
    return graph.load(load.id(), load.type, {{program.address(graph.make(load))}});
  });
  return value;
}

void resolve_boundaries(ir::Program& program, Chain& chain) {
  Resolver(program, chain).run();
  chain.prune(program.graph);
}

}  // namespace shoal::schedule
