#pragma once

#include <shoal/shallow_water.hpp>

#include "grid/places.hpp"
#include "models/shallow_water/arrivals.hpp"
#include "models/shallow_water/gauges.hpp"
#include "models/shallow_water/sides.hpp"

namespace shoal {

/// What the two sets of equations share. Heights on the device are above sea level, which keeps small waves precise.
class detail::ShallowWaterSolver {
 public:
  using Setup = ShallowWater::Setup;
  using Cells = ShallowWater::Cells;
  using Quantity = ShallowWater::Quantity;
  struct Clock {
    double time = 0;
    double dt = 0;
    std::int64_t steps = 0;
    double lead = 0;  ///< How far ahead of the surface a staggered scheme has the flow.
  };
  using NamedArrays = std::vector<std::pair<std::string, GridArray*>>;

  ShallowWaterSolver(const Grid& on, const Setup& setup);
  ShallowWaterSolver(const ShallowWaterSolver&) = delete;
  ShallowWaterSolver& operator=(const ShallowWaterSolver&) = delete;
  virtual ~ShallowWaterSolver() = default;

  /// Takes between one and `most` steps towards `until`, and returns the time after each.
  virtual std::vector<double> run_batch(double until, std::int64_t most) = 0;
  virtual void move_bed(const Field& rise) = 0;
  /// Above sea level, if it is a height.
  virtual Expr quantity(Quantity which) = 0;
  /// All that changes in a run.
  virtual NamedArrays state() = 0;
  /// Brings what follows from the state and the clock up to date with them.
  virtual void refresh() = 0;
  /// Makes a restored state fit, as one from the first checkpoints may not.
  virtual void migrate() { arrivals.migrate(); }

  /// Throws Diverged if the surface is not finite.
  void check_finite(double since) const;

  /// An array of `values` less `datum`, or of zeros if there are none. It frees them, to keep the peak of memory low.
  [[nodiscard]] GridArray take(Cells& values, const std::string& name, double datum = 0) const;

  Grid grid;
  double sea_level;
  Clock clock;
  models::SeaEdges sea_edges;
  models::Gauges gauges;
  models::Arrivals arrivals;
  GridArray w;  ///< The height of the surface above sea level or, where that is higher, above the ground.
  Program step;
};

namespace models {

using Solver = detail::ShallowWaterSolver;

inline constexpr double never = std::numeric_limits<double>::infinity();
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// Some rows and columns of a grid, each up to but without the second.
struct CellBlock {
  std::int64_t south = 0, north = 0, west = 0, east = 0;

  [[nodiscard]] std::int64_t size() const { return (north - south) * (east - west); }
  /// The place in the block of a row and column of the grid.
  [[nodiscard]] std::size_t index(std::int64_t row, std::int64_t column) const {
    return static_cast<std::size_t>((row - south) * (east - west) + column - west);
  }
};

CellBlock all_cells(const Grid& grid);
/// The cells whose values this rank needs. If those are too few to tell from one value for all, it takes the grid's.
CellBlock own_cells(const Grid& grid);
/// Sets an array from one value for all cells, or one for each cell of the grid or of own_cells().
void set_cells(GridArray& array, const ShallowWater::Cells& values);

/// The size of the cells of one row along an axis, in metres.
double cell_size(const Grid& grid, Axis axis, std::int64_t row);
/// Refuses a step that was asked for, if it is over `longest`.
void check_step(double dt, double longest, const char* reason);

std::unique_ptr<Solver> make_linear_solver(const Grid& grid, ShallowWater::Setup& setup, const Options& options);
std::unique_ptr<Solver> make_nonlinear_solver(const Grid& grid, ShallowWater::Setup& setup, const Options& options);

}  // namespace models
}  // namespace shoal
