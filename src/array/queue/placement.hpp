#pragma once

#include <optional>
#include <shoal/view.hpp>

#include "array/queue/store.hpp"

/// From NumPy's offsets and strides to the library's subscripts.
namespace shoal::queue {

/// Where a view lies in its store.
struct Placement {
  Frame whole;
  std::int64_t offset = 0;
  Shape shape;
  Steps steps{};

  /// Whether it has all the elements in their order, in any shape.
  [[nodiscard]] bool is_everything() const;
  /// As slices, if each of its axes runs along one of the array's.
  [[nodiscard]] std::optional<detail::Selection> as_slices() const;
  /// For each of its elements, the offset.
  [[nodiscard]] Expr offsets() const;
  /// As slices, or else through arrays of positions.
  [[nodiscard]] detail::Selection selection() const;
};

/// The elements at these offsets.
detail::Selection selection_at(const Frame& whole, const Expr& offsets);

/// The same elements as a view of the library's, after the queue has run.
detail::AnyView view_of(const Strided& array);
/// A new array of the values that an expression has now.
Strided copy_of(const Expr& values);

}  // namespace shoal::queue
