#pragma once

#include "emit/values.hpp"
#include "plan/regions.hpp"

/// The kernels of the stream and resident schedules.
namespace shoal::emit {

Emitted emit_cpu_stream(Unit& unit, const plan::TiledKernel& kernel, const std::string& name);
Emitted emit_gpu_march(Unit& unit, const plan::TiledKernel& kernel, const std::string& name);
Emitted emit_gpu_still(Unit& unit, const plan::TiledKernel& kernel, const std::string& name);

/// Source text for each coordinate of a cell.
using Cell = plan::PerAxis<std::string>;

/// `text + number`, as one operand.
std::string plus(const std::string& text, std::int64_t number);

/// Where an array's elements lie in a frame.
struct Placement {
  int buffer = 0;
  DType type = DType::float32;
  std::int64_t origin = 0;
  plan::PerAxis<std::int64_t> stride{};
  plan::PerAxis<ir::Interval> cells{};  ///< Those that have an element.

  /// `element` is a load whose indices are numbers, or coordinates plus numbers.
  Placement(const ir::Program& program, ir::Value element);
  [[nodiscard]] std::string offset(const Cell& cell) const;
};

/// What all tiled kernels print alike. The march, row and lane axes are called z, y and x.
class Tiles {
 public:
  Tiles(Unit& of, const plan::TiledKernel& tiled, ir::Uses side_axes);

  Unit& unit;
  const plan::TiledKernel& kernel;
  const plan::Chain& chain;
  const plan::Tiling& tiling;
  const plan::Regions regions;
  const std::vector<ir::Box> reaches;
  const ir::Box reach;

  /// Declares `depth`; for each axis the tile's `origin_`, and the cells from `first_` to `end_` that it owns; and
  /// `probe`. Tasks past the last tile are probes: each stores just its samples, and owns just its own cell along
  /// `shrunk` axes. `lane_tile`, if given, is the tile along the lanes, which the task then does not count.
  void print_place(const std::string& task, ir::Uses shrunk, const std::string& lane_tile = {});
  [[nodiscard]] std::int64_t tasks(bool counts_lane_tiles = true) const;

  [[nodiscard]] std::string name(int axis) const;
  /// The cell with these coordinates along the axes that have a role.
  Cell cell(const std::string& z, const std::string& y, const std::string& x);
  /// The same for a cell that the tile owns, which needs no wrapping.
  [[nodiscard]] Cell owned_cell(const std::string& z, const std::string& y, const std::string& x) const;
  /// A coordinate brought into the frame, if its axis wraps.
  std::string wrapped(int axis, const std::string& coordinate);
  void bind(Values& values, const Cell& cell) const;

  /// How many cells from `coordinate` on lie outside the axis's zones.
  std::string calm_run(int axis, const std::string& coordinate);
  /// Whether the tile needs Region::general throughout; empty if none does.
  std::string is_special();
  [[nodiscard]] bool has_zones(int axis) const { return !regions.zones(axis).empty(); }

  [[nodiscard]] Placement source(int input) const { return {unit.program, chain[input].element}; }
  [[nodiscard]] Placement destination(std::size_t output) const;
  /// The tests that `cell` has an element, along the axes of `among`.
  [[nodiscard]] std::vector<std::string> exists(const Placement& array, const Cell& cell, ir::Uses among = ~0U) const;
  /// The element of a sample's buffer for `step` of the pass.
  std::string sample_element(const plan::Chain::Sample& sample, const std::string& step);

 private:
  [[nodiscard]] bool has_role(int axis) const;
  void print_bounds(int axis, const std::string& tile, bool probes_shrink);
};

}  // namespace shoal::emit
