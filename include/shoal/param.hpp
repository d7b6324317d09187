#pragma once

#include <bit>
#include <shoal/expr.hpp>

namespace shoal {

namespace detail {

/// A Param of any type: a shared cell that holds the bits of a double or of a 64-bit integer.
class AnyParam {
 protected:
  AnyParam(DType type, std::uint64_t bits) : type_(type), cell_(std::make_shared<std::uint64_t>(bits)) {}
  [[nodiscard]] std::uint64_t bits() const { return *cell_; }
  void set_bits(std::uint64_t bits);

 private:
  friend Access;
  DType type_;
  std::shared_ptr<std::uint64_t> cell_;
};

}  // namespace detail

/// A number that may change between runs of a Program without compiling again. A copy is the same parameter.
template <Element T>
class Param : public detail::AnyParam {
 public:
  Param(T value = {}) : AnyParam(dtype_of<T>, encode(value)) {}
  Param(const Param&) = default;
  ~Param() = default;

  Param& operator=(T value) {
    set_bits(encode(value));
    return *this;
  }
  Param& operator=(const Param& other) {  // NOLINT(bugprone-unhandled-self-assignment): only the value is copied.
    set_bits(other.bits());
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

}  // namespace shoal
