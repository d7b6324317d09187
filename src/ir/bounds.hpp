#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <unordered_map>

#include "ir/graph.hpp"

namespace shoal::ir {

/// The integers from `first` to `last`, both included.
struct Interval {
  std::int64_t first = 0;
  std::int64_t last = 0;

  static constexpr Interval everything() {
    return {std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()};
  }
  static constexpr Interval below(std::int64_t end) { return {0, end - 1}; }

  [[nodiscard]] std::int64_t end() const { return last + 1; }
  [[nodiscard]] std::int64_t count() const { return std::max<std::int64_t>(last - first + 1, 0); }
  [[nodiscard]] std::int64_t middle() const { return first + (last - first) / 2; }
  [[nodiscard]] bool empty() const { return last < first; }
  [[nodiscard]] bool is_point() const { return first == last; }
  [[nodiscard]] bool contains(std::int64_t value) const { return first <= value && value <= last; }
  [[nodiscard]] bool contains(Interval other) const { return first <= other.first && other.last <= last; }
  [[nodiscard]] Interval shifted(std::int64_t by) const { return {first + by, last + by}; }

  friend Interval operator&(Interval a, Interval b) { return {std::max(a.first, b.first), std::min(a.last, b.last)}; }
  /// The hull.
  friend Interval operator|(Interval a, Interval b) {
    return a.empty() ? b : b.empty() ? a : Interval{std::min(a.first, b.first), std::max(a.last, b.last)};
  }
  friend bool operator==(Interval, Interval) = default;
};

inline constexpr Interval nothing{0, -1};

/// The range of every variable. One that is not in use stays at 0.
class Box {
 public:
  Box() { std::fill(ranges_.begin() + depth_variable, ranges_.end(), Interval::below(std::int64_t{1} << 60U)); }
  Interval& operator[](int variable) { return ranges_[static_cast<std::size_t>(variable)]; }
  Interval operator[](int variable) const { return ranges_[static_cast<std::size_t>(variable)]; }
  /// The number of points over all coordinates.
  [[nodiscard]] std::int64_t points() const;
  /// Whether the coordinates have the same ranges.
  [[nodiscard]] bool has_points_of(const Box& other) const {
    return std::equal(ranges_.begin(), ranges_.begin() + max_coordinates, other.ranges_.begin());
  }
  friend bool operator==(const Box&, const Box&) = default;

 private:
  std::array<Interval, variable_count> ranges_{};
};

/// Over the coordinates; the other variables keep their ranges in `a`.
Box hull(Box a, const Box& b);

/// Interval analysis of integer and boolean values over a box.
class Bounds {
 public:
  Bounds(Graph& graph, const Box& box) : graph_(graph), box_(box) {}

  /// Holds every value that `value` takes, and perhaps more.
  Interval of(Value value);
  /// Removes the tests, clamps and wraps whose outcome is the same all over the box. Variables stay.
  void specialize(std::span<Value> roots);
  Value specialize(Value root) {
    specialize({&root, 1});
    return root;
  }

 private:
  Interval compute(const Node& node);
  Value simplify(Value value);
  Value simplify_mod(Value value, Value dividend, std::int64_t divisor);

  Graph& graph_;
  Box box_;
  std::unordered_map<Value, Interval> known_;
};

/// Whether `index` stays in `allowed` all over `box`, found by bisection where intervals alone are too coarse.
struct Containment {
  enum class Verdict : std::uint8_t { inside, outside, unknown } verdict;
  std::int64_t witness = 0;  ///< If outside: a value that it takes there.
};
Containment contains(Graph& graph, const Box& box, Value index, Interval allowed);

/// The longest run of `variable` around `position` over which each of `values` is linear in it or, for a boolean,
/// does not depend on it. Empty if there is none.
Interval linear_run(Graph& graph, Box box, std::span<const Value> values, int variable, std::int64_t position);

}  // namespace shoal::ir
