#include "io/raster/dtopo.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "io/file.hpp"
#include "io/netcdf.hpp"
#include "io/raster/raster_formats.hpp"
#include "io/raster/resample.hpp"
#include "io/raster/text_grid.hpp"
#include "io/table/table.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

constexpr Meaning time{"|t|time|", Measure::time};

void read_keyed(KeyedGrid& grid, Dtopo& dtopo) {
  dtopo.lattice = grid.lattice();
  const Axis times{grid.number("t0"), grid.number("dt"), grid.count("mt")};
  if (times.count > 1 && !(times.step > 0 && std::isfinite(times.last()))) {
    fail("{}: dt is {}, and must be positive for {} times", dtopo.file.string(), times.step, times.count);
  }
  dtopo.frames = grid.read_frames(times.count);
  for (std::int64_t k = 0; k < times.count; ++k) dtopo.times.push_back(times.at(k));
}

void read_listed(std::string_view text, Dtopo& dtopo) {
  const std::string name = dtopo.file.string();
  Table table(text, name, std::span(&time, 1));
  const auto either = [&](const Meaning& one, const Meaning& other, std::size_t otherwise) {
    return table.find(one).value_or(table.find(other).value_or(otherwise));
  };
  const std::size_t moment = table.find(time).value_or(0), x = either(meanings::longitude, meanings::x, 1),
                    y = either(meanings::latitude, meanings::y, x == 2 ? 1 : 2);
  const auto named = table.find({"|dz|z|uplift|displacement|", Measure::length});
  const std::size_t rise = named.value_or(3);
  if (table.width() < 4 || (table.width() > 4 && !named) || std::set{moment, x, y, rise}.size() < 4) {
    fail("{}: it is no dtopo file, which has either nine header lines (mx, my, mt, ...) or the columns t, x, y, dz",
         name);
  }
  const Table::Column t = table.measured(moment, Measure::time), dz = table.measured(rise, Measure::length);
  const Measure measure = position_measure(table, x, y);
  const Table::Column along_x = table.measured(x, measure), along_y = table.measured(y, measure);
  std::map<double, Points> frames;
  while (table.next()) {
    Points& points = frames[table.number(t)];
    points.x.push_back(table.number(along_x));
    points.y.push_back(table.number(along_y));
    points.z.push_back(table.number(dz));
  }
  dtopo.lattice = find_lattice(frames.begin()->second, name);
  dtopo.lattice.geographic = measure == Measure::angle;
  for (const auto& [when, points] : frames) {
    if (std::ssize(points.z) != dtopo.lattice.size()) {
      fail("{}: time {} has {} points where the grid has {}; was the file cut short?", name, when, points.z.size(),
           dtopo.lattice.size());
    }
    dtopo.times.push_back(when);
    dtopo.frames.push_back(arrange(points, dtopo.lattice, name));
  }
}

/// No floor moves by a kilometre, so that is a mark such as -9999.
bool is_missing(double value) { return !(std::abs(value) < 999); }

void check_values(const Dtopo& dtopo) {
  for (std::size_t k = 0; k < dtopo.frames.size(); ++k) {
    if (const auto missing = std::ranges::count_if(dtopo.frames[k], is_missing)) {
      fail("{}: time {} lacks {} of its values, or has marks such as -9999; write 0 where the floor doesn't move",
           dtopo.file.string(), dtopo.times[k], missing);
    }
  }
}

Dtopo parse_text(std::string_view text, const std::filesystem::path& file) {
  Dtopo dtopo{.file = file};
  if (auto grid = KeyedGrid::open(text, file.string())) {
    read_keyed(*grid, dtopo);
  } else {
    read_listed(text, dtopo);
  }
  check_values(dtopo);
  return dtopo;
}

/// Nothing if it is a raster.
std::optional<Dtopo> read_geoclaw(const RasterSource& source) {
  const std::string name = source.file.string(), start = read_start(source.file, 4096);
  if (is_netcdf(start) || is_gdal_text(start) || (source.encoding.empty() && !is_text(start))) return std::nullopt;
  const std::string text =
      decode_text(read_file(source.file, max_text_grid_bytes, "a dtopo file"), {source.file, source.encoding});
  const auto grid = KeyedGrid::open(text, name);
  if (grid ? !grid->find("mt") && !grid->find("t0")
           : Table(text, name, std::span(&time, 1)).width() == 3 || !source.variable.empty())
    return std::nullopt;
  Dtopo dtopo = parse_text(text, source.file);
  const double factor = value_factor(source, {}, Measure::length);
  for (std::vector<double>& frame : dtopo.frames) {
    for (double& value : frame) value *= factor;
  }
  return dtopo;
}

/// Where a raster has no values, the floor doesn't move.
Dtopo read_frames(const Raster& raster, const RasterSource& source) {
  const RasterHeader& header = raster.header();
  const std::string name = source.file.string();
  Dtopo dtopo{source.file, header.placed(), header.layers > 1 ? header.times : std::vector{0.0}};
  if (dtopo.times.empty() || std::ranges::adjacent_find(dtopo.times, std::not_fn(std::less())) != dtopo.times.end())
    fail("{}: it has {} grids, but no ascending times for them with a unit such as seconds", name, header.layers);
  const Lattice& samples = dtopo.lattice;
  if (samples.size() > max_text_grid_values / header.layers)
    fail("{}: an uplift has at most {} values; cut it to the source, or coarsen it", name, max_text_grid_values);
  const double factor = value_factor(source, header, Measure::length);
  for (std::int64_t layer = 0; layer < header.layers; ++layer) {
    for (double& value : dtopo.frames.emplace_back(raster.read({0, 0, samples.x.count, samples.y.count, layer})))
      value = factor * (std::isnan(value) ? source.fill.value_or(0) : value);
  }
  check_values(dtopo);
  return dtopo;
}

void reproject(Dtopo& dtopo, const Crs& own, const Lattice& cells, const Crs& grid) {
  Lattice points = footprint(dtopo.lattice, own, grid).value_or(Lattice{cells.x, cells.y, cells.geographic});
  // They are interpolated again for each grid, which blurs them less if they are close.
  if (constexpr std::int64_t few = 1 << 21; points.size() * std::ssize(dtopo.frames) < few) {
    for (Axis* axis : {&points.x, &points.y}) *axis = {axis->first - axis->step / 4, axis->step / 2, 2 * axis->count};
  }
  for (std::vector<double>& frame : dtopo.frames) {
    frame = warp(MemoryRaster({.lattice = dtopo.lattice}, std::move(frame)), own, points, grid, {}).values;
    std::ranges::replace_if(frame, is_missing, 0.0);
  }
  dtopo.lattice = points;
}

}  // namespace

Dtopo parse_dtopo(std::string bytes, const TextFile& file) {
  return parse_text(decode_text(std::move(bytes), file), file.path);
}

Dtopo read_dtopo(const RasterSource& source, const Lattice& cells, const Crs& grid) {
  const std::string name = source.file.string();
  std::optional<Dtopo> dtopo = read_geoclaw(source);
  RasterHeader header;
  if (dtopo) {
    header.lattice = dtopo->lattice;
  } else {
    const auto raster = open_raster(source.file, source.variable, source.encoding);
    header = raster->header();
    dtopo = read_frames(*raster, source);
  }
  if (const auto own = system_to_warp(header, name, cells.geographic, grid)) reproject(*dtopo, *own, cells, grid);
  if (!reaches(dtopo->lattice, cells)) {
    fail("{}: it covers {}, which has no cell of the grid, {}", name, describe_extent(dtopo->lattice),
         describe_extent(cells));
  }
  return *std::move(dtopo);
}

std::vector<double> sample_dtopo(const Dtopo& dtopo, std::size_t frame, const Lattice& cells) {
  std::vector<double> values =
      resample(MemoryRaster({.lattice = dtopo.lattice}, dtopo.frames.at(frame)), cells, {}).values;
  std::ranges::replace_if(values, is_missing, 0.0);
  return values;
}

}  // namespace shoal::io
