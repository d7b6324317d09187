#pragma once

#include <map>
#include <set>

#include "distribute/blocks.hpp"
#include "plan/frame.hpp"

namespace shoal::distribute {

/// The most elements of an array that a rank may copy whole.
inline constexpr std::int64_t most_copied_elements = std::int64_t{1} << 22U;

/// A statement, with how the ranks divide its work and where each finds what it reads.
struct Task {
  enum class Kind : std::uint8_t {
    rows,    ///< `variable` is the row of the target, and each rank takes its own rows.
    fold,    ///< Each rank reduces its rows into its element of the target, which a later task reduces in turn.
    scalar,  ///< The target has no axes, and every rank computes it.
    record,  ///< The target is a log. The rank that owns the row that is read writes the entry.
    swap,
    other,  ///< It works on copies of whatever it touches.
  };

  /// A load that a halo serves.
  struct Near {
    /// Its row less the task's, over those rows of the task where its value is used. None if there are no such rows.
    std::vector<plan::Piece> offsets;
  };

  Kind kind = Kind::other;
  ir::Statement statement;
  int variable = 0;
  std::int64_t rows = 0;  ///< Of the array whose shares it follows; 0 if there is none.
  std::map<ir::Value, Near> near;
  std::vector<ir::Value> far;           ///< The other loads of arrays that have axes. They read copies.
  ir::Value probed_row = ir::no_value;  ///< Of a record: the row of each near load.
  bool wraps = false;                   ///< A near load reaches around the ends of its array.
  /// It checks indices that differ from row to row, so it may run only on real rows with current data.
  bool checks_rows = false;
};

/// The tasks of one step, in order. Adds to `program` the temporaries that reductions need.
std::vector<Task> make_tasks(ir::Program& program, int ranks);

/// The arrays that a task writes.
std::vector<int> written_by(const ir::Graph& graph, const Task& task);
/// Every array that it names.
std::set<int> touched_by(const ir::Program& program, const Task& task);

}  // namespace shoal::distribute
