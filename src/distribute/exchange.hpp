#pragma once

#include <functional>

#include "distribute/courier.hpp"
#include "distribute/mpi.hpp"
#include "distribute/stores.hpp"

/// Messages that travel together, as often as asked. They go straight from and to the device's memory if MPI can reach
/// it, and else through pinned memory. Only the first time allocates.
namespace shoal::distribute {

class Exchange {
 public:
  Exchange(const Messages& messages, runtime::Backend& device);

  /// Allocates the stores, and sends nothing.
  void prepare(Stores& stores) const;
  /// Returns when this rank's messages have left and arrived.
  void perform(Stores& stores);

 private:
  struct Parcel {
    Message message;
    mpi::Pattern pattern;
    std::size_t staged_at;
  };

  std::byte* address(const Parcel& parcel, Stores& stores) const;

  runtime::Backend& device_;
  std::vector<Parcel> sent_, received_;
  std::shared_ptr<std::byte> staging_;
  std::vector<void*> requests_;
};

/// From an outbox to an inbox, while the device works on other memory. Its peers may use either kind of exchange.
class BackgroundExchange {
 public:
  BackgroundExchange(const Overlap& overlap, runtime::Backend& device);

  void prepare(Stores& stores) const;
  /// Sends what the work queued so far leaves in the outbox, and returns when the inbox is full.
  void perform(Stores& stores, const std::function<void()>& meanwhile);

 private:
  void post(std::byte* outbox, std::byte* inbox);

  const Overlap& overlap_;
  runtime::Backend& device_;
  std::vector<mpi::Pattern> patterns_;  // Of those received, and then of those sent.
  std::shared_ptr<std::byte> pinned_outbox_, pinned_inbox_;
  std::vector<void*> requests_;
  std::optional<Courier> courier_;
};

}  // namespace shoal::distribute
