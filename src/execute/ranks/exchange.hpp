#pragma once

#include <functional>

#include "execute/ranks/memories.hpp"
#include "runtime/transport/progress_thread.hpp"
#include "runtime/transport/transport.hpp"

/// Messages that travel together, as often as asked. They go straight from and to the device's memory if MPI can reach
/// it, and else through pinned memory. Only the first time allocates.
namespace shoal::execute {

class Exchange {
 public:
  Exchange(const partition::Messages& messages, runtime::Backend& device);

  /// Allocates the memories, and sends nothing.
  void prepare(Memories& memories) const;
  /// Returns when this rank's messages have left and arrived.
  void perform(Memories& memories);

 private:
  struct Posting {
    partition::Message message;
    transport::Datatype datatype;
    std::size_t staged_at;
  };

  std::byte* address(const Posting& posting, Memories& memories) const;

  runtime::Backend& device_;
  std::vector<Posting> sent_, received_;
  std::shared_ptr<std::byte> staging_;
  std::vector<transport::Request> requests_;
};

/// Of packed messages, while the device works on other memory. Its peers may use either kind of exchange.
class BackgroundExchange {
 public:
  BackgroundExchange(const partition::Overlap& overlap, runtime::Backend& device);

  void prepare(Memories& memories) const;
  /// Sends what the work queued so far packs, and returns when all has arrived.
  void perform(Memories& memories, const std::function<void()>& meanwhile);

 private:
  void post(std::byte* outgoing, std::byte* incoming);

  const partition::Overlap& overlap_;
  runtime::Backend& device_;
  std::vector<transport::Datatype> datatypes_;  // Of those received, and then of those sent.
  std::shared_ptr<std::byte> pinned_outgoing_, pinned_incoming_;
  std::vector<transport::Request> requests_;
  std::optional<transport::ProgressThread> progress_;
};

}  // namespace shoal::execute
