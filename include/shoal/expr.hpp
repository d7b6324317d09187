#pragma once

#include <initializer_list>
#include <memory>
#include <shoal/device.hpp>
#include <shoal/shape.hpp>

namespace shoal {

namespace detail {
struct Node;
class Subscript;
class AnyView;
class AnyParam;
}  // namespace detail

/// A lazy array of values. It means what its arrays held when it was built, and costs nothing until assigned.
class Expr {
 public:
  /// Holds nothing until it is assigned.
  Expr() noexcept;
  template <class Number>
  requires std::is_arithmetic_v<Number> Expr(Number number) : Expr() {
    if constexpr (std::same_as<Number, bool>) {
      hold(number);
    } else if constexpr (std::integral<Number>) {
      hold(static_cast<std::int64_t>(number));
    } else {
      hold(static_cast<double>(number));
    }
  }
  Expr(const detail::AnyView& view);
  Expr(const detail::AnyParam& param);

  Expr(const Expr& other) noexcept;
  Expr(Expr&& other) noexcept;
  /// Names another expression; it writes to no array.
  Expr& operator=(Expr other) &;
  ~Expr();

  Expr& operator+=(const Expr& other) &;
  Expr& operator-=(const Expr& other) &;
  Expr& operator*=(const Expr& other) &;
  Expr& operator/=(const Expr& other) &;

  /// Takes a Range, an integer or an Index for each leading axis, and new_axis anywhere.
  template <class... Subscripts>
  Expr operator()(const Subscripts&... subscripts) const;

  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int rank() const { return shape().rank(); }
  [[nodiscard]] DType dtype() const;
  /// Computes a one-element expression now, and waits for it.
  [[nodiscard]] double item() const;

  /// An Expr has no value on the host: use where(), or item().
  explicit operator bool() const = delete;

 private:
  friend detail::Access;
  void hold(bool value);
  void hold(std::int64_t value);
  void hold(double value);
  [[nodiscard]] Expr select(std::initializer_list<detail::Subscript> subscripts) const;

  std::shared_ptr<const detail::Node> node_;
  std::uint64_t loop_;  // The loop in whose body this variable was declared.
};

/// An integer Expr that picks a position. It never counts from the end.
class Index : public Expr {
 public:
  Index() = default;
  Index(const Index&) = default;
  Index(Index&&) noexcept = default;
  ~Index() = default;
  Index& operator=(Index other) & {
    Expr::operator=(std::move(other));
    return *this;
  }

  Index(const Expr& position);
  Index(const detail::AnyView& position) : Index(Expr(position)) {}
  Index(const detail::AnyParam& position) : Index(Expr(position)) {}
  template <std::integral Number>
  Index(Number position) : Expr(static_cast<std::int64_t>(position)) {}
};

/// How many steps the program being recorded has run before this one.
Index step_index();

namespace detail {

/// What stands in one place of a(...).
class Subscript {
 public:
  enum class Kind : std::uint8_t { range, position, symbolic, added };

  Subscript(const Range& positions) : kind(Kind::range), range(parts_of(positions)) {}
  Subscript(NewAxis /*tag*/) : kind(Kind::added) {}
  template <std::integral Number>
  Subscript(Number at) : kind(Kind::position), position(static_cast<std::int64_t>(at)) {}
  template <class Symbolic>
  requires(!std::is_arithmetic_v<Symbolic> && std::convertible_to<const Symbolic&, Expr>) Subscript(const Symbolic& at)
      : kind(Kind::symbolic), symbol(at) {}

  Kind kind;
  RangeParts range;
  std::int64_t position = 0;
  std::optional<Expr> symbol;
};

}  // namespace detail

template <class... Subscripts>
Expr Expr::operator()(const Subscripts&... subscripts) const {
  return select({detail::Subscript(subscripts)...});
}

}  // namespace shoal
