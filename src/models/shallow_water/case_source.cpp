// A tsunami's source must lie inside the grid: the wave from any part beyond an open side would be missing.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "models/case/cell_values.hpp"
#include "models/shallow_water/case.hpp"
#include "models/shallow_water/sides.hpp"

namespace shoal::models {
namespace {

/// Gives the outermost cells the largest motion at the `points` beyond them, as a side may lie just where the motion
/// changes sign, or between two faults. `motion` takes a point's place among the points, and its position.
template <class Motion>
void fold_in(const io::Lattice& points, const Motion& motion, const io::Lattice& cells, std::vector<double>& rise) {
  const auto place = [](const io::Axis& axis, double at) { return std::round((at - axis.first) / axis.step); };
  const auto nearest = [](const io::Axis& axis, double at) {
    return std::clamp(at, 0.0, static_cast<double>(axis.count - 1));
  };
  const double middle = (cells.x.first + cells.x.last()) / 2;
  for (std::int64_t k = 0; k < points.size(); ++k) {
    const double x = points.x.at(k % points.x.count), y = points.y.at(k / points.x.count);
    const double i = place(cells.x, cells.geographic ? middle + std::remainder(x - middle, 360) : x);
    const double j = place(cells.y, y), column = nearest(cells.x, i), row = nearest(cells.y, j);
    if (column == i && row == j) continue;
    const std::int64_t own_row = std::llround(row) - cells.rows_south;
    const std::int64_t own_column = std::llround(column) - cells.columns_west;
    if (own_row < 0 || own_row >= cells.rows() || own_column < 0 || own_column >= cells.columns()) continue;
    double& outermost = rise[static_cast<std::size_t>(own_row * cells.columns() + own_column)];
    outermost = std::fmax(std::abs(outermost), std::abs(motion(k, x, y)));
  }
}

/// The furthest that each point of the file ever moves, as its only frame.
io::Dtopo envelope_of(const io::Dtopo& dtopo) {
  std::vector<double> furthest(dtopo.frames[0].size());
  for (const std::vector<double>& frame : dtopo.frames) {
    std::ranges::transform(furthest, frame, furthest.begin(),
                           [](double most, double dz) { return std::fmax(most, std::abs(dz)); });
  }
  return {.file = dtopo.file, .lattice = dtopo.lattice, .times = {0}, .frames = {std::move(furthest)}};
}

/// How far each cell moves, or the ground beyond it.
std::vector<double> reach_of_motion(const ShallowWaterCase& model) {
  const io::Lattice& cells = model.cells;
  Uplift total(cells);
  for (const Fault& fault : model.faults) total.add(Uplift(cells, fault), 1);
  std::vector<double> rise = total.heights();
  const bool is_line = model.grid.axes().size() == 1;
  for (const Fault& fault : model.faults) {
    io::Lattice points = fault.surroundings();
    if (is_line) points.y = cells.y;
    fold_in(
        points, [&](std::int64_t, double x, double y) { return fault.uplift(x, y); }, cells, rise);
  }
  if (!model.dtopo) return rise;
  const io::Dtopo envelope = envelope_of(*model.dtopo);
  std::ranges::transform(rise, io::sample_dtopo(envelope, 0, cells), rise.begin(),
                         [](double by_faults, double by_file) { return std::abs(by_faults) + by_file; });
  const auto by_file = [&](std::int64_t k, double, double y) {
    return is_line && std::abs(y) > envelope.lattice.y.step ? 0 : envelope.frames[0][static_cast<std::size_t>(k)];
  };
  fold_in(envelope.lattice, by_file, cells, rise);
  return rise;
}

}  // namespace

void require_whole_source(const Entry& root, const ShallowWaterCase& model) {
  const auto initial = root.find("initial");
  const auto elevation = initial ? initial->find("elevation") : std::nullopt;
  const bool floor_moves = !model.faults.empty() || model.dtopo, is_raster = elevation && names_files(*elevation);
  if (!floor_moves && !is_raster) return;

  SeaEdges edges(model.grid, model.setup);
  if (const auto cut = floor_moves ? edges.cut(reach_of_motion(model)) : std::nullopt) {
    root.at("grid").refuse(fmt::format(
        "it cuts through the uplift, which {}, so part of the wave would be missing; widen the grid to hold all of "
        "the source, or make that side a \"wall\" if the sea ends there",
        *cut));
  }
  edges.trust_open_sides(model.setup);
  if (const auto cut = is_raster ? edges.cut(model.setup.elevation, model.setup.sea_level) : std::nullopt) {
    elevation->refuse(fmt::format(
        "the grid cuts through this wave, which {}; widen the grid to hold all of it, or say in [boundary] whether "
        "that side is a \"wall\" or \"open\"",
        *cut));
  }
}

}  // namespace shoal::models
