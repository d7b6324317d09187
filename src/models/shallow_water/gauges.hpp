#pragma once

#include <shoal/shallow_water.hpp>

namespace shoal::models {

/// The most steps in one run of a program, and so the rows of what it records at each step.
inline constexpr std::int64_t batch_steps = 1024;

/// The row that the step being recorded reads and writes. Each batch counts its steps from zero.
inline Index batch_row() { return step_index() % batch_steps; }

/// Records the four cells around each gauge on the device; the host then interpolates among those that are wet.
/// The surface comes as `w`: its height above sea level or, where that is higher, above the ground.
class Gauges {
 public:
  Gauges(const Grid& grid, const ShallowWater::Setup& setup);

  /// The statement that records one step.
  void record(const Expr& w);
  /// Notes the height of the ground above sea level. Call it again when that has moved.
  void set_ground(const Expr& ground);
  /// Notes where the sea is, if its coast is fixed.
  void set_sea(const Expr& sea);

  /// Adds the first `rows` rows that were recorded.
  void collect(std::size_t rows, std::vector<double>& heights) const;
  [[nodiscard]] std::vector<double> now(const Expr& w) const;
  /// The same from heights above sea level, of which the surface's are NaN where it is dry.
  [[nodiscard]] Array<double> on_device(const Expr& surface, const Expr& ground) const;
  /// The share of each cell of the grid in a gauge's reading, if the coast is fixed. All are 0 for a gauge on land.
  [[nodiscard]] std::vector<double> weights_of(std::size_t gauge) const;

 private:
  static constexpr std::size_t corners = 4;

  [[nodiscard]] Expr at_probe(const Expr& field, const Index& probe) const;
  [[nodiscard]] std::vector<double> gather(const Expr& field) const;
  /// Of the gauge whose probes start at `first`.
  [[nodiscard]] std::size_t nearest_probe(std::size_t first) const;
  /// Adds one height for each gauge, from one value of w for each probe.
  void interpolate(const double* w, std::vector<double>& heights) const;

  Grid grid_;
  double sea_level_, dry_depth_;
  bool shore_moves_;
  std::vector<double> weights_, ground_, sea_;  // For each probe.
  Array<std::int32_t> rows_, columns_;
  Array<Dynamic> trace_;
};

}  // namespace shoal::models
