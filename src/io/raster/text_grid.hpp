#pragma once

// Rasters kept as text, and the parts of them that dtopo files share.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/raster/raster.hpp"
#include "io/table/table.hpp"
#include "io/text.hpp"

namespace shoal::io {

inline constexpr std::uint64_t max_text_grid_bytes = std::uint64_t{2} << 30;
inline constexpr std::int64_t max_text_grid_values = std::int64_t{1} << 28;

/// ESRI ASCII, GeoClaw's types 2 and 3, or gridded xyz (its type 1), from a file's bytes.
std::unique_ptr<MemoryRaster> parse_text_raster(std::string bytes, const TextFile& file, const std::string& variable);

std::unique_ptr<MemoryRaster> parse_xyz(std::string_view text, const std::string& name, const std::string& variable);

/// A header with a key and a number on each line, in either order, and the block of values below it.
class KeyedGrid {
 public:
  /// Nothing if decoded `text`, which is borrowed, has no such header.
  static std::optional<KeyedGrid> open(std::string_view text, const std::string& name);

  std::optional<double> find(const std::string& key) const;
  double number(const std::string& key) const;
  std::int64_t count(const std::string& key) const;
  bool keys_come_first() const { return keys_first_; }
  Lattice lattice() const;

  /// All the values, as `frames` grids that each have their south row first.
  std::vector<std::vector<double>> read_frames(std::int64_t frames);

 private:
  bool read_header_line(std::string_view line);
  Axis axis(char letter) const;
  std::vector<double> read_values(std::int64_t wanted);

  std::string name_;
  std::string_view rest_;
  std::int64_t line_ = 0;
  std::map<std::string, double> header_;
  bool keys_first_ = false;
  DecimalMarks marks_;
};

/// Whether two columns are angles or lengths; `none` if their headings don't say.
Measure position_measure(const Table& table, std::size_t x, std::size_t y);

/// Points that may come in any order, and may leave holes.
struct Points {
  std::vector<double> x, y, z;
};

/// The lattice that the points lie on. If there is none, an error says that they are no grid.
Lattice find_lattice(const Points& points, const std::string& name);

/// The values south row first, with NaN in the holes.
std::vector<double> arrange(const Points& points, const Lattice& lattice, const std::string& name);

}  // namespace shoal::io
