#pragma once

#include <cairo.h>

#include <memory>
#include <span>
#include <string>

#include "report/draw/image.hpp"

namespace shoal::report {

struct Point {
  double x = 0, y = 0;
};
using Stroke = std::vector<Point>;

struct TextStyle {
  double size = 20;  ///< Of the font, in pixels.
  Colour colour;
  double align = 0;  ///< 0 starts at the point, 0.5 centres on it and 1 ends there.
  bool upward = false;
  bool halo = false;  ///< A white outline, for text over a map.
};

/// Smooth drawing on an opaque image. Positions are in pixels from the top left corner.
class Canvas {
 public:
  Canvas(int width, int height);

  int width() const;
  /// The bytes of a PNG file.
  std::string png() const;

  void fill(int left, int top, int width, int height, Colour colour);
  void paste(const IndexedImage& image, int left, int top);
  /// With a round pen, so that a stroke of one point is a disc.
  void stroke(std::span<const Stroke> strokes, double thickness, Colour colour);
  void line(Point from, Point to, double thickness, Colour colour);
  /// In the system's sans-serif font, or in another that has more of the characters. `at` is halfway up the capitals.
  void text(Point at, const std::string& text, const TextStyle& style);
  double text_width(const std::string& text, double size);

 private:
  void set_colour(Colour colour);
  void set_font(const std::string& text, double size);

  std::unique_ptr<cairo_t, void (*)(cairo_t*)> cairo_;
};

}  // namespace shoal::report
