#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "io/file.hpp"

namespace shoal::io {

/// A CSV file of `time` and one column for each name, such as gauges.csv. Failures to write throw WriteError and
/// leave whole rows. A name that a spreadsheet would run as a formula is written after an apostrophe.
class SeriesFile {
 public:
  /// Replaces `file`. Values are written with the fewest digits that give back the same float, or double.
  static SeriesFile create(const std::filesystem::path& file, const std::vector<std::string>& names,
                           bool double_precision);

  /// Opens a file with these columns, keeps its first `rows` rows and drops the rest.
  static SeriesFile resume(const std::filesystem::path& file, const std::vector<std::string>& names,
                           bool double_precision, std::int64_t rows);

  /// Adds a row for each time, in one write. `values` holds them row by row; NaN leaves a cell empty.
  void append(std::span<const double> times, std::span<const double> values);

  /// Waits until the disk has everything. Call it before writing a checkpoint that counts these rows.
  void sync() { file_.sync(); }

  std::int64_t rows() const { return rows_; }

 private:
  SeriesFile(OutputFile file, std::size_t columns, bool double_precision, std::int64_t rows);

  OutputFile file_;
  std::size_t columns_;
  bool double_precision_;
  std::int64_t rows_;
};

/// What a SeriesFile holds.
struct SeriesColumns {
  std::vector<std::string> names;
  std::vector<double> times;
  std::vector<std::vector<double>> columns;
};

SeriesColumns read_series_file(const std::filesystem::path& file);

}  // namespace shoal::io
