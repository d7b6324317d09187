#pragma once

// The keys that mean the same to every model.

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <shoal/device.hpp>
#include <shoal/options.hpp>
#include <shoal/shape.hpp>

#include "models/case/case_file.hpp"

namespace shoal::models {

/// [time]
struct TimeSettings {
  double end = 0;
  std::optional<double> dt, cfl, max_dt;
  std::int64_t max_steps = std::numeric_limits<std::int64_t>::max();
  std::optional<double> start;  ///< The date of time 0.
};
TimeSettings read_time(const Entry& root);
/// In seconds since 1970.
double read_date(const Entry& entry);

/// Gives a model's Setup those limits of its steps that the case has.
template <class Setup>
void limit_steps(Setup& setup, const TimeSettings& time) {
  setup.dt = time.dt.value_or(setup.dt);
  setup.cfl = time.cfl.value_or(setup.cfl);
  setup.max_dt = time.max_dt.value_or(setup.max_dt);
}

/// The intervals of [output]. A model checks that table's keys, as it may have more.
struct OutputSettings {
  double fields_every = 0, series_every = 0;
  std::optional<double> checkpoint_every;
  bool checkpoints = true;
  bool report = true;
  std::optional<double> start;  ///< Of [time], which dates the records.
};
OutputSettings read_output(const Entry& root, double end);

/// [compute]
Options read_compute(const Entry& root);
DType read_precision(const Entry& root);

/// The Earth's Coriolis parameter at a latitude in degrees.
double coriolis_at(double latitude);
/// f + beta y; nothing if that is zero everywhere.
std::function<double(double y)> beta_plane(double f, double beta);

/// Refuses, in the name of `blamed`, a need that is more than the device has.
void check_memory(const Entry& blamed, double cells, double bytes_per_cell, const Device& device);

}  // namespace shoal::models
