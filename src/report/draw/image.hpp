#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace shoal::report {

struct Colour {
  std::uint8_t r = 0, g = 0, b = 0, alpha = 255;
};

/// From OKLCH, a space in which equal distances look equal. Lightness is from 0 to 1, and hue is in degrees.
Colour perceptual(double lightness, double chroma, double hue);

/// Rows of pixels, the top row first.
template <class T>
struct Pixels {
  int width = 0, height = 0;
  std::vector<T> values;

  Pixels() = default;
  Pixels(int columns, int rows, T value = {}) : width(columns), height(rows), values(offset(0, rows), value) {}

  T& at(int x, int y) { return values[offset(x, y)]; }
  const T& at(int x, int y) const { return values[offset(x, y)]; }

 private:
  std::size_t offset(int x, int y) const { return static_cast<std::size_t>(y) * width + x; }
};

struct IndexedImage {
  Pixels<std::uint8_t> indices;
  std::vector<Colour> palette;  ///< Up to 256.
};

/// The bytes of a PNG file.
std::string encode_png(const IndexedImage& image);

}  // namespace shoal::report
