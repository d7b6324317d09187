#pragma once

#include <map>

#include "ir/program.hpp"

namespace shoal::transform {

/// A step without regions, restated so that each operation on fields is a field of its own, called a vertex. What was
/// written out at several offsets is one vertex again, so its derivative is taken once:
///
///     d[i] = a[i + 1] * b[i + 1] - a[i] * b[i]    becomes    f[i] = a[i + 1] * b[i + 1];  d[i] = f[i] - f[i - 1]
///
/// A load in a vertex may lie outside its field only where its value is unused. The guards come back at the end.
struct Dataflow {
  struct Vertex {
    enum class Kind : std::uint8_t {
      input,    ///< `value` is its element in the step's arrays or arguments.
      formula,  ///< `value` is its element, at whatever cells it is needed.
      store,    ///< `stage` makes it: a reduction, a scatter, or a write to a small part of its base.
      call,     ///< The LinearWork of `stage` makes it from its base.
    };

    Kind kind = Kind::formula;
    std::vector<int> axes;  ///< The coordinates that index it.
    ir::Value value = ir::no_value;
    std::optional<ir::Stage> stage;
    std::optional<ir::Stage> as_written;  ///< If a stage of the step made it.
    ir::Value increment = ir::no_value;   ///< Of a store that adds to the cells of its base.
    bool has_shape = true;                ///< Without, it is read only through taps, and has no bounds.
    bool is_kept = false;                 ///< It is never written out in its readers.
  };
  /// An array, one of its components, or a scalar. Scalars are numbered after the arrays.
  struct Part {
    int variable;
    int initial, last;  ///< Its vertices at the start of the step and at the end.
  };
  /// A flag for each variable.
  using Flags = std::vector<bool>;

  /// `scalars` are those of the step that may have derivatives.
  Dataflow(ir::Program step, std::span<const int> scalars);

  [[nodiscard]] const Vertex& operator[](int vertex) const { return vertices.at(vertex); }
  /// Its load at its own coordinates.
  ir::Value own_cell(int vertex);
  /// These append a vertex, and the first two return its own cell. Equal formulas are one vertex.
  ir::Value add_formula(ir::Value value, bool is_kept = false);
  ir::Value add_array(const Shape& shape, ir::Value value, bool is_kept = false);
  /// The stage's target names the new vertex, and has its shape.
  int add_store(const ir::Stage& stage);
  int add(int field, Vertex vertex);

  /// All the vertices that one reads.
  [[nodiscard]] std::vector<int> operands(int vertex) const;
  /// Those to which it passes derivatives.
  [[nodiscard]] std::vector<int> smooth_operands(int vertex) const;
  /// The vertices that have a derivative with respect to the flagged variables.
  [[nodiscard]] ir::FieldSet varied_vertices(const Flags& varied) const;
  /// The variables that have one after the step.
  [[nodiscard]] Flags varied_after(const Flags& varied) const;
  /// Those with respect to which the flagged ones have a derivative after the step.
  [[nodiscard]] Flags useful_before(const Flags& useful) const;

  ir::Program program;  ///< For its fields and its graph. The step's arrays come first.
  int arrays = 0;
  std::vector<Part> parts;
  Flags reads, writes;  ///< A variable is read if what it held at the start matters.
  std::map<int, Vertex> vertices;
  std::vector<int> order;  ///< Each after its operands.

 private:
  std::map<std::pair<ir::Value, bool>, int> formulas_;
};

}  // namespace shoal::transform
