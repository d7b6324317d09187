#pragma once

// The picture and the page are made from the files of a run, so a resumed run shows all of its records.
// Variables over x and y are drawn as maps and those over x alone as profiles, labelled by their names and units.

#include <array>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "io/table/records.hpp"
#include "io/write_error.hpp"

namespace shoal::report {

/// How the values of a variable map to colours. The limits come from the data.
enum class Scale {
  linear,     ///< From the least value to the greatest.
  magnitude,  ///< Positive values; logarithmic where they span decades, as wave heights do.
  anomaly,    ///< Either side of zero, with small values stretched where the range is wide.
  duration,   ///< Seconds, shown in a fitting unit and in bands.
};

struct Layer {
  std::string variable;  ///< In the fields file. One that is over time gets the slider.
  Scale scale = Scale::linear;
  bool surface = false;  ///< A height of the water: maps show it above sea level, and profiles over the ground.
};

/// Where a nest lies, from edge to edge.
struct Outline {
  std::string name;
  std::array<double, 2> x{}, y{};
};

/// What both the picture and the page show.
struct Scene {
  std::string title, subtitle;
  std::filesystem::path fields;  ///< A FieldsFile, which may still be open. Its gauges are marked.
  std::string ground;            ///< The variable of ground height, shaded where a layer has no value; may be empty.
  double sea_level = 0;          ///< Ground above it is land.
  std::string axes = "XY";       ///< The file's axes that run across and, if it has the second, up.
  std::vector<Outline> nests;    ///< Those that lie directly in it.
};

/// Draws one layer (the last record, if it is over time) as a PNG file.
void write_picture(const std::filesystem::path& file, const Scene& scene, const Layer& layer);

struct Observation {
  std::string column;  ///< The name of the series that it is drawn beside.
  io::Series series;
  std::string label = "Observed";
};

/// What the page shows once it has zoomed into the outline of this name.
struct NestScene {
  std::string name;
  Scene scene;
  std::vector<Layer> layers;
};

struct Report {
  Scene scene;
  std::vector<Layer> layers;     ///< The first is shown at the start.
  std::filesystem::path series;  ///< A SeriesFile, with a plot for each column; may be empty.
  std::string series_label = "Surface elevation", series_units = "m";
  std::vector<Observation> observations;
  std::vector<std::pair<std::string, std::string>> facts;  ///< Such as {"Grid", "720 × 720"}; up to about eight.
  std::vector<std::pair<std::string, double>> timings;     ///< Wall seconds of each phase; they add up to the run.
  std::vector<std::string> warnings;
  std::string case_text;
  std::vector<NestScene> nests;
};

/// Writes one HTML file that needs no network. Its size is bounded: large grids and long runs are thinned.
void write_report(const std::filesystem::path& file, const Report& report);

}  // namespace shoal::report
