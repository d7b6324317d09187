#pragma once

#include <concepts>
#include <cstdint>
#include <shoal/shape.hpp>
#include <string>
#include <string_view>
#include <utility>

namespace shoal {

namespace detail {
struct Access;
struct OpenDevice;
}  // namespace detail

/// Where arrays live and statements run.
class Device {
 public:
  /// The device that SHOAL_DEVICE names, else the fastest present.
  Device();
  /// "cpu", "cuda", "cuda:1", "opencl", "opencl:1", or "reference", a slow and plain interpreter.
  template <std::convertible_to<std::string_view> Text>
  Device(const Text& name) : Device(open(name)) {}

  /// Under an MPI launcher, the `local` devices of all ranks as one, which divides each array. Every rank
  /// must then make the same calls on it, from one thread. On one rank, it is `local` itself.
  static Device distributed(const Device& local = {});
  /// Which of a distributed device's ranks this process is, and how many there are; else 0 and 1.
  [[nodiscard]] int rank() const;
  [[nodiscard]] int ranks() const;
  /// Along one axis of an array of this shape, the first index of this rank's subdomain and the one after its last.
  /// Every rank must ask, since arrays of about that shape are from then on cut alike.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> share(const Shape& shape, int axis) const;

  [[nodiscard]] const std::string& name() const;
  /// The make and model.
  [[nodiscard]] const std::string& hardware() const;
  [[nodiscard]] std::int64_t memory_bytes() const;

  /// Waits for this device's work, and raises any error that the work met.
  void synchronize() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend detail::Access;
  explicit Device(detail::OpenDevice& backend) : backend_(&backend) {}
  static detail::OpenDevice& open(std::string_view name);

  detail::OpenDevice* backend_;
};

/// Waits for every device, and raises any error that their work met. Borrowed memory is then current.
void synchronize();

}  // namespace shoal
