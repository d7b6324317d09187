#include "io/raster/resample.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace shoal::io {
namespace {

/// In steps. Positions this close are the same, so that a grid laid on the samples takes them exactly.
constexpr double coincident = 1e-6;

/// For each cell along one axis, the samples that make its value; none where the raster doesn't reach.
using Taps = std::vector<std::vector<Tap>>;

Taps find_taps(const Axis& samples, const Axis& cells, bool longitude) {
  const double width = cells.count > 1 ? cells.step / samples.step : 1, middle = (samples.first + samples.last()) / 2;
  const std::int64_t period = longitude ? period_of(samples) : 0;
  Taps taps(cells.count);
  for (std::int64_t i = 0; i < cells.count; ++i) {
    const double centre = cells.at(i) + (longitude ? 360 * std::round((middle - cells.at(i)) / 360) : 0);
    taps[i] = taps_at((centre - samples.first) / samples.step, width, samples.count, period);
  }
  return taps;
}

Taps find_row_taps(const Lattice& samples, const Lattice& cells) {
  return cells.y.count == 1 && samples.y.count == 1 ? Taps{{{0, 1}}} : find_taps(samples.y, cells.y, false);
}

Taps trimmed(Taps taps, std::int64_t before, std::int64_t after) {
  taps.erase(taps.end() - after, taps.end());
  taps.erase(taps.begin(), taps.begin() + before);
  return taps;
}

/// The samples that taps use along an axis, in ascending order.
std::vector<std::int64_t> used_samples(const Taps& taps) {
  std::vector<std::int64_t> used;
  for (const auto& cell : taps) {
    for (const Tap& tap : cell) used.push_back(tap.index);
  }
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  return used;
}

/// Splits ascending indices into runs without gaps, of at most `longest`: pairs of first index and length.
std::vector<std::pair<std::int64_t, std::int64_t>> runs_of(const std::vector<std::int64_t>& used,
                                                           std::int64_t longest) {
  std::vector<std::pair<std::int64_t, std::int64_t>> runs;
  for (const std::int64_t index : used) {
    if (runs.empty() || runs.back().first + runs.back().second != index || runs.back().second == longest) {
      runs.emplace_back(index, 0);
    }
    ++runs.back().second;
  }
  return runs;
}

class Sampler {
 public:
  /// `samples` is the raster's lattice in the units of `cells`.
  Sampler(const Raster& raster, const Lattice& samples, const Lattice& cells, std::optional<double> fill)
      : raster_(raster),
        samples_(samples),
        cells_(cells),
        fill_(fill),
        x_(trimmed(find_taps(samples.x, cells.x, cells.geographic), cells.columns_west, cells.columns_east)),
        y_(trimmed(find_row_taps(samples, cells), cells.rows_south, cells.rows_north)),
        columns_(used_samples(x_)) {
    for (auto& cell : x_) {
      for (Tap& tap : cell) tap.index = std::ranges::lower_bound(columns_, tap.index) - columns_.begin();
    }
  }

  Resampled run() {
    std::vector<double>& values = result_.values;
    values.assign(cells_.size(), NAN);
    result_.reaches = reaches(samples_, cells_);
    for (const auto& row : y_) {
      for (const auto& column : x_) result_.covered.push_back(!row.empty() && !column.empty());
    }
    if (columns_.empty()) return std::move(result_);
    const std::int64_t nx = cells_.columns();
    std::map<std::int64_t, std::vector<Tap>> users;  // Of each row of samples: the rows of cells, with weights.
    for (std::int64_t j = 0; j < cells_.rows(); ++j) {
      if (!y_[j].empty()) std::fill_n(values.begin() + j * nx, nx, 0.0);
      for (const Tap& tap : y_[j]) users[tap.index].push_back({j, tap.weight});
    }
    for (const auto& [first, rows] : runs_of(used_samples(y_), rows_per_band(std::ssize(columns_)))) {
      std::vector<double> band = read_band(first, rows);
      for (std::int64_t row = 0; row < rows; ++row) {
        const std::vector<double> line =
            sample_row(std::span(band).subspan(row * columns_.size(), columns_.size()), first + row);
        for (const Tap& user : users[first + row]) {
          for (std::int64_t i = 0; i < nx; ++i) values[user.index * nx + i] += user.weight * line[i];
        }
      }
    }
    return std::move(result_);
  }

 private:
  /// The used columns of some rows. Across a global raster's seam they are two windows.
  std::vector<double> read_band(std::int64_t first_row, std::int64_t rows) const {
    const std::int64_t width = std::ssize(columns_);
    std::vector<double> band(width * rows);
    std::int64_t offset = 0;
    for (const auto& [first, length] : runs_of(columns_, width)) {
      const std::vector<double> window = raster_.read({first, first_row, length, rows});
      for (std::int64_t row = 0; row < rows; ++row) {
        std::copy_n(window.begin() + row * length, length, band.begin() + row * width + offset);
      }
      offset += length;
    }
    return band;
  }

  std::vector<double> sample_row(std::span<double> samples, std::int64_t row) {
    for (std::size_t i = 0; i < samples.size(); ++i)
      samples[i] = result_.take(samples[i], {samples_.x.at(columns_[i]), samples_.y.at(row)}, fill_);
    std::vector<double> line(x_.size(), NAN);
    for (std::size_t i = 0; i < x_.size(); ++i) {
      if (!x_[i].empty()) line[i] = 0;
      for (const Tap& tap : x_[i]) line[i] += tap.weight * samples[tap.index];
    }
    return line;
  }

  const Raster& raster_;
  Lattice samples_, cells_;
  std::optional<double> fill_;
  Taps x_, y_;
  std::vector<std::int64_t> columns_;
  Resampled result_;
};

}  // namespace

std::int64_t period_of(const Axis& longitudes) {
  const double turn = 360 / longitudes.step;
  return turn >= 1 && turn < static_cast<double>(longitudes.count) + 0.5 ? std::llround(turn) : 0;
}

std::vector<Tap> taps_at(double position, double width, std::int64_t count, std::int64_t period) {
  const auto last = static_cast<double>(count - 1);
  if (!period && !(position >= -0.501 && position <= last + 0.501)) return {};
  if (!period) position = std::clamp(position, 0.0, last);
  // Linear interpolation is the mean over a box one step wide, so one rule serves both.
  const double half = width < 1.99 ? 0.5 : std::min(width, last + 1) / 2;
  double low = position - half, high = position + half;
  if (!period) low = std::max(low, -0.5), high = std::min(high, last + 0.5);
  std::vector<Tap> taps;
  double total = 0;
  for (std::int64_t i = std::llround(low); i <= std::llround(high); ++i) {
    const auto centre = static_cast<double>(i);
    const double overlap = std::min(high, centre + 0.5) - std::max(low, centre - 0.5);
    if (overlap < coincident) continue;
    taps.push_back({period ? (i % period + period) % period : i, overlap});
    total += overlap;
  }
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

double Resampled::take(double sample, MapPoint at, const std::optional<double>& fill) {
  if (std::abs(sample) > std::abs(extreme)) extreme = sample;
  if (!std::isnan(sample)) return sample;
  if (missing++ == 0) first_missing = at;
  return fill.value_or(NAN);
}

bool reaches(const Lattice& samples, const Lattice& cells) {
  return !used_samples(find_taps(samples.x, cells.x, cells.geographic)).empty() &&
         !used_samples(find_row_taps(samples, cells)).empty();
}

Resampled resample(const Raster& raster, const Lattice& cells, std::optional<double> fill) {
  return Sampler(raster, raster.header().placed(), cells, fill).run();
}

}  // namespace shoal::io
