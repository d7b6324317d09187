#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <type_traits>
#include <vector>

namespace shoal {

inline constexpr int max_rank = 5;

/// The types that an array can hold, in the order in which they promote.
enum class DType : std::uint8_t { boolean, int32, int64, float32, float64 };

template <class T>
concept Element = std::same_as<T, bool> || std::same_as<T, float> || std::same_as<T, double> ||
    (std::signed_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8));

template <Element T>
inline constexpr DType dtype_of = std::same_as<T, bool>    ? DType::boolean
                                  : std::floating_point<T> ? (sizeof(T) == 4 ? DType::float32 : DType::float64)
                                                           : (sizeof(T) == 4 ? DType::int32 : DType::int64);

/// One integer for each axis, the slowest axis first: the lengths of an array, or its strides.
class Shape {
 public:
  using value_type = std::int64_t;
  using iterator = const std::int64_t*;
  using const_iterator = iterator;

  Shape() = default;
  template <std::integral... Lengths>
  Shape(Lengths... lengths) {
    (push_back(static_cast<std::int64_t>(lengths)), ...);
  }
  template <std::integral Length>
  Shape(const std::vector<Length>& lengths) {
    for (const Length length : lengths) push_back(static_cast<std::int64_t>(length));
  }

  [[nodiscard]] int rank() const { return rank_; }
  /// The rank, as for any container.
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(rank_); }
  [[nodiscard]] bool empty() const { return rank_ == 0; }
  /// The number of elements in an array of this shape.
  [[nodiscard]] std::int64_t count() const;

  std::int64_t operator[](std::size_t axis) const { return lengths_[axis]; }
  std::int64_t& operator[](std::size_t axis) { return lengths_[axis]; }
  [[nodiscard]] iterator begin() const { return lengths_.data(); }
  [[nodiscard]] iterator end() const { return lengths_.data() + rank_; }
  void push_back(std::int64_t length) {
    if (rank_ == max_rank) refuse_another_axis();
    lengths_[static_cast<std::size_t>(rank_++)] = length;
  }

  friend bool operator==(const Shape&, const Shape&) = default;

 private:
  [[noreturn]] static void refuse_another_axis();

  std::array<std::int64_t, max_rank> lengths_{};
  int rank_ = 0;
};

std::ostream& operator<<(std::ostream& out, const Shape& shape);

/// A half-open run of positions along an axis. In a subscript, a negative bound counts from the end.
struct Range {
  std::optional<std::int64_t> start;
  std::optional<std::int64_t> stop;
  std::int64_t step = 1;
  bool backwards = false;  ///< The same positions, last first.
};

inline constexpr Range all{};
constexpr Range from(std::int64_t start) { return {start, std::nullopt, 1, false}; }
constexpr Range upto(std::int64_t stop) { return {std::nullopt, stop, 1, false}; }
constexpr Range range(std::int64_t start, std::int64_t stop, std::int64_t step = 1) {
  return {start, stop, step, false};
}
constexpr Range reversed(Range positions) {
  positions.backwards = !positions.backwards;
  return positions;
}

}  // namespace shoal
