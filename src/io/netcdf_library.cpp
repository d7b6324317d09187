#include "io/netcdf_library.hpp"

#include "io/library.hpp"

namespace shoal::io {

void* netcdf_symbol(const char* name) {
  static const auto* const library = new Library("libnetcdf", SHOAL_NETCDF_LIBRARY);  // A file may close at exit.
  return library->symbol(name);
}

}  // namespace shoal::io
