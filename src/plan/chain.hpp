#pragma once

#include <string>

#include "ir/program.hpp"
#include "plan/frame.hpp"

namespace shoal::plan {

/// Statements on a frame as a chain of stages, each a field that is computed once for each cell from taps of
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
    [[nodiscard]] bool is_input() const { return value == ir::no_value; }
  };
  /// An array's contents at the end: a stage that no other output has.
  struct Output {
    int buffer;
    int field;
    int input = -1;  ///< The field of its contents at the start, if they are read.
  };
  /// A field whose value at each probe, a cell that some statement records, is kept for every step.
  struct Sample {
    int field;
    int buffer;    ///< Of shape (steps, probes).
    int step = 0;  ///< In a chain of several steps.
  };
  struct Tap {
    int field;
    Offset offset;
  };

  Frame frame;
  std::vector<Field> fields;  ///< Each after those that it taps.
  std::vector<Output> outputs;
  std::vector<Sample> samples;
  std::int64_t probes = 0;
  PerAxis<ir::Value> probe_cell{};  ///< In terms of the probe's number, which is ir::chunk_variable.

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
  /// Removes the fields that no output or sample needs.
  void prune(ir::Graph& graph);
};

/// The 32-bit registers that a value takes.
constexpr int words_of(DType type) { return (ir::size_of(type) + 3) / 4; }

/// `steps` steps as one chain. Every output must have an input.
Chain unrolled(ir::Graph& graph, const Chain& chain, int steps);

/// The operations for one cell far from the boundaries, in additions; `double_cost` is that of one in float64.
double operations_per_cell(ir::Graph& graph, const Chain& chain, double double_cost = 1);

/// Why some statements make no chain.
struct Unchainable {
  std::string reason;
};

struct ChainRequest {
  std::span<const ir::Statement> statements;  ///< Normalized.
  std::vector<bool> is_scratch;               ///< For each buffer: nothing before or after looks at it.
  /// Statements on other shapes are allowed if they only record a few cells; they are then handed back.
  bool allows_recorders = false;
  /// Without, a thread computes again what its neighbours have, and waits for them just once a step.
  bool shares_stages = true;
};

struct BuiltChain {
  Chain chain;
  /// They read the samples of step `first_counter` of a pass. The samples' buffers have yet to be sized.
  std::vector<ir::Statement> recorders;
};

/// Throws Unchainable.
BuiltChain build_chain(ir::Program& program, const ChainRequest& request);

}  // namespace shoal::plan
