#pragma once

#include "runtime/fft/plans.hpp"

namespace shoal::detail {

/// By the device's FFT library; an error if it has none. The device is not distributed.
runtime::FourierPlans plan_transforms(const runtime::FourierShape& shape, runtime::Backend& backend);

}  // namespace shoal::detail
