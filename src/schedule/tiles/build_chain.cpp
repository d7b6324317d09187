// Follows the stages in order, keeping for each of the program's fields the chain's.
#include "schedule/tiles/build_chain.hpp"

#include "schedule/loops/reduce.hpp"
#include "schedule/tiles/boundaries.hpp"
#include "schedule/tiles/field_graph.hpp"

namespace shoal::schedule {
namespace {

using ir::Op;
using ir::Stage;
using ir::Value;
using Sink = Chain::Sink;

/// Writes that overlap multiply the cases of a stage, so one takes in only so many.
constexpr int most_writes_in_a_stage = 8;

class ChainBuilder {
 public:
  ChainBuilder(const Builder& builder, const Embedding& embedding, const ChainRequest& request, const Frame& frame)
      : builder_(builder),
        program_(builder.program),
        graph_(program_.graph),
        embedding_(embedding),
        request_(request),
        fields_(program_, frame) {}

  Chain run() && {
    for (const int input : request_.inputs) contents_[input] = fields_.add_input(embedding_.element_of(input));
    for (const Stage& stage : request_.stages) {
      if (stage.kind == Stage::Kind::reduce) {
        add_reduction(stage);
      } else if (program_.writes_own_cell(stage)) {
        add_assignment(stage);
      } else {
        add_update(stage);
      }
    }
    for (const ChainRequest::Tape& tape : request_.tapes) add_tape(tape);
    for (const auto [field, samples] : request_.sampled) {
      chain().sinks.push_back({.kind = Sink::Kind::samples,
                               .field = as_stage(contents_.at(field)),
                               .element = program_.own_cell(samples),
                               .cells = embedding_.cells_of(field)});
    }
    std::set<int> taken;
    for (std::size_t at = 0; at < request_.outputs.size(); ++at) {
      const int output = request_.outputs[at];
      int field = as_stage(contents_.at(output));
      if (!taken.insert(field).second) field = fields_.add_contents(here(field));
      chain().outputs.push_back({embedding_.element_of(output), embedding_.cells_of(output), field,
                                 request_.inputs.empty() ? -1 : contents_.at(request_.inputs[at])});
    }
    fields_.choose_shared_nodes(request_.shares_stages);
    resolve_boundaries(program_, chain());
    return std::move(chain());
  }

 private:
  Chain& chain() { return fields_.draft; }
  Value here(int field) { return chain().frame.tap(graph_, field, chain()[field].type); }
  int as_stage(int field) { return chain()[field].is_input() ? fields_.add_contents(here(field)) : field; }

  Value inside(const ir::Box& box, const ir::Box& whole) {
    Value test = graph_.truth(true);
    for (const int axis : chain().frame.axes()) {
      if (box[axis] != whole[axis])
        test =
            graph_.apply(Op::bit_and, {test, graph_.within(graph_.variable(axis), box[axis].first, box[axis].end())});
    }
    return test;
  }

  /// What a stage's base holds at each cell of its field.
  Value base_of(const Stage& stage) {
    if (contents_.contains(stage.base)) return here(contents_.at(stage.base));
    const ir::Node element = graph_[embedding_.element_of(program_.target_of(stage))];
    return fields_.absorb(graph_.load(stage.base, element.type, element.operands()), contents_);
  }

  void add_assignment(const Stage& original) {
    const Stage stage = embedding_.on_frame(original);
    const int field = program_.target_of(stage);
    Value value = fields_.absorb(stage.value, contents_);
    if (stage.base != ir::no_field)
      value = graph_.apply(Op::select, {inside(stage.box, embedding_.cells_of(field)), value, base_of(stage)});
    contents_[field] = fields_.add_contents(value);
    writes_[field] = writes_[stage.base] + 1;
    if (writes_[field] % most_writes_in_a_stage == 0) fields_.keep(contents_[field]);
  }

  void add_update(const Stage& stage) {
    const ir::Node target = graph_[stage.target];
    const Value old = graph_.leaf(Op::total, target.type),
                cell = graph_.load(stage.base, target.type, target.operands());
    Value update = stage.combine ? graph_.apply(*stage.combine, {old, stage.value}) : stage.value;
    graph_.rewrite({&update, 1},
                   [&](Value before, Value rebuilt) { return before == cell && !stage.combine ? old : rebuilt; });
    for (const Value load : graph_.loads({&update, 1})) {
      if (embedding_.has(graph_[load].id()))
        throw NoTile{describe(program_, stage) + " writes single cells from other cells of the grid"};
    }
    const ir::Interval points = ir::Interval::below(stage.box.points()).shifted(chain().points);
    ir::Graph::Substitution point = ir::Graph::no_substitution();
    Value rest = graph_.affine(graph_.variable(ir::chunk_variable), 1, -points.first);
    for (int axis = ir::max_coordinates; axis-- > 0;) {
      const Value count = graph_.integer(stage.box[axis].count());
      const bool is_point = stage.box[axis].is_point();
      point[static_cast<std::size_t>(axis)] =
          graph_.affine(is_point ? ir::Graph::zero : graph_.apply(Op::mod, {rest, count}), 1, stage.box[axis].first);
      if (!is_point) rest = graph_.apply(Op::floor_div, {rest, count});
    }
    graph_.substitute({&update, 1}, point);

    const int field = contents_[program_.target_of(stage)] = fields_.add_contents(base_of(stage));
    fields_.keep(field);
    chain().fields[static_cast<std::size_t>(field)].update = with_safe_loads(program_, update);
    chain().fields[static_cast<std::size_t>(field)].points = points;
    chain().points = points.end();
  }

  /// A reduction counts its terms from 0. This moves each to the middle of the cells that it reads, so that it is made
  /// in step with them.
  Stage centred(Stage stage) {
    for (const int axis : chain().frame.axes()) {
      const Value cell = graph_.variable(axis);
      ir::Interval offsets = ir::nothing;
      for (const Value load : graph_.loads({&stage.value, 1})) {
        if (!contents_.contains(graph_[load].id())) continue;
        if (const auto offset = ir::distance(graph_, cell, graph_[load].in[static_cast<std::size_t>(axis)]))
          offsets = offsets | ir::Interval{*offset, *offset};
      }
      const std::int64_t room = chain().frame.whole()[axis].last - stage.box[axis].last;
      const std::int64_t shift = std::min(offsets.middle(), room);
      if (shift <= 0) continue;
      stage.value = graph_.substitute(stage.value, axis, graph_.affine(cell, 1, -shift));
      stage.box[axis] = stage.box[axis].shifted(shift);
    }
    return stage;
  }

  void add_reduction(const Stage& original) {
    Stage stage = embedding_.on_frame(original);
    Sink sink{.kind = Sink::Kind::totals,
              .cells = chain().frame.whole(),
              .combine = stage.combine.value(),
              .segment = segment_of(builder_, original)};
    if (sink.segment == 0) stage = centred(stage);
    Value term = stage.value;
    if (sink.segment > 0) {
      sink.kind = sink.segment > 1 ? Sink::Kind::column_sums : Sink::Kind::tape;
      sink.cells = stage.box;
      // The sink widens the terms, so that the chain's vectors need not be wide.
      const bool is_widened = graph_[term].op == Op::cast && graph_[graph_[term].in[0]].type == DType::float32;
      term = fields_.absorb(is_widened && sink.segment > 1 ? graph_[term].in[0] : term, contents_);
    } else {
      if (graph_[term].type == DType::boolean) term = graph_.cast(term, DType::int32);
      const Value nothing = graph_.constant(ir::identity(sink.combine, graph_[term].type), graph_[term].type);
      term = graph_.apply(Op::select, {inside(stage.box, sink.cells), fields_.absorb(term, contents_), nothing});
    }
    sink.field = fields_.add_contents(term);
    chain().sinks.push_back(sink);
  }

  void add_tape(const ChainRequest::Tape& tape) {
    const Value value = fields_.absorb(embedding_.with_frame_indices(tape.stage.value), contents_);
    const Value offset = graph_.apply(Op::sub, {program_.address(tape.stage.target), program_.address(tape.element)});
    chain().sinks.push_back({.kind = Sink::Kind::tape,
                             .field = fields_.add_contents(value),
                             .element = tape.element,
                             .offset = with_safe_loads(program_, offset),
                             .condition = with_safe_loads(program_, program_.passes_checks(tape.stage.target)),
                             .cells = tape.stage.box});
  }

  const Builder& builder_;
  ir::Program& program_;
  ir::Graph& graph_;
  const Embedding& embedding_;
  const ChainRequest& request_;
  FieldGraph fields_;
  std::map<int, int> contents_;
  std::map<int, int> writes_;  // How many versions lead up to each field.
};

}  // namespace

Value point_number(ir::Graph& graph, const ir::Box& box, std::int64_t first) {
  Value number = ir::Graph::zero;
  for (int axis = 0; axis < ir::max_coordinates; ++axis) {
    if (box[axis].is_point()) continue;
    number = graph.apply(Op::add, {graph.affine(number, box[axis].count(), -box[axis].first), graph.variable(axis)});
  }
  return graph.affine(number, 1, first);
}

Chain build_chain(const Builder& builder, const Embedding& embedding, const ChainRequest& request) {
  for (Frame frame = embedding.frame;;) {
    try {
      return ChainBuilder(builder, embedding, request, frame).run();
    } catch (const NeedsWrap& wrap) {
      if (const int field = embedding.shifted_along(wrap.axis); field != ir::no_field)
        throw NoTile{builder.program.field(field).name + " is on a smaller grid, and the larger one is periodic"};
      frame.wraps[wrap.axis] = true;
    }
  }
}

}  // namespace shoal::schedule
