#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "io/table/records.hpp"
#include "io/write_error.hpp"

namespace shoal::io {

/// A dimension and its positions. Units "degrees_east" and "degrees_north" mark longitude and latitude.
struct Coordinate {
  std::string name, units, long_name;
  char axis = 'X';  ///< 'X', 'Y' or 'Z'.
  std::vector<double> values;
};

struct Variable {
  std::string name, units, long_name;
  std::vector<std::string> dimensions;  ///< Names of coordinates, slowest first, without time; none for a scalar.
  bool over_time = false;
  bool double_precision = false;
  std::string standard_name;  ///< CF's, if it has one.
};

struct FieldsLayout {
  std::vector<Coordinate> coordinates;
  std::vector<Variable> variables;
  std::vector<Site> gauges;
  std::vector<std::pair<std::string, std::string>> attributes;  ///< Global ones, such as "title".
  Crs crs;                                                      ///< Of the axes X and Y, if they are tied to the Earth.
  std::optional<double> start;                                  ///< The date of time 0; by default 1 January 1970.
};

/// Dense row-major values of either precision, converted to the variable's. NaN is the missing value.
using Values = std::variant<std::span<const float>, std::span<const double>>;

/// A CF NetCDF file that is whole at every moment: a record counts only once all of it is written.
/// Use it from one thread at a time. Failures to write throw WriteError.
class FieldsFile {
 public:
  /// Replaces `file` with one that has no records, and missing values in its other variables.
  static FieldsFile create(const std::filesystem::path& file, const FieldsLayout& layout);

  /// Refuses a file that has another layout, or fewer records.
  static void check_resumable(const std::filesystem::path& file, const FieldsLayout& layout, std::int64_t records);
  /// Opens a file of this layout, keeps its first `records` records and drops the rest.
  static FieldsFile resume(const std::filesystem::path& file, const FieldsLayout& layout, std::int64_t records);

  FieldsFile(FieldsFile&&) noexcept;
  FieldsFile& operator=(FieldsFile&&) noexcept;
  ~FieldsFile();

  /// A record is added in parts, to keep little in memory: stage each variable that is over time, then commit.
  /// With a `first_row`, the values are some rows from there on, along the variable's first dimension.
  void stage(const std::string& name, Values values, std::optional<std::int64_t> first_row = {});
  void commit(double time);

  /// Sets a variable that is not over time, as often as needed, but not between `stage` and `commit`.
  void write(const std::string& name, Values values, std::optional<std::int64_t> first_row = {});

  /// Makes such a variable missing everywhere.
  void clear(const std::string& name);

  /// Waits until the disk has everything. Call it before writing a checkpoint that counts these records.
  void sync();

  std::int64_t records() const;

 private:
  struct State;
  explicit FieldsFile(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace shoal::io
