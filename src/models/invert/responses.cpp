#include "models/invert/responses.hpp"

#include <cmath>
#include <numbers>

#include "grid/places.hpp"
#include "models/shallow_water/sides.hpp"

namespace shoal::models {
namespace {

/// Between two samples of a response. The shortest wave that travels on the grid has a period of some six steps.
constexpr std::int64_t stretch_steps = 3;
/// Samples on either side of a time that count for it.
constexpr std::int64_t lobes = 5;

double sinc(double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); }

std::unique_ptr<Solver> linear_solver(ShallowWaterCase& model) {
  ShallowWater::Setup& setup = model.setup;
  setup.equations = ShallowWater::Equations::linear;
  setup.manning.clear();
  check_setup(model.grid, setup);
  settle_sides(model.grid, setup);
  return make_solver(model.grid, setup, model.options, {});
}

}  // namespace

/// By Lanczos's kernel. A sea that starts at rest is the same before time 0 as after it.
double Response::sudden(double time, std::size_t number) const {
  if (time < 0) return 0;
  const double place = time / interval;
  const auto below = static_cast<std::int64_t>(place);
  double sum = 0, weights = 0;
  for (std::int64_t k = below - lobes + 1; k <= below + lobes; ++k) {
    const double offset = place - static_cast<double>(k), weight = sinc(offset) * sinc(offset / lobes);
    sum += weight * heights.at(static_cast<std::size_t>(std::abs(k)))[number];
    weights += weight;
  }
  return sum / weights;
}

double Response::at(double time, std::size_t number, const Fault& fault) const {
  const double rise_time = fault.ends() - fault.starts();
  const int parts = 1 + static_cast<int>(std::min(3 * rise_time / interval, 100.0));
  double sum = 0;
  for (int k = 0; k < parts; ++k) sum += sudden(time - fault.starts() - rise_time * (k + 0.5) / parts, number);
  return sum / parts;
}

AdjointSea::AdjointSea(ShallowWaterCase& model, std::span<const Fault> faults, double record_interval)
    : basis_(model.cells, faults), solver_(linear_solver(model)), rise_(model.grid, centers, "rise") {
  solver_->take_batch(record_interval, 1);  // This settles the length of a step.
  std::vector<detail::Independent> listed = {rise_};
  for (const auto& [name, part] : solver_->state()) {
    if (name != "surface" && !name.starts_with("flow")) continue;
    state_.push_back(part);
    weights_.emplace_back(model.grid, part->location(), "weights");
    listed.emplace_back(*part);
  }
  if (model.setup.dispersion) filter_.emplace(solver_->still_depth(), false);
  stretch_ = adjoint([this] { return record_stretch(); }, listed, {.options = model.options});
}

/// The flow is half a step ahead of the surface, so a rise of still water is half of it in each of two steps.
Expr AdjointSea::record_stretch() {
  solver_->step.run(stretch_steps - 1);
  solver_->w += 0.5 * rise_;
  solver_->step.run(1);
  solver_->w += 0.5 * rise_;
  Expr reading = 0;
  for (std::size_t k = 0; k < state_.size(); ++k) reading += sum((weights_[k] * *state_[k]).values());
  return reading;
}

std::vector<double> AdjointSea::by_faults() {
  const Array<Dynamic> gradient = stretch_.gradient(rise_.view());
  const Grid& grid = solver_->grid;
  GridArray weights(grid);
  weights = Field(grid, centers, gradient);
  if (filter_) {
    // The filter is its own transpose, but for the areas of the cells.
    const bool is_sphere = grid.geometry().radius > 0;
    const Expr area =
        grid.profile(Axis::y, centers, [&](double y) { return is_sphere ? std::cos(y * radians_per_degree) : 1; });
    weights = weights / area;
    filter_->apply(weights);
    weights = weights * area;
  }
  return basis_.weigh(weights.to_vector());
}

Response AdjointSea::response(std::size_t gauge, double until, const std::function<void(double)>& progress) {
  for (GridArray& weights : weights_) weights = 0;
  weights_.front().upload(solver_->gauges.weights_of(gauge));
  Response response;
  response.interval = stretch_steps * solver_->clock.dt;
  const auto samples = static_cast<std::size_t>(until / response.interval) + lobes + 1;
  while (response.heights.size() < samples) {
    progress(std::min(until, static_cast<double>(response.heights.size()) * response.interval));
    stretch_.run();
    response.heights.push_back(by_faults());
    for (std::size_t k = 0; k < state_.size(); ++k) weights_[k].view() = stretch_.gradient(state_[k]->view());
  }
  return response;
}

}  // namespace shoal::models
