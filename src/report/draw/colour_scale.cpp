#include "report/draw/colour_scale.hpp"

#include <algorithm>
#include <cmath>

namespace shoal::report {
namespace {

struct Stop {
  double lightness, chroma, hue;
};

// Lightness changes steadily along each ramp, so that it reads in grey and with any kind of colour vision.
constexpr Stop glow[] = {{0.21, 0.06, 262}, {0.33, 0.125, 268}, {0.45, 0.165, 305}, {0.58, 0.185, 358},
                         {0.71, 0.17, 402}, {0.84, 0.155, 438}, {0.97, 0.08, 465}};
constexpr Stop lagoon[] = {
    {0.27, 0.08, 268}, {0.44, 0.11, 250}, {0.61, 0.10, 215}, {0.78, 0.10, 175}, {0.95, 0.08, 115}};
constexpr Stop trough_to_crest[] = {{0.32, 0.11, 262}, {0.54, 0.14, 250}, {0.77, 0.09, 235}, {0.975, 0, 230},
                                    {0.975, 0, 60},    {0.79, 0.11, 52},  {0.57, 0.18, 32},  {0.35, 0.13, 15}};

Colour along(std::span<const Stop> ramp, double position) {
  const double scaled = position * static_cast<double>(ramp.size() - 1);
  const std::size_t k = std::min(static_cast<std::size_t>(scaled), ramp.size() - 2);
  const auto mix = [&](double Stop::*part) {
    return std::lerp(ramp[k].*part, ramp[k + 1].*part, scaled - static_cast<double>(k));
  };
  return perceptual(mix(&Stop::lightness), mix(&Stop::chroma), mix(&Stop::hue));
}

Colour colour_at(Scale kind, double position) {
  const std::span<const Stop> both = trough_to_crest;
  switch (kind) {
    case Scale::magnitude: return along(glow, position);
    case Scale::anomaly:
      return position < 0.5 ? along(both.first(4), 2 * position) : along(both.last(4), 2 * position - 1);
    case Scale::duration: return along(lagoon, 1 - position);
    case Scale::linear: break;
  }
  return along(lagoon, position);
}

double quantile(const std::vector<float>& sorted, double share) {
  return sorted[static_cast<std::size_t>(share * static_cast<double>(sorted.size() - 1))];
}

/// The sizes of an even sample of the values, in order, without those that are as good as zero.
std::vector<float> sorted_sizes(std::span<const Pixels<float>> frames, double greatest_size) {
  std::vector<float> sizes;
  for (const Pixels<float>& frame : frames) {
    const std::size_t stride = frames.size() * frame.values.size() / 100'000 | 1;
    for (std::size_t k = 0; k < frame.values.size(); k += stride) {
      if (const float size = std::abs(frame.values[k]); size > 1e-4 * greatest_size) sizes.push_back(size);
    }
  }
  if (sizes.empty()) sizes.push_back(greatest_size > 0 ? static_cast<float>(greatest_size) : 1);
  std::ranges::sort(sizes);
  return sizes;
}

}  // namespace

ColourScale::ColourScale(Scale kind, std::span<const Pixels<float>> frames, const std::string& name,
                         const std::string& units)
    : units_(readable_units(units)) {
  float least = INFINITY, greatest = -INFINITY;
  for (const Pixels<float>& frame : frames) {
    for (const float value : frame.values) least = std::min(least, value), greatest = std::max(greatest, value);
  }
  if (least <= greatest) least_ = least, greatest_ = greatest;
  const auto sizes = [&] { return sorted_sizes(frames, std::max(-least_, greatest_)); };
  switch (kind) {
    case Scale::linear: fit_linear(least_, greatest_, 7); break;
    case Scale::magnitude: fit_magnitude(sizes()); break;
    case Scale::anomaly: fit_anomaly(sizes()); break;
    case Scale::duration: fit_duration(); break;
  }
  label_ = axis_label(name, units_);
  palette_.push_back({.alpha = 0});
  for (int level = 0; level < levels; ++level) {
    const double middle = (level + 0.5) / levels;
    palette_.push_back(colour_at(kind, bands_ > 1 ? std::floor(middle * bands_) / (bands_ - 1) : middle));
  }
}

void ColourScale::fit_linear(double low, double high, int ticks) {
  if (!(high - low > 1e-6 * std::abs(high))) high = low + std::max(1.0, std::abs(low));
  const double step = unit_ * round_up((high - low) / unit_ / (ticks + 1));
  const double first = std::floor(low / step + 1e-6), last = std::ceil(high / step - 1e-6);
  low_ = first * step;
  high_ = last * step;
  for (int k = 0; first + k <= last; ++k) add_tick((first + k) * step);
}

void ColourScale::fit_magnitude(const std::vector<float>& sizes) {
  // A few cells in a bay must not take the colours that the open sea needs.
  const double top = quantile(sizes, 0.999);
  if (top < 6 * quantile(sizes, 0.5)) return fit_linear(0, top, 7);
  stretch_ = Stretch::logarithm;
  high_ = round_up(top);
  low_ = std::max(round_down(quantile(sizes, 0.03)), high_ / 1000);
  for (double tick = low_; tick < 1.01 * high_; tick = round_up(1.01 * tick)) add_tick(tick);  // NOLINT: 1, 2, 5...
}

void ColourScale::fit_anomaly(const std::vector<float>& sizes) {
  const double top = quantile(sizes, 0.9995), usual = quantile(sizes, 0.6);
  if (top < 15 * usual) return fit_linear(-top, top, 8);
  stretch_ = Stretch::either_side;
  high_ = round_up(top);
  low_ = -high_;
  knee_ = usual;
  add_tick(0);
  double previous = 2;
  for (double tick = high_; position(tick) > 0.56; tick = round_down(0.99 * tick)) {  // NOLINT: 5, 2, 1...
    if (previous - position(tick) < 0.075) continue;
    previous = position(tick);
    add_tick(tick);
    add_tick(-tick);
  }
}

void ColourScale::fit_duration() {
  const TimeUnit unit = time_unit_for(greatest_);
  unit_ = unit.seconds;
  units_ = unit.name;
  fit_linear(least_, greatest_, 12);
  bands_ = static_cast<int>(ticks_.size()) - 1;
  if (bands_ <= 9) bands_ *= 2;
}

void ColourScale::add_tick(double value) { ticks_.push_back({position(value), number_text(value / unit_)}); }

double ColourScale::stretched(double value) const {
  if (stretch_ == Stretch::logarithm) return std::log(std::max(value, low_));
  return stretch_ == Stretch::either_side ? std::asinh(value / knee_) : value;
}

double ColourScale::position(double value) const {
  return (stretched(value) - stretched(low_)) / (stretched(high_) - stretched(low_));
}

double ColourScale::value_at(double position) const {
  const double value = std::lerp(stretched(low_), stretched(high_), position);
  if (stretch_ == Stretch::logarithm) return std::exp(value);
  return stretch_ == Stretch::either_side ? knee_ * std::sinh(value) : value;
}

IndexedImage ColourScale::paint(const Pixels<float>& field) const {
  std::vector<float> bounds(levels + 1, -INFINITY);  // Where each entry begins: a search is quicker than a logarithm.
  for (int index = 2; index <= levels; ++index) bounds[index] = static_cast<float>(value_at((index - 1.0) / levels));
  IndexedImage image{{field.width, field.height}, palette_};
  // Binary searches for a whole row advance together, so that none waits for its own last step.
  for (int y = 0; y < field.height; ++y) {
    const float* values = &field.at(0, y);
    std::uint8_t* indices = &image.indices.at(0, y);
    for (int step = 128; step > 0; step /= 2) {
      const float* bound = &bounds[step];
      for (int x = 0, width = field.width; x < width; ++x) indices[x] += step * (values[x] >= bound[indices[x]]);
    }
  }
  return image;
}

std::string ColourScale::describe(int index) const {
  if (index == 1 && open_below()) return "under " + number_text(value_at(1.0 / levels) / unit_, 2) + " " + units_;
  if (index == levels && open_above())
    return "over " + number_text(value_at(1 - 1.0 / levels) / unit_, 2) + " " + units_;
  // No more digits than a level can tell apart.
  const double width = (value_at(1.0 * index / levels) - value_at((index - 1.0) / levels)) / unit_;
  const double resolution = std::pow(10, std::round(std::log10(width)));
  return number_text(std::round(value_at((index - 0.5) / levels) / unit_ / resolution) * resolution) + " " + units_;
}

}  // namespace shoal::report
