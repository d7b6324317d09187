#include "models/shallow_water/gauges.hpp"

#include <algorithm>
#include <cmath>

#include "support/fail.hpp"

namespace shoal::models {
namespace {

struct Share {
  std::int32_t cell;
  double weight;
};

/// The cells whose centres lie either side of a position.
std::array<Share, 2> bracket(const GridAxis& axis, double position) {
  if (axis.topology() == Topology::flat) return {{{0, 1}, {0, 0}}};
  const double offset = (position - axis.center(0)) / axis.width(0), below = std::floor(offset);
  const std::int64_t n = axis.cells();
  if (!(offset > -0.501 && offset < static_cast<double>(n) - 0.499)) {
    fail("a gauge at {:g} lies outside the grid, which runs from {:g} to {:g}", position, axis.face(0), axis.face(n));
  }
  const auto cell = [&](double at) {
    const auto i = static_cast<std::int64_t>(at);
    return static_cast<std::int32_t>(axis.topology() == Topology::periodic ? (i + n) % n
                                                                           : std::clamp<std::int64_t>(i, 0, n - 1));
  };
  return {{{cell(below), 1 - (offset - below)}, {cell(below + 1), offset - below}}};
}

}  // namespace

Gauges::Gauges(const Grid& grid, const ShallowWater::Setup& setup)
    : grid_(grid),
      sea_level_(setup.sea_level),
      dry_depth_(setup.dry_depth),
      shore_moves_(setup.equations == ShallowWater::Equations::nonlinear),
      trace_(zeros({batch_steps, corners * setup.gauges.size()}, grid.precision(), grid.device()).named("gauges")) {
  std::vector<std::int32_t> rows, columns;
  for (const ShallowWater::Point& gauge : setup.gauges) {
    for (const Share& row : bracket(grid[Axis::y], gauge.y)) {
      for (const Share& column : bracket(grid[Axis::x], gauge.x)) {
        rows.push_back(row.cell);
        columns.push_back(column.cell);
        weights_.push_back(row.weight * column.weight);
      }
    }
  }
  rows_ = from_vector(rows, {rows.size()}, grid.device());
  columns_ = from_vector(columns, {columns.size()}, grid.device());
}

Expr Gauges::at_probe(const Expr& field, const Index& probe) const {
  return field.rank() == 1 ? field(columns_(probe)) : field(rows_(probe), columns_(probe));
}

void Gauges::record(const Expr& w) {
  if (weights_.empty()) return;
  for (const Index probe : parallel(weights_.size())) trace_(batch_row(), probe) = at_probe(w, probe);
}

std::vector<double> Gauges::gather(const Expr& field) const {
  if (weights_.empty()) return {};
  auto values = zeros<double>({weights_.size()}, grid_.device());
  for (const Index probe : parallel(weights_.size())) values(probe) = at_probe(field, probe);
  return values.to_vector();
}

void Gauges::set_ground(const Expr& ground) { ground_ = gather(ground); }

void Gauges::set_sea(const Expr& sea) { sea_ = gather(sea); }

std::size_t Gauges::nearest_probe(std::size_t first) const {
  std::size_t nearest = first;
  for (std::size_t k = first; k < first + corners; ++k) {
    if (weights_[k] >= weights_[nearest]) nearest = k;
  }
  return nearest;
}

void Gauges::interpolate(const double* w, std::vector<double>& heights) const {
  const auto is_wet = [&](std::size_t k) {
    return shore_moves_ ? w[k] - std::min(ground_[k], 0.0) > dry_depth_ : sea_[k] > 0;
  };
  for (std::size_t first = 0; first < weights_.size(); first += corners) {
    double height = 0, weight = 0;
    const std::size_t nearest = nearest_probe(first);
    for (std::size_t k = first; k < first + corners; ++k) {
      if (!is_wet(k)) continue;
      height += weights_[k] * (w[k] + std::max(ground_[k], 0.0));
      weight += weights_[k];
    }
    // A fixed coast is coarse, so a gauge just behind it reads the sea beside it.
    const bool dry = shore_moves_ ? !is_wet(nearest) : weight == 0;
    heights.push_back(sea_level_ + (dry ? ground_[nearest] : height / weight));
  }
}

void Gauges::collect(std::size_t rows, std::vector<double>& heights) const {
  if (weights_.empty()) return;
  const std::vector<double> trace = trace_.to_vector();
  for (std::size_t row = 0; row < rows; ++row) interpolate(&trace[row * weights_.size()], heights);
}

std::vector<double> Gauges::now(const Expr& w) const {
  std::vector<double> heights;
  interpolate(gather(w).data(), heights);
  return heights;
}

Array<double> Gauges::on_device(const Expr& surface, const Expr& ground) const {
  const std::size_t count = weights_.size() / corners;
  auto heights = zeros<double>({count}, grid_.device());
  if (count == 0) return heights;
  std::vector<std::int64_t> probes;
  for (std::size_t first = 0; first < weights_.size(); first += corners)
    probes.push_back(static_cast<std::int64_t>(nearest_probe(first)));
  const Index nearest = from_vector(probes, {count}, grid_.device());
  const Expr around =
      reshape(cast<double>(surface.rank() == 1 ? surface(columns_) : surface(rows_, columns_)), {count, corners});
  const Expr weights = where(isnan(around), 0, from_vector(weights_, {count, corners}, grid_.device()));
  const Expr is_dry = shore_moves_ ? isnan(at_probe(surface, nearest)) : sum(weights, 1) == 0;
  const Expr mean = sum(where(isnan(around), 0, weights * around), 1) / sum(weights, 1);
  heights = sea_level_ + where(is_dry, cast<double>(at_probe(ground, nearest)), mean);
  return heights;
}

std::vector<double> Gauges::weights_of(std::size_t gauge) const {
  const std::vector<std::int32_t> rows = rows_.to_vector(), columns = columns_.to_vector();
  std::vector<double> weights(static_cast<std::size_t>(grid_.shape().count()));
  double total = 0;
  for (std::size_t k = corners * gauge; k < corners * (gauge + 1); ++k) total += sea_[k] > 0 ? weights_[k] : 0;
  for (std::size_t k = corners * gauge; k < corners * (gauge + 1) && total > 0; ++k) {
    if (sea_[k] > 0) weights[rows[k] * grid_[Axis::x].cells() + columns[k]] += weights_[k] / total;
  }
  return weights;
}

}  // namespace shoal::models
