#include "models/shallow_water/case.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "models/case/cell_values.hpp"
#include "models/case/settings.hpp"
#include "models/run/ranks.hpp"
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

void read_sides(const Entry& root, const Grid& grid, double end, ShallowWater::Setup& setup) {
  const auto boundary = root.find("boundary");
  const auto read = [&](std::string_view key, Axis axis, ShallowWater::Edge& edge) {
    const auto side = boundary ? boundary->find(key) : std::nullopt;
    if (side) edge = read_edge(*side, end, setup.sea_level, grid.device());
    edge.open = side && !edge.wall;
    if (side && edge.wave && grid[axis].topology() == Topology::flat)
      side->refuse("a grid of x alone has no such side");
  };
  read("west", Axis::x, setup.west);
  read("east", Axis::x, setup.east);
  read("south", Axis::y, setup.south);
  read("north", Axis::y, setup.north);
}

void read_fields(const Entry& root, ShallowWaterCase& into) {
  ShallowWater::Setup& setup = into.setup;
  const Entry initial = root.section("initial", {"elevation", "u", "v"});
  CellContext context{.cells = into.cells, .crs = into.crs};
  if (const auto seed = root.find("seed"))
    context.seed = static_cast<std::uint64_t>(seed->whole(0, std::int64_t{1} << 53));
  setup.bathymetry = read_cell_values(root.at("grid").at("bathymetry"), context, {});
  context.ground = setup.bathymetry;
  into.crs = context.crs;

  if (const auto entry = initial.find("elevation"))
    setup.elevation = read_cell_values(*entry, context, {.outside = setup.sea_level});
  if (const auto entry = initial.find("u")) setup.u = read_cell_values(*entry, context, {Measure::speed, 0.0});
  if (const auto entry = initial.find("v")) setup.v = read_cell_values(*entry, context, {Measure::speed, 0.0});
  const auto manning = root.find("manning");
  if (!manning) return;
  setup.manning = read_cell_values(*manning, context, {Measure::none});
  if (std::ranges::min(setup.manning) < 0) manning->refuse("can't be negative");
  if (setup.equations == Equations::linear && on_any_rank(into.grid.device(), std::ranges::max(setup.manning) > 0)) {
    manning->refuse(
        "the linear equations, which are the default, have no friction; say equations = \"nonlinear\", or leave this "
        "out");
  }
}

void warn_of_walls(const ShallowWaterCase& model, const Warn& warn) {
  std::vector<const char*> names;
  for (const GridSide& side : sides_of(model.grid)) {
    if (guides_a_wave(model.setup, side)) names.push_back(side.name());
  }
  if (names.empty()) return;
  warn(fmt::format(R"(the incoming wave would drain to the {}, so a wall is put there; say "wall" or "open" to choose)",
                   fmt::join(names, " and ")));
}

}  // namespace

const Words& shallow_water_keys() {
  static const Words keys = {
      "model",   "title",     "equations", "precision",         "gravity", "sea_level", "coriolis",
      "manning", "dry_depth", "seed",      "arrival_threshold", "faults",  "dtopo",     "gauges",
      "grid",    "boundary",  "fault",     "initial",           "gauge",   "time",      "output",
      "compute"};
  return keys;
}

ShallowWaterCase read_shallow_water(const CaseFile& file, const Device& device, const Warn& warn) {
  const Entry root = file.root();
  root.allow(shallow_water_keys());
  const TimeSettings time = read_time(root);
  read_output(root, time.end);
  ShallowWater::Setup setup;
  read_numbers(root, time, setup);

  ShallowWaterCase model{
      .grid = read_grid(root, setup.equations, device), .setup = setup, .options = read_compute(root)};
  const Geometry& geometry = model.grid.geometry();
  model.cells = lattice_of(geometry);
  const CellBlock mine = own_cells(model.grid);
  model.cells.rows_south = mine.south;
  model.cells.rows_north = model.cells.y.count - mine.north;
  model.cells.columns_west = mine.west;
  model.cells.columns_east = model.cells.x.count - mine.east;
  model.title = root.find("title") ? root.at("title").text() : file.path().filename().string();
  if (const auto entry = root.find("coriolis")) model.setup.coriolis = read_coriolis(*entry, geometry);
  read_sides(root, model.grid, time.end, model.setup);
  warn_of_walls(model, warn);
  read_results(root, model);
  model.crs = read_grid_crs(root, geometry);
  read_fields(root, model);
  read_source(root, model);
  require_whole_source(root, model);
  read_gauges(root, model, warn);
  return model;
}

}  // namespace shoal::models
