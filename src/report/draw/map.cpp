#include "report/draw/map.hpp"

#include <algorithm>
#include <cmath>

namespace shoal::report {
namespace {

struct Between {
  int before, after;
  float share;  ///< Of `after`.
};

std::vector<Between> spread(int from, int to) {
  std::vector<Between> result(to);
  for (int i = 0; i < to; ++i) {
    const double position = std::clamp((i + 0.5) * from / to - 0.5, 0.0, from - 1.0);
    const int before = static_cast<int>(position);
    result[i] = {before, std::min(before + 1, from - 1), static_cast<float>(position - before)};
  }
  return result;
}

/// The change per pixel, eastward and southward.
std::pair<float, float> slope_at(const Pixels<float>& field, int x, int y) {
  return {(field.at(std::min(x + 1, field.width - 1), y) - field.at(std::max(x - 1, 0), y)) / 2,
          (field.at(x, std::min(y + 1, field.height - 1)) - field.at(x, std::max(y - 1, 0))) / 2};
}

/// From -1 in shadow to 1 in full light. Slopes are measured against the usual one, so a tank looks like a continent.
Pixels<float> illuminate(const Pixels<float>& ground) {
  Pixels<float> light(ground.width, ground.height);
  double squares = 0, count = 0;
  for (int y = 0; y < ground.height; ++y) {
    for (int x = 0; x < ground.width; ++x) {
      const auto [east, south] = slope_at(ground, x, y);
      if (!std::isfinite(east + south)) continue;
      light.at(x, y) = east + south;
      squares += light.at(x, y) * light.at(x, y);
      ++count;
    }
  }
  const auto usual = static_cast<float>(squares > 0 ? 2 * std::sqrt(squares / count) : 1);
  for (float& value : light.values) value /= usual + std::abs(value);
  return light;
}

}  // namespace

Pixels<float> resize(const Pixels<float>& field, int width, int height) {
  const std::vector<Between> columns = spread(field.width, width), rows = spread(field.height, height);
  Pixels<float> result(width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      float sum = 0, weights = 0;
      const auto add = [&](int i, int j, float weight) {
        if (std::isnan(field.at(i, j))) return;
        sum += weight * field.at(i, j);
        weights += weight;
      };
      const Between &column = columns[x], &row = rows[y];
      add(column.before, row.before, (1 - column.share) * (1 - row.share));
      add(column.after, row.before, column.share * (1 - row.share));
      add(column.before, row.after, (1 - column.share) * row.share);
      add(column.after, row.after, column.share * row.share);
      result.at(x, y) = weights >= 0.5F ? sum / weights : NAN;
    }
  }
  return result;
}

IndexedImage shade_ground(const Pixels<float>& ground, int width, int height) {
  constexpr int shades = 64;
  IndexedImage image{{width, height}};
  for (int k = 0; k < shades; ++k) image.palette.push_back(perceptual(0.86 + 0.1 * k / shades, 0.018, 235));
  for (int k = 0; k < shades; ++k) image.palette.push_back(perceptual(0.55 + 0.42 * k / shades, 0.022, 90));
  const Pixels<float> heights = resize(ground, width, height), light = resize(illuminate(ground), width, height);
  for (std::size_t k = 0; k < heights.values.size(); ++k) {
    const int shade = std::clamp(static_cast<int>((light.values[k] + 1) * shades / 2), 0, shades - 1);
    image.indices.values[k] = shade + (heights.values[k] >= 0 ? shades : 0);
  }
  return image;
}

IndexedImage trace_coast(const Pixels<float>& ground, int width, int height) {
  constexpr int shades = 16;
  IndexedImage image{{width, height}};
  for (int k = 0; k < shades; ++k) image.palette.push_back({40, 44, 52, static_cast<std::uint8_t>(11 * k)});
  // Tracing land against sea, and not the heights, puts the line where the wet cells end.
  Pixels<float> land = ground;
  for (float& value : land.values) value = value >= 0 ? 1 : -1;
  land = resize(land, width, height);
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const auto [east, south] = slope_at(land, x, y);
      const float slope = std::sqrt(east * east + south * south), away = std::abs(land.at(x, y));
      if (away < 1.1F * slope)
        image.indices.at(x, y) = static_cast<std::uint8_t>((shades - 1) * std::min(1.F, 1.1F - away / slope));
    }
  }
  return image;
}

}  // namespace shoal::report
