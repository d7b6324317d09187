#include "distribute/unroll.hpp"

#include "distribute/copied_phase.hpp"

namespace shoal::distribute {
namespace {

/// Whether a serial loop takes some stencil steps within the step, and so needs halos between its iterations.
bool iterates_on_fields(ir::Program& program, const ir::Statement& loop, int ranks) {
  constexpr std::int64_t most_iterations = 256;
  if (loop.kind != ir::Statement::Kind::repeat || loop.box[loop.counter].count() > most_iterations) return false;
  bool writes_fields = false, sweeps = false;
  ir::for_each_statement(loop.body, [&](const ir::Statement& statement) {
    if (!statement.stores()) return;
    for (const ir::Value index : indices_along_cuts(program, statement.target, ranks)) {
      writes_fields |= (program.graph[index].uses & ir::uses_coordinates) != 0;
      sweeps |= program.graph[index].varies_with(loop.counter);
    }
  });
  const Task whole{.statement = loop};
  return writes_fields && !sweeps && !can_divide(program, {&whole, 1}, ranks);
}

void fix_counter(ir::Graph& graph, std::vector<ir::Statement>& statements, int counter, std::int64_t value) {
  for (ir::Statement& statement : statements) {
    statement.box[counter] = {};
    fix_counter(graph, statement.body, counter, value);
    if (!statement.stores()) continue;
    statement.target = graph.substitute(statement.target, counter, graph.integer(value));
    statement.value = graph.substitute(statement.value, counter, graph.integer(value));
  }
}

}  // namespace

std::vector<ir::Statement> unrolled(ir::Program& program, const std::vector<ir::Statement>& statements, int ranks) {
  std::vector<ir::Statement> result;
  for (const ir::Statement& statement : statements) {
    if (!iterates_on_fields(program, statement, ranks)) {
      result.push_back(statement);
      continue;
    }
    const ir::Interval iterations = statement.box[statement.counter];
    for (std::int64_t value = iterations.first; value <= iterations.last; ++value) {
      std::vector<ir::Statement> body = statement.body;
      fix_counter(program.graph, body, statement.counter, value);
      std::ranges::move(unrolled(program, body, ranks), std::back_inserter(result));
    }
  }
  return result;
}

}  // namespace shoal::distribute
