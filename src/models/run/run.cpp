#include "models/run/run.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <future>
#include <utility>

#include "models/case/quantity.hpp"
#include "models/case/settings.hpp"
#include "models/run/ranks.hpp"
#include "models/run/results.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using Earlier = RunRequest::Earlier;

class Stopwatch {
 public:
  /// Seconds since the last lap.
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

void protect(const RunRequest& request, std::initializer_list<std::string> names) {
  for (const std::string& name : names) {
    if (request.earlier != Earlier::refuse || !holds(request.folder, name)) continue;
    fail("{} already exists; go on from it with --resume, replace it with --overwrite, or choose another --output",
         (request.folder / name).string());
  }
}

/// Whether there is a checkpoint to go on from. A run that died before its first has nothing to lose.
bool resumes(const RunRequest& request, const Warn& warn) {
  if (request.earlier != Earlier::resume) return false;
  if (holds(request.folder, Results::checkpoint_name)) return true;
  if (holds(request.folder, Results::report_name)) {
    fail("{} holds a finished run with no checkpoint; replace it with --overwrite", request.folder.string());
  }
  warn(fmt::format("{} has no checkpoint, so the run starts from the beginning", request.folder.string()));
  return false;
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
    protect(request_, {Results::fields_name, Results::checkpoint_name, Results::report_name});
    simulation_ = open_simulation(file_, request_.device, warn);
    protect(request_, {simulation_->outputs().series_file, simulation_->outputs().picture_file});
    time_ = read_time(file_.root());
    output_ = read_output(file_.root(), time_.end);
    summary_.setup_seconds = watch_.lap();
    simulation_->prepare();
    summary_.compile_seconds = watch_.lap();

    // Every rank has looked at the folder before the first one changes it.
    const bool goes_on = on_any_rank(request_.device, resumes(request_, warn));
    Results results(request_.folder, *simulation_, file_, output_, queue_bytes(request_.device), writes());
    goes_on ? results.resume() : results.start();
    summary_.write_seconds += watch_.lap();
    march(results);
    if (!summary_.interrupted) results.add_record();
    results.settle();
    std::future<void> picture;
    if (!summary_.interrupted && writes()) picture = std::async(std::launch::async, [this] { draw_picture(); });
    output_.checkpoints || summary_.interrupted ? results.write_checkpoint() : results.sync();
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

  /// Steps land on the times of records, but checkpoints fall between any two steps and so change no result.
  void march(Results& results) {
    const Ticks records = results.field_ticks(), checkpoints{output_.checkpoint_every.value_or(1e300)};
    const double last_record = records.at(records.count_until(time_.end) - 1);
    const bool ends_on_record = last_record > 0 && time_.end - last_record <= time_slack * records.interval;
    const double end = ends_on_record ? last_record : time_.end;
    double record = records.after(simulation_->time()), checkpoint = next_checkpoint(checkpoints);

    while (simulation_->time() < end && simulation_->steps() < time_.max_steps) {
      summary_.interrupted = on_any_rank(request_.device, !request_.go_on(simulation_->time(), end));
      if (summary_.interrupted) return;
      const Samples samples = advance(std::min(record, end), checkpoint);
      results.add_samples(samples);
      if (simulation_->time() >= record) {
        results.add_record();
        record = records.after(record);
      }
      if (simulation_->time() >= checkpoint && simulation_->time() < end) {
        results.settle();
        results.write_checkpoint();
        checkpoint = next_checkpoint(checkpoints);
      }
      summary_.write_seconds += watch_.lap();
    }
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
    Samples samples = simulation_->advance(until, std::min(wanted, time_.max_steps - before));

    const double seconds = largest_on_any_rank(request_.device, watch_.lap());
    const std::int64_t taken = simulation_->steps() - before;
    summary_.step_seconds += seconds;
    summary_.steps += taken;
    if (taken == batch_ && seconds < 0.6) batch_ = std::min(batch_ * (seconds < 0.1 ? 4 : 2), longest_batch);
    return samples;
  }

  [[nodiscard]] io::Report outline() const {
    io::Report report = simulation_->outputs().report;
    report.scene.fields = request_.folder / Results::fields_name;
    report.series = request_.folder / simulation_->outputs().series_file;
    return report;
  }

  void draw_picture() {
    const io::Report report = outline();
    summary_.picture = request_.folder / simulation_->outputs().picture_file;
    io::write_picture(summary_.picture, report.scene, report.layers.front());
  }

  void write_report() {
    io::Report report = outline();
    summary_.report = request_.folder / Results::report_name;
    summary_.findings = simulation_->findings();
    if (!writes()) return;
    summary_.write_seconds += watch_.lap();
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
    io::write_report(summary_.report, report);
  }

  const CaseFile& file_;
  const RunRequest& request_;
  Stopwatch watch_;
  std::vector<std::string> warnings_;
  std::unique_ptr<Simulation> simulation_;
  TimeSettings time_;
  OutputSettings output_;
  std::int64_t batch_ = 16;
  RunSummary summary_;
};

}  // namespace

RunSummary run_case(const CaseFile& file, const RunRequest& request) { return Run(file, request).perform(); }

}  // namespace shoal::models
