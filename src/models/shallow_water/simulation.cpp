// Shallow water as the run loop sees it: the model, the moving sea floor, and the names of the results.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "grid/places.hpp"
#include "grid/slabs.hpp"
#include "models/shallow_water/case.hpp"
#include "models/shallow_water/nest_setup.hpp"
#include "models/shallow_water/quake.hpp"

namespace shoal::models {
namespace {

using Quantity = ShallowWater::Quantity;
using NestedGrid = ShallowWater::NestedGrid;

struct Result {
  Quantity quantity;
  const char *name, *units, *long_name, *standard_name;
};

constexpr Result results[] = {
    {Quantity::elevation, "elevation", "m", "Surface elevation", "water_surface_height_above_reference_datum"},
    {Quantity::u, "u", "m s-1", "Velocity along x", "barotropic_sea_water_x_velocity"},
    {Quantity::v, "v", "m s-1", "Velocity along y", "barotropic_sea_water_y_velocity"},
    {Quantity::bathymetry, "bathymetry", "m", "Height of the ground", ""},
    {Quantity::max_elevation, "max_elevation", "m", "Maximum elevation", ""},
    {Quantity::arrival_time, "arrival_time", "s", "Arrival time", ""},
    {Quantity::max_depth, "max_depth", "m", "Maximum depth", ""},
    {Quantity::max_speed, "max_speed", "m s-1", "Maximum speed", ""},
    {Quantity::runup, "runup", "m", "Highest ground wetted", ""},
};

io::FieldsLayout layout_of(const ShallowWaterCase& model, const NestedGrid& own) {
  const Grid& grid = own.grid;
  const bool sphere = grid.geometry().radius > 0, nonlinear = own.equations == ShallowWater::Equations::nonlinear;
  io::FieldsLayout layout{.attributes = {{"title", model.title}}, .crs = model.crs};
  std::ranges::copy_if(model.gauges, std::back_inserter(layout.gauges), [&](const io::Site& gauge) {
    return own.name.empty() || holds(grid, {gauge.x, gauge.y});
  });
  if (grid.axes().size() == 2) {
    layout.coordinates.push_back(sphere ? io::Coordinate{"lat", "degrees_north", "Latitude", 'Y'}
                                        : io::Coordinate{"y", "m", "y", 'Y'});
    layout.coordinates.back().values = positions(grid[Axis::y], false);
  }
  layout.coordinates.push_back(sphere ? io::Coordinate{"lon", "degrees_east", "Longitude", 'X'}
                                      : io::Coordinate{"x", "m", "x", 'X'});
  layout.coordinates.back().values = positions(grid[Axis::x], false);

  std::vector<std::string> dimensions;
  for (const io::Coordinate& coordinate : layout.coordinates) dimensions.push_back(coordinate.name);
  for (const Result& result : results) {
    if (result.quantity >= Quantity::max_depth && !nonlinear) break;
    if (result.quantity < Quantity::bathymetry && std::ranges::count(model.fields, result.name) == 0) continue;
    layout.variables.push_back(
        {.name = result.name,
         .units = result.units,
         .long_name = result.long_name,
         .dimensions = result.quantity == Quantity::runup ? std::vector<std::string>() : dimensions,
         .over_time = result.quantity < Quantity::bathymetry,
         .double_precision = grid.precision() == DType::float64,
         .standard_name = result.standard_name});
  }
  return layout;
}

std::string grid_text(const Grid& grid) {
  const GridAxis &x = grid[Axis::x], &y = grid[Axis::y];
  const std::string cells =
      grid.axes().size() == 1 ? fmt::format("{}", x.cells()) : fmt::format("{} × {}", x.cells(), y.cells());
  if (grid.geometry().radius == 0) return fmt::format("{} cells of {:.4g} m", cells, x.width(0));
  const double minutes = 60 * x.width(0);
  return minutes > 0.999 ? fmt::format("{} cells of {:.4g} arcmin", cells, minutes)
                         : fmt::format("{} cells of {:.4g} arcsec", cells, 60 * minutes);
}

GridOutputs outputs_of(const ShallowWaterCase& model, std::size_t k) {
  const NestedGrid& own = model.grids[k];
  const bool nonlinear = own.equations == ShallowWater::Equations::nonlinear;
  GridOutputs outputs{.name = own.name, .fields = layout_of(model, own)};
  outputs.scene = {.title = k == 0 ? model.title : model.title + ": " + own.name,
                   .subtitle = fmt::format("{} shallow water, {}",
                                           nonlinear                ? "Nonlinear"
                                           : model.setup.dispersion ? "Linear, dispersive"
                                                                    : "Linear",
                                           grid_text(own.grid)),
                   .ground = "bathymetry",
                   .sea_level = model.setup.sea_level};
  for (const NestedGrid& nest : std::span(model.grids).subspan(1)) {
    const auto edges = [&](Axis axis) {
      return std::array{nest.grid[axis].face(0), nest.grid[axis].face(nest.grid[axis].cells())};
    };
    if (nest.parent == k) outputs.scene.nests.push_back({nest.name, edges(Axis::x), edges(Axis::y)});
  }
  outputs.layers = {{"max_elevation", report::Scale::magnitude, true},
                    {"elevation", report::Scale::anomaly, true},
                    {"arrival_time", report::Scale::duration},
                    {"max_depth", report::Scale::magnitude},
                    {"max_speed", report::Scale::magnitude}};
  const auto is_written = [&](const std::string& name) {
    return std::ranges::count(outputs.fields.variables, name, &io::Variable::name) > 0;
  };
  std::erase_if(outputs.layers, [&](const report::Layer& layer) { return !is_written(layer.variable); });
  std::ranges::copy_if(model.geotiffs, std::back_inserter(outputs.geotiffs), is_written);
  return outputs;
}

Outputs outputs_of(const ShallowWaterCase& model) {
  Outputs outputs{.series_file = "gauges.csv",
                  .double_precision = model.grid.precision() == DType::float64,
                  .picture_file = "max_elevation.png"};
  for (std::size_t k = 0; k < model.grids.size(); ++k) outputs.grids.push_back(outputs_of(model, k));
  for (const io::Site& gauge : model.gauges) outputs.series_names.push_back(gauge.name);
  outputs.report.observations = model.observations;
  outputs.report.facts = {{"Grid", grid_text(model.grid)},
                          {"Precision", outputs.double_precision ? "float64" : "float32"}};
  return outputs;
}

class ShallowWaterSimulation final : public Simulation {
 public:
  explicit ShallowWaterSimulation(ShallowWaterCase input)
      : outputs_(outputs_of(input)),
        sea_level_(input.setup.sea_level),
        has_rain_(input.setup.rain),
        magnitude_(moment_magnitude(input.faults)),
        model_(input.grid, std::move(input.setup), input.options),
        quake_(model_, input.faults, input.dtopo) {}

  [[nodiscard]] const Outputs& outputs() const override { return outputs_; }
  [[nodiscard]] std::int64_t cells() const override { return model_.grids()[0].grid.shape().count(); }
  [[nodiscard]] double time() const override { return model_.time(); }
  [[nodiscard]] double dt() const override { return model_.dt(); }
  [[nodiscard]] std::int64_t steps() const override { return model_.steps(); }
  void prepare() override { model_.prepare(); }
  [[nodiscard]] const Program& step() const override { return model_.step(); }

  [[nodiscard]] double cell_steps() const override {
    const std::vector<std::int64_t> steps = model_.grid_steps();
    double all = 0;
    for (std::size_t k = 0; k < steps.size(); ++k)
      all += static_cast<double>(steps[k]) * static_cast<double>(model_.grids()[k].grid.shape().count());
    return all;
  }

  /// One step may hold thousands of its nests'.
  [[nodiscard]] std::int64_t shortest_batch() const override {
    return model_.grids().size() > 1 ? 1 : Simulation::shortest_batch();
  }

  Samples advance(double until, std::int64_t max_steps) override {
    auto [times, heights] = quake_.advance(until, max_steps);
    return {std::move(times), std::move(heights)};
  }

  [[nodiscard]] Samples sample() const override {
    auto [times, heights] = model_.gauges();
    return {std::move(times), std::move(heights)};
  }

  [[nodiscard]] Array<Dynamic> read(const std::string& variable, std::size_t grid) const override {
    const Quantity quantity = std::ranges::find(results, variable, &Result::name)->quantity;
    if (outputs_.double_precision) return Array<Dynamic>(model_.to_array<double>(quantity, grid));
    return Array<Dynamic>(model_.to_array<float>(quantity, grid));
  }

  [[nodiscard]] std::vector<std::pair<std::string, std::string>> findings() const override {
    std::vector<std::pair<std::string, std::string>> found;
    if (std::isfinite(magnitude_)) found.emplace_back("Earthquake", fmt::format("Mw {:.2f}", magnitude_));
    if (const auto text = highest(Quantity::max_elevation, -std::numeric_limits<double>::infinity()))
      found.emplace_back("Highest surface", *text);
    if (const auto text = has_rain_ ? std::nullopt : highest(Quantity::runup, sea_level_))
      found.emplace_back("Run-up", *text);
    const ShallowWater::Budget budget = model_.budget();
    found.emplace_back("Volume", fmt::format("{:.10g} m³ at the start, {:.7g} in, {:.7g} out, {:.10g} at the end",
                                             budget.start, budget.in, budget.out, budget.now));
    const std::vector<std::int64_t> steps = model_.grid_steps();
    for (std::size_t k = 1; k < steps.size(); ++k) {
      const NestedGrid& nest = model_.grids()[k];
      found.emplace_back("Nest " + nest.name, fmt::format("{}, {} steps", grid_text(nest.grid), steps[k]));
    }
    return found;
  }

  void save(const io::AddBlob& add) const override {
    add("moves", io::bytes_of(quake_.moves));
    model_.save(add);
  }

  void restore(const io::Checkpoint& checkpoint) override {
    quake_.moves = checkpoint.value<std::uint64_t>("moves");
    model_.restore(checkpoint.reader());
  }

 private:
  /// The greatest value on any grid, and the nest that has it; nothing if none is above `least`.
  [[nodiscard]] std::optional<std::string> highest(Quantity quantity, double least) const {
    std::optional<std::string> text;
    for (std::size_t k = 0; k < model_.grids().size(); ++k) {
      const NestedGrid& own = model_.grids()[k];
      if (quantity == Quantity::runup && own.equations == ShallowWater::Equations::linear) continue;
      const double before = least;
      detail::for_each_slab(model_.to_array<float>(quantity, k), [&](const View<float>& slab, std::int64_t) {
        for (const float value : slab.to_vector()) least = value > least ? value : least;
      });
      if (least > before) text = fmt::format("{:.4g} m", least) + (k == 0 ? "" : " in " + own.name);
    }
    return text;
  }

  Outputs outputs_;
  double sea_level_;
  bool has_rain_;     // Which wets every hill, so that there is no run-up to tell.
  double magnitude_;  // Minus infinity where nothing slips.
  ShallowWater model_;
  Quake quake_;
};

}  // namespace

std::unique_ptr<Simulation> open_shallow_water(const CaseFile& file, const Device& device, const Warn& warn) {
  return std::make_unique<ShallowWaterSimulation>(read_shallow_water(file, device, warn));
}

}  // namespace shoal::models
