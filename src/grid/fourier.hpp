#pragma once

#include <shoal/array.hpp>

#include "runtime/backend.hpp"
#include "support/opaque_work.hpp"

namespace shoal::detail {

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
FourierPlans plan_with_cufft(const FourierShape& shape, runtime::Backend& backend);

/// Rows without padding are what FFT libraries are fastest on. If all that a statement reads with a spectrum has none,
/// its kernel takes a plane as one long row. On a distributed device, such an array is cut along its first axis alone.
template <std::floating_point T>
Array<T> dense_zeros(const Shape& shape, const Device& device, const std::string& name);

template <std::floating_point T>
Expr dense_table(const std::vector<T>& values, const Shape& shape, const Device& device, const std::string& name) {
  Array<T> table = dense_zeros<T>(shape, device, name);
  table.upload(values);
  return table;
}

/// A real array and its spectrum over the last `axes` axes, with the statements that compute one from the other.
/// On a distributed device, those axes must not include the first.
template <std::floating_point T>
class Fourier {
 public:
  Fourier(const Shape& shape, int axes, const Device& device);

  void forward() const;
  void backward() const;
  /// It is cut among the ranks as the spectrum is.
  Array<T> zeros_like_spectrum(const std::string& name) const;

  Array<T> values;
  /// Real and imaginary parts alternate along the last axis. With no axes to transform, this is `values`.
  View<T> spectrum;

 private:
  FourierPlans plans_;
};

}  // namespace shoal::detail
