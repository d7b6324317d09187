#pragma once

#include <netcdf.h>

#define NETCDF(function) reinterpret_cast<decltype(&(function))>(shoal::io::netcdf_symbol(#function))

namespace shoal::io {

/// It loads the Library if need be.
void* netcdf_symbol(const char* name);

}  // namespace shoal::io
