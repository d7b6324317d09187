#pragma once

#include <span>
#include <string>
#include <vector>

#include "report/draw/axes.hpp"
#include "report/draw/image.hpp"
#include "report/report.hpp"

namespace shoal::report {

/// Maps a variable's values to colours, between limits chosen from those values.
class ColourScale {
 public:
  /// Entry 0 of the palette is clear, for missing values; the others run from the low end to the high.
  static constexpr int levels = 255;

  ColourScale(Scale kind, std::span<const Pixels<float>> frames, const std::string& name, const std::string& units);

  const std::vector<Colour>& palette() const { return palette_; }
  const std::string& label() const { return label_; }
  const std::vector<Tick>& ticks() const { return ticks_; }
  /// Whether there are values beyond an end, which take that end's colour.
  bool open_below() const { return least_ < low_; }
  bool open_above() const { return greatest_ > high_; }

  IndexedImage paint(const Pixels<float>& field) const;
  /// What an entry of the palette stands for, with its units.
  std::string describe(int index) const;

 private:
  enum class Stretch { none, logarithm, either_side };

  void fit_linear(double low, double high, int ticks);
  void fit_magnitude(const std::vector<float>& sizes);
  void fit_anomaly(const std::vector<float>& sizes);
  void fit_duration();
  double stretched(double value) const;
  double position(double value) const;
  double value_at(double position) const;
  void add_tick(double value);

  Stretch stretch_ = Stretch::none;
  double least_ = 0, greatest_ = 0, low_ = 0, high_ = 1;
  double knee_ = 1;  ///< Below this size, `either_side` is nearly linear.
  double unit_ = 1;  ///< Values are shown divided by this.
  int bands_ = 0;    ///< Of one colour each; 0 for a smooth scale.
  std::string units_, label_;
  std::vector<Tick> ticks_;
  std::vector<Colour> palette_;
};

}  // namespace shoal::report
