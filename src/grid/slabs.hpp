#pragma once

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

/// The same with each slab as a View<float> or a View<double>, whichever the array holds.
template <class Visit>
void for_each_typed_slab(const View<Dynamic>& array, const Visit& visit) {
  array.dtype() == DType::float64 ? for_each_slab(array.as<double>(), visit) : for_each_slab(array.as<float>(), visit);
}

/// Calls `write(name, bytes)` for each slab.
void save_slabs(const std::string& name, const View<Dynamic>& array,
                const std::function<void(const std::string&, std::span<const std::byte>)>& write);
/// Calls `read(name, bytes)` to fill each slab.
void restore_slabs(const std::string& name, const View<Dynamic>& array,
                   const std::function<void(const std::string&, std::span<std::byte>)>& read);

}  // namespace shoal::detail
