// The roofline: speed against operations for each byte, under the ceilings that bandwidth and arithmetic set.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "measure/explain/diagnosis.hpp"
#include "support/readable.hpp"

namespace shoal::measure {
namespace {

constexpr int width = 820, height = 500, left = 70, right = 610, top = 44, bottom = 444;
constexpr std::size_t most_points = 10;
constexpr double least_share = 0.02;  // Of the time.

/// Whole decades, laid from one pixel to another.
struct LogAxis {
  double low, high;
  int from, to;

  void include(double value) {
    low = std::min(low, std::pow(10, std::floor(std::log10(value))));
    high = std::max(high, std::pow(10, std::ceil(std::log10(value * 1.2))));
  }
  [[nodiscard]] double operator()(double value) const {
    return from + (to - from) * std::log(value / low) / std::log(high / low);
  }
  [[nodiscard]] int decades() const { return static_cast<int>(std::lround(std::log10(high / low))); }
};

struct Point {
  std::string mark, name;
  double intensity, rate;
  const char* colour = "#c4421a";
};

std::string line(double x1, double y1, double x2, double y2, const char* kind) {
  return fmt::format("<line class=\"{}\" x1=\"{:.1f}\" y1=\"{:.1f}\" x2=\"{:.1f}\" y2=\"{:.1f}\"/>\n", kind, x1, y1, x2,
                     y2);
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '<' ? "&lt;" : c == '&' ? "&amp;" : std::string{c};
  return escaped;
}

std::string label(double x, double y, std::string_view text, const char* anchor, double degrees = 0) {
  return fmt::format("<text transform=\"translate({:.1f} {:.1f}) rotate({:.1f})\" text-anchor=\"{}\">{}</text>\n", x, y,
                     degrees, anchor, xml_text(text));
}

std::string grid(const LogAxis& x, const LogAxis& y) {
  std::string svg;
  for (int decade = 0; decade <= x.decades(); ++decade) {
    const double value = x.low * std::pow(10, decade);
    svg += line(x(value), top, x(value), bottom, "grid") +
           label(x(value), bottom + 18, fmt::format("{:g}", value), "middle");
  }
  for (int decade = 0; decade <= y.decades(); ++decade) {
    const double value = y.low * std::pow(10, decade);
    svg += line(left, y(value), right, y(value), "grid") +
           label(left - 6, y(value) + 4, fmt::format("{:g}", value / 1e9), "end");
  }
  return svg + label((left + right) / 2.0, bottom + 40, "operations for each byte", "middle") +
         label(16, (top + bottom) / 2.0, "Gop/s", "middle", -90);
}

std::string roofs(const Limits& limits, const LogAxis& x, const LogAxis& y) {
  std::string svg;
  double widest = 0;
  for (const Level& level : limits.levels) {
    widest = std::max(widest, level.bandwidth);
    const double x1 = x(x.low), y1 = y(x.low * level.bandwidth);
    const double x2 = x(limits.float_rate / level.bandwidth), y2 = y(limits.float_rate);
    // Neighbouring roofs may nearly coincide, so their labels are staggered.
    const double along =
        std::min(0.7, (10 + 80 * static_cast<double>(&level - limits.levels.data())) / std::max(x2 - x1, 1.0));
    svg += line(x1, y1, x2, y2, "roof") + label(std::lerp(x1, x2, along), std::lerp(y1, y2, along) - 4,
                                                fmt::format("{} {}/s", level.name, readable_bytes(level.bandwidth)),
                                                "start", std::atan2(y2 - y1, x2 - x1) * 180 / M_PI);
  }
  for (const auto& [name, rate] : {std::pair("float", limits.float_rate), std::pair("double", limits.double_rate)}) {
    if (rate <= 0) continue;
    svg += line(x(std::max(rate / widest, x.low)), y(rate), right, y(rate), "roof") +
           label(right - 4, y(rate) - 4, fmt::format("{} {:.0f} Gop/s", name, rate / 1e9), "end");
  }
  return svg;
}

/// The device of the longest kernel, with its kernels that do arithmetic, and the program as a whole.
std::string plot(const Diagnosis& diagnosis) {
  const Findings& run = diagnosis.findings;
  const std::size_t which = run.kernels.empty() ? 0 : run.kernels[0].machine;
  const Limits& limits = run.machines[which].limits;
  std::vector<Point> points;
  for (std::size_t at = 0; at < run.kernels.size() && points.size() < most_points; ++at) {
    const Counts& counts = run.kernels[at].counts;
    if (run.kernels[at].machine != which || counts.operations <= 0 || counts.bytes() <= 0) continue;
    const double share = run.kernels[at].seconds / run.timing.median_seconds;
    if (at > 0 && share < least_share) break;
    points.push_back({std::to_string(at + 1), fmt::format("{:.20}, {:.0f}%", run.kernels[at].name, 100 * share),
                      counts.operations / counts.bytes(), counts.operations / diagnosis.kernels[at].seconds});
  }
  if (run.floor && run.floor->counts.operations > 0) {
    const Counts& needed = run.floor->counts;
    points.push_back({"P", "what the program needs", needed.operations / std::max(needed.bytes(), 1.0),
                      needed.operations / run.timing.median_seconds, "#222"});
  }
  LogAxis x{0.01, 100, left, right}, y{1e30, 0, bottom, top};
  for (const Point& point : points) {
    x.include(point.intensity);
    y.include(point.rate);
  }
  for (const Level& level : limits.levels) x.include(limits.float_rate / level.bandwidth);
  for (const Level& level : limits.levels) y.include(x.low * level.bandwidth);
  y.include(limits.float_rate);

  std::string svg = label(left, 26, run.machines[which].target.hardware, "start") + grid(x, y) + roofs(limits, x, y);
  for (std::size_t at = 0; at < points.size(); ++at) {
    const double across = x(points[at].intensity), down = y(points[at].rate);
    svg +=
        fmt::format("<circle cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"4.5\" fill=\"{}\"/>\n", across, down, points[at].colour) +
        label(across + 7, down + 12, points[at].mark, "start") +
        label(right + 14, top + 12 + 18 * static_cast<double>(at),
              fmt::format("{} {:.28}", points[at].mark, points[at].name), "start");
  }
  return svg;
}

}  // namespace

std::string roofline_of(const Diagnosis& diagnosis) {
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"sans-serif\" font-size=\"12\">\n"
      "<style>.grid {{stroke: #ddd}} .roof {{stroke: #1f5f8b; stroke-width: 1.5}}</style>\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"white\"/>\n{2}</svg>\n",
      width, height,
      diagnosis.findings.machines.empty() ? label(left, top, diagnosis.whole.verdict, "start") : plot(diagnosis));
}

}  // namespace shoal::measure
