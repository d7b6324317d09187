#pragma once

/// Tsunamis and floods: the shallow-water equations on a plane or a sphere. Link with shoal::models.

#include <cstddef>
#include <limits>
#include <optional>
#include <shoal/diverged.hpp>
#include <shoal/grid.hpp>
#include <string_view>

namespace shoal {

namespace detail {
class ShallowWaterSolver;
class NestedGrids;
}  // namespace detail

/// Water over ground. Heights are in metres above one datum, positive up, and times are in seconds.
class ShallowWater {
 public:
  enum class Equations : std::uint8_t {
    linear,     ///< Small waves on a fixed coast, in steps of fixed length.
    nonlinear,  ///< With advection, friction, and a shore that floods and dries, in steps that adapt.
  };

  /// One value for each cell, row by row from the south-west; or one for all; or none, for the default.
  /// On a distributed device, a rank whose share() has two cells or more may give just those.
  using Cells = std::vector<double>;

  /// A side of a bounded axis. By default waves leave through it, but a reservoir that touches it is not refilled;
  /// and if an incoming wave runs along it, it is a wall.
  struct Edge {
    bool wall = false;
    /// The height of an incoming wave at a time, if any. It is recorded into the step, and must work on arrays.
    std::function<Expr(const Expr& time)> wave;
    /// The most that `wave` gives, which limits the step where the side is dry. By default it is found by sampling.
    double wave_height = 0;
    bool open = false;  ///< Waves leave in any case, and all water at the side goes on beyond it without end.
    /// In place of `wave`: the height above the datum at which the surface is held, as by a tide.
    std::function<Expr(const Expr& time)> level;
    /// Or the m³/s that flow in, evenly along `span`, outside which the side is a wall. A grid of x alone is 1 m wide.
    std::function<Expr(const Expr& time)> discharge;
    std::array<double, 2> span = {-std::numeric_limits<double>::infinity(), std::numeric_limits<double>::infinity()};
  };

  /// In the units of the grid: metres, or degrees of longitude and latitude.
  struct Point {
    double x = 0, y = 0;
  };

  /// Finer cells over part of the grid, or of a coarser nest. Waves pass both ways, and the volume is kept.
  struct Nest {
    std::string name;
    std::array<double, 2> x{}, y{};  ///< Its edges, which move out to the cells of its parent.
    /// The size of its cells, which moves to that of the parent's over a product of numbers from 2 to 5.
    /// If y is 0, it is as x.
    Point resolution;
    Equations equations = Equations::nonlinear;
  };

  /// The outermost grid, a nest, or a level that was added between two of them.
  struct NestedGrid {
    std::string name;  ///< Empty for the outermost.
    Grid grid;
    Equations equations;
    std::size_t parent;  ///< Its place in grids(). The outermost is its own.
  };

  /// As in Setup, but for the cells of a nest.
  struct Fields {
    Cells bathymetry, elevation, u, v, manning;
  };

  struct Setup {
    Equations equations = Equations::linear;
    Cells bathymetry;  ///< The height of the ground; required.
    Cells elevation;   ///< Of the surface at the start; by default sea level.
    Cells u, v;        ///< The velocity at the start.
    Cells manning;     ///< Only the nonlinear equations have friction.
    Edge west, east, south, north;
    std::vector<Point> gauges;
    std::function<double(double y)> coriolis;  ///< The parameter f, if any.

    double gravity = 9.81;
    double sea_level = 0;
    double dry_depth = 1e-3;          ///< Water no deeper than this stands still, and counts as dry.
    double arrival_threshold = 0.01;  ///< How far the water must move for a wave to have arrived.

    double cfl = 0.9;  ///< The share of the stable step to take, at most 1.
    double dt = 0;     ///< If above zero, the step to take instead. It must be stable.
    double max_dt = std::numeric_limits<double>::infinity();

    bool dispersion = false;  ///< In the linear equations, short waves travel as Airy's do.
    /// In m/s. It is recorded into the step, and must work on arrays. The linear equations take it only at sea.
    std::function<Expr(const Expr& x, const Expr& y, const Expr& time)> rain;
    bool dry_unconnected = false;  ///< Ground below sea level that the sea can't reach starts dry.

    std::vector<Nest> nests;
    /// Gives the fields on each grid but the outermost. Those that it leaves empty are interpolated from the parent's.
    std::function<Fields(const NestedGrid& nest)> nest_fields;

    /// For a gradient to follow: the arrays of the grid's shape from which some of the fields above were read.
    struct {
      std::optional<Expr> bathymetry, elevation, u, v, manning;
    } sources;
  };

  /// Volumes in m³. Where no side has a level or a discharge and no rain falls, `in` and `out` are the net exchange
  /// through the open sides.
  struct Budget {
    double start = 0, in = 0, out = 0, now = 0;
  };

  /// The surface at the gauges: a row of `heights` for each time. A dry gauge gives the height of the ground.
  struct Readings {
    std::vector<double> times, heights;
  };

  /// What read() gives. All but `depth` are the variables of fields.nc.
  enum class Quantity : std::uint8_t {
    elevation,
    depth,
    u,
    v,
    bathymetry,
    max_elevation,
    arrival_time,
    max_depth,  ///< This and the rest are for the nonlinear equations only.
    max_speed,
    runup,  ///< One value: the highest ground that has been under more than a film of water.
  };

  /// The grid has even cells along x, or x and y. It gives the precision and the device.
  ShallowWater(const Grid& grid, Setup setup, const Options& options = {});
  /// What grids() will be for such a model. It refuses nests that can't be.
  static std::vector<NestedGrid> lay_out(const Grid& grid, const Setup& setup);
  ShallowWater(ShallowWater&&) noexcept;
  ShallowWater& operator=(ShallowWater&&) noexcept;
  ~ShallowWater();

  /// Steps exactly to `until`, or stops after `max_steps`; a later call then goes on as if there had been no stop.
  /// Returns the gauges after each step. Throws Diverged.
  /// Steps are those of the outermost grid. They cost more once a nest wakes, so with `max_steps` it stops then too.
  Readings advance(double until, std::int64_t max_steps = std::numeric_limits<std::int64_t>::max());
  /// Lifts the ground, and the water on it, at once. An uneven rise must die away before the sea's open sides, as the
  /// wave from beyond them would be missing, unless it is `partial`: one of several that make up the motion.
  void move_bed(const Cells& rise, bool partial = false);
  /// The same, with the rise on each of grids() given, and not interpolated from the outermost.
  void move_beds(const std::function<Cells(std::size_t grid)>& rise, bool partial = false);

  [[nodiscard]] double time() const;
  /// The length of the last step; before the first, of a stable one.
  [[nodiscard]] double dt() const;
  [[nodiscard]] std::int64_t steps() const;
  /// The gauges now.
  [[nodiscard]] Readings gauges() const;
  /// Their heights, left on the device. The model has no nests.
  [[nodiscard]] Array<double> gauges_to_array() const;
  [[nodiscard]] Budget budget() const;
  /// The outermost first, and each before those that it holds.
  [[nodiscard]] const std::vector<NestedGrid>& grids() const { return grids_; }
  /// The steps that each of them has taken. A nest takes none until a wave nears it.
  [[nodiscard]] std::vector<std::int64_t> grid_steps() const;
  /// At the cells' centres of one of grids(). It is NaN where dry, except for depth and bathymetry.
  template <std::floating_point T = double>
  [[nodiscard]] std::vector<T> read(Quantity quantity, std::size_t grid = 0) const {
    return to_array<T>(quantity, grid).to_vector();
  }
  /// The same, left on the device.
  template <std::floating_point T = double>
  [[nodiscard]] Array<T> to_array(Quantity quantity, std::size_t grid = 0) const;

  /// Hands over the state in opaque, named parts. A model with the same set-up that restores them goes on bit for bit.
  void save(const std::function<void(const std::string& name, std::span<const std::byte> bytes)>& write) const;
  void restore(const std::function<void(const std::string& name, std::span<std::byte> bytes)>& read);

  /// Compiles and tunes now, and not in the first advance().
  void prepare();
  /// One step of the outermost grid, for explain() and benchmark(). Only advance() may run it.
  [[nodiscard]] const Program& step() const;

 private:
  [[nodiscard]] detail::ShallowWaterSolver& solver(std::size_t grid) const;
  void for_each_part(const std::function<void(const std::string&, std::span<std::byte>)>& numbers,
                     const std::function<void(const std::string&, const View<Dynamic>&)>& arrays) const;

  std::vector<NestedGrid> grids_;
  std::unique_ptr<detail::ShallowWaterSolver> solver_;  // If there is one grid.
  std::unique_ptr<detail::NestedGrids> nests_;          // If there are more.
};

}  // namespace shoal
