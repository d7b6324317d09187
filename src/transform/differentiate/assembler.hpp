#pragma once

#include "transform/differentiate/demand.hpp"

namespace shoal::transform {

/// Turns vertices back into the stages of a step. A vertex that is read only at its own cell is written out in its
/// readers, as lowering would have it; the scheduler decides about the rest.
class Assembler {
 public:
  Assembler(Dataflow& flow, Form form) : flow_(flow), program_(flow.program), graph_(program_.graph), form_(form) {}

  /// Has a vertex taken from `element`, which is on its coordinates.
  void give(int vertex, ir::Value element) { given_[vertex] = element; }
  /// Has some cells of a vertex stored as soon as it is made.
  void record(int vertex, const ir::Box& cells, ir::Value element) { records_.push_back({vertex, cells, element}); }
  /// Has all of an array vertex stored at the end of the step.
  void yield(int vertex, ir::Value element);

  std::vector<ir::Stage> run() &&;

 private:
  struct Store {
    int vertex;
    ir::Box cells;
    ir::Value element;
  };

  ir::Value make(int vertex, const Demand& demand);
  ir::Value make_by_stage(int vertex, ir::Stage stage, bool is_as_written);
  ir::Value make_by_call(ir::Stage stage);
  ir::Value stored(int vertex, const ir::Box& cells, ir::Value value);
  int copy_of(int array, const ir::Layout& layout);
  ir::Value resolved(ir::Value value);
  void emit(ir::Stage stage);

  Dataflow& flow_;
  ir::Program& program_;
  ir::Graph& graph_;
  Form form_;
  std::map<int, ir::Value> given_;
  std::vector<Store> records_, yields_;
  std::map<int, ir::Value> elements_;  // Of each vertex made so far.
  std::unordered_map<ir::Value, ir::Value> loads_;
  std::vector<ir::Stage> stages_;
};

/// A new temporary with room for some cells of a vertex, or for `rows` of them. Returns the element of each cell.
ir::Value room_for(Dataflow& flow, int vertex, const ir::Box& cells, ir::Value row = ir::no_value,
                   std::int64_t rows = 1);

}  // namespace shoal::transform
