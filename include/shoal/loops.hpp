#pragma once

#include <shoal/expr.hpp>

namespace shoal {

namespace detail {

/// The range of one axis of a loop: a count, or a Range with an end.
struct LoopAxis {
  LoopAxis(const Range& positions) : range(parts_of(positions)) {}
  template <std::integral Count>
  LoopAxis(Count count) : LoopAxis(upto(static_cast<std::int64_t>(count))) {}

  RangeParts range;
};

/// Records the body of a loop, from begin() until the iterator first advances.
class LoopScope {
 public:
  LoopScope() = default;
  LoopScope(const LoopScope&) = delete;
  LoopScope& operator=(const LoopScope&) = delete;
  /// Throws if the body was left early.
  ~LoopScope() noexcept(false);  // NOLINT(bugprone-exception-escape)

  void open(bool is_serial, const LoopAxis* axes, Index* indices, int count);
  void close();
  [[nodiscard]] bool is_open() const { return open_axes_ > 0; }

 private:
  int open_axes_ = 0;
  int exceptions_in_flight_ = 0;
};

/// What parallel() and serial() return, for a range-based for.
template <int Axes>
class Loop {
 public:
  struct End {};

  class Iterator {
   public:
    Iterator(LoopScope& scope, std::array<Index, Axes>&& indices) : scope_(&scope), indices_(std::move(indices)) {}
    auto operator*() const {
      if constexpr (Axes == 1) {
        return indices_[0];
      } else {
        return indices_;
      }
    }
    void operator++() { scope_->close(); }
    bool operator==(End /*end*/) const { return !scope_->is_open(); }

   private:
    LoopScope* scope_;
    std::array<Index, Axes> indices_;
  };

  Loop(bool is_serial, const std::array<LoopAxis, Axes>& axes) : is_serial_(is_serial), axes_(axes) {}

  Iterator begin() {
    std::array<Index, Axes> indices;
    scope_.open(is_serial_, axes_.data(), indices.data(), Axes);
    return {scope_, std::move(indices)};
  }
  End end() { return {}; }

 private:
  bool is_serial_;
  std::array<LoopAxis, Axes> axes_;
  LoopScope scope_;
};

}  // namespace detail

/// `for (auto [j, i] : parallel(range(1, ny - 1), nx))`: a loop whose iterations do not depend on each other.
/// The body runs once, on symbols; its statements run when the outermost loop ends.
template <class... Axes>
detail::Loop<sizeof...(Axes)> parallel(const Axes&... axes) {
  return {false, {detail::LoopAxis(axes)...}};
}

/// `for (Index k : serial(range(1, nz)))`: a recurrence, in order. It nests with parallel() either way.
inline detail::Loop<1> serial(const detail::LoopAxis& axis) { return {true, {axis}}; }

}  // namespace shoal
