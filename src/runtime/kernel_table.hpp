#pragma once

#include <functional>
#include <mutex>
#include <unordered_map>

#include "runtime/backend.hpp"

namespace shoal::runtime {

/// How much of a compiler's complaint goes into an Error.
constexpr std::size_t longest_log = 4000;

/// All that tells one source from another, as text: the last part of every cache key.
std::string identity(const KernelSource& source);

/// The kernels that a back end has loaded. Each is built once, whichever threads ask; a failure is not kept.
class KernelTable {
 public:
  using Builder = std::function<std::unique_ptr<Kernel>(const KernelSource&)>;

  /// Builds the missing ones on several threads.
  std::vector<const Kernel*> load(std::span<const KernelSource> sources, const Builder& build);

 private:
  struct Slot {
    std::mutex building;
    std::unique_ptr<Kernel> kernel;
  };
  Slot& slot_for(const KernelSource& source);

  std::mutex mutex_;
  std::unordered_map<std::string, Slot> slots_;
};

}  // namespace shoal::runtime
