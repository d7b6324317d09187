#pragma once

#include <map>
#include <set>

#include "distribute/blocks.hpp"
#include "schedule/tiles/frame.hpp"

namespace shoal::distribute {

/// The most elements of an array that a rank may copy whole.
inline constexpr std::int64_t most_copied_elements = std::int64_t{1} << 22U;

/// Something for each cut of an array, by the cut's place among them and not by its axis.
template <class T>
using PerCut = std::array<T, max_rank>;

/// A stage, with how the ranks divide its work and where each finds what it reads.
struct Task {
  enum class Kind : std::uint8_t {
    cells,   ///< Each rank computes its own block of the target.
    fold,    ///< Each rank reduces its block into its row of the target, which a later task reduces in turn.
    scalar,  ///< The target has no axes, and every rank computes it.
    record,  ///< The target is a log. The rank that owns the cell that is read writes the entry.
    swap,
    other,  ///< It works on copies of whatever it touches.
  };

  /// A load that a halo serves.
  struct Near {
    /// Its index less the task's variable or probe, over the range where its value is used. None if that is nowhere.
    PerCut<std::vector<ir::Piece>> offsets;
  };

  Kind kind = Kind::other;
  ir::Stage stage;
  Cuts cuts;                      ///< Of the array whose blocks it follows, if there is one.
  std::vector<int> variables;     ///< Of cells and folds: for each cut, the coordinate that is the index along it.
  std::vector<ir::Value> probed;  ///< Of a record: for each cut, the index whose owner writes the entry.
  std::map<ir::Value, Near> near;
  std::vector<ir::Value> far;  ///< The other loads of arrays that have axes. They read copies.
  PerCut<bool> wraps{};        ///< A near load reaches around the ends of its array.
  /// It checks indices that differ from block to block, so it may run only on real cells with current data.
  bool checks_cells = false;
};

/// The tasks of one step, in order. Adds to `program` the temporaries that reductions need.
std::vector<Task> make_tasks(ir::Program& program, int ranks);

/// The indices of a load along the cuts of its array.
std::vector<ir::Value> indices_along_cuts(const ir::Program& program, ir::Value load, int ranks);
/// The coordinate that each index depends on, if each has one of its own and depends on nothing else; else none.
std::vector<int> coordinates_of(const ir::Graph& graph, std::span<const ir::Value> indices);
/// The same, if moreover each index moves by one with its coordinate.
std::vector<int> unit_coordinates_of(const ir::Graph& graph, std::span<const ir::Value> indices);

/// The arrays that a task writes.
std::vector<int> written_by(const ir::Graph& graph, const Task& task);
/// Every array that it names.
std::set<int> touched_by(const ir::Program& program, const Task& task);

}  // namespace shoal::distribute
