#pragma once

#include <string>

#include "ir/program.hpp"
#include "schedule/tiles/frame.hpp"

namespace shoal::schedule {

/// A group as a tile sees it: stages on one frame, each a field that is computed once for each cell from taps of
/// earlier ones. Boundaries are selects on tests `within(coordinate, a, b)`. What is not a tap is loaded at a flat
/// address that is safe at any cell, so a kernel may compute cells that nobody needs.
///
///     eta -= dx(u);  u(in) -= dx(eta)    becomes    f0 = eta[i],  f1 = u[i]                                   inputs
///                                                   f2 = f0[i] - (f1[i + 1] - f1[i])                          to eta
///                                                   f3 = i in [1, n) ? f1[i] - (f2[i] - f2[i - 1]) : f1[i]    to u
struct Chain {
  struct Field {
    DType type = DType::float32;
    ir::Value value = ir::no_value;    ///< Of a stage.
    ir::Value element = ir::no_value;  ///< Of an input: its load, each index a number or a coordinate plus a number.
    ir::Box needed;                    ///< Elsewhere its value does not matter.
    /// Of a stage that then changes single cells: their new value, from Op::total, which is the old one, and from
    /// ir::chunk_variable, which is the number of one of these `points`.
    ir::Value update = ir::no_value;
    ir::Interval points = ir::nothing;
    [[nodiscard]] bool is_input() const { return value == ir::no_value; }
  };
  /// What is stored at the end: a stage that no other output has.
  struct Output {
    ir::Value element;  ///< As for an input.
    ir::Box cells;
    int field;
    int input = -1;  ///< The field whose place it takes in the next turn, or in memory.
  };
  /// What leaves the tile at every turn.
  struct Sink {
    enum class Kind : std::uint8_t {
      samples,      ///< The cells that are points, to element (turn, number of the cell).
      tape,         ///< The `cells`, to `element` and `offset` further, if `condition` holds.
      column_sums,  ///< The same, but each `segment` of the march adds up to one row.
      totals,       ///< The `combine` of the cells that a thread or lane owns, to element (turn, tile, thread).
    };

    Kind kind;
    int field;
    ir::Value element = ir::no_value;
    ir::Value offset = ir::no_value;
    ir::Value condition = ir::no_value;
    ir::Box cells;
    ir::Op combine = ir::Op::add;
    std::int64_t segment = 1;
    int level = 0;  ///< Its turn, in a chain of several.
  };
  struct Tap {
    int field;
    Offset offset;
  };

  Frame frame;
  std::vector<Field> fields;  ///< Each after those that it taps.
  std::vector<Output> outputs;
  std::vector<Sink> sinks;
  int counter = ir::step_variable;  ///< That counts its turns.
  std::int64_t points = 0;          ///< Single cells that it updates or samples. See PointTable.
  std::int64_t deepest = 1;         ///< The most turns for which the tables of a pass have room.

  [[nodiscard]] int size() const { return static_cast<int>(fields.size()); }
  [[nodiscard]] const Field& operator[](int field) const { return fields[static_cast<std::size_t>(field)]; }
  [[nodiscard]] std::vector<int> inputs() const;
  [[nodiscard]] std::vector<int> stages() const;
  /// The output that takes the place of an input in the next step.
  [[nodiscard]] const Output* successor(int input) const;
  [[nodiscard]] bool reads_every_output() const;
  [[nodiscard]] Tap tap(const ir::Graph& graph, ir::Value load) const;
  [[nodiscard]] std::vector<Tap> taps(const ir::Graph& graph, ir::Value value) const;
  /// For each field, the offsets from a cell at which the outputs there need it.
  [[nodiscard]] std::vector<ir::Box> reaches(const ir::Graph& graph) const;
  /// The hull of those.
  [[nodiscard]] ir::Box reach(const ir::Graph& graph) const;
  /// Every cell at which any field is needed.
  [[nodiscard]] ir::Box needed() const;
  /// Removes the fields that no output or sink needs.
  void prune(ir::Graph& graph);
  /// Rewrites every value that may load from memory.
  void change_roots(const std::function<void(std::span<ir::Value>)>& change);
  /// The rows that must lie in one tile, for its column sums; 0 if it has none of several rows.
  [[nodiscard]] std::int64_t segment() const;
};

/// The 32-bit registers that a value takes.
constexpr int words_of(DType type) { return (ir::size_of(type) + 3) / 4; }

/// So many turns as one chain. Every output must have an input.
Chain unrolled(ir::Graph& graph, const Chain& chain, int steps);

/// In additions.
struct OperationCosts {
  double in_double = 1;
  double row_load = 1;  ///< Of a load that is no tap, but moves along a row;
  double gather = 1;    ///< and of any other.
};
/// The operations for one cell far from the boundaries.
double operations_per_cell(ir::Graph& graph, const Chain& chain, const OperationCosts& costs = {});
double operations_of(ir::Graph& graph, const Chain& chain, int field, const OperationCosts& costs);

/// Why some stages can't go in tiles. It is thrown only while one group is tried, and ends as that group's reason.
struct NoTile {
  std::string reason;
};

}  // namespace shoal::schedule
