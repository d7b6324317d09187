#include "models/invert/slip_fit.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "solvers/dense.hpp"
#include "support/interruption.hpp"

namespace shoal::models {
namespace {

using detail::Cholesky;
using detail::SymmetricMatrix;
using Vector = std::vector<double>;

double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

/// The inverse of the slips' correlation, which falls exponentially with distance, over about half the rupture's size.
/// It needs no rows and columns of subfaults, so it serves any number of segments.
SymmetricMatrix roughness_of(std::span<const Fault> faults) {
  double area = 0;
  for (const Fault& fault : faults) area += fault.record().length * fault.record().width;
  const double reach = std::sqrt(area) / 2;
  const std::size_t count = faults.size();
  SymmetricMatrix correlation(count), roughness(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t j = 0; j < i; ++j) correlation(i, j) = std::exp(-faults[i].metres_to(faults[j]) / reach);
    correlation(i, i) = 1.001;  // Two windows of time may share a place.
  }
  const Cholesky factor(std::move(correlation));
  for (std::size_t i = 0; i < count; ++i) {
    Vector unit(count);
    unit[i] = 1;
    const Vector row = factor.solve(std::move(unit));
    for (std::size_t j = 0; j <= i; ++j) roughness(i, j) = row[j];
  }
  return roughness;
}

/// How many of the samples are independent. White noise changes sign at every other one.
double independent_samples(const Vector& errors) {
  double changes = 1;
  for (std::size_t k = 1; k < errors.size(); ++k) changes += (errors[k] < 0) != (errors[k - 1] < 0) ? 1 : 0;
  return std::min(2 * changes, static_cast<double>(errors.size()));
}

struct FirstCrest {
  std::size_t top;
  double half_width;  ///< In samples, at half of the highest.
};

/// The first that is over half as high as the highest.
FirstCrest first_crest(const Vector& heights) {
  const auto is_high = [half = std::ranges::max(heights) / 2](double height) { return height > half; };
  const auto start = std::ranges::find_if(heights, is_high), end = std::find_if_not(start, heights.end(), is_high);
  return {static_cast<std::size_t>(std::max_element(start, end) - heights.begin()),
          static_cast<double>(end - start) / 2};
}

/// The standard deviation of white noise, from the median of the fourth differences, in which little of a wave is left.
double noise_of(const Vector& h) {
  Vector differences = {0};
  for (std::size_t k = 4; k < h.size(); ++k)
    differences.push_back(std::abs(h[k] - 4 * h[k - 1] + 6 * h[k - 2] - 4 * h[k - 3] + h[k - 4]));
  const auto median = differences.begin() + std::ssize(differences) / 2;
  std::ranges::nth_element(differences, median);
  return 1.48 * *median / std::sqrt(70);
}

/// One waveform's normal equations, for the mean over time of its squared error.
struct Equations {
  Equations(const Waveform& given, std::size_t faults) : waveform(&given), normal(faults), right(faults) {
    const Vector& times = given.times;
    for (std::size_t k = 0; k < times.size(); ++k) {
      // The shorter interval beside it, so that a sample does not stand for a gap.
      const double before = k > 0 ? times[k] - times[k - 1] : INFINITY;
      shares.push_back(std::min(before, k + 1 < times.size() ? times[k + 1] - times[k] : INFINITY));
    }
    const double span = std::reduce(shares.begin(), shares.end());
    for (std::size_t k = 0; k < times.size(); ++k) {
      shares[k] /= span;
      add_row(given.responses[k], given.heights[k], shares[k]);
    }
    power = mean_square(given.heights);
    samples = independent_samples(given.heights);
  }

  void add_row(const Vector& row, double value, double share) {
    normal.add_outer(row, share);
    for (std::size_t i = 0; i < row.size(); ++i) right[i] += share * value * row[i];
  }

  /// Adds the height of the first crest, and that it is level there, beside samples whose errors are `left`.
  void hold_crest(const Vector& left) {
    constexpr double tolerance = 0.015;
    const Vector& h = waveform->heights;
    const std::vector<Vector>& rows = waveform->responses;
    const double noise = noise_of(h);
    if (std::ranges::max(h) <= 5 * noise) return;
    const auto [k, half_width] = first_crest(h);
    if (k == 0 || k + 1 == h.size()) return;  // The span cuts it.
    const double error = tolerance * h[k], sample_variance = mean_square(left) / samples;
    const auto is_met = [&](std::size_t at) { return std::abs(left[at]) <= 3 * std::hypot(error, noise); };
    if (is_met(k - 1) && is_met(k) && is_met(k + 1)) return;
    held.push_back({rows[k], h[k], sample_variance / (error * error + noise * noise)});

    const double vertex = (h[k - 1] - h[k + 1]) / (h[k - 1] - 2 * h[k] + h[k + 1]) / 2;
    Vector slope(right.size());
    for (std::size_t i = 0; i < slope.size(); ++i)
      slope[i] = (vertex + 0.5) * rows[k + 1][i] - 2 * vertex * rows[k][i] + (vertex - 0.5) * rows[k - 1][i];
    held.push_back({std::move(slope), 0, sample_variance / (std::pow(error / half_width, 2) + noise * noise / 2)});
    for (const Held& each : held) add_row(each.row, each.value, each.share);
  }

  [[nodiscard]] double cost(const Vector& slips) const {
    double sum = mean_square(errors(slips));
    for (const Held& each : held) sum += each.share * std::pow(dot(each.row, slips) - each.value, 2);
    return sum;
  }

  [[nodiscard]] Vector errors(const Vector& slips) const {
    Vector left = waveform->heights;
    for (std::size_t k = 0; k < left.size(); ++k) left[k] -= dot(waveform->responses[k], slips);
    return left;
  }

  [[nodiscard]] double mean_square(const Vector& values) const {
    double sum = 0;
    for (std::size_t k = 0; k < values.size(); ++k) sum += shares[k] * values[k] * values[k];
    return sum;
  }

  const Waveform* waveform;
  SymmetricMatrix normal;
  Vector right, shares;
  double power = 0, samples = 0;
  struct Held {
    Vector row;
    double value, share;
  };
  std::vector<Held> held;
};

/// Tries ever less smoothing, until the records have become far less likely than they were.
SlipFit likeliest_fit(const std::vector<Equations>& records, const SymmetricMatrix& roughness) {
  const std::size_t count = roughness.size;
  // A model's errors grow with the wave, so each record is measured against its own size, unless that is very small.
  const double least_power = std::ranges::max(records, {}, &Equations::power).power / 100;
  const auto weight_of = [&](const Equations& record) { return record.samples / (record.power + least_power); };
  SymmetricMatrix normal(count);
  Vector right(count);
  double samples = 0;
  for (const Equations& record : records) {
    normal.add(record.normal, weight_of(record));
    for (std::size_t i = 0; i < count; ++i) right[i] += weight_of(record) * record.right[i];
    samples += record.samples;
  }

  SlipFit best{.slips = Vector(count)};
  double least = INFINITY;
  Vector slips(count, 1);
  for (int trial = 0; trial < 30; ++trial) {
    Interruptible::check();
    const double smoothing = 100 * normal.trace() / roughness.trace() * std::pow(10, -trial / 3.0);
    SymmetricMatrix smoothed = normal;
    smoothed.add(roughness, smoothing);
    slips = detail::solve_nonnegative(smoothed, right, slips);
    double cost = smoothing * dot(slips, roughness.times(slips));
    for (const Equations& record : records) cost += weight_of(record) * record.cost(slips);
    const double criterion = samples * std::log(cost) - static_cast<double>(count) * std::log(smoothing) +
                             Cholesky(std::move(smoothed)).log_determinant();
    if (criterion > least + 20) break;
    if (criterion >= least) continue;
    least = criterion;
    best = {.slips = slips, .spread = std::sqrt(cost / samples / smoothing)};
  }
  return best;
}

}  // namespace

SlipFit fit_slips(std::span<const Fault> faults, std::span<const Waveform> waveforms, bool holds_crests) {
  const SymmetricMatrix roughness = roughness_of(faults);
  std::vector<Equations> records;
  records.reserve(waveforms.size());
  for (const Waveform& waveform : waveforms) records.emplace_back(waveform, faults.size());
  // The errors of the first fit show how many of a record's samples count.
  const Vector first = likeliest_fit(records, roughness).slips;
  for (Equations& record : records) {
    const Vector left = record.errors(first);
    record.samples = independent_samples(left);
    if (holds_crests) record.hold_crest(left);
  }
  SlipFit fit = likeliest_fit(records, roughness);
  for (const Equations& record : records) {
    const double left = record.mean_square(record.errors(fit.slips));
    fit.misfits.push_back(std::sqrt(left));
    fit.explained.push_back(record.power > 0 ? 1 - left / record.power : 0);
  }
  return fit;
}

}  // namespace shoal::models
