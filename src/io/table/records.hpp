#pragma once

// The tables that a case refers to. Values come back in metres, seconds and degrees, whatever units the header names.

#include <string>
#include <string_view>
#include <vector>

#include "io/text.hpp"

namespace shoal::io {

/// A named place, such as a gauge.
struct Site {
  std::string name;
  double x = 0, y = 0;
};

/// Columns name, and lon and lat if `geographic`, else x and an optional y.
std::vector<Site> read_sites(const TextFile& file, bool geographic);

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
};

/// In lower case, with single spaces and "center" so spelled.
std::string reference_spelling(std::string_view cell);

std::vector<FaultRecord> read_faults(const TextFile& file, bool geographic);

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
};

/// Reads observations or a boundary's wave.
Series read_series(const SeriesSource& source);

inline constexpr std::uint64_t max_table_bytes = 256 << 20;

/// The same from a file's bytes; the path only stands in messages.
std::vector<Site> parse_sites(std::string bytes, const TextFile& file, bool geographic);
std::vector<FaultRecord> parse_faults(std::string bytes, const TextFile& file, bool geographic);
Series parse_series(std::string bytes, const SeriesSource& source);

}  // namespace shoal::io
