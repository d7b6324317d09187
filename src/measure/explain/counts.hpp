#pragma once

#include <cstdint>
#include <string>

#include "ir/program.hpp"
#include "support/target.hpp"

namespace shoal::schedule {
struct Plan;
struct Kernel;
}  // namespace shoal::schedule

namespace shoal::measure {

/// What one launch of a kernel does, counted from the IR.
struct Counts {
  double bytes_read = 0;  ///< Whole cache lines, each once.
  double bytes_written = 0;
  double bytes_used = 0;  ///< Those of both that hold wanted elements.
  double operations = 0;  ///< A multiply-add is two. Indices cost none.
  /// The same work in the time of multiply-adds, of which a division takes several.
  double single_slots = 0, double_slots = 0;
  double single_divisions = 0, double_divisions = 0;  ///< With square roots. The slots include them.
  double chained = 0;  ///< The share of a cell's arithmetic that lies on its longest chain of dependences.
  double overlap = 1;  ///< Tiles repeat their neighbours' work, and so do this many times the arithmetic above.

  double vectorized = 1;  ///< The share of the cells that are done in vectors.
  double coalescing = 1;  ///< The share of the bytes that a row of lanes fetches, which it wants.
  /// The access that wastes most, if any does.
  std::string scattered_array;
  double scattered_stride = 0;  ///< In elements; 0 where the indices come from data.
  bool is_recurrence = false;   ///< Each cell waits for the one before.
  std::int64_t steps = 1;

  [[nodiscard]] double bytes() const { return bytes_read + bytes_written; }
  [[nodiscard]] double slots() const { return single_slots + double_slots; }
  /// One value of the graph, at so many points.
  void add_operation(const ir::Graph& graph, ir::Value value, double points);
  /// So many terms of a reduction.
  void add_terms(DType type, double points);
};

/// Whether a node is an operation that counts: it is no index, and depends on a variable in `varying`.
bool is_arithmetic(const ir::Node& node, ir::Uses varying);
/// Along the variables in `varying`.
double points_in(const ir::Box& box, ir::Uses varying);

/// `steps` are those of this launch.
Counts count_work(const schedule::Plan& plan, const schedule::Kernel& kernel, const Target& target, std::int64_t steps);

}  // namespace shoal::measure
