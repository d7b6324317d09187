#include "io/raster/sample.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "io/label.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

/// In steps. Positions this close are the same, so that a grid laid on the samples takes them exactly.
constexpr double coincident = 1e-6;

/// Beyond any height or speed, and just short of -32767, the least of the usual marks for a gap that no depth could be.
constexpr double most_value = 32000;

struct Tap {
  std::int64_t index;
  double weight;
};

/// For each cell along one axis, the samples that make its value; none where the raster doesn't reach.
using Taps = std::vector<std::vector<Tap>>;

/// How many samples make a full turn, or 0 if these longitudes don't go round.
std::int64_t period_of(const Axis& longitudes) {
  const double turn = 360 / longitudes.step;
  return turn >= 1 && turn < static_cast<double>(longitudes.count) + 0.5 ? std::llround(turn) : 0;
}

/// The taps for a cell `width` steps wide whose centre is `position` steps from the first sample.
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

/// Samples one raster, reading only what the cells need, a band of rows at a time.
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

  bool covers(std::int64_t cell) const {
    return !x_[cell % cells_.columns()].empty() && !y_[cell / cells_.columns()].empty();
  }
  /// The value of greatest size that was read.
  double extreme() const { return extreme_; }
  std::int64_t missing() const { return missing_; }
  std::pair<double, double> first_missing() const { return first_missing_; }

  std::vector<double> run() {
    std::vector<double> values(cells_.size(), NAN);
    if (columns_.empty()) return values;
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
    return values;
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
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (std::abs(samples[i]) > std::abs(extreme_)) extreme_ = samples[i];
      if (!std::isnan(samples[i])) continue;
      if (missing_++ == 0) first_missing_ = {samples_.x.at(columns_[i]), samples_.y.at(row)};
      samples[i] = fill_.value_or(NAN);
    }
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
  double extreme_ = 0;
  std::int64_t missing_ = 0;
  std::pair<double, double> first_missing_;
};

struct OpenSource {
  const RasterSource* source;
  std::unique_ptr<Raster> raster;
  Lattice lattice;  ///< In degrees or metres.

  std::string name() const { return source->file.string(); }
};

/// Of rasters equally fine, the later in the list comes first.
std::vector<OpenSource> open_finest_first(std::span<const RasterSource> sources) {
  if (sources.empty()) fail("the list of rasters is empty; name at least one file");
  std::vector<OpenSource> opened;
  for (auto source = sources.rbegin(); source != sources.rend(); ++source) {
    auto raster = open_raster(source->file, source->variable, source->encoding);
    const Lattice lattice = raster->header().placed();
    opened.push_back({&*source, std::move(raster), lattice});
  }
  // Rounded, so that the last digits of a step don't decide.
  std::ranges::stable_sort(opened, {}, [](const OpenSource& open) {
    return std::round(1e3 * (std::log(open.lattice.x.step) + std::log(open.lattice.y.step)));
  });
  return opened;
}

/// What takes the file's values to base units, positive up.
double value_factor(const OpenSource& open, Measure measure) {
  const RasterHeader& header = open.raster->header();
  const std::string& units = open.source->units.empty() ? header.units : open.source->units;
  const auto factor = stated_unit_factor(units, measure);
  if (!factor)
    fail("{}: its values are in {}; say what that is with `units`: {}", open.name(), quote(units),
         unit_examples(measure));
  const Positive stated = measure == Measure::length ? header.positive : Positive::up;
  if (stated == Positive::unclear && !open.source->positive_down) {
    fail("{}: {} may count up or down; say which with positive = \"down\" (the sea is positive) or \"up\"", open.name(),
         header.variable.empty() ? "its values" : quote(header.variable));
  }
  return open.source->positive_down.value_or(stated == Positive::down) ? -*factor : *factor;
}

std::string describe_place(const Lattice& cells, std::pair<double, double> place) {
  return fmt::format("{} = {:.8g}, {} = {:.8g}", cells.geographic ? "lon" : "x", place.first,
                     cells.geographic ? "lat" : "y", place.second);
}

/// Gives `outside` to the cells that no raster reaches, and refuses any that still lack a value.
void settle_gaps(std::vector<double>& values, const std::vector<OpenSource>& opened,
                 const std::vector<Sampler>& samplers, const Lattice& cells, std::optional<double> outside) {
  std::int64_t beyond = 0, first_beyond = 0;
  for (std::int64_t cell = 0; cell < cells.size(); ++cell) {
    if (!std::isnan(values[cell])) continue;
    for (std::size_t k = samplers.size(); k-- > 0;) {
      if (!samplers[k].covers(cell)) continue;
      fail(
          "{}: it has {} missing value{} within the grid, the first at {}; give a `fill` for them, or add a raster "
          "that covers them",
          opened[k].name(), samplers[k].missing(), samplers[k].missing() == 1 ? "" : "s",
          describe_place(cells, samplers[k].first_missing()));
    }
    if (beyond++ == 0) first_beyond = cell;
    values[cell] = outside.value_or(NAN);
  }
  const auto reaches_grid = [&](const OpenSource& open) { return reaches(open.lattice, cells); };
  if (beyond == 0 || (outside && std::ranges::any_of(opened, reaches_grid))) return;
  std::string extents;
  for (const OpenSource& open : opened)
    extents += fmt::format("; {} covers {}", open.name(), describe_extent(open.lattice));
  fail("{} of {} {} cells lie outside the raster, the first at {}{}. Move the grid, or add a raster", beyond,
       cells.size() < cells.x.count * cells.y.count ? "this rank's" : "the grid's", cells.size(),
       describe_place(cells, {cells.x.at(cells.columns_west + first_beyond % cells.columns()),
                              cells.y.at(cells.rows_south + first_beyond / cells.columns())}),
       extents);
}

}  // namespace

bool reaches(const Lattice& samples, const Lattice& cells) {
  return !used_samples(find_taps(samples.x, cells.x, cells.geographic)).empty() &&
         !used_samples(find_row_taps(samples, cells)).empty();
}

std::vector<double> sample_rasters(std::span<const RasterSource> sources, const Lattice& cells,
                                   const SampleOptions& options, GridCrs& grid) {
  const std::vector<OpenSource> opened = open_finest_first(sources);
  std::vector<Sampler> samplers;
  std::vector<double> values;
  for (const OpenSource& open : opened) {
    check_placement(open.raster->header(), open.name(), cells, grid);
    const double factor = value_factor(open, options.measure);
    std::vector<double> layer = samplers.emplace_back(*open.raster, open.lattice, cells, open.source->fill).run();
    if (const double extreme = samplers.back().extreme(); std::abs(factor * extreme) > most_value) {
      fail(
          "{}: it has the value {:g} within the grid; if that marks a gap, make it NaN or the file's no-data value, "
          "and otherwise give the `units`",
          open.name(), extreme);
    }
    for (std::size_t cell = 0; cell < layer.size(); ++cell) {
      layer[cell] = values.empty() || std::isnan(values[cell]) ? factor * layer[cell] : values[cell];
    }
    values = std::move(layer);
  }
  settle_gaps(values, opened, samplers, cells, options.outside);
  return values;
}

std::vector<double> sample_raster(const Raster& raster, const Lattice& cells) {
  return Sampler(raster, raster.header().lattice, cells, std::nullopt).run();
}

Lattice finest_lattice(std::span<const RasterSource> sources) { return open_finest_first(sources).front().lattice; }

std::optional<bool> is_geographic(std::span<const RasterSource> sources) {
  const std::vector<OpenSource> opened = open_finest_first(sources);
  for (const OpenSource& open : opened) {
    if (open.lattice.geographic || !could_be_degrees(open.raster->header())) return open.lattice.geographic;
  }
  const OpenSource& finest = opened.front();
  const Lattice& own = finest.lattice;
  const RasterSummary summary = summarize(*finest.raster);
  if (own.y.count == 1 || !summary.min) return false;
  const double factor = value_factor(finest, Measure::length);
  const double lowest = std::min(factor * *summary.min, factor * *summary.max);
  const double relief = std::max(-lowest, std::abs(factor) * (*summary.max - *summary.min));
  const double width = own.x.last() - own.x.first + own.y.last() - own.y.first;
  // No basin is ten times as deep as it is wide, and no sea that spans degrees is as shallow as a tank.
  if (own.x.step >= 1) return relief > std::max(1000.0, 10 * width) ? std::nullopt : std::optional(false);
  if (relief > 10 * width && relief > 1) return true;
  return relief > std::max(1.0, width / 10) ? std::nullopt : std::optional(false);
}

}  // namespace shoal::io
