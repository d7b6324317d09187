#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "runtime/transport/call_history.hpp"
#include "runtime/transport/plugin/interface.h"
#include "support/ranks.hpp"

/// Messages between ranks. MPI is loaded only when a distributed device is opened under a launcher. A call that fails
/// ends all ranks.
namespace shoal::transport {

/// A message or a collective call that is under way.
using Request = MpiHandle;

/// Starts MPI, unless the program has, or this process is alone. Throws if the library does not go with the launcher.
Ranks world();
bool has_started();
/// Whether messages may start and end in CUDA's memory.
bool takes_cuda_memory();

/// Where the elements of a message lie from an address.
class Datatype {
 public:
  explicit Datatype(const ir::Layout& layout);
  Datatype(Datatype&& other) noexcept;
  Datatype& operator=(Datatype&&) = delete;
  ~Datatype();

  [[nodiscard]] Request send(const std::byte* first, int to) const;
  [[nodiscard]] Request receive(std::byte* first, int from) const;

 private:
  MpiHandle handle_;
};

/// Marks the start of something that every rank must do. A rank that then waits for one that has done something else,
/// or has ended, ends them all with a message.
void begin_joint_call(Digest call);
void wait_for(std::span<Request> requests);
/// Moves the messages along, which MPI does only within a call, and says whether all are through.
bool have_finished(std::span<Request> requests);
/// Whether a thread other than the one that started MPI may call it.
bool allows_threads();

// Every rank must make these calls, in one order.

void broadcast(std::span<std::byte> bytes, int from);
void broadcast(std::string& text, int from);
/// Leaves on every rank the bits that are set on any.
void combine_bits(std::span<std::byte> bytes);
/// Of the numbers that the ranks give. Throws on all if their joint calls have not been the same.
std::int64_t least(std::int64_t number);
/// The lowest rank on which `condition` holds; the number of ranks if there is none. It throws as least() does.
int first_rank_where(bool condition);

/// For a rank that has failed: whether all the others come to this call too within a few seconds.
bool all_have_failed();
[[noreturn]] void end_all_ranks(int status);

}  // namespace shoal::transport
