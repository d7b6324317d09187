#include "grid/slabs.hpp"

#include <fmt/core.h>

namespace shoal::detail {
namespace {

std::string slab_name(const std::string& array, std::int64_t first_row) {
  return first_row == 0 ? array : fmt::format("{} from row {}", array, first_row);
}

}  // namespace

void save_slabs(const std::string& name, const View<Dynamic>& array,
                const std::function<void(const std::string&, std::span<const std::byte>)>& write) {
  for_each_typed_slab(array, [&](const auto& slab, std::int64_t first_row) {
    const auto values = slab.to_vector();
    write(slab_name(name, first_row), std::as_bytes(std::span(values)));
  });
}

void restore_slabs(const std::string& name, const View<Dynamic>& array,
                   const std::function<void(const std::string&, std::span<std::byte>)>& read) {
  for_each_typed_slab(array, [&]<class T>(const View<T>& slab, std::int64_t first_row) {
    std::vector<T> values(static_cast<std::size_t>(slab.size()));
    read(slab_name(name, first_row), std::as_writable_bytes(std::span(values)));
    upload(slab, values);
  });
}

}  // namespace shoal::detail
