#include "io/raster/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "io/label.hpp"
#include "io/raster/resample.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

/// Beyond any height or speed, and just short of -32767, the least of the usual marks for a gap that no depth could be.
constexpr double most_value = 32000;

struct OpenSource {
  const RasterSource* source;
  std::unique_ptr<Raster> raster;
  Lattice lattice;  ///< In degrees or metres.
  double area = 0;  ///< Of a sample, in square metres.

  std::string name() const { return source->file.string(); }
};

/// `geographic` says what the grid is, and so a raster that names no system, if that is known.
void measure_samples(std::vector<OpenSource>& opened, std::optional<bool> geographic) {
  if (!geographic)
    geographic = std::ranges::any_of(opened, [](const OpenSource& open) { return open.lattice.geographic; });
  // All those in degrees are measured at one latitude, where they meet those that are not.
  double latitude = 0;
  for (OpenSource& open : opened) {
    const GroundScale ground = ground_scale(open.raster->header());
    open.area = open.lattice.x.step * open.lattice.y.step * ground.scale * ground.scale;
    if (latitude == 0) latitude = ground.latitude;
  }
  for (OpenSource& open : opened) {
    if (open.lattice.geographic || (*geographic && could_be_degrees(open.raster->header())))
      open.area *= metres_per_degree * metres_per_degree * std::cos(latitude * std::numbers::pi / 180);
  }
}

/// Of rasters equally fine, the later in the list comes first.
std::vector<OpenSource> open_finest_first(std::span<const RasterSource> sources, std::optional<bool> geographic = {}) {
  if (sources.empty()) fail("the list of rasters is empty; name at least one file");
  std::vector<OpenSource> opened;
  for (auto source = sources.rbegin(); source != sources.rend(); ++source) {
    auto raster = open_raster(source->file, source->variable, source->encoding);
    const Lattice lattice = raster->header().placed();
    opened.push_back({&*source, std::move(raster), lattice});
  }
  if (opened.size() > 1) measure_samples(opened, geographic);
  // Rounded, so that the last digits of a step don't decide.
  std::ranges::stable_sort(opened, {}, [](const OpenSource& open) { return std::round(1e3 * std::log(open.area)); });
  return opened;
}

std::string describe_place(const Lattice& cells, MapPoint place) {
  return fmt::format("{} = {:.8g}, {} = {:.8g}", cells.geographic ? "lon" : "x", place.x,
                     cells.geographic ? "lat" : "y", place.y);
}

/// Gives `outside` to the cells that no raster reaches, and refuses any that still lack a value.
void settle_gaps(std::vector<double>& values, const std::vector<OpenSource>& opened,
                 const std::vector<Resampled>& layers, const Lattice& cells, std::optional<double> outside) {
  std::int64_t beyond = 0, first_beyond = 0;
  for (std::int64_t cell = 0; cell < cells.size(); ++cell) {
    if (!std::isnan(values[cell])) continue;
    for (std::size_t k = layers.size(); k-- > 0;) {
      if (!layers[k].covered[cell]) continue;
      fail(
          "{}: it has {} missing value{} within the grid, the first at {}; give a `fill` for them, or add a raster "
          "that covers them",
          opened[k].name(), layers[k].missing, layers[k].missing == 1 ? "" : "s",
          describe_place(cells, layers[k].first_missing));
    }
    if (beyond++ == 0) first_beyond = cell;
    values[cell] = outside.value_or(NAN);
  }
  if (beyond == 0 || (outside && std::ranges::any_of(layers, &Resampled::reaches))) return;
  std::string extents;
  for (const OpenSource& open : opened)
    extents += fmt::format("; {} covers {}", open.name(), describe_extent(open.lattice)) +
               (open.raster->header().crs.name.empty() ? "" : " in " + quote(open.raster->header().crs.name));
  fail("{} of {} {} cells lie outside the raster, the first at {}{}. Move the grid, or add a raster", beyond,
       cells.size() < cells.x.count * cells.y.count ? "this rank's" : "the grid's", cells.size(),
       describe_place(cells, {cells.x.at(cells.columns_west + first_beyond % cells.columns()),
                              cells.y.at(cells.rows_south + first_beyond / cells.columns())}),
       extents);
}

/// A sphere is WGS 84, and a plane in the projection of its finest raster that has one.
Crs default_crs(const std::vector<OpenSource>& opened, const Lattice& cells) {
  if (cells.geographic) return wgs84();
  for (const OpenSource& open : opened) {
    const Crs& crs = open.raster->header().crs;
    if (crs.kind != Crs::Kind::projected) continue;
    check_scale(crs, cells, open.name());
    return crs;
  }
  return {};
}

}  // namespace

double value_factor(const RasterSource& source, const RasterHeader& header, Measure measure) {
  const std::string& units = source.units.empty() ? header.units : source.units;
  const auto factor = stated_unit_factor(units, measure);
  if (!factor)
    fail("{}: its values are in {}; say what that is with `units`: {}", source.file.string(), quote(units),
         unit_examples(measure));
  const Positive stated = measure == Measure::length ? header.positive : Positive::up;
  if (stated == Positive::unclear && !source.positive_down) {
    fail("{}: {} may count up or down; say which with positive = \"down\" (the sea is positive) or \"up\"",
         source.file.string(), header.variable.empty() ? "its values" : quote(header.variable));
  }
  return source.positive_down.value_or(stated == Positive::down) ? -*factor : *factor;
}

std::vector<double> sample_rasters(std::span<const RasterSource> sources, const Lattice& cells,
                                   const SampleOptions& options, Crs& grid) {
  const std::vector<OpenSource> opened = open_finest_first(sources, cells.geographic);
  if (grid.wkt.empty()) grid = default_crs(opened, cells);
  std::vector<Resampled> layers;
  std::vector<double> values;
  for (const OpenSource& open : opened) {
    const auto own = system_to_warp(open.raster->header(), open.name(), cells.geographic, grid);
    const double factor = value_factor(*open.source, open.raster->header(), options.measure);
    layers.push_back(own ? warp(*open.raster, *own, cells, grid, open.source->fill)
                         : resample(*open.raster, cells, open.source->fill));
    std::vector<double> layer = std::move(layers.back().values);
    if (const double extreme = layers.back().extreme; std::abs(factor * extreme) > most_value) {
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
  settle_gaps(values, opened, layers, cells, options.outside);
  return values;
}

RasterHeader finest_header(std::span<const RasterSource> sources, std::optional<bool> geographic) {
  return open_finest_first(sources, geographic).front().raster->header();
}

std::optional<bool> is_geographic(std::span<const RasterSource> sources) {
  const std::vector<OpenSource> opened = open_finest_first(sources);
  for (const OpenSource& open : opened) {
    if (open.lattice.geographic || !could_be_degrees(open.raster->header())) return open.lattice.geographic;
  }
  const OpenSource& finest = opened.front();
  const Lattice& own = finest.lattice;
  const RasterSummary summary = summarize(*finest.raster);
  if (own.y.count == 1 || !summary.min) return false;
  const double factor = value_factor(*finest.source, finest.raster->header(), Measure::length);
  const double lowest = std::min(factor * *summary.min, factor * *summary.max);
  const double relief = std::max(-lowest, std::abs(factor) * (*summary.max - *summary.min));
  const double width = own.x.last() - own.x.first + own.y.last() - own.y.first;
  // No basin is ten times as deep as it is wide, and no sea that spans degrees is as shallow as a tank.
  if (own.x.step >= 1) return relief > std::max(1000.0, 10 * width) ? std::nullopt : std::optional(false);
  if (relief > 10 * width && relief > 1) return true;
  return relief > std::max(1.0, width / 10) ? std::nullopt : std::optional(false);
}

}  // namespace shoal::io
