#include "models/run/run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <utility>

#include "io/date.hpp"
#include "io/output/geotiff.hpp"
#include "models/case/quantity.hpp"
#include "models/case/settings.hpp"
#include "models/run/ranks.hpp"
#include "models/run/results.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace shoal::models {
namespace {

using Earlier = RunRequest::Earlier;

class Stopwatch {
 public:
  /// Seconds since the last lap.
  [[nodiscard]] double elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - last_).count();
  }
  double lap() {
    const auto now = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(now - std::exchange(last_, now)).count();
  }

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

bool holds(const std::filesystem::path& folder, const std::string& name) {
  std::error_code ignored;
  return std::filesystem::exists(folder / name, ignored);
}

void protect(const RunRequest& request, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    if (request.earlier != Earlier::refuse || !holds(request.folder, name)) continue;
    fail("{} already exists; go on from it with --resume, replace it with --overwrite, or choose another --output",
         (request.folder / name).string());
  }
}

void protect_inputs(const CaseFile& file, const RunRequest& request, const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    const std::optional<std::string> key = key_that_reads(file, request.folder / name);
    if (!key) continue;
    fail("the run would write over {}, which is its own input ({}); choose another --output, or rename the input",
         (request.folder / name).string(), *key);
  }
}

void require_same_on_all_ranks(const Device& device, std::string_view text, const char* what) {
  if (is_same_on_all_ranks(device, text)) return;
  fail("the ranks were given different {}, but they share one run; start separate runs without mpirun", what);
}

/// Output waits in the host's memory, which a model on the CPU needs for itself.
std::size_t queue_bytes(const Device& device) {
  const Device host("cpu");
  return device == host || device.ranks() > 1 ? std::size_t{16} << 20
                                              : static_cast<std::size_t>(host.memory_bytes() / 8);
}

class Run {
 public:
  Run(const CaseFile& file, const RunRequest& request) : file_(file), request_(request) {}

  RunSummary perform() {
    const Warn warn = [this](const std::string& warning) { request_.warn(warnings_.emplace_back(warning)); };
    const Device& device = request_.device;
    bool has_begun = false;  // From then on it stops only between batches, where it can be saved.
    const Interruptible interruptible([&] { return !has_begun && request_.wants_stop(); });
    set_up(warn);
    summary_.setup_seconds = watch_.lap();
    prepare();
    summary_.compile_seconds = watch_.lap();
    if (on_any_rank(device, request_.wants_stop())) throw Interrupted();
    has_begun = true;

    Results results(request_.folder, *simulation_, *identity_, output_, queue_bytes(device), writes());
    if (writes()) protect(request_, names_);  // Another run may have come and gone while this one compiled.
    on_any_rank(device, writes() && resumes(results, warn)) ? results.resume(time_.end) : results.start();
    summary_.write_seconds += watch_.lap();
    march(results);
    // The checkpoint comes first where the process may be killed at any moment.
    summary_.interrupted ? results.write_checkpoint() : results.add_record();
    results.finish();
    std::future<void> picture;
    if (!summary_.interrupted && writes()) picture = std::async(std::launch::async, [this] { draw_maps(); });
    output_.checkpoints && !summary_.interrupted ? results.write_checkpoint() : results.sync();
    summary_.time = simulation_->time();
    summary_.cells = simulation_->cells();
    if (!summary_.interrupted) {
      write_report();
      if (picture.valid()) picture.get();
    }
    summary_.write_seconds += watch_.lap();
    return summary_;
  }

 private:
  [[nodiscard]] bool writes() const { return request_.device.rank() == 0; }

  void set_up(const Warn& warn) {
    const Device& device = request_.device;
    std::error_code ignored;
    const auto folder = weakly_canonical(absolute(request_.folder, ignored) / "", ignored);
    require_same_on_all_ranks(device, fmt::to_string(fmt::join(file_.statements(), "\n")), "cases");
    require_same_on_all_ranks(device, fmt::format("{} {}", static_cast<int>(request_.earlier), folder.string()),
                              "folders or options");
    protect(request_, {Results::fields_name, Results::checkpoint_name});  // Before the slow part.
    simulation_ = open_simulation(file_, device, warn);
    const Outputs& outputs = simulation_->outputs();
    names_ = map_files(outputs);
    names_.insert(names_.begin(), {Results::checkpoint_name, Results::report_name, outputs.series_file});
    for (const GridOutputs& grid : outputs.grids) names_.push_back(grid.path(Results::fields_name));
    protect_inputs(file_, request_, names_);
    protect(request_, names_);
    require_same_on_all_ranks(device, identity_.emplace(file_).digest(), "input files");
    time_ = read_time(file_.root());
    output_ = read_output(file_.root(), time_.end);
  }

  /// Compiles the output's kernels too, so that a signal never waits for them.
  void prepare() {
    simulation_->prepare();
    static_cast<void>(simulation_->sample());
    const std::vector<GridOutputs>& grids = simulation_->outputs().grids;
    for (std::size_t k = 0; k < grids.size(); ++k) {
      for (const io::Variable& variable : grids[k].fields.variables)
        static_cast<void>(simulation_->read(variable.name, k));
    }
  }

  /// Whether there is a checkpoint to go on from. Without one, a run may only replace what it will make again.
  [[nodiscard]] bool resumes(const Results& results, const Warn& warn) const {
    const std::filesystem::path& folder = request_.folder;
    if (request_.earlier != Earlier::resume) return false;
    if (holds(folder, Results::checkpoint_name)) return true;
    if (holds(folder, Results::report_name))
      fail("{} holds a finished run with no checkpoint; replace it with --overwrite", folder.string());
    if (holds(folder, Results::fields_name)) {
      results.check_restart(time_.end);
    } else if (const auto found = std::ranges::find_if(names_, std::bind_front(holds, folder)); found != names_.end()) {
      fail("{} is from no run that can be resumed; replace it with --overwrite, or choose another --output",
           (folder / *found).string());
    }
    warn(fmt::format("{} has no checkpoint, so the run starts from the beginning", folder.string()));
    return false;
  }

  /// Steps land on the times of records, but checkpoints fall between any two steps and so change no result.
  void march(Results& results) {
    const Ticks records = results.field_ticks(), checkpoints{output_.checkpoint_every.value_or(1e300)};
    const double last_record = records.at(records.count_until(time_.end) - 1);
    const bool ends_on_record = last_record > 0 && time_.end - last_record <= time_slack * records.interval;
    const double end = ends_on_record ? last_record : time_.end;
    double record = records.after(simulation_->time()), checkpoint = next_checkpoint(checkpoints);
    Stopwatch unsaved;
    double patience = request_.seconds_between_checkpoints;
    batch_ = simulation_->shortest_batch();

    while (simulation_->time() < end && simulation_->steps() < time_.max_steps) {
      summary_.interrupted = on_any_rank(request_.device, !request_.go_on(simulation_->time(), end));
      if (summary_.interrupted) return;
      const Samples samples = advance(std::min(record, end), checkpoint);
      results.add_samples(samples);
      if (simulation_->time() >= record) {
        results.add_record();
        record = records.after(record);
      }
      const bool is_overdue = output_.checkpoints && on_any_rank(request_.device, unsaved.elapsed() >= patience);
      if ((is_overdue || simulation_->time() >= checkpoint) && simulation_->time() < end) {
        unsaved.lap();
        results.write_checkpoint();
        patience = patience_after(unsaved.elapsed());
        checkpoint = next_checkpoint(checkpoints);
      }
      summary_.write_seconds += watch_.lap();
    }
  }

  /// The seconds from the start of a checkpoint that took so long to the start of the next.
  [[nodiscard]] double patience_after(double writing) const {
    constexpr double longest = 240, most_of_the_time = 0.02;
    const double usual = request_.seconds_between_checkpoints;
    return std::max(std::clamp(writing / most_of_the_time, std::min(usual, longest), longest), 2 * writing);
  }

  [[nodiscard]] double next_checkpoint(const Ticks& checkpoints) const {
    return checkpoints.after(simulation_->time()) - time_slack * checkpoints.interval;
  }

  /// Long batches let the device block in time, and short ones let the run answer an interruption.
  Samples advance(double until, double checkpoint) {
    constexpr std::int64_t longest_batch = 1 << 16;
    const std::int64_t before = simulation_->steps();
    const double to_checkpoint = std::ceil((checkpoint - simulation_->time()) / simulation_->dt());
    const auto wanted = static_cast<std::int64_t>(std::clamp(to_checkpoint, 1.0, static_cast<double>(batch_)));
    const double work_before = simulation_->cell_steps();
    Samples samples = simulation_->advance(until, std::min(wanted, time_.max_steps - before));

    const double seconds = largest_on_any_rank(request_.device, watch_.lap());
    const std::int64_t taken = simulation_->steps() - before;
    summary_.step_seconds += seconds;
    summary_.steps += taken;
    summary_.cell_steps += simulation_->cell_steps() - work_before;
    // It stops short where its steps come to cost more, as when a nest wakes.
    if (taken < wanted && simulation_->time() < until) batch_ = simulation_->shortest_batch();
    // mpirun kills its ranks a second after it has asked them to stop.
    const double aim = request_.device.ranks() > 1 ? 0.1 : 0.6;
    if (taken == batch_ && seconds < aim) batch_ = std::min(batch_ * (seconds < aim / 6 ? 4 : 2), longest_batch);
    if (seconds > 3 * aim) batch_ = std::max(batch_ / 2, simulation_->shortest_batch());
    return samples;
  }

  [[nodiscard]] report::Scene scene_of(const GridOutputs& grid) const {
    report::Scene scene = grid.scene;
    scene.fields = request_.folder / grid.path(Results::fields_name);
    return scene;
  }

  [[nodiscard]] report::Report outline() const {
    const Outputs& outputs = simulation_->outputs();
    report::Report report = outputs.report;
    report.scene = scene_of(outputs.grids[0]);
    report.layers = outputs.grids[0].layers;
    for (const GridOutputs& nest : std::span(outputs.grids).subspan(1))
      report.nests.push_back({nest.name, scene_of(nest), nest.layers});
    report.series = request_.folder / outputs.series_file;
    return report;
  }

  void draw_maps() {
    const Outputs& outputs = simulation_->outputs();
    summary_.picture = request_.folder / outputs.picture_file;
    for (const GridOutputs& grid : outputs.grids) {
      const report::Scene scene = scene_of(grid);
      report::write_picture(request_.folder / grid.path(outputs.picture_file), scene, grid.layers.front());
      for (const std::string& map : grid.geotiffs)
        io::write_geotiff(request_.folder / grid.path(map + ".tif"), scene.fields, map);
    }
  }

  void write_report() {
    report::Report report = outline();
    if (output_.report) summary_.report = request_.folder / Results::report_name;
    summary_.findings = simulation_->findings();
    if (!writes() || !output_.report) return;
    summary_.write_seconds += watch_.lap();
    if (time_.start) report.facts.emplace_back("Start", io::date_text(*time_.start) + " UTC");
    report.facts.emplace_back("Simulated",
                              fmt::format("{} in {} steps", readable_duration(summary_.time), simulation_->steps()));
    report.facts.insert(report.facts.end(), summary_.findings.begin(), summary_.findings.end());
    report.facts.emplace_back("Device", request_.device.hardware());
    if (request_.device.ranks() > 1) report.facts.emplace_back("Ranks", std::to_string(request_.device.ranks()));
    report.timings = {{"Setting up", summary_.setup_seconds},
                      {"Compiling", summary_.compile_seconds},
                      {"Stepping", summary_.step_seconds},
                      {"Writing", summary_.write_seconds}};
    report.warnings = warnings_;
    report.case_text = file_.text();
    report::write_report(summary_.report, report);
  }

  const CaseFile& file_;
  const RunRequest& request_;
  Stopwatch watch_;
  std::vector<std::string> warnings_;
  std::unique_ptr<Simulation> simulation_;
  std::vector<std::string> names_;  // Of the files that the run writes.
  std::optional<CaseIdentity> identity_;
  TimeSettings time_;
  OutputSettings output_;
  std::int64_t batch_ = 0;
  RunSummary summary_;
};

}  // namespace

std::optional<std::string> key_that_reads(const CaseFile& file, const std::filesystem::path& path) {
  std::error_code absent;
  if (std::filesystem::equivalent(path, file.path(), absent)) return "the case file";
  for (const auto& [key, input] : file.inputs()) {
    if (std::filesystem::equivalent(path, input, absent)) return key;
  }
  return std::nullopt;
}

RunSummary run_case(const CaseFile& file, const RunRequest& request) { return Run(file, request).perform(); }

}  // namespace shoal::models
