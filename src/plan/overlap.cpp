#include "plan/overlap.hpp"

#include "ir/dependence.hpp"
#include "plan/normalize.hpp"

namespace shoal::plan {
namespace {

using ir::Statement;
using ir::Value;

/// Whether a point of `writer` may write the `element` of a different point of `other`.
bool disturbs(ir::Program& program, const Statement& writer, Value element, const Statement& other) {
  const bool is_same_point = element == writer.target && writer.kind == Statement::Kind::assign &&
                             (writer.box == other.box || writes_own_cell(program.graph, writer));
  return !is_same_point &&
         ir::may_overlap(program, {writer.target, writer.box}, {element, other.box}, ir::uses_counters);
}

bool disturbs_a_read(ir::Program& program, const Statement& writer, const Statement& reader) {
  return std::ranges::any_of(program.reads(reader),
                             [&](Value load) { return disturbs(program, writer, load, reader); });
}

std::vector<Statement> through_spare(ir::Program& program, Spares& spares, Statement statement) {
  const int buffer = program.graph[statement.target].id();
  const int spare = spares.of(program, buffer);
  Statement rest = statement;  // Copies what the statement leaves alone: two slabs for each axis.
  rest.value = statement.target;
  rest.target = statement.target = own_cell(program, spare);
  std::vector<Statement> result{statement};

  const ir::Box whole = extent_of(program.buffer(buffer));
  const int rank = program.buffer(buffer).layout.shape.rank();
  for (int axis = 0; axis < rank; ++axis) rest.box[axis] = whole[axis];
  for (int axis = 0; axis < rank; ++axis) {
    const ir::Interval written = statement.box[axis];
    for (const ir::Interval side :
         {ir::Interval::below(written.first), ir::Interval{written.end(), whole[axis].last}}) {
      rest.box[axis] = side;
      if (!side.empty()) result.push_back(rest);
    }
    rest.box[axis] = written;
  }
  result.push_back({.kind = Statement::Kind::swap, .swapped = {buffer, spare}});
  return result;
}

std::vector<Statement> through_temporaries(ir::Program& program, Statement statement) {
  ir::Graph& graph = program.graph;
  std::vector<Statement> result;
  const auto hold = [&](Value value) {
    const Value held = program.temporary_over(statement.box, ir::variables_in(graph[value].uses & ir::uses_coordinates),
                                              graph[value].type, "new_" + program.buffer_of(statement.target).name);
    Statement& copy = result.emplace_back(
        Statement{.box = statement.box, .target = held, .value = value, .origin = statement.origin});
    for (const int unused : ir::variables_in(ir::uses_coordinates & ~graph[value].uses)) copy.box[unused] = {};
    normalize(program, copy);
    return held;
  };
  statement.value = hold(statement.value);
  const Statement original = statement;
  graph.rewrite({&statement.target, 1}, [&](Value old, Value rebuilt) {
    const bool is_index = graph[old].op == ir::Op::load && old != original.target;
    return is_index && disturbs(program, original, old, original) ? hold(old) : rebuilt;
  });
  result.push_back(statement);
  return result;
}

}  // namespace

int Spares::of(ir::Program& program, int buffer) {
  if (!spares_.contains(buffer)) {
    const ir::Buffer original = program.buffer(buffer);
    spares_[buffer] = program.add_temporary(original.layout, "spare_" + original.name);
  }
  return spares_[buffer];
}

std::vector<Statement> without_overlap(ir::Program& program, Spares& spares, const Statement& statement) {
  if (statement.box.points() == 1 || !disturbs_a_read(program, statement, statement)) return {statement};
  const ir::Buffer& buffer = program.buffer_of(statement.target);
  const bool covers_most = 2 * statement.box.points() >= buffer.layout.shape.count();
  if (writes_own_cell(program.graph, statement) && covers_most && !buffer.pinned) {
    return through_spare(program, spares, statement);
  }
  return through_temporaries(program, statement);
}

bool meet_only_pointwise(ir::Program& program, const Statement& first, const Statement& second) {
  return !disturbs(program, first, second.target, second) && !disturbs_a_read(program, first, second) &&
         !disturbs_a_read(program, second, first);
}

}  // namespace shoal::plan
