#pragma once

#include <memory>
#include <shoal/shape.hpp>

#include "runtime/backend.hpp"
#include "support/opaque_work.hpp"

namespace shoal::runtime {

/// A batch of transforms between dense arrays and their spectra. Neither way divides by the size.
struct FourierShape {
  std::int64_t batch = 1;
  Shape lengths;  ///< Of the array along the transformed axes, the fastest last.
  bool is_double = false;
  bool is_complex = false;

  [[nodiscard]] std::int64_t row() const { return lengths[lengths.size() - 1]; }
  /// The complex numbers in a row of the spectrum. A real array keeps half; the rest are their conjugates.
  [[nodiscard]] std::int64_t modes() const { return is_complex ? row() : row() / 2 + 1; }
};

/// Each takes the array and then its spectrum, and may spoil the one that it reads.
struct FourierPlans {
  std::shared_ptr<OpaqueWork> forward, backward;
};

FourierPlans plan_with_pocketfft(const FourierShape& shape);
FourierPlans plan_with_cufft(const FourierShape& shape, Backend& backend);

}  // namespace shoal::runtime
