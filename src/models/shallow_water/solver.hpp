#pragma once

#include <shoal/shallow_water.hpp>

#include "grid/places.hpp"
#include "models/shallow_water/arrivals.hpp"
#include "models/shallow_water/budget.hpp"
#include "models/shallow_water/forcing.hpp"
#include "models/shallow_water/gauges.hpp"
#include "models/shallow_water/surroundings.hpp"

namespace shoal {
namespace models {

/// What a grid knows of the others in its model.
struct Nesting {
  bool is_nest = false;
  Surroundings* surroundings = nullptr;  ///< If any side faces its parent's water.
  std::vector<CellBlock> covered;        ///< By its own nests.
  bool is_measured = false;              ///< Whether steps count what crosses the sides of the domain.

  [[nodiscard]] bool is_alone() const { return !is_nest && covered.empty(); }
};

/// A nest's water, over each cell of its parent that it covers.
struct CoarseWater {
  GridArray surface, depth, most_depth;
  std::array<GridArray, 2> flow;
};

}  // namespace models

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

  ShallowWaterSolver(const Grid& on, const Setup& setup, const models::Nesting& among);
  ShallowWaterSolver(const ShallowWaterSolver&) = delete;
  ShallowWaterSolver& operator=(const ShallowWaterSolver&) = delete;
  virtual ~ShallowWaterSolver() = default;

  /// Takes between one and `most` steps towards `until`, and returns the time after each. It is not for a nest, nor
  /// for a nonlinear grid that has one.
  std::vector<double> take_batch(double until, std::int64_t most);
  /// The steps alone, which leave the clock as it was.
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

  /// Of the sea at rest; not above zero on land.
  [[nodiscard]] virtual Field still_depth() const = 0;
  /// The depths whose volume the scheme keeps, in double; and the part of some rain that it takes.
  [[nodiscard]] virtual Expr exact_depths() const = 0;
  [[nodiscard]] virtual Expr caught(const Expr& fallen) const { return fallen; }
  /// Those parts of the state that only a tide, a river or rain brings.
  [[nodiscard]] std::vector<std::pair<std::string, View<Dynamic>>> totals() const;

  // Among other grids, it crosses windows of time in a loop on the device.

  /// Returns the longest step that what comes in before `until` allows.
  virtual double look_ahead(double /*until*/) { return std::numeric_limits<double>::infinity(); }
  /// Records that loop. `after_step` records what ends each turn.
  virtual void record_window(const std::function<void(const models::Crossings&)>& after_step) = 0;
  /// Sets the loop to end at `until`, and the clock as it will be then.
  virtual void open_window(double until) = 0;
  /// Waits for the windows so far, and returns the longest step to plan the next with. Throws Diverged.
  virtual double close_window() = 0;

  [[nodiscard]] virtual models::Snapshot snapshot() const = 0;
  /// The statements that deepen some cells; that take more to have crossed some faces in the last step, for each metre
  /// of their width; and that replace the water under a nest.
  virtual void add_water(const models::CellBlock& cells, const Expr& rise) = 0;
  virtual void amend_crossing(Axis /*axis*/, const models::CellBlock& /*faces*/, const Expr& /*volume*/) {}
  virtual void cover(const models::CellBlock& cells, const models::CoarseWater& water) = 0;

  /// Throws Diverged if the surface is not finite.
  void check_finite(double since) const;

  /// An array of `values` less `datum`, or of zeros if there are none. It frees them, to keep the peak of memory low.
  [[nodiscard]] GridArray take(Cells& values, const std::string& name, double datum = 0) const;

  Grid grid;
  double sea_level;
  bool filters_rises;  ///< By Kajiura's filter.
  Clock clock;
  models::SeaEdges sea_edges;
  models::Gauges gauges;
  models::Arrivals arrivals;
  GridArray w;  ///< The height of the surface above sea level or, where that is higher, above the ground.
  models::Nesting nesting;
  models::VolumeBudget budget;
  Array<double> first_volume;
  std::optional<models::Rain> rain;
  Program step;
};

namespace models {

using Solver = detail::ShallowWaterSolver;

inline constexpr double never = std::numeric_limits<double>::infinity();
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// A window that takes more steps has diverged.
inline constexpr std::int64_t most_window_steps = 100'000;

CellBlock all_cells(const Grid& grid);
/// The outermost row or column.
CellBlock cells_at(const Grid& grid, const GridSide& side);
/// The cells whose values this rank needs. If those are too few to tell from one value for all, it takes the grid's.
CellBlock own_cells(const Grid& grid);
/// Sets an array from one value for all cells, or one for each cell of the grid or of own_cells().
void set_cells(GridArray& array, const ShallowWater::Cells& values);

/// Gives an array the derivative of `source`, if there is one, and leaves its values.
GridArray following(GridArray array, const std::optional<Expr>& source);

/// Reads Cells by their row and column in the grid.
inline auto reader_of(const Grid& grid, const ShallowWater::Cells& values, double otherwise = 0) {
  const CellBlock given = std::ssize(values) == grid.shape().count() ? all_cells(grid) : own_cells(grid);
  return [&values, given, otherwise](std::int64_t row, std::int64_t column) {
    return values.empty() ? otherwise : values[values.size() > 1 ? given.index(row, column) : 0];
  };
}

/// The size of the cells of one row along an axis, in metres.
double cell_size(const Grid& grid, Axis axis, std::int64_t row);
/// In m², and the length of the lower face along an axis. A grid of x alone is 1 m wide.
double cell_area(const Grid& grid, std::int64_t row);
double face_length(const Grid& grid, Axis axis, std::int64_t row);
/// Refuses fields of the wrong size, and numbers that make no sense.
void check_setup(const Grid& grid, const ShallowWater::Setup& setup);
/// Refuses a step that was asked for, if it is over `longest`.
void check_step(double dt, double longest, const char* reason);

/// These use up the fields of `setup`.
std::unique_ptr<Solver> make_solver(const Grid& grid, ShallowWater::Setup& setup, const Options& options,
                                    const Nesting& nesting);
std::unique_ptr<Solver> make_linear_solver(const Grid& grid, ShallowWater::Setup& setup, const Options& options,
                                           const Nesting& nesting);
std::unique_ptr<Solver> make_nonlinear_solver(const Grid& grid, ShallowWater::Setup& setup, const Options& options,
                                              const Nesting& nesting);

}  // namespace models
}  // namespace shoal
