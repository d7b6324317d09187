#include "models/shallow_water/case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "models/case/cell_values.hpp"
#include "models/case/settings.hpp"
#include "models/run/ranks.hpp"
#include "models/shallow_water/nest_setup.hpp"
#include "models/shallow_water/quake.hpp"
#include "models/shallow_water/solver.hpp"

namespace shoal::models {
namespace {

using io::Measure;
using Equations = ShallowWater::Equations;

std::function<double(double)> read_coriolis(const Entry& entry, const Geometry& geometry) {
  if (entry.is(Value::Kind::boolean)) {
    if (!entry.flag()) return {};
    if (geometry.radius == 0) entry.refuse("a plane has no latitude: give the parameter, as in coriolis = 1e-4");
    return coriolis_at;
  }
  const bool long_form = entry.is(Value::Kind::table);
  if (long_form) entry.allow({"f", "beta"});
  const double f = (long_form ? entry.at("f") : entry).number();
  const auto gradient = entry.find("beta");
  if (gradient && geometry.radius > 0) gradient->refuse("is for a plane; on a sphere say coriolis = true");
  const double beta = gradient ? gradient->number() : 0;
  return beta_plane(f, beta);
}

void read_numbers(const Entry& root, const TimeSettings& time, ShallowWater::Setup& setup) {
  if (const auto entry = root.find("equations"))
    setup.equations = static_cast<Equations>(entry->choice({"linear", "nonlinear"}));
  if (const auto entry = root.find("gravity")) setup.gravity = entry->positive();
  if (const auto entry = root.find("sea_level")) setup.sea_level = entry->number(Measure::length);
  if (const auto entry = root.find("dry_depth")) setup.dry_depth = entry->within(1e-12, 1e4, Measure::length);
  if (const auto entry = root.find("arrival_threshold")) setup.arrival_threshold = entry->positive(Measure::length);
  limit_steps(setup, time);
}

/// The most memory that the model takes, output included.
std::int64_t bytes_per_cell(Equations equations, DType precision) {
  // What a step changes may be held twice. Output takes one array on the device and two on the host.
  const int changing = equations == Equations::linear ? 5 : 7, fixed = equations == Equations::linear ? 3 : 2;
  return std::int64_t{2 * changing + fixed + 3} * (precision == DType::float32 ? 4 : 8);
}

Grid read_grid(const Entry& root, Equations equations, const Device& device) {
  const Geometry geometry = read_geometry(root);
  const DType precision = read_precision(root);
  const Entry table = root.at("grid");
  const double cells = static_cast<double>(geometry.x.cells()) * static_cast<double>(geometry.y.cells());
  check_memory(table, cells, static_cast<double>(bytes_per_cell(equations, precision)), device);
  constexpr double set_up_bytes = 5 * sizeof(double) + sizeof(float);
  check_memory(table, cells / device.ranks(), set_up_bytes, Device("cpu"));
  return table.blame([&] { return Grid(geometry, precision, device); });
}

ShallowWater::Fields read_fields(const Entry& root, const io::Lattice& cells, ShallowWater::Fields fields,
                                 ShallowWaterCase& into) {
  const Entry initial = root.section("initial", {"elevation", "u", "v", "dry"});
  CellContext context{.cells = cells, .crs = into.crs};
  if (const auto seed = root.find("seed"))
    context.seed = static_cast<std::uint64_t>(seed->whole(0, std::int64_t{1} << 53));
  if (fields.bathymetry.empty()) fields.bathymetry = read_cell_values(root.at("grid").at("bathymetry"), context, {});
  context.ground = fields.bathymetry;
  into.crs = context.crs;

  if (const auto entry = initial.find("elevation"))
    fields.elevation = read_cell_values(*entry, context, {.outside = into.setup.sea_level});
  if (const auto entry = initial.find("u")) fields.u = read_cell_values(*entry, context, {Measure::speed, 0.0});
  if (const auto entry = initial.find("v")) fields.v = read_cell_values(*entry, context, {Measure::speed, 0.0});
  const auto manning = root.find("manning");
  if (!manning) return fields;
  fields.manning = read_cell_values(*manning, context, {Measure::none});
  if (std::ranges::min(fields.manning) < 0) manning->refuse("can't be negative");
  if (!into.has(Equations::nonlinear) && on_any_rank(into.grid.device(), std::ranges::max(fields.manning) > 0)) {
    manning->refuse(
        "the linear equations, which are the default, have no friction; say equations = \"nonlinear\", or leave this "
        "out");
  }
  return fields;
}

/// Of values for all the cells, those that this rank holds.
ShallowWater::Cells own_part(const Grid& grid, ShallowWater::Cells values) {
  const CellBlock mine = own_cells(grid), whole = all_cells(grid);
  if (std::ssize(values) != whole.size() || mine.size() == whole.size()) return values;
  ShallowWater::Cells part;
  for (std::int64_t row = mine.south; row < mine.north; ++row) {
    for (std::int64_t column = mine.west; column < mine.east; ++column)
      part.push_back(values[whole.index(row, column)]);
  }
  return part;
}

/// Every grid samples the case's fields on its own cells. Nests interpolate those that were given cell by cell, and
/// all of them if the bathymetry was, as a formula may depend on it.
void read_all_fields(const Entry& root, ShallowWaterCase& into) {
  ShallowWater::Setup& setup = into.setup;
  const ShallowWater::Cells ground = setup.bathymetry.size() == 1 ? setup.bathymetry : ShallowWater::Cells();
  const bool nests_sample = setup.bathymetry.size() <= 1;
  const auto own = [&](ShallowWater::Cells& given) { return own_part(into.grid, std::move(given)); };
  ShallowWater::Fields outermost =
      read_fields(root, into.cells,
                  {own(setup.bathymetry), own(setup.elevation), own(setup.u), own(setup.v), own(setup.manning)}, into);
  setup.bathymetry = std::move(outermost.bathymetry);
  setup.elevation = std::move(outermost.elevation);
  setup.u = std::move(outermost.u);
  setup.v = std::move(outermost.v);
  setup.manning = std::move(outermost.manning);
  if (const auto initial = root.find("initial"); initial && initial->find("dry"))
    setup.dry_unconnected = initial->at("dry").choice({"unconnected"}) == 0;

  const auto nests = into.nest_fields = std::make_shared<std::map<std::string, ShallowWater::Fields>>();
  for (const ShallowWater::NestedGrid& nest : std::span(into.grids).subspan(1)) {
    const auto sample = [&] { return read_fields(root, own_lattice(nest.grid), {.bathymetry = ground}, into); };
    (*nests)[nest.name] = nests_sample ? in_nest(nest.name, sample) : ShallowWater::Fields();
  }
  setup.nest_fields = [nests](const ShallowWater::NestedGrid& nest) { return nests->at(nest.name); };
}

void read_dispersion(const Entry& root, ShallowWaterCase& into) {
  const auto entry = root.find("dispersion");
  into.setup.dispersion = entry && entry->flag();
  if (into.setup.dispersion && !into.has(Equations::linear))
    entry->refuse("only the linear equations have it; choose those, with a nest where the shore floods");
}

}  // namespace

const Words& shallow_water_keys() {
  static const Words keys = {
      "model",     "title",  "equations",         "precision", "gravity", "sea_level", "coriolis",   "manning",
      "dry_depth", "seed",   "arrival_threshold", "faults",    "dtopo",   "gauges",    "dispersion", "rain",
      "grid",      "nest",   "boundary",          "fault",     "initial", "gauge",     "time",       "output",
      "compute",   "invert",
  };
  return keys;
}

ShallowWaterCase read_shallow_water(const CaseFile& file, const Device& device, const Warn& warn) {
  const Entry root = file.root();
  root.allow(shallow_water_keys());
  const TimeSettings time = read_time(root);
  read_output(root, time.end);
  ShallowWater::Setup setup;
  read_numbers(root, time, setup);
  return read_shallow_water(file, read_grid(root, setup.equations, device), setup, warn);
}

ShallowWaterCase read_shallow_water(const CaseFile& file, const Grid& grid, ShallowWater::Setup given,
                                    const Warn& warn) {
  const Entry root = file.root();
  ShallowWaterCase model{.grid = grid, .setup = std::move(given), .options = read_compute(root)};
  const Geometry& geometry = model.grid.geometry();
  model.cells = own_lattice(model.grid);
  model.title = root.find("title") ? root.at("title").text() : file.path().filename().string();
  if (const auto entry = root.find("coriolis")) model.setup.coriolis = read_coriolis(*entry, geometry);
  read_nests(root, model);
  read_dispersion(root, model);
  read_forcing(root, read_time(root).end, model, warn);
  read_results(root, model);
  model.crs = read_grid_crs(root, geometry);
  read_all_fields(root, model);
  read_source(root, model);
  require_whole_source(root, model);
  read_gauges(root, model, warn);
  return model;
}

}  // namespace shoal::models
