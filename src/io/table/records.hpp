#pragma once

// The tables that a case refers to. Values come back in metres, seconds and degrees, whatever units the header names.

#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/raster/crs.hpp"
#include "io/text.hpp"
#include "io/units.hpp"

namespace shoal::io {

/// A named place, such as a gauge.
struct Site {
  std::string name;
  double x = 0, y = 0;
};

/// Takes longitude and latitude to a plane grid's x and y. It is empty where that has no coordinate system.
using Projection = std::function<MapPoint(MapPoint)>;

/// Columns name, and lon and lat if `geographic`, else x and an optional y, or lon and lat to `project`.
std::vector<Site> read_sites(const TextFile& file, bool geographic, const Projection& project = {});

struct FaultRecord {
  double x = 0, y = 0, depth = 0;
  double strike = 0, dip = 0, rake = 0;
  double slip = 0, length = 0, width = 0;
  double rupture_time = 0, rise_time = 0;  ///< Optional columns.
  std::string reference;                   ///< As reference_spelling() gives it; empty without that column.
  int line = 0;                            ///< In the file, for messages.
  /// Which were written without a unit, and so are metres only by default.
  struct Bare {
    bool depth = false, slip = false, size = false;
  } bare;
  double rigidity = 40e9;  ///< In pascals. It only sets the magnitude.
};

/// Moves a fault from longitude and latitude to a plane, whose y need not point north.
void project_fault(FaultRecord& fault, const Projection& project);

/// In lower case, with single spaces and "center" so spelled.
std::string reference_spelling(std::string_view cell);

/// A table, or a published model, known by its content.
std::vector<FaultRecord> read_faults(const TextFile& file, bool geographic, const Projection& project = {});

/// A water level over time. Times ascend strictly: rows are sorted, those that share a time are averaged, and those
/// without a value, or with a mark such as 9999, are left out. There is at least one.
struct Series {
  std::vector<double> times, values;
};

struct SeriesSource {
  TextFile file;
  std::string column;  ///< A name, or a number counted from 1. May be empty if only one column stands beside time.
  std::string units;   ///< Overrides the header; metres if neither says.
  std::string hint;    ///< A column to take, if `column` is empty and the file has it: the gauge's name.
  Measure measure = Measure::length;

  std::optional<double> start;             ///< The date of time 0, which rows with dates need.
  std::optional<double> utc_offset;        ///< Of dates that name no zone; by default they are in UTC.
  double from = -INFINITY, to = INFINITY;  ///< Rows outside this span are left out.
  /// Subtracts the file's own prediction, or else a tide fitted to the rows within a day of the span or the run.
  /// By default that is done only to the water column of a DART buoy.
  std::optional<bool> detide;
  double end = INFINITY;  ///< Of the run.
  double mean_level = 0;  ///< What a record reads in still water, once its tide is gone.
};

[[noreturn]] void refuse_dates(const std::string& name);

/// Reads observations or a boundary's wave.
Series read_series(const SeriesSource& source);

inline constexpr std::uint64_t max_table_bytes = 256 << 20;

/// The same from a file's bytes; the path only stands in messages.
std::vector<Site> parse_sites(std::string bytes, const TextFile& file, bool geographic, const Projection& project = {});
std::vector<FaultRecord> parse_faults(std::string bytes, const TextFile& file, bool geographic,
                                      const Projection& project = {});
Series parse_series(std::string bytes, const SeriesSource& source);

}  // namespace shoal::io
