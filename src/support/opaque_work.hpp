#pragma once

#include <span>
#include <string_view>

namespace shoal {

/// What a stage does that the compiler can't see into, such as a library's FFT. It may read and write all of each of
/// its arrays. It is made for one device and for their layouts, with whatever memory it needs, before it is recorded.
class OpaqueWork {
 public:
  static constexpr std::size_t most_arrays = 4;

  virtual ~OpaqueWork() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  /// Queues the work after the device's other work, and neither allocates nor waits. The memories are traded with
  /// spares, so their handles may differ from call to call.
  virtual void run(std::span<void* const> handles) = 0;
};

}  // namespace shoal
