#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/netcdf.hpp"
#include "io/raster/lattice.hpp"
#include "report/draw/axes.hpp"
#include "report/draw/image.hpp"
#include "report/report.hpp"

namespace shoal::report {

struct Size {
  int width = 1, height = 1;
};

/// Reads a scene's fields file at the resolution of a picture.
class SceneReader {
 public:
  explicit SceneReader(const Scene& scene);

  bool is_map() const { return y_.has_value(); }
  /// A map's shape on paper, as large as fits.
  Size fit(Size room) const;
  /// Over the whole domain, from edge to edge.
  ChartAxis x_axis(int ticks) const { return x_.chart(ticks); }
  ChartAxis y_axis(int ticks) const { return y_.value().chart(ticks); }

  /// With positions from 0 to 1 along the axes.
  std::vector<io::Site> gauges() const;
  std::vector<Outline> nests() const;
  const std::vector<double>& times() const { return times_; }

  std::string name(const Layer& layer) const;
  std::string units(const Layer& layer) const;
  bool over_time(const Layer& layer) const;

  /// One record (or the only one) with its north row first, thinned to at most `most`. A magnitude keeps its peaks.
  Pixels<float> read(const Layer& layer, std::size_t record, Size most) const;
  /// On a map it is the height above sea level. A scene without ground is all sea.
  Pixels<float> read_ground(Size most) const;

 private:
  struct Direction {
    io::Axis cells;
    std::string name, units;
    int dimension;
    std::vector<std::size_t> nearest;  ///< The file's cell for each of `cells`, which are even where it may not be.

    ChartAxis chart(int ticks) const;
  };

  std::optional<Direction> find_direction(const std::string& axis) const;
  const io::NetcdfVariable& variable(const Layer& layer) const;
  std::vector<double> read_row(const Layer& layer, std::size_t record, std::int64_t row) const;

  const Scene& scene_;
  io::Netcdf file_;
  Direction x_;
  std::optional<Direction> y_;
  std::vector<double> times_;
};

/// The values of a profile's axis: all of the frames, and for a surface the ground too unless that would flatten them.
ChartAxis profile_axis(const SceneReader& reader, const Layer& layer, const std::vector<Pixels<float>>& frames,
                       const Pixels<float>& ground);

}  // namespace shoal::report
