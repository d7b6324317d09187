// Shallow water as the run loop sees it: the model, the moving sea floor, and the names of the results.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "grid/places.hpp"
#include "grid/slabs.hpp"
#include "models/shallow_water/case.hpp"

namespace shoal::models {
namespace {

using Quantity = ShallowWater::Quantity;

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

io::FieldsLayout layout_of(const ShallowWaterCase& model, bool nonlinear) {
  const Grid& grid = model.grid;
  const bool sphere = grid.geometry().radius > 0;
  io::FieldsLayout layout{.gauges = model.gauges, .attributes = {{"title", model.title}}, .crs = model.crs};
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
  const bool sphere = grid.geometry().radius > 0;
  return fmt::format("{} cells of {:.4g} {}", cells, x.width(0) * (sphere ? 60 : 1), sphere ? "arcmin" : "m");
}

Outputs outputs_of(const ShallowWaterCase& model) {
  const bool nonlinear = model.setup.equations == ShallowWater::Equations::nonlinear;
  Outputs outputs{.fields = layout_of(model, nonlinear),
                  .series_file = "gauges.csv",
                  .double_precision = model.grid.precision() == DType::float64,
                  .picture_file = "max_elevation.png"};
  for (const io::Site& gauge : model.gauges) outputs.series_names.push_back(gauge.name);

  io::Report& report = outputs.report;
  report.scene = {
      .title = model.title,
      .subtitle = fmt::format("{} shallow water, {}", nonlinear ? "Nonlinear" : "Linear", grid_text(model.grid)),
      .ground = "bathymetry",
      .sea_level = model.setup.sea_level};
  report.layers = {{"max_elevation", io::Scale::magnitude, true},
                   {"elevation", io::Scale::anomaly, true},
                   {"arrival_time", io::Scale::duration}};
  if (nonlinear)
    report.layers.insert(report.layers.end(),
                         {{"max_depth", io::Scale::magnitude}, {"max_speed", io::Scale::magnitude}});
  const auto is_written = [&](const std::string& name) {
    return std::ranges::count(outputs.fields.variables, name, &io::Variable::name) > 0;
  };
  std::erase_if(report.layers, [&](const io::Layer& layer) { return !is_written(layer.variable); });
  std::ranges::copy_if(model.geotiffs, std::back_inserter(outputs.geotiffs), is_written);
  report.observations = model.observations;
  report.facts = {{"Grid", grid_text(model.grid)}, {"Precision", outputs.double_precision ? "float64" : "float32"}};
  return outputs;
}

class ShallowWaterSimulation final : public Simulation {
 public:
  explicit ShallowWaterSimulation(ShallowWaterCase input)
      : outputs_(outputs_of(input)),
        cells_(input.grid.shape().count()),
        nonlinear_(input.setup.equations == ShallowWater::Equations::nonlinear),
        magnitude_(moment_magnitude(input.faults)),
        model_(input.grid, std::move(input.setup), input.options),
        floor_(std::move(input.faults), std::move(input.dtopo), input.cells,
               std::isfinite(model_.dt()) ? model_.dt() : 0) {
    move_floor();
  }

  [[nodiscard]] const Outputs& outputs() const override { return outputs_; }
  [[nodiscard]] std::int64_t cells() const override { return cells_; }
  [[nodiscard]] double time() const override { return model_.time(); }
  [[nodiscard]] double dt() const override { return model_.dt(); }
  [[nodiscard]] std::int64_t steps() const override { return model_.steps(); }
  void prepare() override { model_.prepare(); }
  [[nodiscard]] const Program& step() const override { return model_.step(); }

  Samples advance(double until, std::int64_t max_steps) override {
    // A move that all but coincides with `until` waits for it, and leaves no sliver of a step.
    if (moves_ < floor_.times().size() && floor_.times()[moves_] < until * (1 - same_moment))
      until = floor_.times()[moves_];
    auto [times, heights] = model_.advance(until, max_steps);
    if (move_floor()) {
      const Samples moved = sample();
      times.push_back(moved.times[0]);
      heights.insert(heights.end(), moved.values.begin(), moved.values.end());
    }
    return {std::move(times), std::move(heights)};
  }

  [[nodiscard]] Samples sample() const override {
    auto [times, heights] = model_.gauges();
    return {std::move(times), std::move(heights)};
  }

  [[nodiscard]] Array<Dynamic> read(const std::string& variable) const override {
    const Quantity quantity = std::ranges::find(results, variable, &Result::name)->quantity;
    if (outputs_.double_precision) return Array<Dynamic>(model_.to_array<double>(quantity));
    return Array<Dynamic>(model_.to_array<float>(quantity));
  }

  [[nodiscard]] std::vector<std::pair<std::string, std::string>> findings() const override {
    std::vector<std::pair<std::string, std::string>> found;
    const auto add = [&](const char* name, Quantity quantity, double least) {
      double highest = least;
      detail::for_each_slab(model_.to_array<float>(quantity), [&](const View<float>& slab, std::int64_t) {
        for (const float value : slab.to_vector()) highest = value > highest ? value : highest;
      });
      if (highest > least) found.emplace_back(name, fmt::format("{:.4g} m", highest));
    };
    if (std::isfinite(magnitude_)) found.emplace_back("Earthquake", fmt::format("Mw {:.2f}", magnitude_));
    add("Highest surface", Quantity::max_elevation, -std::numeric_limits<double>::infinity());
    if (nonlinear_) add("Run-up", Quantity::runup, outputs_.report.scene.sea_level);
    return found;
  }

  void save(const io::AddBlob& add) const override {
    add("moves", io::bytes_of(moves_));
    model_.save(add);
  }

  void restore(const io::Checkpoint& checkpoint) override {
    moves_ = checkpoint.value<std::uint64_t>("moves");
    model_.restore(checkpoint.reader());
  }

 private:
  static constexpr double same_moment = 1e-12;

  /// Makes the moves that are due, and says whether there were any.
  bool move_floor() {
    const std::uint64_t before = moves_;
    while (moves_ < floor_.times().size() && floor_.times()[moves_] <= time() * (1 + same_moment)) {
      model_.move_bed(floor_.rise(moves_++), true);
    }
    return moves_ > before;
  }

  Outputs outputs_;
  std::int64_t cells_;
  bool nonlinear_;
  double magnitude_;  // Minus infinity where nothing slips.
  ShallowWater model_;
  SeaFloor floor_;
  std::uint64_t moves_ = 0;
};

}  // namespace

std::unique_ptr<Simulation> open_shallow_water(const CaseFile& file, const Device& device, const Warn& warn) {
  return std::make_unique<ShallowWaterSimulation>(read_shallow_water(file, device, warn));
}

}  // namespace shoal::models
