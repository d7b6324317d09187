#pragma once

#include <deque>
#include <map>
#include <memory>

#include "measure/explain/findings.hpp"
#include "runtime/intercept.hpp"

namespace shoal::measure {

/// Adds up what the devices do. Its records never move, so a launch's time can follow when the device has it.
class Tally {
 public:
  /// Each counts one launch.
  KernelRecord& add(runtime::Backend& device, const runtime::Launch& launch);
  KernelRecord& add(runtime::Backend& device, const runtime::Call& call);
  Transfers& add_transfer(runtime::Backend& device, const runtime::Call& call);

  /// Divides the totals among `runs`, and starts them from zero again. Measures the devices' limits if need be.
  Findings take(double runs);

  double tuning_seconds = 0;  ///< Of the tuner's trials, which count as compiling.

 private:
  struct Touch {
    void* handle;
    double bytes;
  };

  /// Once its plan is gone, another kernel may have the same address.
  struct Known {
    std::weak_ptr<const schedule::Kernel> kernel;
    KernelRecord* record = nullptr;
  };

  std::size_t number_of(runtime::Backend& device);
  KernelRecord& record_like(KernelRecord wanted);
  KernelRecord& record_of(runtime::Backend& device, const runtime::Launch& launch);
  double touch(void* handle, double bytes);
  double working_set(const runtime::Launch& launch, double bytes);

  std::vector<runtime::Backend*> devices_;
  std::deque<KernelRecord> kernels_;
  std::map<std::string, KernelRecord*> by_description_;
  std::map<std::pair<const schedule::Kernel*, std::int64_t>, Known> by_launch_;  // With the turns that it takes.
  std::vector<Touch> touched_;                                                   // The latest first.
  Transfers up_, down_;
};

/// What reports and traces call it.
std::string_view name_of(const runtime::Call& call);

}  // namespace shoal::measure
