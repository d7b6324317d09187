#pragma once

#include <unordered_map>

#include "ir/program.hpp"

namespace shoal::transform {

/// Computes a field again where it is read, in place of loading it:
///
///     flux[i] = a[i] * b[i];  flux[i + 1] - flux[i]    becomes    a[i + 1] * b[i + 1] - a[i] * b[i]
class Inliner {
 public:
  /// The stage to write out for a load, or null to keep the load. It must be one that can_inline() accepts.
  using Producer = std::function<const ir::Stage*(ir::Value load)>;

  /// For values over `box`.
  Inliner(ir::Program& program, const ir::Box& box, Producer producer)
      : program_(program), graph_(program.graph), bounds_(graph_, box), producer_(std::move(producer)) {}

  ir::Value operator()(ir::Value value);
  /// Whether it gave up, leaving loads in, because the value grew too long.
  [[nodiscard]] bool has_overflowed() const { return known_.size() > most_loads; }

 private:
  static constexpr std::size_t most_loads = 600;

  ir::Value contents(const ir::Stage& stage, ir::Value load);
  ir::Value with_guards(ir::Value value);

  ir::Program& program_;
  ir::Graph& graph_;
  ir::Bounds bounds_;
  Producer producer_;
  std::unordered_map<ir::Value, ir::Value> known_;
};

/// Whether a stage writes its own cells, and may be computed at any of them, or at none, without raising a fault.
bool can_inline(const ir::Program& program, const ir::Stage& stage);

}  // namespace shoal::transform
