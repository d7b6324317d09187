#pragma once

// A shallow-water case file, part by part.

#include <algorithm>
#include <map>
#include <shoal/shallow_water.hpp>

#include "io/raster/placement.hpp"
#include "models/case/case_file.hpp"
#include "models/run/simulation.hpp"
#include "models/shallow_water/sea_floor.hpp"

namespace shoal::models {

const Words& shallow_water_keys();

struct ShallowWaterCase {
  Grid grid;
  io::Lattice cells;
  ShallowWater::Setup setup;
  Options options;
  std::vector<Fault> faults;
  std::optional<io::Dtopo> dtopo;
  std::vector<io::Site> gauges;
  std::vector<report::Observation> observations;
  std::string title;
  io::Crs crs;
  std::vector<std::string> fields = {"elevation", "u", "v"};  ///< Those to write over time.
  std::vector<std::string> geotiffs;
  std::vector<ShallowWater::NestedGrid> grids;  ///< As the model will lay them out.
  /// By the names of `grids`; `setup` hands them to the model.
  std::shared_ptr<std::map<std::string, ShallowWater::Fields>> nest_fields;

  /// Whether any grid has these equations.
  [[nodiscard]] bool has(ShallowWater::Equations equations) const {
    return std::ranges::count(grids, equations, &ShallowWater::NestedGrid::equations) > 0;
  }
};

/// Reads the case and the files that it names.
ShallowWaterCase read_shallow_water(const CaseFile& file, const Device& device, const Warn& warn);
/// The same on a grid that is given. What `given` holds stands where the case has no key, even for the bathymetry.
ShallowWaterCase read_shallow_water(const CaseFile& file, const Grid& grid, ShallowWater::Setup given,
                                    const Warn& warn);
std::unique_ptr<Simulation> open_shallow_water(const CaseFile& file, const Device& device, const Warn& warn);

struct Extent {
  double lower = 0, upper = 0;
};
/// Two numbers in a list. Longitudes may cross the date line.
Extent read_extent(const Entry& entry, io::Measure measure, bool longitudes);

/// From [grid] and [boundary].
Geometry read_geometry(const Entry& root);
io::Lattice lattice_of(const Geometry& geometry);
/// Unstated for a plane that is to take the system of its rasters.
io::Crs read_grid_crs(const Entry& root, const Geometry& geometry);
/// Empty unless the grid is a plane with a coordinate system.
io::Projection projection_of(const ShallowWaterCase& model);
/// From [[nest]]. It needs the grid.
void read_nests(const Entry& root, ShallowWaterCase& into);
/// From [output].
void read_results(const Entry& root, ShallowWaterCase& into);

enum class SideKind : std::uint8_t { open, wall, periodic };
SideKind kind_of(const std::optional<Entry>& side);
/// From [boundary] and `rain`.
void read_forcing(const Entry& root, double end, ShallowWaterCase& into, const Warn& warn);
/// A file's name, or a table with `file`, the keys of every series, and the other keys.
io::Series read_series(const Entry& entry, const std::string& hint, Words other_keys,
                       io::Measure measure = io::Measure::length);
report::Observation read_observation(const Entry& entry, const std::string& gauge, double sea_level, const Warn& warn);
/// Whether it is the gauges.csv of another run.
bool is_from_a_run(const std::filesystem::path& file);

/// From [[fault]], `faults` and `dtopo`. It needs the grid and its coordinate system.
void read_source(const Entry& root, ShallowWaterCase& into);
/// Refuses a grid that cuts through the uplift, or through a raster of the first surface.
void require_whole_source(const Entry& root, const ShallowWaterCase& model);
/// From [[gauge]] and `gauges`. It needs the grid and the bathymetry.
void read_gauges(const Entry& root, ShallowWaterCase& into, const Warn& warn);

}  // namespace shoal::models
