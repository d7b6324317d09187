
#include <algorithm>
#include <cmath>
#include <utility>

#include "io/label.hpp"
#include "io/netcdf_library.hpp"
#include "io/raster/cf.hpp"
#include "io/raster/raster_formats.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

constexpr std::size_t max_axis_length = 1 << 24;

bool is_numeric(const NetcdfVariable& variable) { return variable.type != NC_CHAR && variable.type < NC_STRING; }

/// The variable that gives positions along a dimension: its namesake, or else one that says it is a position.
const NetcdfVariable* positions_along(const Netcdf& file, int dimension) {
  const NetcdfVariable* found = nullptr;
  for (const NetcdfVariable& variable : file.variables()) {
    if (variable.dimensions != std::vector{dimension} || !is_numeric(variable)) continue;
    if (file.is_coordinate(variable)) return &variable;
    if (!found && direction_of(file, variable).axis) found = &variable;
  }
  return found;
}

/// Which dimensions of a variable are x and y: those that say so, or else the last two.
std::optional<std::pair<std::size_t, std::size_t>> find_plane(const Netcdf& file, const NetcdfVariable& variable) {
  const std::size_t rank = variable.dimensions.size();
  if (rank < 2 || !is_numeric(variable)) return std::nullopt;
  std::optional<std::size_t> x, y;
  for (std::size_t k = 0; k < rank; ++k) {
    const NetcdfVariable* positions = positions_along(file, variable.dimensions[k]);
    const char axis = positions ? direction_of(file, *positions).axis : '\0';
    if (axis == 'X') x = k;
    if (axis == 'Y') y = k;
  }
  if (x && y) return std::pair(*x, *y);
  const auto is_spatial = [&](std::size_t k) {
    const NetcdfVariable* positions = positions_along(file, variable.dimensions[k]);
    return positions && file.text(positions->id, "units").find(" since ") == std::string::npos;
  };
  if (!is_spatial(rank - 1) || !is_spatial(rank - 2)) return std::nullopt;
  return x == rank - 2 || y == rank - 1 ? std::pair(rank - 2, rank - 1) : std::pair(rank - 1, rank - 2);
}

const NetcdfVariable& choose_variable(const Netcdf& file, const std::string& wanted) {
  std::vector<std::string> grids, heights;
  for (const NetcdfVariable& variable : file.variables()) {
    if (!find_plane(file, variable)) continue;
    grids.push_back(variable.name);
    if (meanings::height.fits(variable.name)) heights.push_back(variable.name);
  }
  if (grids.empty()) refuse_curvilinear(file);
  if (!wanted.empty()) {
    if (std::ranges::count(grids, wanted)) return *file.find(wanted);
    fail("{}: it has no grid {}; choose among {}", file.name(), quote(wanted), quote_all(grids));
  }
  if (grids.size() == 1) return *file.find(grids.front());
  if (heights.size() == 1) return *file.find(heights.front());
  fail("{}: it has several grids, {}; choose one with `variable`", file.name(), quote_all(grids));
}

struct StoredAxis {
  Axis axis;
  bool descending = false;
  std::size_t dimension = 0;  ///< Which of the variable's.

  /// Where a run of samples starts in the file.
  std::size_t start(std::int64_t first, std::int64_t count) const {
    return descending ? axis.count - first - count : first;
  }
};

StoredAxis read_axis(const Netcdf& file, const NetcdfVariable& variable, std::size_t dimension) {
  const std::size_t length = variable.shape[dimension];
  if (length == 0 || length > max_axis_length) {
    fail("{}: {} has {} positions, and needs from 1 to {}", file.name(), quote(variable.name), length, max_axis_length);
  }
  const NetcdfVariable& source = *positions_along(file, variable.dimensions[dimension]);
  std::vector<double> positions = file.read(source);
  const double rounding =
      source.type == NC_FLOAT ? 2.4e-7 * std::max(std::abs(positions.front()), std::abs(positions.back())) : 0;
  if (const Direction direction = direction_of(file, source); direction.axis == 'X' && direction.angle && length > 2) {
    for (std::size_t i = 1; i < length; ++i) positions[i] -= 360 * std::round((positions[i] - positions[i - 1]) / 360);
  }
  const bool descending = positions.back() < positions.front();
  if (descending) std::ranges::reverse(positions);
  Axis axis{positions.front(), 1, std::ssize(positions)};
  if (length > 1) axis.step = (positions.back() - positions.front()) / static_cast<double>(length - 1);
  for (std::int64_t i = 0; i < axis.count; ++i) {
    if (axis.step > 0 && std::abs(positions[i] - axis.at(i)) <= 0.05 * axis.step + rounding) continue;
    fail(
        "{}: {} is not evenly spaced: it has {:.8g} where {:.8g} is expected; resample the file, for example with "
        "cdo remapbil",
        file.name(), quote(source.name), positions[i], axis.at(i));
  }
  return {axis, descending, dimension};
}

/// Rows are read a band at a time, so a row of compressed chunks must stay in memory between bands.
void widen_chunk_cache(const Netcdf& file, const NetcdfVariable& variable) {
  const auto lock = lock_netcdf();
  NETCDF(nc_set_var_chunk_cache)
  (file.id(), variable.id, 256 << 20, 4999, 0.75F);  // Fails harmlessly on a classic file.
}

/// A variable over coordinate variables, as COARDS and CF have it. Other dimensions are taken at their first index, but
/// a window may choose a time.
class GriddedRaster : public Raster {
 public:
  GriddedRaster(std::unique_ptr<Netcdf> file, const std::string& wanted)
      : file_(std::move(file)), variable_(choose_variable(*file_, wanted)) {
    const auto [x, y] = *find_plane(*file_, variable_);
    x_ = read_axis(*file_, variable_, x);
    y_ = read_axis(*file_, variable_, y);
    Lattice& lattice = header_.lattice = {x_.axis, y_.axis};
    describe_axes(*file_, *positions_along(*file_, variable_.dimensions[x]),
                  *positions_along(*file_, variable_.dimensions[y]), header_);
    if (lattice.y.count == 1) lattice.y.step = lattice.x.step;
    if (lattice.x.count == 1) lattice.x.step = lattice.y.step;
    header_.format = "NetCDF";
    describe_values(*file_, variable_, header_);
    find_layers();
    widen_chunk_cache(*file_, variable_);
  }

  std::vector<double> read(const Window& window) const override {
    std::vector<std::size_t> start(variable_.shape.size(), 0), count(variable_.shape.size(), 1);
    start[x_.dimension] = x_.start(window.column, window.columns);
    start[y_.dimension] = y_.start(window.row, window.rows);
    if (!header_.times.empty()) start[time_] = window.layer;
    count[x_.dimension] = window.columns;
    count[y_.dimension] = window.rows;
    std::vector<double> values = file_->read(variable_, start, count);
    if (x_.dimension < y_.dimension) {
      const std::vector<double> by_column = values;
      for (std::int64_t k = 0; k < std::ssize(values); ++k) {
        values[k] = by_column[k % window.columns * window.rows + k / window.columns];
      }
    }
    if (x_.descending) std::ranges::reverse(values);  // This also flips the rows.
    if (x_.descending != y_.descending) flip_rows(values, window.columns);
    return values;
  }

 private:
  void find_layers() {
    for (std::size_t k = 0; k < variable_.shape.size(); ++k) {
      if (k == x_.dimension || k == y_.dimension || variable_.shape[k] < 2) continue;
      header_.layers =
          std::min<std::int64_t>(header_.layers, max_axis_length) * std::min(variable_.shape[k], max_axis_length);
      time_ = k;
    }
    const NetcdfVariable* times = header_.layers > 1 ? positions_along(*file_, variable_.dimensions[time_]) : nullptr;
    if (!times || std::cmp_not_equal(times->shape[0], header_.layers)) return;
    const std::string units = file_->text(times->id, "units");
    const std::size_t since = units.find(" since ");
    const auto factor = unit_factor(units.substr(0, since), Measure::time);
    if (!factor) return;
    header_.times = file_->read(*times);
    const double origin = since == std::string::npos ? 0 : header_.times.front();
    for (double& time : header_.times) time = (time - origin) * *factor;
  }

  std::unique_ptr<Netcdf> file_;
  const NetcdfVariable& variable_;
  StoredAxis x_, y_;
  std::size_t time_ = 0;  // Which of the variable's dimensions.
};

/// The layout of GMT 3 and of GEBCO's "1D" files: ranges and spacings, and one long variable, north row first.
class FlatRaster : public Raster {
 public:
  static bool describes(const Netcdf& file) {
    const auto is_pair = [&](const char* name) {
      return file.find(name) && file.find(name)->shape == std::vector<std::size_t>{2};
    };
    return is_pair("x_range") && is_pair("y_range") && is_pair("dimension") && file.find("z") &&
           file.find("z")->shape.size() == 1;
  }

  explicit FlatRaster(std::unique_ptr<Netcdf> file) : file_(std::move(file)), variable_(*file_->find("z")) {
    const std::vector<double> counts = file_->read(*file_->find("dimension"));
    if (!(counts[0] >= 2 && counts[1] >= 2) || counts[0] * counts[1] != static_cast<double>(variable_.shape[0])) {
      fail("{}: it has {} values for a grid of {} by {}", file_->name(), variable_.shape[0], counts[0], counts[1]);
    }
    header_.lattice = {axis("x_range", counts[0]), axis("y_range", counts[1])};
    describe_axes(*file_, *file_->find("x_range"), *file_->find("y_range"), header_);
    header_.format = "NetCDF (GMT 3)";
    describe_values(*file_, variable_, header_);
  }

  std::vector<double> read(const Window& window) const override {
    const Lattice& lattice = header_.lattice;
    std::vector<double> values;
    for (std::int64_t row = window.row; row < window.row + window.rows; ++row) {
      const auto start = static_cast<std::size_t>((lattice.y.count - 1 - row) * lattice.x.count + window.column);
      const std::vector<double> line = file_->read(variable_, {start}, {static_cast<std::size_t>(window.columns)});
      values.insert(values.end(), line.begin(), line.end());
    }
    return values;
  }

 private:
  Axis axis(const char* name, double count) const {
    const std::vector<double> range = file_->read(*file_->find(name));
    const bool pixels = file_->number(variable_.id, "node_offset").value_or(0) == 1;
    const double step = (range[1] - range[0]) / (pixels ? count : count - 1);
    if (!(step > 0)) fail("{}: {} is {} to {}, and must ascend", file_->name(), name, range[0], range[1]);
    return {range[0] + (pixels ? step / 2 : 0), step, static_cast<std::int64_t>(count)};
  }

  std::unique_ptr<Netcdf> file_;
  const NetcdfVariable& variable_;
};

}  // namespace

std::unique_ptr<Raster> open_netcdf_raster(const std::filesystem::path& file, const std::string& variable) {
  auto netcdf = std::make_unique<Netcdf>(file);
  if (FlatRaster::describes(*netcdf) && (variable.empty() || variable == "z")) {
    return std::make_unique<FlatRaster>(std::move(netcdf));
  }
  return std::make_unique<GriddedRaster>(std::move(netcdf), variable);
}

}  // namespace shoal::io
