#pragma once

/// Fields on a Grid. Include <shoal/grid.hpp> for these.

#include <array>
#include <optional>
#include <shoal/geometry.hpp>
#include <span>
#include <string>

namespace shoal {

class Field;
class GridArray;

/// What holds at one end of a bounded axis. The amount is a number, a Param, or an Expr shaped like edge().
class Boundary {
 public:
  /// No gradient.
  Boundary() = default;
  /// The value on the end face; zero if left out.
  static Boundary value(std::optional<Expr> amount = {}) { return {Kind::value, std::move(amount)}; }
  /// The derivative along the axis; zero if left out.
  static Boundary gradient(std::optional<Expr> amount = {}) { return {Kind::gradient, std::move(amount)}; }
  /// The value in the cell beyond the end.
  static Boundary outside(Expr amount) { return {Kind::outside, std::move(amount)}; }

 private:
  friend detail::GridAccess;
  enum class Kind : std::uint8_t { value, gradient, outside };
  Boundary(Kind kind, std::optional<Expr> amount) : kind_(kind), amount_(std::move(amount)) {}

  Kind kind_ = Kind::gradient;
  std::optional<Expr> amount_;
};

namespace detail {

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
  /// The same field with these conditions at the ends of `axis`. A periodic axis ignores them.
  [[nodiscard]] Field with(Axis axis, const Boundary& lower, const Boundary& upper) const;

 private:
  friend GridArray;
  friend detail::GridAccess;
  std::optional<Grid> grid_;
  Location location_;
  Expr values_;
  detail::Boundaries boundaries_;
};

/// A field in memory, in the grid's precision. It starts at zero, with no gradient at any boundary.
class GridArray : public detail::Pointwise {
 public:
  /// `name` is what messages and reports call it.
  explicit GridArray(const Grid& grid, Location where = centers, const std::string& name = {});
  GridArray(GridArray&&) noexcept = default;

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] Location location() const { return location_; }
  /// Its values as they are now.
  operator Field() const;
  [[nodiscard]] Expr values() const;
  /// The array itself. T is the grid's precision.
  [[nodiscard]] View<Dynamic> view() const { return array_; }
  template <std::floating_point T>
  [[nodiscard]] View<T> view() const {
    return array_.as<T>();
  }

  // NOLINTBEGIN(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment): statements, as on an Array.
  void operator=(const detail::Operand& source);
  void operator=(const GridArray& source) { *this = detail::Operand(source); }
  /// As for an Array, it takes `source` over if it has been moved from, or if a Program uses `source`.
  void operator=(GridArray&& source);  // NOLINT(performance-noexcept-move-constructor,bugprone-exception-escape)
  // NOLINTEND(misc-unconventional-assign-operator,bugprone-unhandled-self-assignment)
  void operator+=(const detail::Operand& source);
  void operator-=(const detail::Operand& source);
  /// Writes the outermost layer along an axis.
  void set_edge(Axis axis, Side side, const detail::Source& values);
  /// It holds for the fields that are taken from this array from now on.
  void set_boundary(Axis axis, Side side, const Boundary& boundary);

  /// Sets each point from its position, computed on the host in double.
  void fill(const std::function<double(double x, double y, double z)>& function);
  /// In row-major order.
  void upload(std::span<const double> values);
  [[nodiscard]] std::vector<double> to_vector() const;

 private:
  Grid grid_;
  Location location_;
  Array<Dynamic> array_;
  detail::Boundaries boundaries_;
};

/// Exchanges the values of two arrays at one place, as for an Array. Each keeps its boundaries.
void swap(GridArray& a, GridArray& b);  // NOLINT(bugprone-exception-escape,performance-noexcept-swap)

// Beside `using namespace std`, std::min would otherwise be the better match for two fields of one type.
template <class T>
requires std::derived_from<T, detail::Pointwise> Field min(const T& a, const T& b) {
  return min(Field(a), detail::Operand(b));
}
template <class T>
requires std::derived_from<T, detail::Pointwise> Field max(const T& a, const T& b) {
  return max(Field(a), detail::Operand(b));
}

}  // namespace shoal

namespace std {
using shoal::swap;  // NOLINT(bugprone-std-namespace-modification): as in array.hpp.
}
