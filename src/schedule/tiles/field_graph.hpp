#pragma once

#include <map>

#include "schedule/tiles/chain.hpp"

namespace shoal::schedule {

/// The first draft of a chain, in which every operation on fields is a field of its own.
///
/// An operation is moved to the cell of its first operand before it is looked up, so a flux is found to be one field
/// at whatever offsets it was written out. Indices that bend at a boundary stay as they are until stages are chosen.
class FieldGraph {
 public:
  FieldGraph(ir::Program& program, const Frame& frame) : program_(program), graph_(program.graph) {
    draft.frame = frame;
  }

  /// A field for what an array holds at the start.
  int add_input(ir::Value element);
  /// A field that is `value` at each cell, and stays there.
  int add_contents(ir::Value value);
  /// Makes a field a stage, if anything reads it.
  void keep(int field) { kept_.push_back(field); }
  /// Restates a stage's value over fields. `contents` has the chain's field for each of the program's that is on the
  /// frame.
  ir::Value absorb(ir::Value value, const std::map<int, int>& contents);

  /// Keeps as stages the fields that are worth it, and the outputs and sinks; the rest are written out in those.
  void choose_shared_nodes(bool shares_stages);

  Chain draft;

 private:
  struct Use {
    int stage;
    Offset offset;
    friend auto operator<=>(const Use&, const Use&) = default;
  };

  int add(Chain::Field field, bool may_move);
  ir::Value absorb_load(ir::Node load, const std::map<int, int>& contents);
  /// The offset of a load at the usual cell, if it moves with every coordinate.
  std::optional<Offset> anchor_of(ir::Value load);
  std::vector<int> costs();
  void mark_stages(bool shares_stages);
  ir::Value written_out(int field, const Offset& offset);
  Offset centre_of(int field);

  ir::Program& program_;
  ir::Graph& graph_;
  std::map<ir::Value, int> numbers_;
  std::map<ir::Value, std::optional<Offset>> anchors_;
  std::map<int, Offset> homes_;  // From a field to the cell at which it was written, if there is just one.
  std::vector<int> kept_;
  std::vector<bool> may_move_;
  std::vector<bool> is_stage_;
  std::vector<Offset> centres_;
  std::map<Use, ir::Value> written_out_;
};

}  // namespace shoal::schedule
