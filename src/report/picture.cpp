#include <algorithm>
#include <cmath>

#include "io/file.hpp"
#include "report/draw/canvas.hpp"
#include "report/draw/colour_scale.hpp"
#include "report/draw/map.hpp"
#include "report/report.hpp"
#include "report/scene_reader.hpp"

namespace shoal::report {
namespace {

constexpr Colour ink{24, 30, 42}, faint_ink{88, 97, 112}, rule{226, 229, 234}, white{255, 255, 255};
constexpr Colour water{28, 100, 180}, earth{205, 198, 182};
constexpr int left_margin = 150, top_margin = 140, bottom_margin = 116, bar_margin = 210;
constexpr TextStyle tick_style{.size = 20, .colour = faint_ink}, name_style{.size = 21, .colour = ink, .halo = true};

TextStyle aligned(TextStyle style, double align) {
  style.align = align;
  return style;
}

/// A plot's rectangle on a canvas, with its title, axes and gauges.
class Figure {
 public:
  Figure(Size plot, int right_margin)
      : plot_(plot),
        canvas_(std::max(left_margin + plot.width + right_margin, 900), top_margin + plot.height + bottom_margin) {}

  std::string png() const { return canvas_.png(); }
  void paste(const IndexedImage& image) { canvas_.paste(image, left_margin, top_margin); }

  void draw_titles(const Scene& scene) {
    const double room = canvas_.width() - left_margin - 40;
    const auto fitted = [&](const std::string& text, double size) {
      return std::clamp(size * room / canvas_.text_width(text, size), 15.0, size);
    };
    canvas_.text({left_margin, scene.subtitle.empty() ? 84.0 : 58.0}, scene.title,
                 {.size = fitted(scene.title, 37), .colour = ink});
    canvas_.text({left_margin, 104}, scene.subtitle, {.size = fitted(scene.subtitle, 22), .colour = faint_ink});
  }

  void draw_grid(const ChartAxis& x, const ChartAxis& y, Colour colour) {
    for (const Tick& tick : x.ticks) canvas_.line(at(tick.position, 0), at(tick.position, 1), 1, colour);
    for (const Tick& tick : y.ticks) canvas_.line(at(0, tick.position), at(1, tick.position), 1, colour);
  }

  void draw_axes(const ChartAxis& x, const ChartAxis& y) {
    canvas_.stroke(std::vector<Stroke>{{at(0, 0), at(1, 0), at(1, 1), at(0, 1), at(0, 0)}}, 1.4, ink);
    for (const Tick& tick : x.ticks) {
      const Point foot = at(tick.position, 0);
      canvas_.line(foot, {foot.x, foot.y + 8}, 1.4, ink);
      canvas_.text({foot.x, foot.y + 29}, tick.text, aligned(tick_style, 0.5));
    }
    double widest = 0;
    for (const Tick& tick : y.ticks) {
      const Point foot = at(0, tick.position);
      canvas_.line(foot, {foot.x - 8, foot.y}, 1.4, ink);
      canvas_.text({foot.x - 17, foot.y}, tick.text, aligned(tick_style, 1));
      widest = std::max(widest, canvas_.text_width(tick.text, tick_style.size));
    }
    canvas_.text({at(0.5, 0).x, at(0.5, 0).y + 72}, x.label, {.size = 23, .colour = ink, .align = 0.5});
    canvas_.text({std::max(16.0, left_margin - 48 - widest), at(0, 0.5).y}, y.label,
                 {.size = 23, .colour = ink, .align = 0.5, .upward = true});
  }

  void draw_colour_bar(const ColourScale& scale) {
    constexpr int width = 28, tip = 22;
    const int left = left_margin + plot_.width + 36, top = top_margin + tip, height = plot_.height - 2 * tip;
    for (int y = scale.open_above() ? -tip : 0; y < height + (scale.open_below() ? tip : 0); ++y) {
      const int index = std::clamp(1 + (height - 1 - y) * ColourScale::levels / height, 1, ColourScale::levels);
      const int inset = std::max({0, -y, y - height}) * width / (2 * tip);
      canvas_.fill(left + inset, top + y, width - 2 * inset, 1, scale.palette()[index]);
    }
    const double x = left, right = left + width, y = top, bottom = top + height, middle = x + width / 2.0;
    const Point apex{middle, scale.open_above() ? y - tip : y},
        base{middle, scale.open_below() ? bottom + tip : bottom};
    canvas_.stroke(std::vector<Stroke>{{{x, y}, apex, {right, y}, {right, bottom}, base, {x, bottom}, {x, y}}}, 1.3,
                   ink);
    double widest = 0;
    for (const Tick& tick : scale.ticks()) {
      const double level = bottom - tick.position * height;
      canvas_.line({right, level}, {right + 7, level}, 1.3, ink);
      canvas_.text({right + 15, level}, tick.text, tick_style);
      widest = std::max(widest, canvas_.text_width(tick.text, tick_style.size));
    }
    canvas_.text({right + 45 + widest, y + height / 2.0}, scale.label(),
                 {.size = 23, .colour = ink, .align = 0.5, .upward = true});
  }

  void draw_nests(const std::vector<Outline>& nests) {
    for (const auto& [name, x, y] : nests) {
      const std::vector<Stroke> box{{at(x[0], y[0]), at(x[1], y[0]), at(x[1], y[1]), at(x[0], y[1]), at(x[0], y[0])}};
      canvas_.stroke(box, 4.5, white);
      canvas_.stroke(box, 1.8, ink);
      const Point corner = at(x[0], y[1]);
      canvas_.text({corner.x, corner.y - 15}, name, name_style);
    }
  }

  /// A name that would run into an earlier one is left out.
  void draw_gauges(const std::vector<io::Site>& gauges) {
    std::vector<std::pair<Point, double>> labels;  // Where each starts, and its width.
    for (const io::Site& gauge : gauges) {
      const Point place = at(gauge.x, gauge.y);
      canvas_.line(place, place, 17, ink);
      canvas_.line(place, place, 12, white);
      const double width = canvas_.text_width(gauge.name, name_style.size);
      const Point start{place.x + 18 + width > at(1, 0).x ? place.x - 18 - width : place.x + 18, place.y};
      const bool crowded = std::ranges::any_of(labels, [&](const auto& other) {
        return std::abs(other.first.y - start.y) < 24 && start.x < other.first.x + other.second &&
               other.first.x < start.x + width;
      });
      if (crowded) continue;
      labels.emplace_back(start, width);
      canvas_.text(start, gauge.name, name_style);
    }
  }

  void fill_under(const Pixels<float>& profile, const ChartAxis& y, Colour colour) {
    const Pixels<float> columns = resize(profile, plot_.width, 1);
    for (int x = 0; x < plot_.width; ++x) {
      if (std::isnan(columns.at(x, 0))) continue;
      const int height = static_cast<int>(std::clamp(y.position(columns.at(x, 0)), 0.0, 1.0) * plot_.height);
      canvas_.fill(left_margin + x, top_margin + plot_.height - height, 1, height, colour);
    }
  }

  void draw_curve(const Pixels<float>& profile, const ChartAxis& y) {
    std::vector<Stroke> strokes(1);
    for (int x = 0; x < profile.width; ++x) {
      if (std::isnan(profile.at(x, 0))) {
        strokes.emplace_back();
      } else {
        strokes.back().push_back(at((x + 0.5) / profile.width, y.position(profile.at(x, 0))));
      }
    }
    canvas_.stroke(strokes, 3, water);
  }

 private:
  Point at(double x, double y) const { return {left_margin + x * plot_.width, top_margin + (1 - y) * plot_.height}; }

  Size plot_;
  Canvas canvas_;
};

Figure draw_map(const SceneReader& reader, const Layer& layer, std::size_t record) {
  const Size size = reader.fit({1400, 1100});
  const Pixels<float> field = reader.read(layer, record, size), ground = reader.read_ground(size);
  const ColourScale scale(layer.scale, std::span(&field, 1), reader.name(layer), reader.units(layer));
  const ChartAxis x = reader.x_axis(size.width / 150), y = reader.y_axis(std::max(3, size.height / 150));
  Figure figure(size, bar_margin);
  figure.paste(shade_ground(ground, size.width, size.height));
  figure.paste(scale.paint(resize(field, size.width, size.height)));
  figure.paste(trace_coast(ground, size.width, size.height));
  figure.draw_grid(x, y, {255, 255, 255, 36});
  figure.draw_axes(x, y);
  figure.draw_colour_bar(scale);
  figure.draw_nests(reader.nests());
  figure.draw_gauges(reader.gauges());
  return figure;
}

Figure draw_profile(const SceneReader& reader, const Layer& layer, std::size_t record) {
  const Size size{1400, 640};
  const Pixels<float> profile = reader.read(layer, record, size), ground = reader.read_ground(size);
  const ChartAxis x = reader.x_axis(9), y = profile_axis(reader, layer, {profile}, ground);
  Figure figure(size, 70);
  figure.draw_grid(x, y, rule);
  if (layer.surface) {
    figure.fill_under(profile, y, {water.r, water.g, water.b, 40});
    figure.fill_under(ground, y, earth);
  }
  figure.draw_curve(profile, y);
  figure.draw_axes(x, y);
  std::vector<io::Site> gauges = reader.gauges();
  for (io::Site& gauge : gauges) gauge.y = 0.04;
  figure.draw_gauges(gauges);
  return figure;
}

}  // namespace

void write_picture(const std::filesystem::path& file, const Scene& scene, const Layer& layer) {
  const SceneReader reader(scene);
  const std::size_t last = std::max<std::size_t>(reader.times().size(), 1) - 1;
  Figure figure = reader.is_map() ? draw_map(reader, layer, last) : draw_profile(reader, layer, last);
  figure.draw_titles(scene);
  io::replace_file(file, figure.png());
}

}  // namespace shoal::report
