#pragma once

#include "transform/differentiate/dataflow.hpp"

namespace shoal::transform {

/// How a vertex is needed.
struct Demand {
  ir::Box cells;            ///< On its own coordinates.
  bool is_shifted = false;  ///< Some reader is at another cell.
};
using Demands = std::map<int, Demand>;

/// Whether vertices are made by the step's own stages, which have the bits and the speed of the step itself.
enum class Form : std::uint8_t { factored, as_written };

/// Whether a value is a load, with a number beyond its edges.
bool pads(const ir::Graph& graph, ir::Value value);
/// Whether a vertex is such a value. That is written out at each tap, as lowering has it.
bool is_padding(const Dataflow& flow, int vertex);

/// Adds to `wanted` all that it takes. It does not look behind the `given` vertices.
Demands with_operands(Dataflow& flow, Demands wanted, const ir::FieldSet& given, Form form);

}  // namespace shoal::transform
