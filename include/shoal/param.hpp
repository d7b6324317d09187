#pragma once

#include <bit>
#include <shoal/expr.hpp>

namespace shoal {

namespace detail {

struct Cell;

/// A Param of any type: a shared cell that holds the bits of a double or of a 64-bit integer.
class AnyParam {
 public:
  AnyParam(const AnyParam& other) : type_(other.type_), is_copy_(true), cell_(other.cell_) {}
  AnyParam(AnyParam&&) noexcept = default;
  AnyParam& operator=(const AnyParam& other);
  AnyParam& operator=(AnyParam&& other) noexcept(false);  // NOLINT(performance-noexcept-move-constructor)
  ~AnyParam() = default;

 protected:
  AnyParam(DType type, std::uint64_t bits);
  [[nodiscard]] std::uint64_t bits() const;
  void set_bits(std::uint64_t bits);

 private:
  friend Access;
  DType type_;
  bool is_copy_ = false;
  std::shared_ptr<Cell> cell_;
};

}  // namespace detail

/// A number that may change between runs of a Program without compiling again. A copy is the same parameter, and an
/// assignment sets the value. Moves are as an Array's.
template <Element T>
class Param : public detail::AnyParam {  // NOLINT(bugprone-exception-escape): an assignment can be refused.
 public:
  Param(T value = {}) : AnyParam(dtype_of<T>, encode(value)) {}

  Param& operator=(T value) {
    set_bits(encode(value));
    return *this;
  }
  Param& operator+=(T change) { return *this = value() + change; }
  Param& operator-=(T change) { return *this = value() - change; }
  Param& operator*=(T factor) { return *this = value() * factor; }
  Param& operator/=(T divisor) { return *this = value() / divisor; }

  [[nodiscard]] T value() const { return static_cast<T>(std::bit_cast<Wide>(bits())); }

 private:
  using Wide = std::conditional_t<std::floating_point<T>, double, std::int64_t>;
  static std::uint64_t encode(T value) { return std::bit_cast<std::uint64_t>(static_cast<Wide>(value)); }
};

/// Exchanges values, as programs see too.
template <Element T>
void swap(Param<T>& a, Param<T>& b) {  // NOLINT(bugprone-exception-escape,performance-noexcept-swap)
  const T first = a.value();
  a = b;
  b = first;
}

}  // namespace shoal

namespace std {
using shoal::swap;  // NOLINT(bugprone-std-namespace-modification): as in array.hpp.
}
