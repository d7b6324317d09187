#include "ir/program.hpp"

#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::ir {
namespace {

constexpr int cache_line = 64;

Layout with_row_multiple(DType type, const Shape& shape, std::int64_t multiple) {
  // Keeps every byte count, and every sum of a few, far inside 64 bits.
  constexpr std::int64_t most_elements = std::int64_t{1} << 56U;
  Layout layout{.type = type, .shape = shape, .strides = shape, .elements = 1, .alignment = cache_line};
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    layout.strides[axis] = layout.elements;
    if (shape[axis] > most_elements || (shape[axis] > 0 && layout.elements > most_elements / shape[axis])) {
      throw OutOfMemory(fmt::format(
          "an array of shape {} would need more memory than any device has; check its lengths", to_string(shape)));
    }
    layout.elements *= axis + 1 == shape.size() ? round_up(shape[axis], multiple) : shape[axis];
  }
  layout.elements = round_up(std::max<std::int64_t>(layout.elements, 1), cache_line / size_of(type));
  return layout;
}

}  // namespace

Layout Layout::owned(DType type, const Shape& shape) {
  const bool long_rows = shape.rank() > 1 && shape[shape.size() - 1] >= 4 * cache_line / size_of(type);
  return with_row_multiple(type, shape, long_rows ? cache_line / size_of(type) : 1);
}

Layout Layout::dense(DType type, const Shape& shape) { return with_row_multiple(type, shape, 1); }

int Program::add_temporary(const Layout& layout, std::string name) {
  buffers.push_back({.layout = layout, .name = std::move(name), .temporary = true});
  return static_cast<int>(buffers.size()) - 1;
}

Value Program::temporary_over(const Box& box, const std::vector<int>& axes, DType type, std::string name) {
  Shape shape;
  std::vector<Value> indices;
  for (const int axis : axes) {
    if (box[axis].is_point()) continue;
    const Value index = graph.affine(graph.variable(axis), 1, -box[axis].first);
    if (shape.rank() < max_rank) {
      shape.push_back(box[axis].count());
      indices.push_back(index);
    } else {
      shape[max_rank - 1] *= box[axis].count();
      indices.back() = graph.apply(Op::add, {graph.affine(indices.back(), box[axis].count(), 0), index});
    }
  }
  return graph.load(add_temporary(Layout::owned(type, shape), std::move(name)), type, indices);
}

std::vector<Value> Program::reads(const Statement& statement) const {
  std::vector<Value> roots{statement.value};
  for (const Value index : graph[statement.target].operands()) roots.push_back(index);
  return graph.loads(roots);
}

std::vector<bool> Program::written() const {
  std::vector<bool> result(buffers.size());
  for_each_statement(statements, [&](const Statement& statement) {
    if (statement.stores()) result[static_cast<std::size_t>(graph[statement.target].id())] = true;
    for (const int id : statement.call.buffers) result[static_cast<std::size_t>(id)] = true;
    if (statement.kind != Statement::Kind::swap) return;
    for (const int id : statement.swapped) result[static_cast<std::size_t>(id)] = true;
  });
  return result;
}

Value Program::passes_checks(Value target) {
  Value all = no_value;
  for (const Value value : graph.walk({&target, 1})) {
    if (graph[value].op != Op::checked) continue;
    const Value inside = graph.within(graph[value].in[0], 0, graph[value].a);
    all = all == no_value ? inside : graph.apply(Op::bit_and, {all, inside});
  }
  return all;
}

Value Program::address(Value load) {
  const Layout& layout = buffer_of(load).layout;
  Linear offset{.constant = layout.origin};
  for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
    offset.add(graph.linear(graph[load].in[axis]), layout.strides[axis]);
  }
  return graph.sum(offset);
}

void for_each_statement(const std::vector<Statement>& statements, const std::function<void(const Statement&)>& visit) {
  for (const Statement& statement : statements) {
    visit(statement);
    for_each_statement(statement.body, visit);
  }
}

std::vector<int> variables_in(Uses set) {
  std::vector<int> variables;
  for (int variable = 0; variable < variable_count; ++variable) {
    if ((set & bit(variable)) != 0) variables.push_back(variable);
  }
  return variables;
}

}  // namespace shoal::ir
