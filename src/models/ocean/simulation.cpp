// The ocean as the run loop sees it: the model, when its series are sampled, and the names of the results.
#include <fmt/format.h>

#include <algorithm>

#include "grid/places.hpp"
#include "models/ocean/case.hpp"
#include "models/run/clock.hpp"

namespace shoal::models {
namespace {

std::string name_of(Axis axis) { return {"xyz"[index_of(axis)]}; }

io::FieldsLayout layout_of(const OceanCase& model) {
  io::FieldsLayout layout{.attributes = {{"title", model.title}}};
  for (const Axis axis : model.grid.axes()) {
    layout.coordinates.insert(layout.coordinates.begin(), {name_of(axis), "m", name_of(axis), "XYZ"[index_of(axis)],
                                                           positions(model.grid[axis], false)});
  }
  for (const Product& product : model.products) {
    io::Variable variable{product.name, product.units, product.long_name};
    for (const Axis axis : product.axes(model.grid))
      variable.dimensions.insert(variable.dimensions.begin(), name_of(axis));
    variable.over_time = true;
    variable.double_precision = model.grid.precision() == DType::float64;
    layout.variables.push_back(std::move(variable));
  }
  return layout;
}

Outputs outputs_of(const OceanCase& model) {
  Outputs outputs{.grids = {{.fields = layout_of(model)}},
                  .series_file = "series.csv",
                  .series_names = {"kinetic_energy", "dissipation", "max_divergence", "mean_u", "mean_v", "mean_w"},
                  .double_precision = true,  // A mean can resolve changes that no one cell does.
                  .picture_file = model.shown[0] + ".png"};
  for (const Ocean::Tracer& tracer : model.setup.tracers) outputs.series_names.push_back("mean_" + tracer.name);

  std::vector<std::int64_t> cells;
  for (const Axis axis : model.grid.axes()) cells.push_back(model.grid[axis].cells());
  const std::string grid_text = fmt::format("{} cells", fmt::join(cells, " × "));
  report::Report& report = outputs.report;
  GridOutputs& maps = outputs.grids[0];
  maps.scene = {.title = model.title, .subtitle = fmt::format("Boussinesq flow, {}, {}", model.scheme, grid_text)};
  for (const std::string& name : model.shown) {
    const Product& product = *std::ranges::find(model.products, name, &Product::name);
    maps.layers.push_back({name, product.about_zero ? report::Scale::anomaly : report::Scale::linear});
    maps.scene.axes.clear();
    for (const Axis axis : product.axes(model.grid)) maps.scene.axes += "XYZ"[index_of(axis)];
  }
  report.series_label = "Value";
  report.series_units = "";
  report.facts = {{"Grid", grid_text}, {"Precision", model.grid.precision() == DType::float64 ? "float64" : "float32"}};
  return outputs;
}

class OceanSimulation final : public Simulation {
 public:
  explicit OceanSimulation(OceanCase input)
      : outputs_(outputs_of(input)),
        cells_(input.grid.shape().count()),
        model_(input.grid, std::move(input.setup), input.options),
        products_(model_, input.grid, std::move(input.products)),
        progress_{.rows = {input.series_every}, .dt = model_.next_dt(input.series_every)} {}

  [[nodiscard]] const Outputs& outputs() const override { return outputs_; }
  [[nodiscard]] std::int64_t cells() const override { return cells_; }
  [[nodiscard]] double time() const override { return model_.time(); }
  [[nodiscard]] double dt() const override { return progress_.dt; }
  [[nodiscard]] std::int64_t steps() const override { return model_.steps(); }
  [[nodiscard]] std::int64_t shortest_batch() const override { return 1; }
  [[nodiscard]] const Program& step() const override { return model_.step(); }

  void prepare() override {
    model_.prepare();
    products_.prepare();
  }

  /// The series cost several passes over memory, so they are taken only at both ends of a step that holds a row.
  Samples advance(double until, std::int64_t max_steps) override {
    Samples samples;
    for (; time() < until && max_steps > 0; --max_steps) {
      progress_.dt = model_.next_dt(until);
      const std::int64_t rows = progress_.rows.count_until(time());
      const bool holds_row = progress_.rows.count_until(time() + 1.001 * progress_.dt) > rows;
      if (holds_row && sampled_ != time()) add_sample(samples);
      products_.note_step(progress_.dt, time() == progress_.last_stop);
      model_.advance(until, 1);
      if (holds_row) add_sample(samples);
    }
    if (time() >= until) progress_.last_stop = time();
    return samples;
  }

  [[nodiscard]] Samples sample() const override {
    const Ocean::Diagnostics now = model_.diagnostics();
    Samples row{{time()}, {now.kinetic_energy, now.dissipation, now.max_divergence}};
    row.values.insert(row.values.end(), now.means.begin(), now.means.end());
    return row;
  }

  [[nodiscard]] Array<Dynamic> read(const std::string& variable, std::size_t /*grid*/) const override {
    return products_.read(variable);
  }

  [[nodiscard]] std::vector<std::pair<std::string, std::string>> findings() const override {
    const Ocean::Diagnostics now = model_.diagnostics();
    return {{"Kinetic energy", fmt::format("{:.5g} m²/s²", now.kinetic_energy)},
            {"Largest divergence", fmt::format("{:.2g} /s", now.max_divergence)}};
  }

  void save(const io::AddBlob& add) const override {
    add("progress", io::bytes_of(progress_));
    products_.save(add);
    model_.save(add);
  }

  void restore(const io::Checkpoint& checkpoint) override {
    progress_ = checkpoint.value<Progress>("progress");
    products_.restore(checkpoint);
    const bool has_remainders = checkpoint.value<int>("state_version") > 1;
    model_.restore([&](const std::string& name, std::span<std::byte> bytes) {
      if (has_remainders || !name.starts_with("remainder")) checkpoint.copy(name, bytes);
    });
  }

 private:
  struct Progress {
    Ticks rows;  ///< Of the series.
    double dt = 0;
    double last_stop = 0;  ///< The run stops only to write a record.
  };

  void add_sample(Samples& samples) {
    const Samples row = sample();
    samples.times.push_back(sampled_ = time());
    samples.values.insert(samples.values.end(), row.values.begin(), row.values.end());
  }

  Outputs outputs_;
  std::int64_t cells_;
  Ocean model_;
  Products products_;
  Progress progress_;
  double sampled_ = 0;
};

}  // namespace

std::unique_ptr<Simulation> open_ocean(const CaseFile& file, const Device& device) {
  return std::make_unique<OceanSimulation>(read_ocean(file.root(), device));
}

}  // namespace shoal::models
