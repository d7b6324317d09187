#include "lower/lower.hpp"

#include <map>

#include "lower/elements.hpp"
#include "lower/independence.hpp"
#include "lower/shared_nodes.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

using ir::Stage;
using ir::Value;

/// A reduction along an axis this short is written out term by term.
constexpr std::int64_t longest_written_out = 32, smallest_grid = 4096;

/// The loops around a position in the events.
struct Nest {
  std::vector<std::size_t> openings;
  std::vector<int> variables;
  ir::Box box;
  int coordinates = 0;
  int counters = 0;
  bool is_empty = false;
  bool is_elementwise = false;  ///< In a parallel or serial loop.

  void enter(const Event& opening, std::size_t position, bool is_run) {
    openings.push_back(position);
    if (opening.kind == Event::Kind::open_every || is_run) return variables.push_back(ir::step_variable);
    const bool has_counter = opening.kind != Event::Kind::open_parallel;
    if (has_counter && ir::first_counter + counters == ir::turn_in_pass)
      fail("serial loops and repeats nest at most {} deep", counters);
    variables.push_back(has_counter ? ir::first_counter + counters++ : coordinates++);
    box[variables.back()] = ir::Interval::below(opening.count);
    is_empty = is_empty || opening.count == 0;
    is_elementwise = is_elementwise || !opening.opens_region();
  }

  /// Tells the bodies of loops apart.
  [[nodiscard]] std::size_t scope() const { return openings.empty() ? 0 : openings.back() + 1; }

  [[nodiscard]] ir::Uses uses() const {
    ir::Uses result = 0;
    for (const int variable : variables) result |= ir::bit(variable);
    return result;
  }
};

class Lowering : ElementLowering::Context {
 public:
  Lowering(std::span<const Event> events, const Survey& survey, bool contract)
      : events_(events),
        survey_(survey),
        contract_(contract),
        nests_(events.size() + 1),
        closings_(events.size()),
        before_(events.size()),
        at_(events.size()) {
    for (std::size_t position = 0; position < events.size(); ++position) {
      nests_[position + 1] = nests_[position];
      if (events[position].opens()) nests_[position + 1].enter(events[position], position, is_run(position));
      if (events[position].kind != Event::Kind::close) continue;
      closings_[nests_[position].openings.back()] = position;
      nests_[position + 1] = nests_[nests_[position].openings.back()];
    }
    for (const Buffer* buffer : survey.buffers()) {
      const std::size_t number = program_.fields.size();
      program_.fields.push_back({.layout = buffer->layout,
                                 .name = buffer->name.empty() ? fmt::format("array{}", number) : buffer->name,
                                 .pinned = buffer->pinned(),
                                 .alias_group = survey.alias_group(number)});
    }
  }

  [[nodiscard]] std::vector<SharedNode> stages() const {
    std::map<std::size_t, std::vector<std::size_t>> by_scope;
    for (std::size_t at = 0; at < events_.size(); ++at) {
      const Event& event = events_[at];
      if (event.kind == Event::Kind::assign && !nests_[at].is_elementwise && !nests_[at].is_empty &&
          event.target->shape.count() > 0)
        by_scope[nests_[at].scope()].push_back(at);
    }
    std::vector<SharedNode> shared;
    for (const auto& [scope, positions] : by_scope)
      std::ranges::copy(choose_shared_nodes(events_, positions, contract_), std::back_inserter(shared));
    std::ranges::stable_sort(shared, {}, &SharedNode::position);
    return shared;
  }

  ir::Program run(std::span<const SharedNode> stages = {}) && {
    for (position_ = 0; position_ < events_.size(); ++position_) {
      const Event& event = events_[position_];
      for (; !stages.empty() && stages[0].position == position_; stages = stages.subspan(1))
        lower_stage(*stages[0].node);
      if (event.kind == Event::Kind::opaque) lower_opaque(event);
      if (!event.target || nests_[position_].is_empty) continue;
      if (event.kind == Event::Kind::swap) {
        lower_swap(event);
      } else {
        lower_store(event);
      }
    }
    program_.stages = assemble(0, events_.size());
    return std::move(program_);
  }

 private:
  /// Whether the loop that opens there is the one over the steps, which the program leaves out.
  [[nodiscard]] bool is_run(std::size_t position) const { return position == 0 && survey_.is_run(); }

  /// Gives each axis of `shape` a coordinate of `box`, from `first` on.
  Place span_axes(const Shape& shape, ir::Box& box, int first) {
    if (first + shape.rank() > ir::max_coordinates) {
      fail("a statement has at most {} parallel axes, of loops and arrays together", ir::max_coordinates);
    }
    Place place;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      box[first + axis] = ir::Interval::below(shape[static_cast<std::size_t>(axis)]);
      place.index[static_cast<std::size_t>(axis)] = graph_.variable(first + axis);
    }
    return place;
  }

  Stage copy(int to, int from) { return program_.copy(to, from); }

  int temporary_like(int buffer, std::string_view purpose) {
    const ir::Field original = program_.field(buffer);
    return program_.add_temporary(ir::Layout::owned(original.layout.type, original.layout.shape),
                                  fmt::format("{}_{}", purpose, original.name));
  }

  void lower_swap(const Event& event) {
    const int a = survey_.number_of(*as_select(*event.target).buffer);
    const int b = survey_.number_of(*as_select(*event.value).buffer);
    if (event.target->shape.count() == 0) return;
    if (!program_.field(a).pinned && !program_.field(b).pinned) {
      return at_[position_].push_back({.kind = Stage::Kind::swap, .swapped = {a, b}});
    }
    const int held = temporary_like(a, "held");
    at_[position_] = {copy(held, a), copy(a, b), copy(b, held)};
  }

  void lower_opaque(const Event& event) {
    ir::ExternalCall call{event.work};
    for (const NodePtr& operand : event.operands) call.fields.push_back(survey_.number_of(*as_select(*operand).buffer));
    at_[position_].push_back({.kind = Stage::Kind::external, .call = std::move(call)});
  }

  void lower_stage(const Node& node) {
    Stage statement{.box = nests_[position_].box, .origin = events_[position_].origin};
    const Place place = span_axes(node.shape, statement.box, 0);
    statement.value = ElementLowering(program_, survey_, *this, statement.box, contract_).value(node, place);
    const int buffer = program_.add_temporary(ir::Layout::owned(node.type, node.shape), "stage");
    statement.target = graph_.load(buffer, node.type, std::span(place.index).first(node.shape.size()));
    at_[position_].push_back(statement);
    staged_[{&node, nests_[position_].scope()}] = buffer;
  }

  std::optional<int> stage_of(const Node& node) override {
    const auto found = staged_.find({&node, nests_[position_].scope()});
    return found == staged_.end() ? std::optional<int>() : found->second;
  }

  void lower_store(const Event& event) {
    const Nest& nest = nests_[position_];
    const bool adds = event.kind == Event::Kind::accumulate;
    const Shape shape = adds ? broadcast(event.target->shape, event.value->shape, "scatter_add") : event.target->shape;
    if (shape.count() == 0) return;

    Stage statement{.box = nest.box, .origin = event.origin};
    const Place place = span_axes(shape, statement.box, nest.coordinates);
    ElementLowering elements(program_, survey_, *this, statement.box, contract_);
    const SelectNode& target = as_select(*event.target);
    statement.target = elements.target(target, broadcast_place(place, shape, target.shape));
    statement.value = elements.value(*event.value, broadcast_place(place, shape, event.value->shape));
    if (adds) statement.combine = ir::Op::add;
    const bool may_repeat = nest.coordinates > 0 || is_symbolic(target.selection);
    if (adds || (may_repeat && needs_scatter(program_, survey_, statement, nest.coordinates))) {
      statement.kind = Stage::Kind::scatter;
    }
    at_[position_].push_back(statement);
  }

  Value iteration(const Node& loop_index) override {
    const Nest& nest = nests_[position_];
    const auto opening =
        std::ranges::find(nest.openings, loop_index.made.loop, [this](std::size_t at) { return events_[at].loop; });
    return graph_.variable(nest.variables[static_cast<std::size_t>(opening - nest.openings.begin())]);
  }

  /// The outermost loop around `position` that opened at or after `since`.
  [[nodiscard]] std::optional<std::size_t> loop_since(std::size_t position, std::size_t since) const {
    const std::vector<std::size_t>& openings = nests_[position].openings;
    const auto opening = std::ranges::lower_bound(openings, since);
    return opening == openings.end() ? std::optional<std::size_t>() : *opening;
  }

  [[nodiscard]] bool writes(const Event& event, const Buffer& buffer) const {
    const auto reaches = [&](const NodePtr& written) {
      const Buffer& other = *as_select(*written).buffer;
      return &other == &buffer || other.overlaps(buffer);
    };
    if (std::ranges::any_of(event.operands, reaches)) return true;
    return event.target && (reaches(event.target) || (event.kind == Event::Kind::swap && reaches(event.value)));
  }

  /// An expression has the values that its arrays had when it was built. If an event overwrites one before the last
  /// use, which in a loop is in the last iteration, this has the old elements copied first.
  Value as_it_was(const SelectNode& read, Value load, const ir::Box& box) override {
    const std::size_t made = survey_.position_of(read);
    const std::optional<std::size_t> loop = loop_since(position_, made);
    const std::size_t last_use = loop ? closings_[*loop] : position_;
    for (std::size_t at = made; at < last_use; ++at) {
      if (!writes(events_[at], *read.buffer)) continue;
      const std::size_t before = loop_since(at, made).value_or(at);
      return nests_[made].is_elementwise ? keep_elements(read, load, box, before) : keep_array(load, box, before);
    }
    return load;
  }

  /// Copies the part of the array that any use needs, once, before the event at `before` overwrites it.
  Value keep_array(Value load, const ir::Box& box, std::size_t before) {
    const ir::Node& node = graph_[load];
    const auto [entry, is_new] = kept_.try_emplace({node.id(), before}, before_[before].size());
    if (is_new) before_[before].push_back(copy(temporary_like(node.id(), "old"), node.id()));
    Stage& snapshot = before_[before][entry->second];
    ir::Bounds bounds(graph_, box);
    for (int axis = 0; axis < node.arity; ++axis) {
      const auto at = static_cast<std::size_t>(axis);
      const ir::Interval used = bounds.of(node.in[at]) & ir::Interval::below(program_.field_of(load).layout.shape[at]);
      snapshot.box[axis] = is_new ? used : snapshot.box[axis] | used;
    }
    return graph_.load(graph_[snapshot.target].id(), node.type, node.operands());
  }

  /// In a loop, each iteration keeps the elements that it read.
  Value keep_elements(const SelectNode& read, Value load, const ir::Box& box, std::size_t before) {
    const ir::Uses uses = graph_[load].uses;
    const auto is_steady = [this](Value index_load) {
      const auto number = static_cast<std::size_t>(graph_[index_load].id());
      return number < survey_.buffers().size() && std::ranges::none_of(events_, [&](const Event& event) {
               return writes(event, *survey_.buffers()[number]);
             });
    };
    if ((uses & ir::uses_counters & ~nests_[before].uses()) != 0 ||
        !std::ranges::all_of(graph_.loads(graph_[load].operands()), is_steady)) {
      fail(
          "an expression in a loop reads {}, which is overwritten before the expression is used, and its old values "
          "can't be kept here; assign the expression to an array first",
          read.buffer->describe());
    }
    // The loops' own coordinates all stay, for the check that their iterations are independent.
    const ir::Uses axes = (uses | nests_[before].uses()) & ir::uses_coordinates;
    Stage snapshot{.box = box, .value = load};
    for (const int unused : ir::variables_in(ir::uses_coordinates & ~axes)) snapshot.box[unused] = {};
    snapshot.target =
        program_.temporary_over(box, ir::variables_in(axes), read.type, "old_" + program_.field_of(load).name);
    before_[before].push_back(snapshot);
    return snapshot.target;
  }

  Value reduced(const Node& reduction, std::span<const Value> indices) override {
    // One made outside every loop on elements has the same value wherever it is used.
    const std::size_t made = survey_.position_of(reduction);
    const bool is_invariant = !nests_[made].is_elementwise;
    const std::pair key(&reduction, is_invariant ? events_.size() : position_);
    if (!reductions_.contains(key)) {
      const std::size_t use = position_;
      if (is_invariant) position_ = loop_since(use, made).value_or(use);
      const Reduced computed = compute_reduction(reduction);
      reductions_.emplace(key, computed);
      position_ = use;
    }
    Reduced& result = reductions_.at(key);
    ir::Graph::Substitution place = ir::Graph::no_substitution();
    for (std::size_t axis = 0; axis < indices.size(); ++axis)
      place[static_cast<std::size_t>(result.kept[axis])] = indices[axis];
    Value element = result.element;
    graph_.substitute({&element, 1}, place);
    return element;
  }

  /// An element of a reduction's result, in terms of the coordinates that were `kept`.
  struct Reduced {
    Value element;
    std::vector<int> kept;
  };

  Reduced compute_reduction(const Node& reduction) {
    const Nest& nest = nests_[position_];
    const Node& source = *reduction.operands[0];
    Stage statement{.kind = Stage::Kind::reduce,
                    .box = nest.box,
                    .combine = reduction.op,
                    .divisor = reduction.divisor,
                    .origin = events_[position_].origin};
    const Place place = span_axes(source.shape, statement.box, nest.coordinates);
    Reduced result;
    for (int axis = 0; axis < source.shape.rank(); ++axis) {
      if (reduction.axis < 0 || axis == reduction.axis) {
        statement.folded |= ir::bit(nest.coordinates + axis);
      } else {
        result.kept.push_back(nest.coordinates + axis);
      }
    }
    if (source.shape.count() == 0) {
      const double sum_or_mean = reduction.divisor == 0 ? std::numeric_limits<double>::quiet_NaN() : 0;
      result.element = graph_.cast(graph_.constant(ir::Scalar::of(sum_or_mean), DType::float64), reduction.type);
      return result;
    }
    statement.value = ElementLowering(program_, survey_, *this, statement.box, contract_).value(source, place);
    const ir::Uses kept = ir::uses_coordinates & ~statement.folded;
    const bool is_short =
        reduction.axis >= 0 && source.shape[static_cast<std::size_t>(reduction.axis)] <= longest_written_out;
    // Like NumPy, a sum over the components of a grid stays in their type, which a GPU adds eight times as fast.
    const bool stays_narrow = is_short && ir::is_float(source.type) && reduction.shape.count() >= smallest_grid;
    if (reduction.op == ir::Op::add && !stays_narrow) {
      statement.value = graph_.cast(statement.value, ir::is_float(reduction.type) ? DType::float64 : DType::int64);
    }
    if (is_short) write_out(statement, reduction.type);
    result.element = statement.target =
        program_.temporary_over(statement.box, ir::variables_in(kept), reduction.type, "reduced");
    at_[position_].push_back(statement);
    return result;
  }

  /// Makes an assignment of a reduction along one axis, so that it can be part of a stencil.
  void write_out(Stage& reduction, DType type) {
    const int axis = std::countr_zero(reduction.folded);
    const bool on_masks = graph_[reduction.value].type == DType::boolean;
    const ir::Op combine = !on_masks                          ? reduction.combine.value()
                           : reduction.combine == ir::Op::min ? ir::Op::bit_and
                                                              : ir::Op::bit_or;
    Value total = graph_.substitute(reduction.value, axis, ir::Graph::zero);
    for (std::int64_t position = 1; position < reduction.box[axis].count(); ++position)
      total = graph_.apply(combine, {total, graph_.substitute(reduction.value, axis, graph_.integer(position))});
    if (reduction.divisor != 1)
      total = graph_.apply(ir::Op::div, {graph_.cast(total, DType::float64),
                                         graph_.cast(graph_.integer(reduction.divisor), DType::float64)});
    reduction.box[axis] = {};
    reduction = {.box = reduction.box, .value = graph_.cast(total, type), .origin = reduction.origin};
  }

  /// A loop or an every(), and for a repeat_while() that must end, the check that it has.
  void add_region(std::size_t at, std::vector<Stage> body, std::vector<Stage>& into) {
    const Event& opening = events_[at];
    const Nest& inside = nests_[at + 1];
    const int limit = opening.limit ? survey_.number_of(*as_select(*opening.limit).buffer) : ir::no_field;
    const auto is_placed = [](const Stage& stage) { return stage.origin.file != nullptr; };
    Stage region{.box = inside.box};
    if (const auto placed = std::ranges::find_if(body, is_placed); placed != body.end()) region.origin = placed->origin;
    region.body = std::move(body);
    if (opening.kind == Event::Kind::open_every) {
      region.kind = Stage::Kind::every;
      region.period = opening.count;
    } else {
      region.kind = Stage::Kind::repeat;
      region.counter = inside.variables.back();
      region.limit = limit;
    }
    if (!region.body.empty()) into.push_back(std::move(region));
    if (!opening.must_end || nests_[at].is_empty) return;
    into.push_back({.box = nests_[at].box,
                    .target = program_.temporary_over({}, {}, DType::int64, "turns"),
                    .value = graph_.bound(ir::Op::checked, program_.own_cell(limit), opening.count + 1,
                                          program_.site(ir::endless_site))});
  }

  /// The statements of the events in [first, end), with each parallel loop checked and dissolved.
  std::vector<Stage> assemble(std::size_t first, std::size_t end) {
    std::vector<Stage> statements;
    const auto append = [&](std::vector<Stage>& more) { std::ranges::move(more, std::back_inserter(statements)); };
    for (std::size_t at = first; at < end; ++at) {
      append(before_[at]);
      append(at_[at]);
      if (!events_[at].opens()) continue;
      const Nest& inside = nests_[at + 1];
      std::vector<Stage> body = assemble(at + 1, closings_[at]);
      if (events_[at].kind == Event::Kind::open_parallel) {
        check_independence(program_, survey_, body, inside.variables.back(), nests_[at].uses());
        append(body);
      } else if (is_run(at)) {
        append(body);
      } else {
        add_region(at, std::move(body), statements);
      }
      at = closings_[at];
    }
    return statements;
  }

  std::span<const Event> events_;
  const Survey& survey_;
  bool contract_;
  ir::Program program_;
  ir::Graph& graph_ = program_.graph;
  std::size_t position_ = 0;
  std::vector<Nest> nests_;
  std::vector<std::size_t> closings_;
  std::vector<std::vector<Stage>> before_;  // Copies that keep what an event is about to overwrite.
  std::vector<std::vector<Stage>> at_;
  std::map<std::pair<int, std::size_t>, std::size_t> kept_;
  std::map<std::pair<const Node*, std::size_t>, Reduced> reductions_;
  std::map<std::pair<const Node*, std::size_t>, int> staged_;
};

}  // namespace

ir::Program lower(std::span<const Event> events, const Survey& survey, bool contract) {
  Lowering plain(events, survey, contract);
  if (const std::vector<SharedNode> stages = plain.stages(); !stages.empty()) {
    try {
      return Lowering(events, survey, contract).run(stages);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // A stage is computed whole, and may read outside an array at cells that no statement asks for.
    }
  }
  return std::move(plain).run();
}

void validate(const Recording& recording, std::size_t position) {
  const std::span events = std::span(recording.events).subspan(position);
  Survey survey;
  survey.take(recording.id, events, position, Survey::Purpose::program);
  lower(events, survey, true);
}

}  // namespace shoal::detail
