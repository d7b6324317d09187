#include <fmt/format.h>

#include <shoal/grid.hpp>

#include "grid/places.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace {

using detail::Operand;

void check_same_place(const Grid& grid, Location where, const Operand& other, const char* operation) {
  if (!other.grid) return;
  if (*other.grid != grid) fail("{} meets fields on different grids; make both from one Grid", operation);
  if (other.location != where) {
    fail("{0} meets a field at {1} and one at {2}; move the second with interpolate(field, {1})", operation,
         spelled(where), spelled(other.location));
  }
}

template <class Function, class... Operands>
Field pointwise(const char* operation, const Function& function, const Operands&... operands) {
  const Operand* first = nullptr;
  for (const Operand* operand : {&operands...}) {
    if (first != nullptr) {
      check_same_place(*first->grid, first->location, *operand, operation);
    } else if (operand->grid) {
      first = operand;
    }
  }
  if (first == nullptr) internal_error("a field's operator without a field");
  return {*first->grid, first->location, function(operands.source.value...)};
}

/// `source` with other values, and still with the line of the caller's statement.
Operand replaced(const Operand& source, const Field& values) {
  return {values, source.source.file, source.source.line};
}

}  // namespace

namespace detail {

Operand::Operand(const Field& field, const char* in, int at)
    : source(field.values(), in, at), grid(field.grid()), location(field.location()) {}
Operand::Operand(const GridArray& array, const char* in, int at) : Operand(Field(array), in, at) {}

Field operator-(const Operand& a) { return pointwise("-", std::negate(), a); }
Field operator+(const Operand& a, const Operand& b) { return pointwise("+", std::plus(), a, b); }
Field operator-(const Operand& a, const Operand& b) { return pointwise("-", std::minus(), a, b); }
Field operator*(const Operand& a, const Operand& b) { return pointwise("*", std::multiplies(), a, b); }
Field operator/(const Operand& a, const Operand& b) { return pointwise("/", std::divides(), a, b); }
Field operator<(const Operand& a, const Operand& b) { return pointwise("<", std::less(), a, b); }
Field operator>(const Operand& a, const Operand& b) { return pointwise(">", std::greater(), a, b); }
Field operator<=(const Operand& a, const Operand& b) { return pointwise("<=", std::less_equal(), a, b); }
Field operator>=(const Operand& a, const Operand& b) { return pointwise(">=", std::greater_equal(), a, b); }
Field operator&&(const Operand& a, const Operand& b) { return pointwise("&&", std::logical_and(), a, b); }
Field operator||(const Operand& a, const Operand& b) { return pointwise("||", std::logical_or(), a, b); }

using Unary = Expr(const Expr&);
using Binary = Expr(const Expr&, const Expr&);
Field min(const Operand& a, const Operand& b) { return pointwise<Binary>("min", shoal::min, a, b); }
Field max(const Operand& a, const Operand& b) { return pointwise<Binary>("max", shoal::max, a, b); }
Field abs(const Operand& a) { return pointwise<Unary>("abs", shoal::abs, a); }
Field square(const Operand& a) { return pointwise<Unary>("square", shoal::square, a); }
Field sqrt(const Operand& a) { return pointwise<Unary>("sqrt", shoal::sqrt, a); }
Field where(const Operand& condition, const Operand& if_true, const Operand& if_false) {
  return pointwise("where", shoal::where, condition, if_true, if_false);
}

}  // namespace detail

Field::Field(const Grid& grid, Location where, Expr values)
    : grid_(grid), location_(on_grid(grid, where)), values_(std::move(values)) {
  const Shape shape = grid.shape(where);
  if (values_.shape() != shape) {
    fail("a field at {} of this grid has the shape ({}), but the values have ({})", spelled(location_),
         fmt::join(shape, ", "), fmt::join(values_.shape(), ", "));
  }
}

const Grid& Field::grid() const {
  if (!grid_) fail("this Field holds nothing yet: assign to it first");
  return *grid_;
}

Field Field::with(Axis axis, const Boundary& lower, const Boundary& upper) const {
  Field bounded = *this;
  bounded.boundaries_[index_of(axis)] = {lower, upper};
  return bounded;
}

GridArray::GridArray(const Grid& grid, Location where, const std::string& name)
    : grid_(grid),
      location_(on_grid(grid, where)),
      array_(zeros(grid.shape(where), grid.precision(), grid.device()).named(name)) {
  boundaries_.fill({Boundary::gradient(), Boundary::gradient()});
}

GridArray::operator Field() const {
  Field field(grid_, location_, values());
  field.boundaries_ = boundaries_;
  return field;
}

Expr GridArray::values() const { return array_; }

void GridArray::operator=(const Operand& source) {  // NOLINT(misc-unconventional-assign-operator)
  check_same_place(grid_, location_, source, "=");
  array_ = source.source;
}

// NOLINTNEXTLINE(misc-unconventional-assign-operator,performance-noexcept-move-constructor,bugprone-exception-escape)
void GridArray::operator=(GridArray&& source) {
  if (array_.has_value()) {
    check_same_place(grid_, location_, source, "=");
  } else {
    grid_ = source.grid_;
    location_ = source.location_;
  }
  array_ = std::move(source.array_);
  if (!source.array_.has_value()) boundaries_ = source.boundaries_;  // NOLINT(bugprone-use-after-move)
}

void GridArray::operator+=(const Operand& source) { *this = replaced(source, *this + source); }
void GridArray::operator-=(const Operand& source) { *this = replaced(source, *this - source); }

void GridArray::set_edge(Axis axis, Side side, const detail::Source& values) {
  slice_axis(array_, array_axis(grid_, axis), layer_at(side)) = values;
}

void GridArray::set_boundary(Axis axis, Side side, const Boundary& boundary) {
  boundaries_[index_of(axis)][index_of(side)] = boundary;
}

void GridArray::fill(const std::function<double(double, double, double)>& function) {
  const auto along = [&](Axis axis) { return positions(grid_[axis], location_.on_faces(axis)); };
  const std::vector<double> xs = along(Axis::x), ys = along(Axis::y), zs = along(Axis::z);
  std::vector<double> values;
  values.reserve(xs.size() * ys.size() * zs.size());
  for (const double z : zs) {
    for (const double y : ys) {
      for (const double x : xs) values.push_back(function(x, y, z));
    }
  }
  upload(values);
}

void GridArray::upload(std::span<const double> values) { array_.upload(values); }
std::vector<double> GridArray::to_vector() const { return array_.to_vector(); }

void swap(GridArray& a, GridArray& b) {  // NOLINT(bugprone-exception-escape,performance-noexcept-swap)
  check_same_place(a.grid(), a.location(), b, "swap");
  swap(a.view(), b.view());
}

}  // namespace shoal
