#pragma once

#include <span>
#include <string_view>

#include "report/draw/font.hpp"
#include "report/draw/image.hpp"

namespace shoal::io {

struct TextStyle {
  double size = 15;  ///< The height of capitals.
  Colour colour;
  double align = 0;  ///< 0 starts at the point, 0.5 centres on it and 1 ends there.
  double weight = 0.125;
  bool upward = false;
  bool halo = false;  ///< A white rim, for text over a map.
};

/// Smooth drawing on an opaque image. Positions are in pixels from the top left corner.
class Canvas {
 public:
  Canvas(int width, int height) : pixels_(width, height, {255, 255, 255}) {}

  const Pixels<Colour>& pixels() const { return pixels_; }

  void fill(int left, int top, int width, int height, Colour colour);
  void paste(const IndexedImage& image, int left, int top);
  /// With a round pen, so that a stroke of one point is a disc.
  void stroke(std::span<const Stroke> strokes, double thickness, Colour colour);
  void line(Point from, Point to, double thickness, Colour colour);
  /// `at` is halfway up the capitals.
  void text(Point at, std::string_view text, const TextStyle& style);

 private:
  void blend(int x, int y, Colour colour, double coverage);

  Pixels<Colour> pixels_;
};

}  // namespace shoal::io
