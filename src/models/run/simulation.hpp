#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <shoal/array.hpp>
#include <shoal/program.hpp>
#include <string>
#include <vector>

#include "io/output/checkpoint.hpp"
#include "io/output/fields_file.hpp"
#include "models/case/case_file.hpp"
#include "report/report.hpp"

namespace shoal::models {

/// A row of `values` for each time. Times never descend; a repeated one is a sudden change.
struct Samples {
  std::vector<double> times, values;
};

/// The results on one of a model's grids.
struct GridOutputs {
  std::string name;  ///< Of a nest and its folder; empty for the outermost.
  io::FieldsLayout fields;
  report::Scene scene;  ///< Without the path of its file.
  std::vector<report::Layer> layers;
  std::vector<std::string> geotiffs;  ///< Maps of the fields file, each to be written as NAME.tif too.

  /// The path of one of its files from the run's folder.
  [[nodiscard]] std::string path(const std::string& file) const { return name.empty() ? file : name + "/" + file; }
};

/// What a model's results are called, and how they are shown.
struct Outputs {
  std::vector<GridOutputs> grids;  ///< The outermost first.
  std::string series_file;
  std::vector<std::string> series_names;
  bool double_precision = false;
  std::string picture_file;  ///< Of each grid's first layer.
  report::Report report;     ///< Without the grids, and what only the run knows: paths, timings, warnings and the case.
};

/// A model that was set up from a case, as the run loop sees it.
class Simulation {
 public:
  virtual ~Simulation() = default;

  [[nodiscard]] virtual const Outputs& outputs() const = 0;
  [[nodiscard]] virtual std::int64_t cells() const = 0;
  [[nodiscard]] virtual double time() const = 0;
  [[nodiscard]] virtual double dt() const = 0;
  [[nodiscard]] virtual std::int64_t steps() const = 0;
  /// The steps of each grid times its cells.
  [[nodiscard]] virtual double cell_steps() const {
    return static_cast<double>(steps()) * static_cast<double>(cells());
  }

  /// The fewest steps that advance() takes at full speed, as it may block them in time.
  [[nodiscard]] virtual std::int64_t shortest_batch() const { return 16; }

  /// Compiles and tunes the step.
  virtual void prepare() = 0;
  [[nodiscard]] virtual const Program& step() const = 0;
  /// Takes at most `max_steps` steps towards `until`, and returns the series after each. Where it stops short of
  /// `until` changes no result.
  virtual Samples advance(double until, std::int64_t max_steps) = 0;

  /// The series now.
  [[nodiscard]] virtual Samples sample() const = 0;
  /// A variable of a grid's fields file.
  [[nodiscard]] virtual Array<Dynamic> read(const std::string& variable, std::size_t grid) const = 0;
  /// A few results in words, as pairs of a name and a value.
  [[nodiscard]] virtual std::vector<std::pair<std::string, std::string>> findings() const = 0;

  virtual void save(const io::AddBlob& add) const = 0;
  virtual void restore(const io::Checkpoint& checkpoint) = 0;
};

using Warn = std::function<void(const std::string&)>;

/// Sets up the model that the case names. Its step() is what explain() and benchmark() take.
std::unique_ptr<Simulation> open_simulation(const CaseFile& file, const Device& device, const Warn& warn);

}  // namespace shoal::models
