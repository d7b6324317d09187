#include "grid/places.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace shoal {

std::int64_t point_count(const GridAxis& axis, bool on_faces) {
  return axis.cells() + (on_faces && axis.topology() == Topology::bounded ? 1 : 0);
}

int array_axis(const Grid& grid, Axis axis) {
  const auto found = std::ranges::find(grid.axes(), axis);
  if (found == grid.axes().end()) fail("{} of this grid is flat, so it has no ends", spelled(axis));
  return static_cast<int>(grid.axes().end() - found) - 1;
}

Location on_grid(const Grid& grid, Location where) {
  Location kept;
  for (const Axis axis : grid.axes()) {
    if (where.on_faces(axis)) kept = kept | faces(axis);
  }
  return kept;
}

std::vector<double> positions(const GridAxis& axis, bool on_faces) {
  std::vector<double> values(static_cast<std::size_t>(point_count(axis, on_faces)));
  std::int64_t i = 0;
  for (double& value : values) value = on_faces ? axis.face(i++) : axis.center(i++);
  return values;
}

std::string spelled(Axis axis) { return std::string("Axis::") + "xyz"[index_of(axis)]; }

std::string spelled(Location where) {
  std::string text;
  for (const Axis axis : every_axis) {
    if (where.on_faces(axis)) text += fmt::format("{}faces({})", text.empty() ? "" : " | ", spelled(axis));
  }
  return text.empty() ? "centers" : text;
}

std::string locate(const Field& mask) {
  const Grid& grid = mask.grid();
  const auto names = grid.geometry().radius > 0 ? std::array{"lon", "lat", "z"} : std::array{"x", "y", "z"};
  std::string text;
  for (const Axis axis : grid.axes()) {
    const Expr position = grid.profile(axis, mask.location(), [](double at) { return at; });
    text += fmt::format("{} {} = {:.6g}", text.empty() ? "near" : ",", names[index_of(axis)],
                        sum(where(mask.values(), position, 0.0)).item() / sum(mask.values()).item());
  }
  return text;
}

}  // namespace shoal
