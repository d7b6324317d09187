#pragma once

#include <filesystem>
#include <optional>

#include "io/series_file.hpp"
#include "models/case/settings.hpp"
#include "models/run/background.hpp"
#include "models/run/case_identity.hpp"
#include "models/run/resampler.hpp"
#include "models/run/simulation.hpp"

namespace shoal::models {

/// Holds a folder against other runs, and creates it if need be.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  int descriptor_;
};

/// The files of one run. Fields and series are written in the background.
/// Every rank makes every call, since the values come from all of them, but only one touches the files.
class Results {
 public:
  static constexpr const char* fields_name = "fields.nc";
  static constexpr const char* checkpoint_name = "checkpoint.bin";
  static constexpr const char* report_name = "report.html";

  /// `queue_bytes` is how much output may wait in memory. Call start() or resume() next.
  Results(std::filesystem::path folder, Simulation& simulation, const CaseFile& file, const OutputSettings& settings,
          std::size_t queue_bytes, bool writes);

  /// Replaces any earlier results with the simulation's start.
  void start();
  /// Takes the simulation and the files back to the checkpoint.
  void resume();

  [[nodiscard]] Ticks field_ticks() const { return {intervals_.fields}; }
  void add_samples(const Samples& samples);
  /// Writes the fields over time, unless the last record is of this moment.
  void add_record();
  /// Brings the fields that are not over time up to date, and waits until the files hold everything.
  void settle();
  /// Waits for the disk too. Call settle() before this or write_checkpoint().
  void sync();
  void write_checkpoint();

 private:
  struct Intervals {
    double fields, series;
  };

  void create_files();
  void queue(std::size_t bytes, std::function<void()> task);
  void queue_variables(bool over_time);
  void check_same_case(const io::Checkpoint& checkpoint) const;

  std::filesystem::path folder_;
  bool writes_;
  std::optional<FolderLock> lock_;
  Simulation& simulation_;
  std::optional<CaseIdentity> identity_;
  Intervals intervals_;
  double last_record_ = -1;
  std::optional<io::FieldsFile> fields_;
  std::optional<io::SeriesFile> series_;
  std::optional<Resampler> resampler_;
  Background background_;  // Last, so that it finishes before the files close.
};

}  // namespace shoal::models
