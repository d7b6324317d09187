#include "models/case/settings.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>

#include "io/date.hpp"

namespace shoal::models {
namespace {

constexpr auto seconds = io::Measure::time;
constexpr double max_records = 1e8;

std::optional<double> interval(const Entry& root, std::string_view key, double end) {
  const auto output = root.find("output");
  const auto entry = output ? output->find(key) : std::nullopt;
  if (!entry) return std::nullopt;
  const double every = entry->positive(seconds);
  if (end / every > max_records) {
    entry->refuse(fmt::format("asks for {:.3g} records, and the limit is {:g}", end / every, max_records));
  }
  return every;
}

}  // namespace

double read_date(const Entry& entry) {
  const auto date = io::parse_date(entry.text());
  if (!date) entry.refuse("must be a date and time with the year first, as in 2011-03-11T05:46:24Z");
  return date->seconds;
}

TimeSettings read_time(const Entry& root) {
  const Entry table = root.section("time", {"start", "end", "dt", "cfl", "max_dt", "max_steps"});
  TimeSettings time;
  if (const auto start = table.find("start")) time.start = read_date(*start);
  const Entry end = table.at("end");
  if (io::is_date(end.text())) {
    if (!time.start) end.refuse("is a date, so time.start must give one too");
    time.end = read_date(end) - *time.start;
    if (time.end < 0) end.refuse("comes before time.start");
  } else {
    time.end = end.within(0, 1e15, seconds);
  }
  if (const auto dt = table.find("dt")) time.dt = dt->positive(seconds);
  if (const auto cfl = table.find("cfl")) time.cfl = cfl->positive();
  if (const auto max_dt = table.find("max_dt")) time.max_dt = max_dt->positive(seconds);
  if (const auto steps = table.find("max_steps")) time.max_steps = steps->whole(0, std::int64_t{1} << 53);
  return time;
}

OutputSettings read_output(const Entry& root, double end) {
  const double span = end > 0 ? end : 1;
  OutputSettings output{.fields_every = interval(root, "every", end).value_or(span / 10),
                        .series_every = interval(root, "gauges_every", end).value_or(span / 1000)};
  output.series_every = interval(root, "series_every", end).value_or(output.series_every);
  const auto table = root.find("output");
  const auto checkpoints = table ? table->find("checkpoint_every") : std::nullopt;
  output.checkpoints = !checkpoints || checkpoints->text() != "never";
  if (output.checkpoints) output.checkpoint_every = interval(root, "checkpoint_every", end);
  if (const auto report = table ? table->find("report") : std::nullopt) output.report = report->flag();
  output.start = read_time(root).start;
  return output;
}

Options read_compute(const Entry& root) {
  const Entry table = root.section("compute", {"schedule", "depth", "tune", "fast_math", "flush_subnormals"});
  Options options;
  if (const auto schedule = table.find("schedule")) {
    options.schedule = static_cast<Schedule>(schedule->choice({"automatic", "map", "stream", "resident"}));
  }
  if (const auto depth = table.find("depth")) options.depth = static_cast<int>(depth->whole(0, 1024));
  if (const auto tune = table.find("tune")) options.tune = tune->flag();
  if (const auto fast = table.find("fast_math")) options.fast_math = fast->flag();
  if (const auto flush = table.find("flush_subnormals")) options.flush_subnormals = flush->flag();
  return options;
}

DType read_precision(const Entry& root) {
  const auto precision = root.find("precision");
  return precision && precision->choice({"float32", "float64"}) == 1 ? DType::float64 : DType::float32;
}

double coriolis_at(double latitude) {
  constexpr double earth_rotation = 7.2921159e-5;
  return 2 * earth_rotation * std::sin(latitude * std::numbers::pi / 180);
}

std::function<double(double)> beta_plane(double f, double beta) {
  if (f == 0 && beta == 0) return {};
  return [=](double y) { return f + beta * y; };
}

void check_memory(const Entry& blamed, double cells, double bytes_per_cell, const Device& device) {
  const auto memory = static_cast<double>(device.memory_bytes()) * device.ranks();
  if (cells * bytes_per_cell <= memory) return;
  blamed.refuse(fmt::format("{:.4g} cells need {:.1f} GB of memory, but {} has {:.1f} GB; take fewer cells", cells,
                            cells * bytes_per_cell / 1e9, device.name(), memory / 1e9));
}

}  // namespace shoal::models
