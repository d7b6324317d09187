#pragma once

#include "emit/common/values.hpp"
#include "schedule/tiles/boundary_regions.hpp"

/// The kernels of the stream and resident schedules.
namespace shoal::emit {

Emitted emit_cpu_stream(Unit& unit, const schedule::TiledKernel& kernel, const std::string& name);
Emitted emit_gpu_march(Unit& unit, const schedule::TiledKernel& kernel, const std::string& name);
Emitted emit_gpu_rings(Unit& unit, const schedule::TiledKernel& kernel, const std::string& name);
Emitted emit_gpu_resident(Unit& unit, const schedule::TiledKernel& kernel, const std::string& name);

/// Source text for each coordinate of a cell.
using Cell = schedule::PerAxis<std::string>;

/// `text + number`, as one operand.
std::string plus(const std::string& text, std::int64_t number);

/// Where an array's elements lie in a frame.
struct Placement {
  int field = 0;
  DType type = DType::float32;
  std::int64_t origin = 0;
  schedule::PerAxis<std::int64_t> stride{};
  schedule::PerAxis<ir::Interval> cells{};  ///< Those that have an element.

  /// `element` is a load whose indices are numbers, or coordinates plus numbers. Along an axis that it does not name,
  /// it lies at every cell, unless `used` is just one.
  Placement(const ir::Program& program, ir::Value element, const ir::Box& used);
  [[nodiscard]] std::string offset(const Cell& cell) const;
};

/// What all tiled kernels print alike. The march, row and lane axes are called z, y and x.
class Tiles {
 public:
  Tiles(Unit& of, const schedule::TiledKernel& tiled, ir::Uses side_axes);

  Unit& unit;
  const schedule::TiledKernel& kernel;
  const schedule::Chain& chain;
  const schedule::Tiling& tiling;
  const schedule::Regions regions;
  const std::vector<ir::Box> reaches;
  const ir::Box reach;

  /// Declares `depth`, and for each axis the tile's `origin_`, and the cells from `first_` to `end_` that it owns.
  /// `lane_tile`, if given, is the tile along the lanes, which the task then does not count.
  void print_place(const std::string& task, const std::string& lane_tile = {});
  [[nodiscard]] std::int64_t tasks(bool counts_lane_tiles = true) const;

  [[nodiscard]] std::string name(int axis) const;
  /// The cell with these coordinates along the axes that have a role.
  Cell cell(const std::string& z, const std::string& y, const std::string& x);
  /// The same for a cell that the tile owns, which needs no wrapping.
  [[nodiscard]] Cell owned_cell(const std::string& z, const std::string& y, const std::string& x) const;
  /// A coordinate brought into the frame, if its axis wraps.
  std::string wrapped(int axis, const std::string& coordinate);
  void bind(Values& values, const Cell& cell) const;

  /// Binds the counter of turns to turn `turn` of the pass.
  void bind_turn(Values& values, const std::string& turn) const;

  /// How many cells from `coordinate` on lie outside the axis's zones, and along the march have no point in this tile.
  std::string calm_run(int axis, const std::string& coordinate);
  /// Whether the tile needs Region::general throughout; empty if none does.
  std::string is_special();
  [[nodiscard]] bool has_zones(int axis) const {
    return !regions.zones(axis).empty() || (kernel.points && axis == tiling.march_axis && tiling.marches());
  }

  [[nodiscard]] Placement source(int input) const { return {unit.program, chain[input].element, chain[input].needed}; }
  [[nodiscard]] Placement destination(std::size_t output) const;
  /// The tests that `cell` has an element, along the axes of `among`.
  [[nodiscard]] std::vector<std::string> exists(const Placement& array, const Cell& cell, ir::Uses among = ~0U) const;

  /// Whether a stage has anything to do at points.
  [[nodiscard]] bool has_points(int stage) const;
  /// Updates and samples a stage at the points among `count` cells of a row, from (z, y, x) on. `cells` is an array of
  /// their values, which `fill` declares and `keep` reads back. `outer` has the turn bound.
  void print_points(const Values& outer, int stage, const std::array<std::string, 3>& at, int count,
                    const std::string& turn, const std::string& fill, const std::string& keep);
  /// Where a tape or column sums go in this turn, and the test that they do.
  std::pair<std::string, std::string> sink_offset(Values values, const schedule::Chain::Sink& sink,
                                                  const std::string& turn);

 private:
  [[nodiscard]] bool has_role(int axis) const;
  void print_bounds(int axis, const std::string& tile);
  std::string zone_free_run(int axis, const std::string& coordinate);
  std::string point_free_run(const std::string& z);
};

}  // namespace shoal::emit
