#pragma once

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/raster/crs.hpp"
#include "io/raster/lattice.hpp"

namespace shoal::io {

/// What a file says about the sign of its values. Things called "depth" come with either, so that name is unclear.
enum class Positive { up, down, unclear };

/// By CF's attributes `positive` and `standard_name`, or else by what the values are called.
Positive positive_of(std::string_view positive, std::string_view standard_name,
                     std::initializer_list<std::string_view> names);

struct RasterHeader {
  Lattice lattice;             ///< In the file's own coordinates; `geographic` only where the file says so.
  double coordinate_unit = 0;  ///< Degrees, or else metres, in a unit of x and y where the file says so, else 0.
  Crs crs;
  std::string format;
  std::string variable;  ///< The variable or band that was chosen, if the format names them.
  std::string units;     ///< Of the values, as the file spells them; empty if it doesn't say.
  Positive positive = Positive::up;
  std::int64_t layers = 1;    ///< How many grids the variable has along its other dimensions.
  std::vector<double> times;  ///< Of the layers, in seconds, if there are several and only time parts them.

  /// Takes from a coordinate system what the axes and the values have not said themselves.
  void adopt(Crs system);
  /// In metres, or in degrees from Greenwich.
  Lattice placed() const;
};

/// A block of samples, counted from the south-west one.
struct Window {
  std::int64_t column = 0, row = 0, columns = 0, rows = 0;
  std::int64_t layer = 0;  ///< One of the header's `times`.
};

/// An open raster. NetCDF and GDAL files are read only as far as the windows asked for.
class Raster {
 public:
  virtual ~Raster() = default;
  const RasterHeader& header() const { return header_; }

  /// South row first, with scale and offset applied, units unconverted and NaN where a value is missing.
  virtual std::vector<double> read(const Window& window) const = 0;

  /// Takes the coordinate system, if it has none, from a .prj beside `file`.
  void read_prj(const std::filesystem::path& file);

 protected:
  RasterHeader header_;
};

/// A raster that is held whole.
class MemoryRaster : public Raster {
 public:
  MemoryRaster(RasterHeader header, std::vector<double> values);
  /// Applies the scale, unit and sign in an .aux.xml that GDAL has left beside `file`.
  void read_aux(const std::filesystem::path& file);
  std::vector<double> read(const Window& window) const override;

 private:
  std::vector<double> values_;
};

/// Opens NetCDF, ESRI ASCII, GeoClaw topography, gridded xyz or, through GDAL, GeoTIFF and others, known by content.
/// `variable` picks a NetCDF variable or a band; it may be empty where the file leaves no doubt. `encoding` is for
/// text.
std::unique_ptr<Raster> open_raster(const std::filesystem::path& file, const std::string& variable = {},
                                    const std::string& encoding = {});

/// How many rows of this width to read at once: enough to be quick, and few enough to take little memory.
std::int64_t rows_per_band(std::int64_t columns);

struct RasterSummary {
  std::optional<double> min, max, north_west;  ///< Empty where missing.
  std::int64_t missing = 0;
};

RasterSummary summarize(const Raster& raster);

}  // namespace shoal::io
