// All that needs thought (scales, ticks, thinning) is done here. The page's script only draws what it is given.

#include "report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "io/file.hpp"
#include "io/output/series_file.hpp"
#include "io/text.hpp"
#include "report/draw/colour_scale.hpp"
#include "report/draw/map.hpp"
#include "report/page/sources.hpp"
#include "report/scene_reader.hpp"

namespace shoal::report {
namespace {

using Json = nlohmann::json;

// These bound the size of the page.
constexpr Size map_room{1100, 860};
constexpr std::size_t max_frames = 100, max_plots = 200, max_nests = 32;
constexpr double max_moving_pixels = 10e6;
constexpr std::size_t max_curve_points = 3000, max_plotted_points = 200'000;

std::string data_url(const IndexedImage& image) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const std::string png = encode_png(image);
  std::string url = "data:image/png;base64,";
  for (std::size_t i = 0; i < png.size(); i += 3) {
    const std::size_t count = std::min<std::size_t>(3, png.size() - i);
    std::uint32_t bits = 0;
    for (std::size_t k = 0; k < count; ++k) bits |= static_cast<unsigned char>(png[i + k]) << (16 - 8 * k);
    for (std::size_t k = 0; k < 4; ++k) url += k <= count ? digits[bits >> (18 - 6 * k) & 63] : '=';
  }
  return url;
}

Json describe(const std::vector<Tick>& ticks) {
  Json json = Json::array();
  for (const Tick& tick : ticks) json.push_back({{"position", tick.position}, {"text", tick.text}});
  return json;
}

Json describe(const ChartAxis& axis) {
  return {{"low", axis.low}, {"high", axis.high}, {"label", axis.label}, {"ticks", describe(axis.ticks)}};
}

Json describe(const ColourScale& scale) {
  Json colours, meanings;
  for (int index = 1; index <= ColourScale::levels; ++index) {
    const Colour colour = scale.palette()[index];
    colours.push_back({colour.r, colour.g, colour.b});
    meanings.push_back(scale.describe(index));
  }
  return {{"label", scale.label()}, {"ticks", describe(scale.ticks())}, {"colours", colours},
          {"meanings", meanings},   {"openBelow", scale.open_below()},  {"openAbove", scale.open_above()}};
}

/// Where a value lies on an axis, to the precision of a screen. NaN becomes null.
double placed(const ChartAxis& axis, double value) {
  return std::round(1e4 * std::clamp(axis.position(value), 0.0, 1.0)) / 1e4;
}

Json describe_profile(const Pixels<float>& profile, const ChartAxis& axis) {
  Json json = Json::array();
  for (const float value : profile.values) json.push_back(placed(axis, value));
  return json;
}

/// Evenly spaced records, and the last.
std::vector<std::size_t> choose_records(std::size_t count) {
  std::vector<std::size_t> records;
  for (std::size_t k = 0; k + 1 < count; k += (count - 2) / max_frames + 1) records.push_back(k);
  if (count > 0) records.push_back(count - 1);
  return records;
}

class ViewBuilder {
 public:
  /// So many `views` share the page.
  ViewBuilder(const Scene& scene, const std::vector<Layer>& layers, std::size_t views)
      : reader_(scene),
        layers_(layers),
        views_(views),
        records_(choose_records(reader_.times().size())),
        size_(reader_.is_map() ? reader_.fit(map_room) : Size{1100, 480}),
        ground_(reader_.read_ground(size_)) {}

  Json build() const {
    Json view = {{"width", size_.width},
                 {"height", size_.height},
                 {"x", describe(reader_.x_axis(size_.width / 130))},
                 {"records", reader_.times().size()},
                 {"times", Json::array()},
                 {"layers", Json::array()},
                 {"gauges", Json::array()},
                 {"nests", Json::array()}};
    if (reader_.is_map()) {
      view["y"] = describe(reader_.y_axis(std::max(3, size_.height / 130)));
      view["ground"] = data_url(shade_ground(ground_, size_.width, size_.height));
      view["coast"] = data_url(trace_coast(ground_, size_.width, size_.height));
    }
    for (const std::size_t record : records_) view["times"].push_back(reader_.times()[record]);
    for (const io::Site& gauge : reader_.gauges())
      view["gauges"].push_back({{"name", gauge.name}, {"x", gauge.x}, {"y", gauge.y}});
    for (const Outline& nest : reader_.nests())
      view["nests"].push_back({{"name", nest.name}, {"x", nest.x}, {"y", nest.y}});
    for (const Layer& layer : layers_) {
      if (!reader_.over_time(layer) || !records_.empty()) view["layers"].push_back(describe_layer(layer));
    }
    return view;
  }

 private:
  /// The frames of all moving layers share one allowance of pixels.
  Size frame_size() const {
    const auto moving = std::ranges::count_if(layers_, [&](const Layer& layer) { return reader_.over_time(layer); });
    const double wanted = static_cast<double>(views_ * moving * records_.size()) * size_.width * size_.height;
    const double shrink = reader_.is_map() ? std::min(1.0, std::sqrt(max_moving_pixels / wanted)) : 1;
    return {static_cast<int>(size_.width * shrink), static_cast<int>(size_.height * shrink)};
  }

  Json describe_layer(const Layer& layer) const {
    const bool moving = reader_.over_time(layer);
    std::vector<Pixels<float>> frames;
    for (const std::size_t record : moving ? records_ : std::vector<std::size_t>{0}) {
      frames.push_back(reader_.read(layer, record, moving ? frame_size() : size_));
    }
    Json json = {{"name", reader_.name(layer)}, {"moving", moving}};
    if (reader_.is_map()) {
      const ColourScale scale(layer.scale, frames, reader_.name(layer), reader_.units(layer));
      json["scale"] = describe(scale);
      for (const Pixels<float>& frame : frames) json["frames"].push_back(data_url(scale.paint(frame)));
    } else {
      const ChartAxis axis = profile_axis(reader_, layer, frames, ground_);
      json["y"] = describe(axis);
      if (layer.surface) json["ground"] = describe_profile(ground_, axis);
      for (const Pixels<float>& frame : frames) json["frames"].push_back(describe_profile(frame, axis));
    }
    return json;
  }

  SceneReader reader_;
  const std::vector<Layer>& layers_;
  std::size_t views_;
  std::vector<std::size_t> records_;
  Size size_;
  Pixels<float> ground_;
};

/// The outermost grid first.
Json describe_views(const Report& report) {
  const auto nests = std::span(report.nests).first(std::min(report.nests.size(), max_nests));
  const auto describe_view = [&](const std::string& name, const Scene& scene, const std::vector<Layer>& layers) {
    Json view = ViewBuilder(scene, layers, 1 + nests.size()).build();
    view["name"] = name;
    view["subtitle"] = scene.subtitle;
    return view;
  };
  Json views = Json::array({describe_view("", report.scene, report.layers)});
  for (const NestScene& nest : nests) views.push_back(describe_view(nest.name, nest.scene, nest.layers));
  return views;
}

/// The part of a series within the run, thinned to about `most` points in a way that keeps every crest and trough.
io::Series thinned(const std::vector<double>& times, const std::vector<double>& values, const ChartAxis& run,
                   std::size_t most) {
  const std::size_t first = std::ranges::lower_bound(times, run.low) - times.begin();
  const std::size_t end = std::ranges::upper_bound(times, run.high) - times.begin();
  const std::size_t group = end - first <= most ? 1 : 2 * (end - first) / most + 1;
  io::Series series;
  for (std::size_t start = first; start < end; start += group) {
    std::size_t lowest = start, highest = start;
    for (std::size_t k = start; k < std::min(start + group, end); ++k) {
      if (values[k] < values[lowest] || std::isnan(values[lowest])) lowest = k;
      if (values[k] > values[highest] || std::isnan(values[highest])) highest = k;
    }
    for (const std::size_t k : {std::min(lowest, highest), std::max(lowest, highest)}) {
      if (!series.times.empty() && series.times.back() == times[k]) continue;
      series.times.push_back(times[k]);
      series.values.push_back(values[k]);
    }
  }
  return series;
}

Json describe_plot(const Report& report, const io::SeriesColumns& table, std::size_t column, const ChartAxis& run,
                   std::size_t points) {
  std::vector<std::pair<std::string, io::Series>> curves = {
      {"Shoal", thinned(table.times, table.columns[column], run, points)}};
  for (const Observation& observed : report.observations) {
    if (observed.column != table.names[column]) continue;
    curves.emplace_back(observed.label, thinned(observed.series.times, observed.series.values, run, points));
  }
  double low = INFINITY, high = -INFINITY;
  for (const auto& [label, series] : curves) {
    for (const double value : series.values) low = std::min(low, value), high = std::max(high, value);
  }
  const ChartAxis axis = value_axis(low, high, report.series_label, report.series_units, 5);
  Json plot = {{"name", table.names[column]}, {"y", describe(axis)}};
  for (const auto& [label, series] : curves) {
    Json x = Json::array(), y = Json::array();
    for (const double time : series.times) x.push_back(placed(run, time));
    for (const double value : series.values) y.push_back(placed(axis, value));
    plot["curves"].push_back({{"label", label}, {"x", std::move(x)}, {"y", std::move(y)}});
  }
  const std::vector<double>& own = table.columns[column];
  const auto peak =
      std::ranges::max_element(own, {}, [](double value) { return std::isnan(value) ? -INFINITY : value; });
  if (!std::isnan(*peak)) {
    plot["peak"] = {{"text", number_text(*peak, 3) + " " + readable_units(report.series_units)},
                    {"time", table.times[peak - own.begin()]}};
  }
  return plot;
}

Json describe_series(const Report& report) {
  const io::SeriesColumns table = report.series.empty() ? io::SeriesColumns() : io::read_series_file(report.series);
  Json json = {{"plots", Json::array()}, {"columns", table.names.size()}, {"file", report.series.filename().string()}};
  if (table.times.empty()) return json;
  const ChartAxis run = time_axis(table.times.front(), table.times.back(), 8);
  json["x"] = describe(run);
  const std::size_t plots = std::min(table.names.size(), max_plots);
  const std::size_t points = std::min(max_curve_points, max_plotted_points / (plots + report.observations.size() + 1));
  for (std::size_t k = 0; k < plots; ++k)
    json["plots"].push_back(describe_plot(report, table, k, run, std::max<std::size_t>(points, 2)));
  return json;
}

std::string escape_html(std::string_view text) {
  std::string html;
  while (!text.empty()) {
    const char32_t c = io::take_character(text);
    const bool plain =
        c < 0x7F && (c >= ' ' || c == '\n' || c == '\t' || c == '\r') && c != '<' && c != '>' && c != '&';
    html += plain ? std::string(1, static_cast<char>(c)) : fmt::format("&#{};", static_cast<std::uint32_t>(c));
  }
  return html;
}

/// JSON without any '<', so that no text in it can close the element that holds it.
std::string script_safe(const Json& json) {
  std::string safe;
  for (const char c : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    if (c == '<') {
      safe += "\\u003c";
    } else {
      safe += c;
    }
  }
  return safe;
}

/// Replaces each {{name}} of the page, in one pass, so that what is put in is never read as a name.
std::string fill_page(const std::map<std::string_view, std::string>& parts) {
  std::string html;
  std::string_view rest = page::html;
  for (std::size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
    const std::size_t close = rest.find("}}", open);
    html.append(rest.substr(0, open)).append(parts.at(rest.substr(open + 2, close - open - 2)));
    rest.remove_prefix(close + 2);
  }
  return html.append(rest);
}

Json describe_pairs(const auto& pairs) {
  Json json = Json::array();
  for (const auto& [name, value] : pairs) json.push_back({{"name", name}, {"value", value}});
  return json;
}

}  // namespace

void write_report(const std::filesystem::path& file, const Report& report) {
  const Json data = {{"version", 1},
                     {"views", describe_views(report)},
                     {"series", describe_series(report)},
                     {"facts", describe_pairs(report.facts)},
                     {"timings", describe_pairs(report.timings)},
                     {"warnings", report.warnings}};
  io::replace_file(file, fill_page({{"title", escape_html(report.scene.title)},
                                    {"subtitle", escape_html(report.scene.subtitle)},
                                    {"case", escape_html(report.case_text)},
                                    {"style", std::string(page::css)},
                                    {"data", script_safe(data)},
                                    {"script", std::string(page::js)}}));
}

}  // namespace shoal::report
