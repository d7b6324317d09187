#pragma once

#include <filesystem>
#include <optional>

#include "io/output/series_file.hpp"
#include "models/case/settings.hpp"
#include "models/run/background.hpp"
#include "models/run/case_identity.hpp"
#include "models/run/folder_lock.hpp"
#include "models/run/resampler.hpp"
#include "models/run/simulation.hpp"

namespace shoal::models {

/// The pictures and GeoTIFFs that are made from the fields files once a run has ended, by their paths in its folder.
std::vector<std::string> map_files(const Outputs& outputs);

/// The files of one run. Fields and series are written in the background.
/// Every rank makes every call, since the values come from all of them, but only one touches the files.
class Results {
 public:
  static constexpr const char* fields_name = "fields.nc";
  static constexpr const char* checkpoint_name = "checkpoint.bin";
  static constexpr const char* report_name = "report.html";

  /// `queue_bytes` is how much output may wait in memory. It locks the folder. Call start() or resume() next.
  Results(std::filesystem::path folder, Simulation& simulation, CaseIdentity identity, const OutputSettings& settings,
          std::size_t queue_bytes, bool writes);

  /// Replaces any earlier results with the simulation's start.
  void start();
  /// Refuses to start() over records that a run to `end` would not make again.
  void check_restart(double end) const;
  /// Takes the simulation and the files back to the checkpoint, with the same refusal.
  void resume(double end);

  [[nodiscard]] Ticks field_ticks() const { return {intervals_.fields}; }
  void add_samples(const Samples& samples);
  /// Writes the fields over time, unless the last record is of this moment.
  void add_record();
  /// Writes the maps of the whole run, and waits until the files hold everything. A later record would make the maps
  /// untrue, so until then they are missing.
  void finish();
  /// Waits for the disk too.
  void sync();
  void write_checkpoint();

 private:
  struct Intervals {
    double fields, series;
  };

  void create_files();
  void queue(std::size_t bytes, std::function<void()> task);
  /// Writes those variables of every grid that `wanted` picks.
  void queue_variables(bool (*wanted)(const GridOutputs&, const io::Variable&));
  void queue_variable(std::size_t grid, const io::Variable& variable);
  void check_made_again(std::int64_t kept, double end) const;

  std::filesystem::path folder_;
  bool writes_;
  std::optional<FolderLock> lock_;
  Simulation& simulation_;
  CaseIdentity identity_;
  Intervals intervals_;
  std::optional<double> start_;
  double last_record_ = -1;
  std::vector<io::FieldsFile> fields_;  // Of each grid.
  std::optional<io::SeriesFile> series_;
  std::optional<Resampler> resampler_;
  Background background_;  // Last, so that it finishes before the files close.
};

}  // namespace shoal::models
