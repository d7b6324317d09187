#include "io/raster/dtopo.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "io/file.hpp"
#include "io/raster/sample.hpp"
#include "io/raster/text_grid.hpp"
#include "io/table/table.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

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
  static constexpr Meaning time{"|t|time|", Measure::time};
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

}  // namespace

Dtopo parse_dtopo(std::string bytes, const TextFile& file) {
  const std::string text = decode_text(std::move(bytes), file);
  Dtopo dtopo{.file = file.path};
  if (auto grid = KeyedGrid::open(text, file.path.string())) {
    read_keyed(*grid, dtopo);
  } else {
    read_listed(text, dtopo);
  }
  for (std::size_t k = 0; k < dtopo.frames.size(); ++k) {
    if (const auto missing = std::ranges::count_if(dtopo.frames[k], is_missing)) {
      fail("{}: time {} lacks {} of its values, or has marks such as -9999; write 0 where the floor doesn't move",
           file.path.string(), dtopo.times[k], missing);
    }
  }
  return dtopo;
}

Dtopo read_dtopo(const std::filesystem::path& file, const std::string& encoding) {
  return parse_dtopo(read_file(file, max_text_grid_bytes, "a dtopo file"), {file, encoding});
}

std::vector<double> sample_dtopo(const Dtopo& dtopo, std::size_t frame, const Lattice& cells) {
  if (dtopo.lattice.geographic && !cells.geographic) {
    fail("{}: it gives longitude and latitude, but the grid is a plane; give the grid by lon and lat",
         dtopo.file.string());
  }
  std::vector<double> values = sample_raster(MemoryRaster({.lattice = dtopo.lattice}, dtopo.frames.at(frame)), cells);
  if (!reaches(dtopo.lattice, cells)) {
    fail("{}: it covers {}, which has no cell of the grid, {}", dtopo.file.string(), describe_extent(dtopo.lattice),
         describe_extent(cells));
  }
  std::ranges::replace_if(values, is_missing, 0.0);
  return values;
}

}  // namespace shoal::io
