// Follows the statements in order, keeping for each array the field that it holds by then.
#include <set>

#include "plan/boundaries.hpp"
#include "plan/field_graph.hpp"
#include "plan/normalize.hpp"

namespace shoal::plan {
namespace {

using ir::Op;
using ir::Statement;
using ir::Value;

constexpr std::int64_t most_probes = 4096;
/// Writes that overlap multiply the cases of a stage, so one takes in only so many.
constexpr int most_writes_in_a_stage = 8;
/// An array with this many times fewer cells than the largest is no field, but may take records.
constexpr std::int64_t small_array_ratio = 16;

/// Whether a wrapped array has such gaps that its spare, which needs the same strides, would waste much memory.
bool is_sparse(const ir::Buffer& array) {
  constexpr std::int64_t most_elements_per_cell = 4, free_elements = 65536;
  return array.pinned && array.layout.elements > most_elements_per_cell * array.layout.shape.count() + free_elements;
}

std::vector<int> buffers_written(const ir::Graph& graph, const Statement& statement) {
  if (statement.kind == Statement::Kind::swap) return {statement.swapped[0], statement.swapped[1]};
  return {graph[statement.target].id()};
}

/// Which arrays are fields of the frame, and which only take records.
struct ArrayRoles {
  std::set<int> fields;
  std::set<int> records;
};

ArrayRoles assign_roles(const ir::Program& program, const ChainRequest& request) {
  ArrayRoles roles;
  for (const Statement& statement : request.statements) {
    if (statement.kind == Statement::Kind::reduce) throw Unchainable{"it has a reduction, which needs every cell"};
    if (statement.kind == Statement::Kind::repeat) throw Unchainable{"it has a serial loop"};
    if (!statement.stores() && statement.kind != Statement::Kind::swap) throw Unchainable{"it has a transform"};
    const bool is_stencil = !statement.stores() || writes_own_cell(program.graph, statement);
    for (const int buffer : buffers_written(program.graph, statement)) {
      (is_stencil ? roles.fields : roles.records).insert(buffer);
      if (program.buffer(buffer).alias_group >= 0)
        throw Unchainable{program.buffer(buffer).name + " shares memory with another array"};
    }
  }
  if (roles.fields.empty()) throw Unchainable{"no statement writes an array cell by cell"};
  const auto cells = [&](int buffer) { return program.buffer(buffer).layout.shape.count(); };
  const int largest = std::ranges::max(roles.fields, {}, cells);
  for (const int buffer : std::set(roles.fields)) {
    const ir::Buffer& array = program.buffer(buffer);
    if (roles.records.contains(buffer))
      throw Unchainable{array.name + " is written at strides, or at places that data or the step decide"};
    if (is_sparse(array)) throw Unchainable{array.name + " is a thin part of much more memory"};
    const bool is_small = request.allows_recorders && small_array_ratio * cells(buffer) < cells(largest);
    if (!is_small && array.layout.shape.rank() == program.buffer(largest).layout.shape.rank()) continue;
    roles.fields.erase(buffer);
    roles.records.insert(buffer);
  }
  if (!roles.records.empty() && !request.allows_recorders) throw Unchainable{"its arrays differ in rank"};
  return roles;
}

/// The middle of the longest run between the edges of the statements.
std::int64_t usual_position(const std::set<std::int64_t>& edges) {
  ir::Interval longest = ir::nothing;
  for (auto edge = edges.begin(), next = std::next(edge); next != edges.end(); edge = next++) {
    if (*next - *edge > longest.count()) longest = {*edge, *next - 1};
  }
  return longest.middle();
}

Frame frame_of(const ir::Program& program, const ChainRequest& request, const ArrayRoles& roles) {
  Frame frame{.rank = program.buffer(*roles.fields.begin()).layout.shape.rank()};
  for (int axis = 0; axis < frame.rank; ++axis) {
    for (const int buffer : roles.fields) {
      const std::int64_t length = program.buffer(buffer).layout.shape[static_cast<std::size_t>(axis)];
      frame.extent[axis] = std::max(frame.extent[axis], length);
    }
    if (frame.extent[axis] > beyond_any_axis / 2) throw Unchainable{"an axis has more than 2^29 cells"};
    std::set<std::int64_t> edges{0, frame.extent[axis]};
    for (const Statement& statement : request.statements) {
      if (statement.stores() && roles.fields.contains(program.graph[statement.target].id()))
        edges.insert({statement.box[axis].first, statement.box[axis].end()});
    }
    frame.usual[axis] = usual_position(edges);
  }
  if (frame.axes().empty()) throw Unchainable{"its arrays have one cell"};
  return frame;
}

class ChainBuilder {
 public:
  ChainBuilder(ir::Program& program, const ChainRequest& request, const ArrayRoles& roles, const Frame& frame)
      : program_(program), graph_(program.graph), request_(request), roles_(roles), fields_(program, frame) {}

  BuiltChain run() && {
    for (const int buffer : roles_.fields) contents_[buffer] = fields_.add_input(buffer);
    const std::map<int, int> at_start = contents_;
    for (const Statement& statement : request_.statements) {
      if (!roles_.fields.contains(buffers_written(graph_, statement)[0])) {
        add_recorder(statement);
      } else if (statement.kind == Statement::Kind::swap) {
        std::swap(contents_.at(statement.swapped[0]), contents_.at(statement.swapped[1]));
      } else {
        add_assignment(statement, at_start);
      }
    }
    for (const auto& [buffer, field] : contents_) {
      if (request_.is_scratch[static_cast<std::size_t>(buffer)] || field == at_start.at(buffer)) continue;
      chain().outputs.push_back({buffer, as_stage(field), at_start.at(buffer)});
    }
    if (chain().outputs.empty()) throw Unchainable{"it changes no array"};
    fields_.choose_stages(request_.shares_stages);
    resolve_boundaries(program_, chain());
    return {std::move(chain()), std::move(recorders_)};
  }

 private:
  Chain& chain() { return fields_.draft; }
  Value here(int field) { return chain().frame.tap(graph_, field, chain()[field].type); }
  int as_stage(int field) { return chain()[field].is_input() ? fields_.add_contents(here(field)) : field; }

  void add_assignment(const Statement& statement, const std::map<int, int>& at_start) {
    for (const Value load : program_.reads(statement)) {
      if (roles_.records.contains(graph_[load].id())) {
        throw Unchainable{"the stencil reads " + program_.buffer_of(load).name +
                          ", which each step writes and is not a field of the same grid"};
      }
    }
    const int buffer = graph_[statement.target].id();
    const ir::Box whole = extent_of(program_.buffer(buffer));
    Value inside = graph_.truth(true);
    for (const int axis : chain().frame.axes()) {
      const ir::Interval run = statement.box[axis];
      if (run == whole[axis]) continue;
      inside = graph_.apply(Op::bit_and, {inside, graph_.within(graph_.variable(axis), run.first, run.end())});
    }
    const Value value = fields_.absorb(statement.value, contents_);
    const bool held_nothing =
        request_.is_scratch[static_cast<std::size_t>(buffer)] && contents_.at(buffer) == at_start.at(buffer);
    contents_[buffer] = fields_.add_contents(
        held_nothing ? value : graph_.apply(Op::select, {inside, value, here(contents_.at(buffer))}));
    if (++writes_[buffer] % most_writes_in_a_stage == 0) fields_.keep(contents_[buffer]);
  }

  void add_recorder(Statement statement) {
    if (!statement.stores()) throw Unchainable{"it swaps arrays that are not fields of one grid"};
    const Value step = graph_.variable(ir::step_variable);
    const auto within_pass = [&](Value old, Value rebuilt) {
      if (old == step) return graph_.apply(Op::add, {step, graph_.variable(ir::first_counter)});
      const bool reads_field = graph_[old].op == Op::load && contents_.contains(graph_[old].id());
      return reads_field ? add_probes(old, statement.box) : rebuilt;
    };
    statement.change_roots([&](std::span<Value> roots) { graph_.rewrite(roots, within_pass); });
    recorders_.push_back(statement);
  }

  /// One probe for each cell that `load` reads over `box`. Returns the load of its sample.
  Value add_probes(Value load, const ir::Box& box) {
    const ir::Node node = graph_[load];
    const auto moves = [&](Value inner) {
      return contents_.contains(graph_[inner].id()) || roles_.records.contains(graph_[inner].id());
    };
    if (node.varies_with(ir::step_variable) || std::ranges::any_of(graph_.loads(node.operands()), moves))
      throw Unchainable{"the cells of " + program_.buffer_of(load).name + " that it records move from step to step"};

    const std::vector<int> axes = ir::variables_in(node.uses & ir::uses_coordinates);
    const std::int64_t first = chain().probes;
    std::int64_t count = 1;
    for (const int axis : axes) count *= std::min(box[axis].count(), most_probes + 1);
    if (count <= 0 || (chain().probes += count) > most_probes)
      throw Unchainable{"it records more than " + std::to_string(most_probes) + " cells a step"};

    // The points of the box and the probes' numbers are paired both ways: `point` of a probe, `number` of a point.
    const Value probe = graph_.variable(ir::chunk_variable);
    const Value member = graph_.bound(Op::guard, graph_.affine(probe, 1, -first), count);
    ir::Graph::Substitution point = ir::Graph::no_substitution();
    ir::Linear number{.constant = first};
    std::int64_t stride = 1;
    for (const int axis : axes) {
      const Value above = graph_.apply(Op::floor_div, {member, graph_.integer(stride)});
      point[static_cast<std::size_t>(axis)] =
          graph_.affine(graph_.apply(Op::mod, {above, graph_.integer(box[axis].count())}), 1, box[axis].first);
      number.add(graph_.linear(graph_.affine(graph_.variable(axis), 1, -box[axis].first)), stride);
      stride *= box[axis].count();
    }
    for (int axis = 0; axis < node.arity; ++axis) {
      Value index = node.in[static_cast<std::size_t>(axis)];
      graph_.substitute({&index, 1}, point);
      index = with_safe_loads(program_, index);
      Value& cell = chain().probe_cell[axis];
      cell = graph_.apply(Op::select, {graph_.within(probe, first, first + count), index, cell});
    }
    return graph_.load(samples_of(node.id()), node.type, {{graph_.variable(ir::first_counter), graph_.sum(number)}});
  }

  int samples_of(int buffer) {
    const auto [entry, is_new] = samples_.try_emplace(contents_.at(buffer));
    if (is_new) {
      const ir::Buffer array = program_.buffer(buffer);
      entry->second = program_.add_temporary(ir::Layout::dense(array.layout.type, {1, 1}), "samples_" + array.name);
      chain().samples.push_back({as_stage(entry->first), entry->second});
      chain().fields[chain().samples.back().field].needed = extent_of(array);
    }
    return entry->second;
  }

  ir::Program& program_;
  ir::Graph& graph_;
  const ChainRequest& request_;
  const ArrayRoles& roles_;
  FieldGraph fields_;
  std::map<int, int> contents_;  // The field that each buffer holds by now.
  std::map<int, int> writes_;    // How often each buffer has been written.
  std::map<int, int> samples_;   // The buffer for each sampled field.
  std::vector<Statement> recorders_;
};

}  // namespace

BuiltChain build_chain(ir::Program& program, const ChainRequest& request) {
  const ArrayRoles roles = assign_roles(program, request);
  for (Frame frame = frame_of(program, request, roles);;) {
    try {
      return ChainBuilder(program, request, roles, frame).run();
    } catch (const NeedsWrap& wrap) {
      frame.wraps[wrap.axis] = true;
    }
  }
}

}  // namespace shoal::plan
