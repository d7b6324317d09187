#include "io/netcdf_library.hpp"

#include <cstdint>
#include <utility>

#include "io/library.hpp"

namespace shoal::io {

void* netcdf_symbol(const char* name) {
  static const auto* const library = new Library("libnetcdf", SHOAL_NETCDF_LIBRARY);  // A file may close at exit.
  // netCDF-C stops HDF5 from printing what it has dealt with, but only in the first thread that calls it.
  if (thread_local bool is_quiet = false; !std::exchange(is_quiet, true)) {
    if (void* const set_printer = library->find("H5Eset_auto2"))
      reinterpret_cast<int (*)(std::int64_t, void*, void*)>(set_printer)(0, nullptr, nullptr);
  }
  return library->symbol(name);
}

}  // namespace shoal::io
