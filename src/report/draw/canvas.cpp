#include "report/draw/canvas.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

namespace shoal::io {
namespace {

double distance_to_segment(Point p, Point a, Point b) {
  const double dx = b.x - a.x, dy = b.y - a.y, square = dx * dx + dy * dy;
  const double along = square > 0 ? std::clamp(((p.x - a.x) * dx + (p.y - a.y) * dy) / square, 0.0, 1.0) : 0;
  return std::hypot(p.x - a.x - along * dx, p.y - a.y - along * dy);
}

/// The pixels from `margin` before the lesser of two positions to `margin` after the greater, within the image.
std::pair<int, int> reach(double a, double b, double margin, int size) {
  const auto within = [&](double position) { return static_cast<int>(std::clamp<double>(position, 0, size)); };
  return {within(std::min(a, b) - margin), within(std::max(a, b) + margin + 1)};
}

}  // namespace

void Canvas::blend(int x, int y, Colour colour, double coverage) {
  if (x < 0 || y < 0 || x >= pixels_.width || y >= pixels_.height || colour.alpha == 0) return;
  Colour& pixel = pixels_.at(x, y);
  const int share = static_cast<int>(coverage * colour.alpha);
  const auto mix = [&](int under, int over) {
    return static_cast<std::uint8_t>((under * (255 - share) + over * share + 127) / 255);
  };
  pixel = {mix(pixel.r, colour.r), mix(pixel.g, colour.g), mix(pixel.b, colour.b)};
}

void Canvas::fill(int left, int top, int width, int height, Colour colour) {
  for (int y = top; y < top + height; ++y) {
    for (int x = left; x < left + width; ++x) blend(x, y, colour, 1);
  }
}

void Canvas::paste(const IndexedImage& image, int left, int top) {
  for (int y = 0; y < image.indices.height; ++y) {
    for (int x = 0; x < image.indices.width; ++x) blend(left + x, top + y, image.palette[image.indices.at(x, y)], 1);
  }
}

void Canvas::stroke(std::span<const Stroke> strokes, double thickness, Colour colour) {
  // Each pixel is blended once, or the joints would show.
  std::unordered_map<int, double> coverage;
  const double margin = thickness / 2 + 0.5;
  for (const Stroke& points : strokes) {
    for (std::size_t k = 0; k < points.size(); ++k) {
      const Point a = points[k > 0 ? k - 1 : 0], b = points[k];
      const auto [left, right] = reach(a.x, b.x, margin, pixels_.width);
      const auto [top, bottom] = reach(a.y, b.y, margin, pixels_.height);
      for (int y = top; y < bottom; ++y) {
        for (int x = left; x < right; ++x) {
          const double inside = margin - distance_to_segment({x + 0.5, y + 0.5}, a, b);
          if (inside <= 0) continue;
          double& covered = coverage[y * pixels_.width + x];
          covered = std::max(covered, std::min(inside, 1.0));
        }
      }
    }
  }
  for (const auto& [pixel, covered] : coverage) blend(pixel % pixels_.width, pixel / pixels_.width, colour, covered);
}

void Canvas::line(Point from, Point to, double thickness, Colour colour) {
  stroke(std::vector<Stroke>{{from, to}}, thickness, colour);
}

void Canvas::text(Point at, std::string_view text, const TextStyle& style) {
  Lettering lettering = letter(text);
  for (Stroke& points : lettering.strokes) {
    for (Point& point : points) {
      const double along = (point.x - style.align * lettering.width) * style.size, up = (point.y - 0.5) * style.size;
      point = style.upward ? Point{at.x - up, at.y - along} : Point{at.x + along, at.y - up};
    }
  }
  if (style.halo) stroke(lettering.strokes, (style.weight + 0.42) * style.size, {255, 255, 255, 235});
  stroke(lettering.strokes, style.weight * style.size, style.colour);
}

}  // namespace shoal::io
