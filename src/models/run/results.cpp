#include "models/run/results.hpp"

#include <fmt/format.h>

#include <cmath>

#include "grid/slabs.hpp"
#include "io/netcdf.hpp"
#include "models/run/migration.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

/// The attribute of fields.nc that holds CaseIdentity::digest().
constexpr const char* case_attribute = "shoal_case";

bool is_over_time(const GridOutputs& /*grid*/, const io::Variable& variable) { return variable.over_time; }
bool is_of_whole_run(const GridOutputs& /*grid*/, const io::Variable& variable) { return !variable.over_time; }
bool is_ground(const GridOutputs& grid, const io::Variable& variable) { return variable.name == grid.scene.ground; }

}  // namespace

std::vector<std::string> map_files(const Outputs& outputs) {
  std::vector<std::string> files;
  for (const GridOutputs& grid : outputs.grids) {
    files.push_back(grid.path(outputs.picture_file));
    for (const std::string& name : grid.geotiffs) files.push_back(grid.path(name + ".tif"));
  }
  return files;
}

Results::Results(std::filesystem::path folder, Simulation& simulation, CaseIdentity identity,
                 const OutputSettings& settings, std::size_t queue_bytes, bool writes)
    : folder_(std::move(folder)),
      writes_(writes),
      simulation_(simulation),
      identity_(std::move(identity)),
      intervals_{settings.fields_every, settings.series_every},
      start_(settings.start),
      background_(queue_bytes) {
  if (writes_) lock_.emplace(folder_);
}

void Results::create_files() {
  const Outputs& outputs = simulation_.outputs();
  for (const GridOutputs& grid : outputs.grids) {
    std::error_code error;
    std::filesystem::create_directories(folder_ / grid.name, error);
    if (error) throw io::WriteError(fmt::format("can't make {}: {}", (folder_ / grid.name).string(), error.message()));
  }
  std::vector<std::string> made_later = map_files(outputs);
  made_later.insert(made_later.begin(), {checkpoint_name, report_name});
  for (const std::string& stale : made_later) {
    std::error_code error;
    std::filesystem::remove(folder_ / stale, error);
    if (error) throw io::WriteError(fmt::format("can't replace {}: {}", (folder_ / stale).string(), error.message()));
  }
  // In this order, so that a series file with no fields.nc beside it is no run's.
  background_.submit(0, [this, &outputs] {
    for (const GridOutputs& grid : outputs.grids) {
      io::FieldsLayout layout = grid.fields;
      layout.start = start_;
      layout.attributes.emplace_back(case_attribute, identity_.digest());
      fields_.push_back(io::FieldsFile::create(folder_ / grid.path(fields_name), layout));
    }
    series_ = io::SeriesFile::create(folder_ / outputs.series_file, outputs.series_names, outputs.double_precision);
  });
}

void Results::start() {
  if (writes_) create_files();
  const Samples first = simulation_.sample();
  resampler_.emplace(Ticks{intervals_.series}, first, 0);
  add_samples(first);
  queue_variables(is_ground);
  add_record();
}

void Results::check_made_again(std::int64_t kept, double end) const {
  const io::Netcdf file(folder_ / fields_name);
  const std::vector<double> times = file.read(*file.find("time"));
  const Ticks ticks = field_ticks();
  for (const double time : std::span(times).subspan(static_cast<std::size_t>(kept))) {
    const bool is_tick = time == ticks.at(ticks.count_until(time) - 1);
    if (time == end || (is_tick && ticks.count_until(time) <= ticks.count_until(end))) continue;
    fail(
        "{} has a record of t = {:g} s, after any checkpoint, which this run would erase and not make again; resume "
        "with time.end as it was, or start again with --overwrite",
        file.name(), time);
  }
}

void Results::check_restart(double end) const {
  const io::Netcdf file(folder_ / fields_name);
  if (file.text(io::Netcdf::global, case_attribute) != identity_.digest() || file.find("time") == nullptr) {
    fail(
        "{} has no checkpoint, and is from another case or an older Shoal, so its records can't be made again; resume "
        "with the case as it was, replace it with --overwrite, or choose another --output",
        file.name());
  }
  check_made_again(0, end);
}

void Results::resume(double end) {
  const std::string name = (folder_ / checkpoint_name).string();
  const auto checkpoint = io::Checkpoint::read(name);
  if (const int version = checkpoint.value<int>("state_version"); version < 1 || version > state_version) {
    fail("{} is from a newer Shoal; resume with that one, or start again with --overwrite", name);
  }
  identity_.require_in(checkpoint, name, simulation_.outputs().grids[0].fields);
  simulation_.restore(checkpoint);
  intervals_ = checkpoint.value<Intervals>("intervals");  // Their defaults follow the end, which may have moved.
  last_record_ = checkpoint.value<double>("last_record");

  const Outputs& outputs = simulation_.outputs();
  const auto rows = checkpoint.value<std::int64_t>("rows"), records = checkpoint.value<std::int64_t>("records");
  resampler_.emplace(Ticks{intervals_.series}, simulation_.sample(), rows);
  if (!writes_) return;
  for (const GridOutputs& grid : outputs.grids)
    io::FieldsFile::check_resumable(folder_ / grid.path(fields_name), grid.fields, records);
  check_made_again(records, end);
  series_ = io::SeriesFile::resume(folder_ / outputs.series_file, outputs.series_names, outputs.double_precision, rows);
  for (const GridOutputs& grid : outputs.grids) {
    io::FieldsFile& file =
        fields_.emplace_back(io::FieldsFile::resume(folder_ / grid.path(fields_name), grid.fields, records));
    for (const io::Variable& variable : grid.fields.variables) {
      if (is_of_whole_run(grid, variable) && !is_ground(grid, variable)) file.clear(variable.name);
    }
  }
}

void Results::queue(std::size_t bytes, std::function<void()> task) {
  if (writes_) background_.submit(bytes, std::move(task));
}

void Results::add_samples(const Samples& samples) {
  Samples rows = resampler_->take(samples);
  if (rows.times.empty()) return;
  const std::size_t bytes = (rows.times.size() + rows.values.size()) * sizeof(double);
  queue(bytes, [this, due = std::move(rows)] { series_->append(due.times, due.values); });
}

void Results::queue_variable(std::size_t grid, const io::Variable& variable) {
  const auto queue_slab = [&]<class T>(const View<T>& slab, std::int64_t first_row) {
    const std::size_t bytes = static_cast<std::size_t>(slab.size()) * sizeof(T);
    queue(bytes, [this, grid, &variable, first_row, held = slab.to_vector()] {
      const io::Values values = std::span<const T>(held);
      variable.over_time ? fields_[grid].stage(variable.name, values, first_row)
                         : fields_[grid].write(variable.name, values, first_row);
    });
  };
  detail::for_each_typed_slab(simulation_.read(variable.name, grid), queue_slab);
}

void Results::queue_variables(bool (*wanted)(const GridOutputs&, const io::Variable&)) {
  const std::vector<GridOutputs>& grids = simulation_.outputs().grids;
  for (std::size_t k = 0; k < grids.size(); ++k) {
    for (const io::Variable& variable : grids[k].fields.variables) {
      if (wanted(grids[k], variable)) queue_variable(k, variable);
    }
  }
}

void Results::add_record() {
  if (simulation_.time() == last_record_) return;
  last_record_ = simulation_.time();
  queue_variables(is_over_time);
  queue(0, [this, time = last_record_] {
    for (io::FieldsFile& file : fields_) file.commit(time);
  });
}

void Results::finish() {
  queue_variables(is_of_whole_run);
  background_.drain();
}

void Results::sync() {
  if (!writes_) return;
  background_.drain();
  for (io::FieldsFile& file : fields_) file.sync();
  series_->sync();
}

void Results::write_checkpoint() {
  queue_variables(is_ground);
  if (!writes_) return simulation_.save([](const std::string&, std::span<const std::byte>) {});
  sync();
  io::write_checkpoint(folder_ / checkpoint_name, [&](const io::AddBlob& add) {
    add("state_version", io::bytes_of(state_version));
    identity_.save(add);
    add("intervals", io::bytes_of(intervals_));
    add("last_record", io::bytes_of(last_record_));
    add("records", io::bytes_of(fields_[0].records()));
    add("rows", io::bytes_of(series_->rows()));
    simulation_.save(add);
  });
}

}  // namespace shoal::models
