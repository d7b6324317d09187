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
  /// Of the kernels that nobody uses, this many of the latest stay loaded.
  static constexpr std::size_t most_idle = 64;

  /// Builds the missing ones on several threads, which may go on after an interruption.
  std::vector<const Kernel*> load(std::span<const KernelSource> sources, const Builder& build);
  void unload(std::span<const Kernel* const> kernels);

 private:
  struct Slot {
    std::mutex building;
    std::unique_ptr<Kernel> kernel;
  };
  struct Entry {
    std::shared_ptr<Slot> slot = std::make_shared<Slot>();
    int users = 0;
  };
  class Build;

  void give_up(std::span<const std::string> keys);

  std::mutex mutex_;
  std::unordered_map<std::string, Entry> entries_;
  std::vector<const std::string*> idle_;  // Keys, the longest unused first.
};

}  // namespace shoal::runtime
