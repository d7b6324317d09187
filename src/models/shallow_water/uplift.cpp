#include "models/shallow_water/uplift.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace shoal::models {

double cell_uplift(const Fault& fault, const io::Lattice& cells, double x, double y) {
  const double width = cells.x.step, height = cells.y.count > 1 ? cells.y.step : 0;
  if (fault.distance(x, y) >= std::max(width, height)) return fault.uplift(x, y);
  constexpr int samples = 10;  // Even, so that none lies on the cell's centre lines.
  const auto offset = [](int k) { return (k + 0.5) / samples - 0.5; };
  double sum = 0;
  for (int j = 0; j < samples; ++j) {
    for (int i = 0; i < samples; ++i) sum += fault.uplift(x + offset(i) * width, y + offset(j) * height);
  }
  return sum / (samples * samples);
}

std::size_t Uplift::Run::nodes() const { return std::min(static_cast<std::size_t>(count), most_nodes); }

double Uplift::Run::position(const io::Axis& axis, std::size_t node) const {
  if (node == 0) return axis.at(first);
  return std::lerp(axis.at(first), axis.at(first + count - 1),
                   static_cast<double>(node) / static_cast<double>(nodes() - 1));
}

Uplift::Row Uplift::Run::weights(std::int64_t cell) const {
  const double place =
      static_cast<double>(cell) * static_cast<double>(nodes() - 1) / std::max(static_cast<double>(count - 1), 1.0);
  Row lagrange{};
  for (std::size_t node = 0; node < nodes(); ++node) {
    double above = 1, below = 1;
    for (std::size_t other = 0; other < nodes(); ++other) {
      if (other == node) continue;
      above *= place - static_cast<double>(other);
      below *= static_cast<double>(node) - static_cast<double>(other);
    }
    lagrange[node] = above / below;
  }
  return lagrange;
}

Uplift::Uplift(const io::Lattice& cells, const Fault& fault) : cells_(cells) {
  cover(fault, {0, cells.x.count}, {0, cells.y.count});
}

void Uplift::cover(const Fault& fault, const Run& columns, const Run& rows) {
  const auto span = [](const io::Axis& axis, const Run& run) { return axis.step * static_cast<double>(run.count - 1); };
  const double width = span(cells_.x, columns), height = span(cells_.y, rows);
  // Where every cell is a node, nothing is interpolated.
  const double rough_width = std::cmp_greater(columns.count, most_nodes) ? width : 0;
  const double rough_height = std::cmp_greater(rows.count, most_nodes) ? height : 0;
  const double reach = fault.distance(cells_.x.at(columns.first) + width / 2, cells_.y.at(rows.first) + height / 2) -
                       std::hypot(width, height) / 2;
  // The uplift changes over lengths like the distance to the fault.
  if (const double size = std::max(rough_width, rough_height); size > 0 && 2 * size > reach) {
    const bool wide = rough_width >= rough_height;
    const auto [first, count] = wide ? columns : rows;
    for (const Run& half : {Run{first, count / 2}, Run{first + count / 2, count - count / 2}})
      cover(fault, wide ? half : columns, wide ? rows : half);
    return;
  }
  auto& values = blocks_[{columns, rows}];
  for (std::size_t j = 0; j < rows.nodes(); ++j) {
    for (std::size_t i = 0; i < columns.nodes(); ++i)
      values[j][i] = cell_uplift(fault, cells_, columns.position(cells_.x, i), rows.position(cells_.y, j));
  }
}

void Uplift::add(const Uplift& other, double share) {
  for (const auto& [block, values] : other.blocks_) {
    auto& sums = blocks_[block];
    for (std::size_t j = 0; j < most_nodes; ++j) {
      for (std::size_t i = 0; i < most_nodes; ++i) sums[j][i] += share * values[j][i];
    }
  }
}

std::vector<double> Uplift::heights() const {
  const auto dot = [](const Row& a, const Row& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); };
  std::vector<double> heights(static_cast<std::size_t>(cells_.size()));
  std::vector<Row> at_columns;  // The values on the rows of nodes.
  for (const auto& [block, values] : blocks_) {
    const auto& [columns, rows] = block;
    // The part of the block that this rank holds.
    const std::int64_t first_row = rows.first - cells_.rows_south, first_column = columns.first - cells_.columns_west;
    const std::int64_t south = std::max<std::int64_t>(-first_row, 0), west = std::max<std::int64_t>(-first_column, 0);
    const std::int64_t north = std::min(rows.count, cells_.rows() - first_row);
    const std::int64_t east = std::min(columns.count, cells_.columns() - first_column);
    if (south >= north || west >= east) continue;
    at_columns.clear();
    for (std::int64_t i = west; i < east; ++i) {
      const Row weights = columns.weights(i);
      std::ranges::transform(values, at_columns.emplace_back().begin(),
                             [&](const Row& row) { return dot(row, weights); });
    }
    for (std::int64_t j = south; j < north; ++j) {
      const Row weights = rows.weights(j);
      auto cell = heights.begin() + (first_row + j) * cells_.columns() + first_column + west;
      for (const Row& column : at_columns) *cell++ += dot(column, weights);
    }
  }
  return heights;
}

UpliftBasis::UpliftBasis(const io::Lattice& cells, std::span<const Fault> faults)
    : columns_(cells.x.count), faults_(faults.size()) {
  std::map<std::pair<Uplift::Run, Uplift::Run>, Block> shared;
  for (std::size_t k = 0; k < faults.size(); ++k) {
    const Uplift uplift(cells, faults[k]);
    for (const auto& [runs, values] : uplift.blocks_) shared[runs].faults.emplace_back(k, values);
  }
  for (auto& [runs, block] : shared) {
    const auto& [columns, rows] = runs;
    block.first_cell = rows.first * columns_ + columns.first;
    for (std::int64_t i = 0; i < columns.count; ++i) {
      const Row shares = columns.weights(i);
      for (std::size_t node = 0; node < shares.size(); ++node) block.along_x[node].push_back(shares[node]);
    }
    for (std::int64_t j = 0; j < rows.count; ++j) block.along_y.push_back(rows.weights(j));
    blocks_.push_back(std::move(block));
  }
}

std::vector<double> UpliftBasis::weigh(std::span<const double> weights) const {
  std::vector<double> sums(faults_);
  for (const Block& block : blocks_) {
    Nodes moments{};
    std::int64_t first = block.first_cell;
    for (const Row& shares : block.along_y) {
      for (std::size_t i = 0; i < Uplift::most_nodes; ++i) {
        const std::vector<double>& along = block.along_x[i];
        const double moment =
            std::transform_reduce(along.data(), along.data() + along.size(), weights.data() + first, 0.0);
        for (std::size_t j = 0; j < Uplift::most_nodes; ++j) moments[j][i] += shares[j] * moment;
      }
      first += columns_;
    }
    for (const auto& [fault, values] : block.faults) {
      for (std::size_t j = 0; j < Uplift::most_nodes; ++j)
        sums[fault] += std::inner_product(values[j].begin(), values[j].end(), moments[j].begin(), 0.0);
    }
  }
  return sums;
}

}  // namespace shoal::models
