// Harmonic analysis by least squares, with Huber's weights. Each constituent is drawn towards zero by how small it
// usually is, so those that a short record can't tell apart share the tide, and leave shorter waves alone.

#include "io/table/tide.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "solvers/dense.hpp"

namespace shoal::io {
namespace {

struct Constituent {
  double hours;  ///< Its period.
  double share;  ///< Its usual amplitude beside that of M2.
};

constexpr Constituent constituents[] = {
    {12.420601, 1},    {12, 0.4},         {12.658348, 0.2},  {11.967235, 0.1},  // M2, S2, N2, K2
    {12.871758, 0.03}, {12.191620, 0.03},                                       // mu2, L2
    {23.934470, 0.7},  {25.819342, 0.5},  {24.065888, 0.2},  {26.868357, 0.1},  // K1, O1, P1, Q1
    {23.098477, 0.04},                                                          // J1
    {8.280401, 0.01},  {8.177140, 0.01},                                        // M3, MK3
    {6.210301, 0.02},  {6.103339, 0.01},  {4.140200, 0.004},                    // M4, MS4, M6
    {327.859, 0.1},    {120, 0.05},       {70, 0.03},        {45, 0.02},        // Mf, and the weather
};

constexpr std::size_t terms = 2 + 2 * std::size(constituents);

/// Rows closer together than this tell no more of the tide than one does, since the waves on it are as long.
constexpr double independent_seconds = 1200;

std::vector<double> terms_at(double hours) {
  std::vector<double> row = {100, 1e-3 * hours};
  for (const Constituent& constituent : constituents) {
    const double phase = 2 * std::numbers::pi * hours / constituent.hours;
    row.insert(row.end(), {constituent.share * std::cos(phase), constituent.share * std::sin(phase)});
  }
  return row;
}

double weighted_median(const std::vector<double>& values, const std::vector<double>& weights) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t k) { return values[k]; });
  double left = std::reduce(weights.begin(), weights.end()) / 2;
  for (const std::size_t k : order) {
    left -= weights[k];
    if (left <= 0) return values[k];
  }
  return values[order.back()];
}

/// The standard deviation of values about zero, whatever their outliers.
double spread_of(std::vector<double> values, const std::vector<double>& weights) {
  for (double& value : values) value = std::abs(value);
  return std::max(1.48 * weighted_median(values, weights), 1e-6);
}

}  // namespace

void remove_tide(Series& series) {
  const std::vector<double>& times = series.times;
  const std::size_t count = times.size();
  std::vector<double> weights(count);
  std::vector<std::vector<double>> rows(count);
  for (std::size_t k = 0; k < count; ++k) {
    const double interval = (times[std::min(k + 1, count - 1)] - times[k > 0 ? k - 1 : 0]) / 2;
    weights[k] = std::min(interval / independent_seconds, 1.0);
    rows[k] = terms_at((times[k] - times[count / 2]) / 3600);
  }
  std::vector<double> levels = series.values;
  const double middle = weighted_median(levels, weights);
  for (double& level : levels) level -= middle;
  const double tide = std::max(spread_of(levels, weights), 0.05);

  std::vector<double>& residuals = series.values = levels;
  for (int round = 0; round < 12; ++round) {
    const double noise = std::max(spread_of(residuals, weights), 2e-4);
    detail::SymmetricMatrix normal(terms);
    std::vector<double> right(terms);
    for (std::size_t i = 0; i < terms; ++i) normal(i, i) = noise * noise / (tide * tide);
    for (std::size_t k = 0; k < count; ++k) {
      const double weight = weights[k] * std::min(1.0, 1.5 * noise / std::abs(residuals[k]));
      normal.add_outer(rows[k], weight);
      for (std::size_t i = 0; i < terms; ++i) right[i] += weight * rows[k][i] * levels[k];
    }
    const std::vector<double> amplitudes = detail::Cholesky(std::move(normal)).solve(std::move(right));
    for (std::size_t k = 0; k < count; ++k)
      residuals[k] = levels[k] - std::inner_product(amplitudes.begin(), amplitudes.end(), rows[k].begin(), 0.0);
  }
}

}  // namespace shoal::io
