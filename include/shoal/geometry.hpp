#pragma once

/// Axes, places in a cell, and the Grid. Include <shoal/grid.hpp> for these.

#include <functional>
#include <memory>
#include <shoal/shoal.hpp>
#include <vector>

namespace shoal {

namespace detail {
struct GridAccess;
}

/// On a sphere x is longitude and y is latitude.
enum class Axis : std::uint8_t { x, y, z };
enum class Side : std::uint8_t { lower, upper };
/// Nothing varies along a flat axis, and arrays leave it out.
enum class Topology : std::uint8_t { bounded, periodic, flat };

/// A place in a cell: the centre, or its faces along any of the axes. `faces(Axis::x) | faces(Axis::y)` is a corner.
class Location {
 public:
  [[nodiscard]] constexpr bool on_faces(Axis axis) const { return (axes_ & bit(axis)) != 0; }

  friend constexpr Location faces(Axis axis);
  friend constexpr Location operator|(Location a, Location b) {
    a.axes_ |= b.axes_;
    return a;
  }
  friend constexpr bool operator==(Location, Location) = default;

 private:
  static constexpr unsigned bit(Axis axis) { return 1U << static_cast<unsigned>(axis); }
  unsigned axes_ = 0;
};

inline constexpr Location centers{};
constexpr Location faces(Axis axis) {
  Location where;
  where.axes_ = Location::bit(axis);
  return where;
}

/// The cells along one axis. Face i is the lower face of cell i; a bounded axis has one more face than cells.
class GridAxis {
 public:
  /// A flat axis.
  GridAxis() = default;
  GridAxis(double lower, double upper, std::int64_t cells, Topology topology = Topology::bounded);
  /// A bounded axis of uneven cells, from its faces in ascending order.
  static GridAxis stretched(std::vector<double> face_positions);

  [[nodiscard]] Topology topology() const { return topology_; }
  [[nodiscard]] bool is_stretched() const { return !faces_.empty(); }
  [[nodiscard]] std::int64_t cells() const { return cells_; }
  /// Positions and widths, in the units of the axis.
  [[nodiscard]] double face(std::int64_t i) const;
  [[nodiscard]] double center(std::int64_t i) const { return (face(i) + face(i + 1)) / 2; }
  [[nodiscard]] double width(std::int64_t i) const;

 private:
  Topology topology_ = Topology::flat;
  double lower_ = 0, upper_ = 0;
  std::int64_t cells_ = 1;
  std::vector<double> faces_;
};

/// What a Grid is made from.
struct Geometry {
  GridAxis x, y, z;
  /// 0 for a plane. On a sphere x and y are in degrees, and z is a height that is small beside the radius.
  double radius = 0;
};

/// A geometry with its metrics on a device. A copy is the same grid. Arrays on it are ordered z, y, x.
class Grid {
 public:
  explicit Grid(Geometry geometry, DType precision = DType::float32, const Device& device = {});

  [[nodiscard]] const Geometry& geometry() const;
  [[nodiscard]] const GridAxis& operator[](Axis axis) const;
  /// Those that are not flat, x first.
  [[nodiscard]] const std::vector<Axis>& axes() const;
  [[nodiscard]] DType precision() const;
  [[nodiscard]] const Device& device() const;
  /// Of an array at `where`, without the flat axes.
  [[nodiscard]] Shape shape(Location where = centers) const;

  /// A function of the position along one axis, computed on the host, which broadcasts over fields at `where`.
  /// It allocates, so call it outside compile().
  [[nodiscard]] Expr profile(Axis axis, Location where, const std::function<double(double)>& function) const;
  /// One over the distance in metres that a difference along `axis` spans, when its result is at `where`.
  [[nodiscard]] Expr inverse_spacing(Axis axis, Location where = centers) const;

  friend bool operator==(const Grid&, const Grid&) = default;

 private:
  friend detail::GridAccess;
  struct State;
  std::shared_ptr<const State> state_;
};

}  // namespace shoal
