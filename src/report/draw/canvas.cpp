#include "report/draw/canvas.hpp"

#include <cairo-ft.h>

#include <algorithm>
#include <mutex>
#include <numbers>

#include "io/text.hpp"
#include "support/fail.hpp"
#include "support/installed.hpp"

namespace shoal::report {
namespace {

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Owned<cairo_surface_t> make_surface(cairo_format_t format, int width, int height) {
  Owned<cairo_surface_t> surface(cairo_image_surface_create(format, width, height), cairo_surface_destroy);
  if (cairo_surface_status(surface.get()) != CAIRO_STATUS_SUCCESS) throw std::bad_alloc();
  return surface;
}

/// As cairo keeps a pixel.
std::uint32_t premultiplied(Colour colour) {
  const auto scaled = [&](unsigned channel) { return (channel * colour.alpha + 127) / 255; };
  return scaled(255) << 24U | scaled(colour.r) << 16U | scaled(colour.g) << 8U | scaled(colour.b);
}

/// The wheel holds a font for a system that has none, nor even fontconfig's settings.
void add_own_font() {
  for (const std::filesystem::path& font : matches({own_package()}, {"font.ttf"})) {
    const Owned<FcConfig> empty(FcConfigCreate(), FcConfigDestroy);
    if (!Owned<FcChar8>(FcConfigGetFilename(empty.get(), nullptr), FcStrFree)) FcConfigSetCurrent(empty.get());
    FcConfigAppFontAddFile(nullptr, reinterpret_cast<const FcChar8*>(font.c_str()));
  }
}

}  // namespace

Canvas::Canvas(int width, int height)
    : cairo_(cairo_create(make_surface(CAIRO_FORMAT_RGB24, width, height).get()), cairo_destroy) {
  static std::once_flag fonts;
  std::call_once(fonts, add_own_font);
  cairo_set_line_cap(cairo_.get(), CAIRO_LINE_CAP_ROUND);
  cairo_set_line_join(cairo_.get(), CAIRO_LINE_JOIN_ROUND);
  fill(0, 0, width, height, {255, 255, 255});
}

int Canvas::width() const { return cairo_image_surface_get_width(cairo_get_target(cairo_.get())); }

std::string Canvas::png() const {
  std::string bytes;
  const auto append = [](void* to, const unsigned char* data, unsigned size) {
    static_cast<std::string*>(to)->append(reinterpret_cast<const char*>(data), size);
    return CAIRO_STATUS_SUCCESS;
  };
  const cairo_status_t written = cairo_surface_write_to_png_stream(cairo_get_target(cairo_.get()), append, &bytes);
  for (const cairo_status_t status : {cairo_status(cairo_.get()), written}) {
    if (status != CAIRO_STATUS_SUCCESS) fail("cairo could not draw the picture: {}", cairo_status_to_string(status));
  }
  return bytes;
}

void Canvas::set_colour(Colour colour) {
  cairo_set_source_rgba(cairo_.get(), colour.r / 255.0, colour.g / 255.0, colour.b / 255.0, colour.alpha / 255.0);
}

void Canvas::fill(int left, int top, int width, int height, Colour colour) {
  set_colour(colour);
  cairo_rectangle(cairo_.get(), left, top, width, height);
  cairo_fill(cairo_.get());
}

void Canvas::paste(const IndexedImage& image, int left, int top) {
  const auto surface = make_surface(CAIRO_FORMAT_ARGB32, image.indices.width, image.indices.height);
  // Rows of 32-bit pixels have no padding.
  std::ranges::transform(image.indices.values,
                         reinterpret_cast<std::uint32_t*>(cairo_image_surface_get_data(surface.get())),
                         [&](std::uint8_t index) { return premultiplied(image.palette[index]); });
  cairo_surface_mark_dirty(surface.get());
  cairo_set_source_surface(cairo_.get(), surface.get(), left, top);
  cairo_paint(cairo_.get());
}

void Canvas::stroke(std::span<const Stroke> strokes, double thickness, Colour colour) {
  for (const Stroke& points : strokes) {
    if (!points.empty()) cairo_move_to(cairo_.get(), points[0].x, points[0].y);
    for (const Point& point : points) cairo_line_to(cairo_.get(), point.x, point.y);
  }
  set_colour(colour);
  cairo_set_line_width(cairo_.get(), thickness);
  cairo_stroke(cairo_.get());
}

void Canvas::line(Point from, Point to, double thickness, Colour colour) {
  stroke(std::vector<Stroke>{{from, to}}, thickness, colour);
}

void Canvas::set_font(const std::string& text, double size) {
  const Owned<FcCharSet> characters(FcCharSetCreate(), FcCharSetDestroy);
  for (std::string_view rest = text; !rest.empty();) FcCharSetAddChar(characters.get(), io::take_character(rest));
  const Owned<FcPattern> wanted(
      FcPatternBuild(nullptr, FC_FAMILY, FcTypeString, "sans-serif", FC_SCALABLE, FcTypeBool, FcTrue, FC_COLOR,
                     FcTypeBool, FcFalse, FC_CHARSET, FcTypeCharSet, characters.get(), nullptr),
      FcPatternDestroy);
  const Owned<cairo_font_face_t> face(cairo_ft_font_face_create_for_pattern(wanted.get()), cairo_font_face_destroy);
  cairo_set_font_face(cairo_.get(), face.get());
  cairo_set_font_size(cairo_.get(), size);
}

double Canvas::text_width(const std::string& text, double size) {
  set_font(text, size);
  cairo_text_extents_t extents;
  cairo_text_extents(cairo_.get(), io::printable(text).c_str(), &extents);
  return extents.x_advance;
}

void Canvas::text(Point at, const std::string& text, const TextStyle& style) {
  constexpr double capital_height = 0.72, halo_width = 0.35;  // Of the font's size.
  cairo_t* const cairo = cairo_.get();
  const double length = text_width(text, style.size);
  cairo_save(cairo);
  cairo_translate(cairo, at.x, at.y);
  if (style.upward) cairo_rotate(cairo, -std::numbers::pi / 2);
  cairo_move_to(cairo, -style.align * length, capital_height / 2 * style.size);
  cairo_text_path(cairo, io::printable(text).c_str());
  if (style.halo) {
    set_colour({255, 255, 255, 235});
    cairo_set_line_width(cairo, halo_width * style.size);
    cairo_stroke_preserve(cairo);
  }
  set_colour(style.colour);
  cairo_fill(cairo);
  cairo_restore(cairo);
}

}  // namespace shoal::report
