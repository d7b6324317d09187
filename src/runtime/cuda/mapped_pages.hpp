#pragma once

#include <map>
#include <mutex>

#include "runtime/cuda/driver.hpp"

namespace shoal::runtime::cuda {

/// The host's pages that Shoal has pinned and mapped, so that kernels can use borrowed memory where it lies.
///
/// The driver maps a page only once, but borrowed blocks may share pages or overlap. So a block maps the runs of its
/// pages that are not mapped yet, and counts as a user of every run that it touches. The caller makes a context
/// current.
class MappedPages {
 public:
  /// A stretch of device addresses that the driver can treat as one block.
  struct Stretch {
    std::byte* host = nullptr;  ///< Null unless these pages are mapped here.
    std::size_t bytes = 0;
  };

  /// Where `device` finds the memory, which may be the host's, a device's, managed or pinned.
  Address borrow(void* address, std::size_t bytes, int device);
  /// No queued work may still use it.
  void give_back(Address address, std::size_t bytes) noexcept;
  /// The first stretch of a block.
  Stretch stretch_at(Address address, std::size_t bytes);

 private:
  struct Run {
    Address end = 0;
    Address device_address = 0;
    int users = 0;
  };
  using Runs = std::map<Address, Run>;

  Runs::iterator first_ending_after(Address host);
  Address host_address(Address device_address) const;
  void map_gaps(Address first, Address end);
  Address add_user(Address first, Address end);
  void unmap_unused() noexcept;

  std::mutex mutex_;
  Runs runs_;  ///< By host address.
};

/// Mappings belong to the process, whichever device made them.
MappedPages& mapped_pages();

}  // namespace shoal::runtime::cuda
