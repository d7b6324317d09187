#pragma once

#include "io/table/records.hpp"

namespace shoal::io {

/// Subtracts the mean, the drift and the tide that fit the record best. A tsunami, whose periods are under two hours,
/// stays, and neither it nor the shaking of the earthquake pulls the fit. It takes three hours of rows or more.
void remove_tide(Series& series);

}  // namespace shoal::io
