#pragma once

#include "transform/partition/partition.hpp"

namespace shoal::partition {

/// A field of a routine, and the box of the distributed array that it holds.
struct Local {
  int field = 0;
  Patch patch;
};

/// Puts together a routine's fields, and carries values of the distributed program over into it.
class RoutineBuilder {
 public:
  explicit RoutineBuilder(const ir::Program& global);

  /// Scratch fields must come after all others.
  Local add_field(const Placed& placed, std::string name);

  /// Makes the local form of a load, from its indices in the distributed array.
  using Access = std::function<ir::Value(ir::Value load, std::span<ir::Value> indices)>;
  /// `root` in the local graph, with `positions` for its variables.
  ir::Value translate(ir::Value root, const ir::Graph::Substitution& positions, const Access& access);
  /// The element at those indices. With `box`, each that may leave the part somewhere in it is guarded.
  ir::Value element(const Local& local, std::span<ir::Value> indices, const ir::Box* box = nullptr);

  Routine routine;

 private:
  const ir::Graph& global_;
};

/// Adds to a routine of nothing but copies one for the cells that two places have in common. With `combine`, they are
/// merged into those that are there. The boxes that such a routine writes in a memory must be equal or apart.
void add_copy(Routine& routine, const Placed& to, const Placed& from, std::optional<ir::Op> combine = {});
/// Adds a stage that sets all of a field.
void add_fill(ir::Program& program, int field, ir::Scalar value);

}  // namespace shoal::partition
