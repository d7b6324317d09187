#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <shoal/shoal.hpp>

/// Large arrays pass through the host a few rows at a time, so that no process needs room for a whole field.
namespace shoal::detail {

/// Calls `visit(slab, first_row)` for each slab in order. Checkpoints depend on how the array is cut.
template <class T, class Visit>
void for_each_slab(const View<T>& array, const Visit& visit) {
  constexpr std::int64_t slab_elements = std::int64_t{1} << 22U;
  if (array.size() <= slab_elements) return visit(array, 0);
  const std::int64_t rows = array.shape()[0], step = std::max<std::int64_t>(slab_elements / (array.size() / rows), 1);
  for (std::int64_t first = 0; first < rows; first += step)
    visit(array(range(first, std::min(first + step, rows))), first);
}

inline std::string slab_name(const std::string& array, std::int64_t first_row) {
  return first_row == 0 ? array : fmt::format("{} from row {}", array, first_row);
}

/// Calls `write(name, bytes)` for each slab.
template <class T, class Write>
void save_slabs(const std::string& name, const View<T>& array, const Write& write) {
  for_each_slab(array, [&](const View<T>& slab, std::int64_t first_row) {
    const auto values = slab.to_vector();
    write(slab_name(name, first_row), std::as_bytes(std::span(values)));
  });
}

/// Calls `read(name, bytes)` to fill each slab.
template <class T, class Read>
void restore_slabs(const std::string& name, const View<T>& array, const Read& read) {
  for_each_slab(array, [&](const View<T>& slab, std::int64_t first_row) {
    std::vector<T> values(static_cast<std::size_t>(slab.size()));
    read(slab_name(name, first_row), std::as_writable_bytes(std::span(values)));
    upload(slab, values);
  });
}

}  // namespace shoal::detail
