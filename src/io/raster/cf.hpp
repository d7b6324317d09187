#pragma once

// What the variables of a NetCDF raster mean, by the CF conventions and the habits of GMT, GDAL and xarray.

#include "io/netcdf.hpp"
#include "io/raster/raster.hpp"

namespace shoal::io {

/// What a variable of positions measures.
struct Direction {
  char axis = 0;  ///< 'X', 'Y', or 0 if the file doesn't say.
  bool angle = false;
};

Direction direction_of(const Netcdf& file, const NetcdfVariable& variable);

/// Adds to a header with its lattice what `x` and `y` measure, and puts both axes in the unit of x.
void describe_axes(const Netcdf& file, const NetcdfVariable& x, const NetcdfVariable& y, RasterHeader& header);

/// Then adds the name, unit, sign and coordinate system of the values.
void describe_values(const Netcdf& file, const NetcdfVariable& variable, RasterHeader& header);

[[noreturn]] void refuse_curvilinear(const Netcdf& file);

}  // namespace shoal::io
