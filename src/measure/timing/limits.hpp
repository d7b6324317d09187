#pragma once

#include <string>
#include <vector>

#include "runtime/backend.hpp"

/// What a device can do at best, found by kernels written by hand, so that a fault of the compiler's can't hide.
namespace shoal::measure {

/// A cache, or main memory.
struct Level {
  std::string name;          ///< "L2", "memory"
  double capacity = 0;       ///< Over all units. 0 for a cache that keeps nothing from one launch to the next.
  double bandwidth = 0;      ///< Bytes read and written in a second, by all units.
  bool is_per_unit = false;  ///< Fewer units then have less of both.
};

struct Limits {
  std::vector<Level> levels;  ///< The fastest first; memory is the last.
  double float_rate = 0;      ///< Operations in a second, a multiply-add being two.
  double double_rate = 0;     ///< 0 without double precision.
  /// Divisions in a second, of a CPU's dividers. 0 on a GPU, which makes them of multiply-adds.
  double float_division_rate = 0, double_division_rate = 0;
  double launch_seconds = 0;   ///< Of an empty kernel, among many.
  double wait_seconds = 0;     ///< Of an empty kernel that the host waits for.
  double barrier_seconds = 0;  ///< For a CPU's threads to start and meet again, or for those of a GPU's block to meet.
};

/// Seconds until the data has arrived.
struct TransferTimes {
  double bytes = 0;
  double pageable_up = 0, pageable_down = 0, pinned_up = 0, pinned_down = 0;
};

/// Each takes a few seconds.
Limits probe_limits(runtime::Backend& device);
/// For 1 B, 32 B, 1 KiB and so on up to `most_bytes`, or to what there is room for.
std::vector<TransferTimes> probe_transfers(runtime::Backend& device, std::size_t most_bytes);

enum class Recall : std::uint8_t { if_known, measure_anew };

/// The same, by way of the disk cache.
Limits limits_of(runtime::Backend& device, Recall recall = Recall::if_known);
std::vector<TransferTimes> transfers_of(runtime::Backend& device, Recall recall = Recall::if_known);

/// A block of a device's memory, released with the object.
class Block : public runtime::Memory {
 public:
  Block(runtime::Backend& device, std::size_t size) : Memory(device.allocate(size)), device_(device) {}
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block() { device_.release(*this); }

 private:
  runtime::Backend& device_;
};

}  // namespace shoal::measure
