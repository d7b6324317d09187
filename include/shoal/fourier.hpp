#pragma once

/// Fast Fourier transforms as statements.

#include <memory>
#include <shoal/array.hpp>

namespace shoal {

namespace runtime {
struct FourierPlans;
}

/// Zeros in rows without padding, as Fourier's arrays have. If all that a statement reads with a spectrum is so, its
/// kernel takes a plane as one long row. On a distributed device, such an array is cut along its first axis alone.
template <std::floating_point T>
Array<T> dense_zeros(const Shape& shape, const Device& device, const std::string& name);

/// A real array and its spectrum over the last `axes` axes, with the statements that compute one from the other.
/// Neither divides by the size, and each may spoil the array that it reads.
template <std::floating_point T>
class Fourier {
 public:
  /// On a distributed device, the axes must not include the first.
  Fourier(const Shape& shape, int axes, const Device& device);

  void forward() const;
  void backward() const;
  /// It is cut among the ranks as the spectrum is.
  Array<T> zeros_like_spectrum(const std::string& name) const;

  Array<T> values;
  /// Real and imaginary parts alternate along the last axis. With no axes to transform, this is `values`.
  View<T> spectrum;

 private:
  std::shared_ptr<const runtime::FourierPlans> plans_;
};

}  // namespace shoal
