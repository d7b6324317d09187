#pragma once

#include <cstdint>
#include <filesystem>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace shoal::io {

/// netCDF-C is not thread-safe: hold this around every call to it.
[[nodiscard]] std::unique_lock<std::recursive_mutex> lock_netcdf();

/// The name under which netCDF-C takes `file` for a local file, and never for a URL.
std::string local_name(const std::filesystem::path& file);

/// Whether a file that starts so is in a classic format, or in HDF5.
bool is_netcdf(std::string_view start);

struct NetcdfVariable {
  int id = 0, type = 0;
  std::string name;
  std::vector<int> dimensions;
  std::vector<std::size_t> shape;
};

/// An open NetCDF file. Its members take the lock themselves.
class Netcdf {
 public:
  enum class Mode { read, write };
  static constexpr int global = -1;  ///< The "variable" that has the file's own attributes.

  explicit Netcdf(const std::filesystem::path& file, Mode mode = Mode::read);
  Netcdf(const Netcdf&) = delete;
  Netcdf& operator=(const Netcdf&) = delete;
  ~Netcdf();

  int id() const { return id_; }
  const std::string& name() const { return name_; }
  const std::vector<NetcdfVariable>& variables() const { return variables_; }
  const NetcdfVariable* find(const std::string& name) const;
  std::string dimension_name(int dimension) const;
  /// Whether it is named for its one dimension, and so gives the positions along that.
  bool is_coordinate(const NetcdfVariable& variable) const;

  /// Attributes; empty where they are absent or of another type.
  std::string text(int variable, const char* attribute) const;
  std::vector<double> numbers(int variable, const char* attribute) const;
  std::optional<double> number(int variable, const char* attribute) const;

  /// A block of a variable with its scale and offset applied, and NaN for what is missing or invalid.
  std::vector<double> read(const NetcdfVariable& variable, const std::vector<std::size_t>& start,
                           const std::vector<std::size_t>& count) const;
  std::vector<double> read(const NetcdfVariable& variable) const;

  /// The bytes that a file in a classic format needs for this many records; 0 for NetCDF-4.
  std::uint64_t classic_size(std::uint64_t records) const;
  std::uint64_t records() const;

 private:
  void check(int status) const;
  void list_variables();
  void unpack(const NetcdfVariable& variable, std::vector<double>& values) const;

  std::string name_;
  int id_ = -1;
  std::vector<NetcdfVariable> variables_;
};

}  // namespace shoal::io
