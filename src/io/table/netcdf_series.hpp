#pragma once

#include "io/table/records.hpp"

namespace shoal::io {

/// A variable over a time of the CF conventions, in the file's order and in base units, with NaN in its gaps.
Series read_netcdf_series(const SeriesSource& source);

}  // namespace shoal::io
