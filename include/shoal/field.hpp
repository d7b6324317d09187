#pragma once

/// Fields on a Grid and their operators. Include <shoal/grid.hpp> for these.

#include <array>
#include <optional>
#include <shoal/grid.hpp>
#include <span>
#include <string>

namespace shoal {

class Field;
class GridArray;

/// What holds at one end of a bounded axis. The amount is a number, a Param, or an Expr shaped like edge().
struct Boundary {
  enum class Kind : std::uint8_t { value, gradient, outside };

  /// The value on the end face; zero if left out.
  static Boundary value(std::optional<Expr> amount = {}) { return {Kind::value, std::move(amount)}; }
  /// The derivative along the axis; zero if left out.
  static Boundary gradient(std::optional<Expr> amount = {}) { return {Kind::gradient, std::move(amount)}; }
  /// The value in the cell beyond the end.
  static Boundary outside(Expr amount) { return {Kind::outside, std::move(amount)}; }

  Kind kind = Kind::gradient;
  std::optional<Expr> amount;
};

namespace detail {

class RealArray;
using Boundaries = std::array<std::array<std::optional<Boundary>, 2>, 3>;

/// A field, or a number or Expr that broadcasts over one.
struct Operand {
  Operand(const Field& field, const char* in = __builtin_FILE(), int at = __builtin_LINE());
  Operand(const GridArray& array, const char* in = __builtin_FILE(), int at = __builtin_LINE());
  template <std::convertible_to<Expr> Value>
  Operand(const Value& value, const char* in = __builtin_FILE(), int at = __builtin_LINE()) : source(value, in, at) {}

  Source source;
  std::optional<Grid> grid;
  Location location;
};

/// Point by point, as for Expr. Fields must sit at the same place. These are found only beside a field.
class Pointwise {
  friend Field operator-(const Operand& a);
  friend Field operator+(const Operand& a, const Operand& b);
  friend Field operator-(const Operand& a, const Operand& b);
  friend Field operator*(const Operand& a, const Operand& b);
  friend Field operator/(const Operand& a, const Operand& b);
  friend Field operator<(const Operand& a, const Operand& b);
  friend Field operator>(const Operand& a, const Operand& b);
  friend Field operator<=(const Operand& a, const Operand& b);
  friend Field operator>=(const Operand& a, const Operand& b);
  friend Field operator&&(const Operand& a, const Operand& b);
  friend Field operator||(const Operand& a, const Operand& b);
  friend Field where(const Operand& condition, const Operand& if_true, const Operand& if_false);
  friend Field min(const Operand& a, const Operand& b);
  friend Field max(const Operand& a, const Operand& b);
  friend Field abs(const Operand& a);
  friend Field square(const Operand& a);
  friend Field sqrt(const Operand& a);
};

}  // namespace detail

/// A lazy Expr with its place on a grid. The result of arithmetic has no boundaries until with() gives it some.
class Field : public detail::Pointwise {
 public:
  /// Holds nothing until it is assigned.
  Field() = default;
  /// `values` has the shape of the grid at `where`.
  Field(const Grid& grid, Location where, Expr values);

  [[nodiscard]] const Grid& grid() const;
  [[nodiscard]] Location location() const { return location_; }
  [[nodiscard]] const Expr& values() const { return values_; }
  [[nodiscard]] const std::optional<Boundary>& boundary(Axis axis, Side side) const;
  /// The same field with these conditions at the ends of `axis`. A periodic axis ignores them.
  [[nodiscard]] Field with(Axis axis, const Boundary& lower, const Boundary& upper) const;

 private:
  friend GridArray;
  friend struct GridInternals;
  std::optional<Grid> grid_;
  Location location_;
  Expr values_;
  detail::Boundaries boundaries_;
};

/// A field in memory, in the grid's precision. It starts at zero, with no gradient at any boundary.
class GridArray : public detail::Pointwise {
 public:
  explicit GridArray(const Grid& grid, Location where = centers, const std::string& name = {});
  GridArray(GridArray&&) noexcept = default;

  /// Its values as they are now.
  operator Field() const;
  [[nodiscard]] Expr values() const;
  /// The array itself; T is the grid's precision.
  template <std::floating_point T>
  [[nodiscard]] View<T> view() const;

  // NOLINTBEGIN(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment): statements, as on an Array.
  void operator=(const detail::Operand& source);
  void operator=(const GridArray& source) { *this = detail::Operand(source); }
  // NOLINTEND(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)
  void operator+=(const detail::Operand& source);
  void operator-=(const detail::Operand& source);
  /// Writes the outermost layer along an axis.
  void set_edge(Axis axis, Side side, const detail::Source& values);
  void set_boundary(Axis axis, Side side, const Boundary& boundary);

  /// Sets each point from its position, computed on the host in double.
  void fill(const std::function<double(double x, double y, double z)>& function);
  /// In row-major order.
  void upload(std::span<const double> values);
  [[nodiscard]] std::vector<double> to_vector() const;

 private:
  friend struct GridInternals;
  Grid grid_;
  Location location_;
  std::shared_ptr<detail::RealArray> array_;
  detail::Boundaries boundaries_;
};

/// The outermost layer along an axis, which keeps its rank.
Expr edge(const Field& f, Axis axis, Side side);

/// These move a field half a cell along `axis`, from centres to faces or back. Each point of the result takes...
Field neighbor(const Field& f, Axis axis, Side side);  ///< ...the value on one side of it;
Field difference(const Field& f, Axis axis);           ///< ...the upper value less the lower;
Field interpolate(const Field& f, Axis axis);          ///< ...the value between them;
Field derivative(const Field& f, Axis axis);           ///< ...the difference for each metre;
Field divergence(const Field& flux, Axis axis);        ///< ...the net outflow for each unit of volume.

/// Along every axis on which it is not yet at `where`.
Field interpolate(const Field& f, Location where);
/// One component for each axis that is not flat, x first.
std::vector<Field> gradient(const Field& f);
Field divergence(const std::vector<Field>& flux);
Field laplacian(const Field& f);
/// The upward component, from the flow along x and y.
Field curl(const Field& u, const Field& v);
/// The components along x, y and z.
std::vector<Field> curl(const Field& u, const Field& v, const Field& w);

}  // namespace shoal
