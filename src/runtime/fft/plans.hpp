#pragma once

#include <memory>
#include <shoal/shape.hpp>

#include "runtime/backend.hpp"
#include "support/opaque_work.hpp"

namespace shoal::runtime {

/// A batch of transforms between dense real arrays and the halves of their spectra. Neither way divides by the size.
struct FourierShape {
  std::int64_t batch = 1;
  Shape lengths;  ///< Of the real array along the transformed axes, the fastest last.
  bool is_double = false;

  /// The complex numbers that are kept of a row; the rest are their conjugates.
  [[nodiscard]] std::int64_t half_row() const { return lengths[lengths.size() - 1] / 2 + 1; }
};

/// Each takes the real array and then the spectrum, and may spoil the one that it reads.
struct FourierPlans {
  std::shared_ptr<OpaqueWork> forward, backward;
};

FourierPlans plan_with_fftw(const FourierShape& shape);
FourierPlans plan_with_cufft(const FourierShape& shape, Backend& backend);

}  // namespace shoal::runtime
