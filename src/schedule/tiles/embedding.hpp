#pragma once

#include <map>

#include "schedule/tiles/chain.hpp"

namespace shoal::schedule {

/// Where the fields of a group lie in its frame. Most start at its first cell; an absorbing strip may start anywhere,
/// and the saved values of an edge may have fewer axes:
///
///     u[n - 20 + j, i] += psi[j, i]    puts psi's first row at row n - 20
class Embedding {
 public:
  /// `stages` write their own cells or points of them, or reduce the whole grid. Each pair of `same` lies alike.
  Embedding(ir::Program& program, std::span<const ir::Stage> stages, std::span<const std::pair<int, int>> same);

  Frame frame;

  [[nodiscard]] bool has(int field) const { return places_.contains(field); }
  /// Some field that starts elsewhere along an axis, or no_field.
  [[nodiscard]] int shifted_along(int axis) const;
  /// The cells of the frame that a field has.
  [[nodiscard]] ir::Box cells_of(int field) const;
  /// Its element at each of those.
  [[nodiscard]] ir::Value element_of(int field) const;
  /// A stage's box and value on the frame's coordinates, with the loads of these fields at indices of the frame.
  [[nodiscard]] ir::Stage on_frame(ir::Stage stage) const;
  /// The same for the loads alone.
  [[nodiscard]] ir::Value with_frame_indices(ir::Value value) const;

 private:
  struct Place {
    PerAxis<int> own_axis;  ///< For each axis of the frame; -1 where the field has just one position.
    PerAxis<std::int64_t> origin{};
  };

  [[nodiscard]] Place aligned() const;
  [[nodiscard]] std::optional<Place> place_for(ir::Value load, const ir::Stage& reader) const;
  void settle(int field, const Place& place);
  void find_usual_cell(std::span<const ir::Stage> stages);

  ir::Program& program_;
  ir::Graph& graph_;
  std::multimap<int, int> same_;
  std::map<int, Place> places_;
};

}  // namespace shoal::schedule
