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

/// The most axes that an array has. A later version may allow more.
inline constexpr int max_rank = 5;

/// The types that an array can hold.
enum class DType : std::uint8_t { boolean, int32, int64, float32, float64 };  // In the order of promotion.

/// The same, as C++ types.
template <class T>
concept Element = std::same_as<T, bool> || std::same_as<T, float> || std::same_as<T, double> ||
    (std::signed_integral<T> && (sizeof(T) == 4 || sizeof(T) == 8));

/// `dtype_of<float>` is DType::float32.
template <Element T>
inline constexpr DType dtype_of = std::same_as<T, bool>    ? DType::boolean
                                  : std::floating_point<T> ? (sizeof(T) == 4 ? DType::float32 : DType::float64)
                                                           : (sizeof(T) == 4 ? DType::int32 : DType::int64);

/// In place of an element type: that of an `Array<Dynamic>` is a DType, chosen at run time.
struct Dynamic {};

template <class T>
concept ElementOrDynamic = Element<T> || std::same_as<T, Dynamic>;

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

class Range;

namespace detail {

struct RangeParts {
  std::optional<std::int64_t> start, stop;
  std::int64_t step = 1;
  bool backwards = false;
};
constexpr RangeParts parts_of(const Range& positions);
constexpr Range range_from(const RangeParts& parts);

}  // namespace detail

/// A half-open run of positions along an axis, by default all. In a subscript, a negative bound counts from the end.
class Range {
  friend constexpr detail::RangeParts detail::parts_of(const Range&);
  friend constexpr Range detail::range_from(const detail::RangeParts&);
  detail::RangeParts parts_;
};

constexpr detail::RangeParts detail::parts_of(const Range& positions) { return positions.parts_; }
constexpr Range detail::range_from(const RangeParts& parts) {
  Range positions;
  positions.parts_ = parts;
  return positions;
}

/// In a subscript, adds an axis of length 1, as NumPy's None does.
inline constexpr struct NewAxis {
} new_axis;

inline constexpr Range all{};
constexpr Range from(std::int64_t start) { return detail::range_from({start, std::nullopt}); }
constexpr Range upto(std::int64_t stop) { return detail::range_from({std::nullopt, stop}); }
/// The step is above zero.
constexpr Range range(std::int64_t start, std::int64_t stop, std::int64_t step = 1) {
  return detail::range_from({start, stop, step});
}
/// The same positions, last first.
constexpr Range reversed(const Range& positions) {
  detail::RangeParts parts = detail::parts_of(positions);
  parts.backwards = !parts.backwards;
  return detail::range_from(parts);
}

}  // namespace shoal
