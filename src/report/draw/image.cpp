#include "report/draw/image.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>
#include <new>
#include <numbers>

namespace shoal::report {
namespace {

std::uint8_t to_srgb(double linear) {
  linear = std::clamp(linear, 0.0, 1.0);
  return std::lround(255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055));
}

}  // namespace

Colour perceptual(double lightness, double chroma, double hue) {
  // The coefficients are those of Björn Ottosson's Oklab.
  const double a = chroma * std::cos(hue * std::numbers::pi / 180), b = chroma * std::sin(hue * std::numbers::pi / 180);
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return {to_srgb(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          to_srgb(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          to_srgb(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

std::string encode_png(const IndexedImage& image) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.indices.width),
                .height = static_cast<png_uint_32>(image.indices.height),
                .format = PNG_FORMAT_RGBA_COLORMAP,
                .flags = PNG_IMAGE_FLAG_FAST,
                .colormap_entries = static_cast<png_uint_32>(image.palette.size())};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, '\0');
  if (!png_image_write_to_memory(&png, bytes.data(), &size, 0, image.indices.values.data(), 0, image.palette.data()))
    throw std::bad_alloc();
  bytes.resize(size);
  return bytes;
}

}  // namespace shoal::report
