#pragma once

#include "distribute/tasks.hpp"

namespace shoal::distribute {

/// Finds how far from the cell that is written a stage reads, along one of its coordinates.
class OffsetFinder {
 public:
  explicit OffsetFinder(ir::Graph& graph) : graph_(graph) {}

  /// For each value of a task, the range of `variable` over which the result may depend on it: what stands beyond a
  /// wall is used only there.
  std::unordered_map<ir::Value, ir::Interval> ranges_of_use(const Task& task, int variable);
  /// `index` less `variable`, piece by piece of `range`. Empty if it is nothing so simple.
  std::vector<ir::Piece> offsets(ir::Value index, int variable, ir::Interval range);
  /// How far the index `to` lies beyond `from`, if that is plainly always the same.
  [[nodiscard]] std::optional<std::int64_t> distance(ir::Value from, ir::Value to) const;

 private:
  [[nodiscard]] std::pair<ir::Value, std::int64_t> base_and_constant(ir::Value index) const;
  ir::Interval narrowed(int variable, ir::Interval range, ir::Value test, bool outcome);
  const std::vector<ir::Piece>& pieces(ir::Value value, int variable, ir::Interval range);

  ir::Graph& graph_;
  std::map<std::tuple<ir::Value, int, std::int64_t, std::int64_t>, std::vector<ir::Piece>> pieces_;
};

}  // namespace shoal::distribute
