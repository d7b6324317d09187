#pragma once

#include "ir/graph.hpp"

/// A value through which no derivative passes is max(x, x) with a mark. All but differentiation may ignore the mark.
namespace shoal::ir {

inline Value stop_gradient(Graph& graph, Value value) {
  return graph.make({.op = Op::max, .type = graph[value].type, .arity = 2, .in = {value, value}, .b = 1});
}

inline bool stops_gradient(const Node& node) { return node.op == Op::max && node.b != 0; }

}  // namespace shoal::ir
