// Reads the gauges of a case.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "io/text.hpp"
#include "models/case/cell_values.hpp"
#include "models/run/ranks.hpp"
#include "models/shallow_water/case.hpp"
#include "models/shallow_water/case_positions.hpp"
#include "models/shallow_water/nest_setup.hpp"
#include "models/shallow_water/quake.hpp"

namespace shoal::models {
namespace {

constexpr std::size_t max_gauges = 10'000;

/// On the finest grid under it.
bool starts_dry(const ShallowWaterCase& model, const io::Site& site) {
  const auto cell = [](const io::Axis& axis, double position) {
    return std::clamp<std::int64_t>(std::llround(std::floor((position - axis.first) / axis.step + 0.5)), 0,
                                    axis.count - 1);
  };
  const std::size_t finest = finest_under(model.grids, {site.x, site.y});
  const ShallowWater::NestedGrid& under = model.grids[finest];
  const io::Lattice cells = own_lattice(under.grid);
  const std::int64_t row = cell(cells.y, site.y) - cells.rows_south,
                     column = cell(cells.x, site.x) - cells.columns_west;
  if (row < 0 || row >= cells.rows() || column < 0 || column >= cells.columns()) return false;  // Another rank knows.
  const auto k = static_cast<std::size_t>(row * cells.columns() + column);
  const auto at = [&](const ShallowWater::Cells& values) { return values[values.size() > 1 ? k : 0]; };
  const auto is_dry = [&](const auto& fields) {
    if (fields.bathymetry.empty()) return false;  // It has yet to be interpolated.
    const bool own_surface = under.equations == ShallowWater::Equations::nonlinear && !fields.elevation.empty();
    return (own_surface ? at(fields.elevation) : model.setup.sea_level) - at(fields.bathymetry) <=
           model.setup.dry_depth;
  };
  return finest == 0 ? is_dry(model.setup) : is_dry(model.nest_fields->at(under.name));
}

}  // namespace

void read_gauges(const Entry& root, ShallowWaterCase& into, const Warn& warn) {
  const Geometry& geometry = into.grid.geometry();
  const io::Projection project = projection_of(into);
  std::set<std::string> names = {"time"};
  const auto add = [&](io::Site site, const Entry& entry) {
    const std::string name = io::quote(site.name);
    if (into.gauges.size() == max_gauges) entry.refuse(fmt::format("a case has at most {} gauges", max_gauges));
    if (site.name.empty() || !names.insert(site.name).second) {
      entry.refuse(fmt::format("a gauge needs a name that no other column has, but {} is taken or empty", name));
    }
    site.x = grid_longitude(site.x, geometry);
    if (!covers(geometry.x, site.x) || !covers(geometry.y, site.y)) {
      entry.refuse(fmt::format("the gauge {} at ({:g}, {:g}) lies outside the grid, which spans {}", name, site.x,
                               site.y, extent_text(geometry)));
    }
    if (on_any_rank(into.grid.device(), starts_dry(into, site)))
      warn(fmt::format("the gauge {} is on land; while dry it reads the ground's height", name));
    into.setup.gauges.push_back({site.x, site.y});
    into.gauges.push_back(std::move(site));
  };

  const auto tables = root.find("gauge");
  for (const Entry& table : tables ? tables->items() : std::vector<Entry>()) {
    io::MapPoint at = read_position(table, geometry, project, {"name", "observed"});
    if (needs_projecting(table, project)) at = table.blame([&] { return project(at); });
    const Entry name_entry = table.at("name");
    const std::string& name = name_entry.text();
    add({name, at.x, at.y}, table);
    const auto observed = table.find("observed");
    for (const Entry& record : observed ? observed->items() : std::vector<Entry>()) {
      into.observations.push_back(read_observation(record, name, into.setup.sea_level, warn));
    }
  }
  if (const auto entry = root.find("gauges")) {
    const io::TextFile file = entry->text_file();
    for (const io::Site& site : entry->blame([&] { return io::read_sites(file, geometry.radius > 0, project); }))
      add(site, *entry);
  }
}

}  // namespace shoal::models
