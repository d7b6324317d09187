#pragma once

#include <shoal/ocean.hpp>

#include "models/ocean/products.hpp"
#include "models/run/simulation.hpp"

namespace shoal::models {

/// A case file's meaning, checked.
struct OceanCase {
  std::string title, scheme;
  Grid grid;
  Ocean::Setup setup;
  Options options;
  std::vector<Product> products;
  std::vector<std::string> shown;  ///< The products that the report draws, all over the same axes.
  double series_every = 0;
};

OceanCase read_ocean(const Entry& root, const Device& device);
std::unique_ptr<Simulation> open_ocean(const CaseFile& file, const Device& device);

/// [grid]
Geometry read_ocean_geometry(const Entry& root);
/// [output], but for its intervals.
void read_products(const Entry& root, OceanCase& model);

/// The names of the fields that a formula or an output may use.
std::vector<std::string> field_names(const Ocean::Setup& setup);
/// A quantity, or a formula of x, y, z, t and the fields.
Ocean::Term read_term(const Entry& entry, const Ocean::Setup& setup, io::Measure measure = io::Measure::none);
/// Refuses, in the name of `entry`, what can't be a variable of a formula and of a NetCDF file.
void check_name(const Entry& entry, const std::string& name);

}  // namespace shoal::models
