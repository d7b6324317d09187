#include "report/scene_reader.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <numbers>

#include "io/netcdf_library.hpp"
#include "support/fail.hpp"

namespace shoal::report {
namespace {

/// The cells, of `cells`, that pixel `k` of `pixels` stands for: all of them, or just the middle one.
std::pair<std::int64_t, std::int64_t> cells_of(int k, int pixels, std::int64_t cells, bool all) {
  const std::int64_t first = k * cells / pixels, end = (k + 1) * cells / pixels, middle = (first + end) / 2;
  return all ? std::pair(first, end) : std::pair(middle, middle + 1);
}

}  // namespace

SceneReader::SceneReader(const Scene& scene)
    : scene_(scene),
      file_(scene.fields),
      x_(find_direction(scene.axes.substr(0, 1)).value()),
      y_(find_direction(scene.axes.substr(1))) {
  if (const io::NetcdfVariable* time = file_.find("time")) times_ = file_.read(*time);
}

std::optional<SceneReader::Direction> SceneReader::find_direction(const std::string& axis) const {
  if (axis.empty()) return std::nullopt;
  for (const io::NetcdfVariable& variable : file_.variables()) {
    if (variable.shape.size() != 1 || file_.text(variable.id, "axis") != axis) continue;
    const std::vector<double> centres = file_.read(variable);
    io::Axis cells{centres.at(0), 1, std::ssize(centres)};
    if (cells.count > 1) cells.step = (centres.back() - centres.front()) / static_cast<double>(cells.count - 1);
    Direction direction{cells, variable.name, file_.text(variable.id, "units"), variable.dimensions[0]};
    for (std::size_t even = 0, own = 0; even < centres.size(); ++even) {
      const double position = cells.first + cells.step * static_cast<double>(even);
      while (own + 1 < centres.size() && std::abs(centres[own + 1] - position) <= std::abs(centres[own] - position))
        ++own;
      direction.nearest.push_back(own);
    }
    return direction;
  }
  return std::nullopt;
}

ChartAxis SceneReader::Direction::chart(int ticks) const {
  return position_axis(cells.first - cells.step / 2, cells.last() + cells.step / 2, name, units, ticks);
}

Size SceneReader::fit(Size room) const {
  const ChartAxis x = x_axis(1), y = y_axis(1);
  double aspect = (x.high - x.low) / (y.high - y.low);
  if (x_.units == "degrees_east") aspect *= std::cos((y.low + y.high) / 2 * std::numbers::pi / 180);
  aspect = std::clamp(aspect, 0.4, 4.0);  // A channel is widened until it can be seen.
  const double width = std::min<double>(room.width, room.height * aspect);
  return {static_cast<int>(width), static_cast<int>(width / aspect)};
}

std::vector<io::Site> SceneReader::gauges() const {
  const io::NetcdfVariable *names = file_.find("gauge_name"), *x = file_.find("gauge_x"), *y = file_.find("gauge_y");
  if (!names || !x) return {};
  const std::size_t count = names->shape.at(0), length = names->shape.at(1);
  std::string text(count * length, '\0');
  if (const auto lock = io::lock_netcdf(); NETCDF(nc_get_var_text)(file_.id(), names->id, text.data()) != NC_NOERR) {
    fail("{}: can't read the names of its gauges", file_.name());
  }
  const std::vector<double> xs = file_.read(*x), ys = y ? file_.read(*y) : xs;
  const ChartAxis across = x_axis(1), up = is_map() ? y_axis(1) : across;
  std::vector<io::Site> sites(count);
  for (std::size_t k = 0; k < count; ++k) {
    const std::string padded = text.substr(k * length, length);
    const double turns = x_.units == "degrees_east" ? std::round(((across.low + across.high) / 2 - xs[k]) / 360) : 0;
    sites[k] = {padded.substr(0, padded.find('\0')), across.position(xs[k] + 360 * turns), up.position(ys[k])};
  }
  return sites;
}

std::vector<Outline> SceneReader::nests() const {
  std::vector<Outline> outlines = scene_.nests;
  for (Outline& nest : outlines) {
    for (double& edge : nest.x) edge = x_axis(1).position(edge);
    for (double& edge : nest.y) edge = is_map() ? y_axis(1).position(edge) : 0;
    if (!is_map()) nest.y[1] = 1;
  }
  return outlines;
}

const io::NetcdfVariable& SceneReader::variable(const Layer& layer) const {
  const io::NetcdfVariable* found = file_.find(layer.variable);
  const std::vector<int> plane = y_ ? std::vector{y_->dimension, x_.dimension} : std::vector{x_.dimension};
  if (!found || found->dimensions.size() < plane.size() || found->dimensions.size() > plane.size() + 1 ||
      !std::equal(plane.rbegin(), plane.rend(), found->dimensions.rbegin())) {
    fail("{}: it has no map or profile called {}", file_.name(), layer.variable);
  }
  return *found;
}

std::string SceneReader::name(const Layer& layer) const {
  const std::string long_name = file_.text(variable(layer).id, "long_name");
  return axis_label(long_name.empty() ? layer.variable : long_name, "");
}

std::string SceneReader::units(const Layer& layer) const {
  return file_.text(variable(layer).id, "units") +
         (layer.surface && is_map() && scene_.sea_level != 0 ? " above sea level" : "");
}

bool SceneReader::over_time(const Layer& layer) const { return variable(layer).shape.size() > (is_map() ? 2 : 1); }

std::vector<double> SceneReader::read_row(const Layer& layer, std::size_t record, std::int64_t row) const {
  std::vector<std::size_t> start;
  if (over_time(layer)) start.push_back(record);
  if (is_map()) start.push_back(y_->nearest[row]);
  std::vector<std::size_t> count(start.size(), 1);
  start.push_back(0);
  count.push_back(x_.cells.count);
  const std::vector<double> stored = file_.read(variable(layer), start, count);
  std::vector<double> values(stored.size());
  std::ranges::transform(x_.nearest, values.begin(), [&](std::size_t cell) { return stored[cell]; });
  return values;
}

Pixels<float> SceneReader::read(const Layer& layer, std::size_t record, Size most) const {
  const std::int64_t nx = x_.cells.count, ny = y_ ? y_->cells.count : 1;
  Pixels<float> field(static_cast<int>(std::min<std::int64_t>(nx, most.width)),
                      static_cast<int>(std::min<std::int64_t>(ny, most.height)), NAN);
  if (over_time(layer) && record >= times_.size()) return field;
  const bool peaks = layer.scale == Scale::magnitude && !over_time(layer), is_ground = layer.variable == scene_.ground;
  const double datum = is_map() && layer.surface ? scene_.sea_level : 0;
  // As a layer of a map, the ground colours the sea and leaves the land to its shading.
  const double ceiling = is_map() && is_ground && !layer.surface ? scene_.sea_level : FLT_MAX;
  std::vector<std::pair<std::int64_t, std::int64_t>> columns(field.width);
  for (int x = 0; x < field.width; ++x) columns[x] = cells_of(x, field.width, nx, peaks);
  for (int y = 0; y < field.height; ++y) {
    const auto [first_row, end_row] = cells_of(field.height - 1 - y, field.height, ny, peaks);
    for (std::int64_t row = first_row; row < end_row; ++row) {
      const std::vector<double> values = read_row(layer, record, row);
      for (int x = 0; x < field.width; ++x) {
        for (std::int64_t i = columns[x].first; i < columns[x].second; ++i) {
          const bool shown = values[i] < ceiling && values[i] > -FLT_MAX;
          if (shown && !(values[i] - datum <= field.at(x, y))) field.at(x, y) = static_cast<float>(values[i] - datum);
        }
      }
    }
  }
  return field;
}

Pixels<float> SceneReader::read_ground(Size most) const {
  if (scene_.ground.empty()) return {1, 1, NAN};
  return read({scene_.ground, Scale::linear, true}, 0, most);
}

ChartAxis profile_axis(const SceneReader& reader, const Layer& layer, const std::vector<Pixels<float>>& frames,
                       const Pixels<float>& ground) {
  const auto widen = [](std::pair<float, float> range, const Pixels<float>& field) {
    for (const float value : field.values) range = {std::min(range.first, value), std::max(range.second, value)};
    return range;
  };
  std::pair<float, float> range(INFINITY, -INFINITY);
  for (const Pixels<float>& frame : frames) range = widen(range, frame);
  if (const auto both = widen(range, ground);
      layer.surface && both.second - both.first <= 4 * (range.second - range.first)) {
    range = both;
  }
  return value_axis(range.first, range.second, reader.name(layer), reader.units(layer), 6);
}

}  // namespace shoal::report
