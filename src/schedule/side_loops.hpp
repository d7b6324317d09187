#pragma once

#include <map>

#include "transform/versions.hpp"

namespace shoal::schedule {

/// Splits the small stages of a loop into loops of their own, each over all the turns of a pass. Stages that feed each
/// other from turn to turn stay together; the others hand on their values in tables, with a row for each turn.
class SideLoops {
 public:
  SideLoops(ir::Program& program, std::vector<ir::Stage> stages, std::vector<ir::Carry> carried, int counter,
            std::int64_t rows);

  /// The loops that make tables of `fields`, with those that they need and that were not taken before. Throws NoTile.
  std::vector<ir::Stage> take(const ir::FieldSet& fields);
  std::vector<ir::Stage> take_rest();

  [[nodiscard]] int table_of(int field) const { return versions_.current(tables_.at(field)); }
  /// Has a stage read the tables that are made by now, at `row`.
  void read_tables(ir::Stage& stage, ir::Value row);
  /// What a carry holds when all the loops have run; its next, if it is none of theirs.
  [[nodiscard]] int yield_of(const ir::Carry& carry) const;

 private:
  /// Nodes are the stages, and then the carries.
  using Nodes = std::set<std::size_t>;

  [[nodiscard]] ir::FieldSet needs_of(std::size_t node) const;
  std::vector<ir::Stage> take_nodes(const Nodes& wanted, const ir::FieldSet& shown);
  ir::Stage make_loop(const Nodes& nodes, const ir::FieldSet& shown);
  ir::Stage row_of_table(int field, int holder);

  ir::Program& program_;
  std::vector<ir::Stage> stages_;
  std::vector<ir::Carry> carried_;
  int counter_;
  std::int64_t rows_;
  transform::Versions versions_;
  std::map<int, std::size_t> makers_;
  std::vector<Nodes> ancestors_;  // Each with itself.
  Nodes taken_;
  std::map<int, int> tables_;
  std::map<int, int> states_;  // For each carry's argument, the array in which its loop keeps it.
};

}  // namespace shoal::schedule
