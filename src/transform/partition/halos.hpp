#pragma once

#include "transform/partition/divided_stage.hpp"

namespace shoal::partition {

/// For each cut, what to add to the first and the last cell of a share. The corners lie within.
using Halo = PerCut<ir::Interval>;

/// The halos that let some stages run for some steps with no exchange between them. Each rank then computes cells
/// beyond its subdomain, as its neighbour does too, and what is right shrinks towards the subdomain as the steps go.
///
/// All halos are relative to the shares of one array's `cuts`, and so are the same on every rank.
class Halos {
 public:
  /// For one step. The stages' cuts must have the same parts. What the `unkept` arrays hold before and after the step
  /// does not matter.
  Halos(const ir::Program& program, std::span<const DividedStage> group, int ranks, std::set<int> unkept = {});

  /// Makes them do for one more step, and says whether that changed any.
  bool deepen();
  /// Whether the margins have room for them.
  [[nodiscard]] bool fit() const;
  /// Whether the cells that are computed twice cost little.
  [[nodiscard]] bool are_cheap() const;

  std::span<const DividedStage> stages;
  std::set<int> scratch;
  Cuts cuts;
  PerCut<bool> is_periodic{};  ///< Halos go on around the ends, where they hold the cells of the other end.
  std::map<int, Cuts> fields;  ///< The arrays that are used where they lie, through `window`.
  std::set<int> results;       ///< Those of them that are written.
  Halo window{};               ///< Holds all the others.
  std::map<int, Halo> needed;  ///< What must be current at the start.
  std::vector<Halo> computed;  ///< For each stage, the cells that it runs on.

 private:
  [[nodiscard]] std::int64_t stagger(int field, std::size_t cut) const;
  [[nodiscard]] bool can_wrap_around(std::size_t at, std::size_t cut) const;
  void need(int field, std::size_t cut, ir::Interval halo);
  Halo step_back(const DividedStage& stage);

  const ir::Program* program_;
};

}  // namespace shoal::partition
