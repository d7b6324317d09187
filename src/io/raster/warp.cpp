// Reprojection. PROJ finds each cell in the raster, and the cell then takes its value as it would in any other.

#include <algorithm>
#include <cmath>

#include "io/raster/resample.hpp"

namespace shoal::io {
namespace {

/// Cells are found a tile at a time. Tiles are counted from the grid's corner, so that every rank finds the same.
constexpr std::int64_t tile_cells = 16;

/// In samples. Where PROJ's positions lie this near to those interpolated from a tile's corners, those are taken.
constexpr double tolerance = 2e-3;

double near(double longitude, double other) { return other + std::remainder(longitude - other, 360); }
double middle_of(const Axis& axis) { return (axis.first + axis.last()) / 2; }
double span_of(const Axis& axis) { return axis.step * static_cast<double>(axis.count); }

/// Evenly over all that a lattice covers, edges included.
std::vector<MapPoint> probes_of(const Lattice& lattice) {
  constexpr int half = 16;
  std::vector<MapPoint> points;
  for (int j = -half; j <= half; ++j) {
    for (int i = -half; i <= half; ++i) {
      points.push_back({middle_of(lattice.x) + span_of(lattice.x) * i / (2 * half),
                        middle_of(lattice.y) + span_of(lattice.y) * j / (2 * half)});
    }
  }
  return points;
}

/// Whether two lattices come within `margin` of each other, as a share of the first's size.
bool overlap(const Lattice& a, const Lattice& b, double margin) {
  const double x = a.geographic ? near(middle_of(b.x), middle_of(a.x)) : middle_of(b.x);
  return 2 * std::abs(x - middle_of(a.x)) <= (1 + 2 * margin) * span_of(a.x) + span_of(b.x) &&
         2 * std::abs(middle_of(b.y) - middle_of(a.y)) <= (1 + 2 * margin) * span_of(a.y) + span_of(b.y);
}

class Warper {
 public:
  Warper(const Raster& raster, const Crs& own, const Lattice& cells, const Crs& grid, std::optional<double> fill)
      : raster_(raster),
        samples_(raster.header().placed()),
        cells_(cells),
        fill_(fill),
        to_raster_(grid, own),
        footprint_(footprint(samples_, own, grid)),
        period_(samples_.geographic ? period_of(samples_.x) : 0) {}

  Resampled run() {
    result_.values.assign(cells_.size(), NAN);
    result_.covered.assign(cells_.size(), false);
    result_.reaches = !footprint_ || overlap(*footprint_, cells_, 0);
    const std::int64_t west = cells_.columns_west, south = cells_.rows_south;
    for (std::int64_t row = south - south % tile_cells; row < south + cells_.rows(); row += tile_cells) {
      for (std::int64_t column = west - west % tile_cells; column < west + cells_.columns(); column += tile_cells) {
        const Lattice tile{{cells_.x.at(column), cells_.x.step, tile_cells},
                           {cells_.y.at(row), cells_.y.step, tile_cells}};
        if (!footprint_ || overlap(*footprint_, tile, 0.05)) sum(find_cells(tile, column - west, row - south));
      }
    }
    return std::move(result_);
  }

 private:
  struct Cell {
    std::int64_t index;
    MapPoint at;
    std::vector<Tap> x, y;
  };

  /// Takes points of the grid to columns and rows of the raster.
  [[nodiscard]] std::vector<MapPoint> in_samples(std::vector<MapPoint> points) const {
    to_raster_.apply(points);
    for (MapPoint& point : points) {
      const double x = samples_.geographic ? near(point.x, middle_of(samples_.x)) : point.x;
      point = {(x - samples_.x.first) / samples_.x.step, (point.y - samples_.y.first) / samples_.y.step};
    }
    return points;
  }

  /// Where the corners of a tile's cells lie in the raster, row by row.
  [[nodiscard]] std::vector<MapPoint> corners_of(const Lattice& tile) const {
    const auto lattice = [](std::int64_t parts, const auto& at) {
      std::vector<MapPoint> points;
      for (std::int64_t j = 0; j <= parts; ++j) {
        for (std::int64_t i = 0; i <= parts; ++i)
          points.push_back(at(static_cast<double>(i) / static_cast<double>(parts),
                              static_cast<double>(j) / static_cast<double>(parts)));
      }
      return points;
    };
    const auto in_grid = [&](double east, double north) {
      return MapPoint{middle_of(tile.x) + (east - 0.5) * span_of(tile.x),
                      middle_of(tile.y) + (north - 0.5) * span_of(tile.y)};
    };
    const std::vector<MapPoint> exact = in_samples(lattice(2, in_grid));
    const auto between = [&](double east, double north) {
      const auto mix = [&](double MapPoint::*part) {
        return std::lerp(std::lerp(exact[0].*part, exact[2].*part, east),
                         std::lerp(exact[6].*part, exact[8].*part, east), north);
      };
      return MapPoint{mix(&MapPoint::x), mix(&MapPoint::y)};
    };
    const auto agree = [](MapPoint a, MapPoint b) { return std::hypot(a.x - b.x, a.y - b.y) < tolerance; };
    return std::ranges::equal(exact, lattice(2, between), agree) ? lattice(tile_cells, between)
                                                                 : in_samples(lattice(tile_cells, in_grid));
  }

  /// The cells of a tile that this rank holds and the raster covers. The tile starts at a `column` and `row` of them.
  std::vector<Cell> find_cells(const Lattice& tile, std::int64_t column, std::int64_t row) {
    const std::vector<MapPoint> corners = corners_of(tile);
    const double turn = samples_.geographic ? 360 / samples_.x.step : INFINITY;
    std::vector<Cell> found;
    for (std::int64_t j = std::max<std::int64_t>(-row, 0); j < std::min(tile_cells, cells_.rows() - row); ++j) {
      for (std::int64_t i = std::max<std::int64_t>(-column, 0); i < std::min(tile_cells, cells_.columns() - column);
           ++i) {
        const MapPoint* const below = &corners[j * (tile_cells + 1) + i];
        const auto to = [&](const MapPoint& corner) {
          return MapPoint{std::remainder(corner.x - below->x, turn), corner.y - below->y};
        };
        const MapPoint east = to(below[1]), north = to(below[tile_cells + 1]), far = to(below[tile_cells + 2]);
        const double x = below->x + (east.x + north.x + far.x) / 4, y = below->y + (east.y + north.y + far.y) / 4;
        if (!std::isfinite(x + y)) continue;
        Cell cell{(row + j) * cells_.columns() + column + i,
                  {tile.x.at(i), tile.y.at(j)},
                  taps_at(x, std::hypot(east.x, north.x), samples_.x.count, period_),
                  taps_at(y, std::hypot(east.y, north.y), samples_.y.count, 0)};
        if (cell.x.empty() || cell.y.empty()) continue;
        result_.covered[cell.index] = true;
        result_.values[cell.index] = 0;
        found.push_back(std::move(cell));
      }
    }
    return found;
  }

  void sum(const std::vector<Cell>& cells) {
    std::int64_t west = samples_.x.count, east = 0, south = samples_.y.count, north = 0;
    for (const Cell& cell : cells) {
      for (const Tap& tap : cell.x) west = std::min(west, tap.index), east = std::max(east, tap.index + 1);
      south = std::min(south, cell.y.front().index);
      north = std::max(north, cell.y.back().index + 1);
    }
    for (std::int64_t first = south; first < north; first += rows_per_band(east - west)) {
      const Window band{west, first, east - west, std::min(rows_per_band(east - west), north - first)};
      const std::vector<double> samples = raster_.read(band);
      for (const Cell& cell : cells) {
        for (const Tap& row : cell.y) {
          if (row.index < first || row.index >= first + band.rows) continue;
          for (const Tap& column : cell.x) {
            const double sample = samples[(row.index - first) * band.columns + column.index - west];
            result_.values[cell.index] += row.weight * column.weight * result_.take(sample, cell.at, fill_);
          }
        }
      }
    }
  }

  const Raster& raster_;
  Lattice samples_, cells_;
  std::optional<double> fill_;
  Transformation to_raster_;
  std::optional<Lattice> footprint_;
  std::int64_t period_;
  Resampled result_;
};

}  // namespace

Resampled warp(const Raster& raster, const Crs& own, const Lattice& cells, const Crs& grid,
               std::optional<double> fill) {
  return Warper(raster, own, cells, grid, fill).run();
}

std::optional<Lattice> footprint(const Lattice& samples, const Crs& own, const Crs& grid) {
  if (samples.geographic && span_of(samples.x) > 60) return std::nullopt;
  std::vector<MapPoint> points = probes_of(samples);
  Transformation(own, grid).apply(points);
  if (std::ranges::any_of(points, [](MapPoint point) { return std::isnan(point.x); })) return std::nullopt;
  const bool geographic = grid.kind == Crs::Kind::geographic;
  const double middle = points[points.size() / 2].x;
  for (MapPoint& point : points) point.x = geographic ? near(point.x, middle) : point.x;
  const auto [west, east] = std::ranges::minmax(points, {}, &MapPoint::x);
  const auto [south, north] = std::ranges::minmax(points, {}, &MapPoint::y);
  if (geographic && east.x - west.x > 180) return std::nullopt;  // It may hold a pole.
  const auto axis = [](double low, double high, std::int64_t count) {
    const double step = (high - low) / static_cast<double>(count);
    return Axis{low + step / 2, step, count};
  };
  return Lattice{axis(west.x, east.x, samples.x.count), axis(south.y, north.y, samples.y.count), geographic};
}

}  // namespace shoal::io
