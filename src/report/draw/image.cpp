#include "report/draw/image.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csetjmp>
#include <new>
#include <numbers>

namespace shoal::io {
namespace {

std::uint8_t to_srgb(double linear) {
  linear = std::clamp(linear, 0.0, 1.0);
  return std::lround(255 * (linear < 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055));
}

/// libpng leaves by longjmp when it fails, so nothing here may need a destructor.
bool write_rows(png_structp png, png_infop info, int width, int height, const std::uint8_t* pixels,
                const std::vector<Colour>& palette) {
  if (setjmp(png_jmpbuf(png))) return false;
  const bool indexed = !palette.empty();
  png_set_IHDR(png, info, width, height, 8, indexed ? PNG_COLOR_TYPE_PALETTE : PNG_COLOR_TYPE_RGB, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  std::array<png_color, 256> colours{};
  std::array<png_byte, 256> alphas{};
  for (std::size_t i = 0; i < palette.size(); ++i) {
    colours[i] = {palette[i].r, palette[i].g, palette[i].b};
    alphas[i] = palette[i].alpha;
  }
  if (indexed) {
    png_set_PLTE(png, info, colours.data(), static_cast<int>(palette.size()));
    png_set_tRNS(png, info, alphas.data(), static_cast<int>(palette.size()), nullptr);
  }
  // One cheap filter and light compression: the defaults take several times as long for a slightly smaller file.
  png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
  png_set_compression_level(png, 2);
  png_write_info(png, info);
  if (!indexed) png_set_filler(png, 0, PNG_FILLER_AFTER);
  const std::size_t pitch = width * (indexed ? 1 : sizeof(Colour));
  for (int y = 0; y < height; ++y) png_write_row(png, pixels + y * pitch);
  png_write_end(png, nullptr);
  return true;
}

std::string encode(int width, int height, const std::uint8_t* pixels, const std::vector<Colour>& palette) {
  std::string bytes;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  const auto append = [](png_structp from, png_bytep data, std::size_t size) {
    static_cast<std::string*>(png_get_io_ptr(from))->append(reinterpret_cast<const char*>(data), size);
  };
  png_set_write_fn(png, &bytes, append, [](png_structp) {});
  const bool written = info && write_rows(png, info, width, height, pixels, palette);
  png_destroy_write_struct(&png, &info);
  if (!written) throw std::bad_alloc();
  return bytes;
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

std::string encode_png(const Pixels<Colour>& image) {
  return encode(image.width, image.height, reinterpret_cast<const std::uint8_t*>(image.values.data()), {});
}

std::string encode_png(const IndexedImage& image) {
  return encode(image.indices.width, image.indices.height, image.indices.values.data(), image.palette);
}

}  // namespace shoal::io
