#include "runtime/transport/transport.hpp"

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include "runtime/transport/library.hpp"
#include "support/fail.hpp"

namespace shoal::transport {
namespace {

/// How long a rank waits for the others before it suspects that they will not come.
constexpr std::chrono::seconds patience(3);

constexpr const char* same_calls_rule =
    "Every rank must make the same calls, with the same numbers, on a distributed device, even to make an array or to "
    "read a value that only one prints";

void on_error(const char* text, bool is_too_long);

struct Session : Library {
  explicit Session(const Launch& launch)
      : Library(launch), is_crowded(std::cmp_greater(launch.ranks_on_host, std::thread::hardware_concurrency())) {
    if (has_ended()) fail("MPI has been finalized, so no device can be distributed any more");
    world = start(on_error);
    if (world.size < launch.ranks.value_or(launch.rank + 1)) refuse(launch);
    if (!world.was_started) ::on_exit(finish, this);
  }

  /// A library that can't talk to its launcher takes each process for the only one.
  [[noreturn]] void refuse(const Launch& launch) const {
    if (!world.was_started) finalize();
    fail(
        "the launcher and the MPI library do not match: {} started this process as rank {}{}, but to the library ({}) "
        "it is "
        "rank {} of {}. {}, or set SHOAL_MPICC to the mpicc of an MPI that goes with the launcher",
        launch.launcher, launch.rank, launch.ranks ? fmt::format(" of {}", *launch.ranks) : "", describe(), world.rank,
        world.size,
        launch.launcher == "srun" ? "Give srun the --mpi option that the library needs (see srun --mpi=list)"
                                  : "Use that library's own mpiexec");
  }

  /// To finalize is to wait for the others. A rank that has failed just leaves, and the launcher then ends them all.
  static void finish(int status, void* self) {
    auto& session = *static_cast<Session*>(self);
    if ((status != 0 && !session.have_all_failed) || session.has_ended()) return;
    session.say_farewell();

    session.finalize();
  }

  [[nodiscard]] int rank_before() const { return (world.rank + world.size - 1) % world.size; }
  [[nodiscard]] int rank_after() const { return (world.rank + 1) % world.size; }

  /// The datatype goes at once, since a program that ends MPI itself would be warned of it.
  template <class Post>
  Request post_note(const Post& post, CallHistory* note, int peer) const {
    const MpiHandle datatype = make_datatype(sizeof(CallHistory), 0, nullptr, nullptr);
    const Request request = post(mpi_notes, note, datatype, peer);
    free_datatype(datatype);
    return request;
  }

  /// A rank that waits for long, or ends, tells the next how far it came. If any rank has gone astray, then so has one
  /// whose neighbour has not.
  void tell_history() {
    if (!has_finished(&telling) || told.calls() == history.calls()) return;
    told = history;
    telling = post_note(send, &told, rank_after());
  }

  void hear_history() {
    while (has_arrived(mpi_notes, rank_before())) {
      for (Request hearing = post_note(receive, &heard, rank_before()); !has_finished(&hearing);) continue;
    }
  }

  /// Returns when all ranks have come here. Open MPI's mpirun may hang if one fails while others are finalizing.
  void say_farewell() {
    history.has_ended = true;
    std::array requests{telling, post_note(send, &history, rank_after()), barrier(mpi_notes)};
    for (hear_history(); !have_finished(requests) || !heard.has_ended; hear_history())
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }

  bool is_crowded;  ///< The ranks on this host outnumber its cores.
  MpiWorld world{};
  bool have_all_failed = false;
  CallHistory history, told, heard;

  Request telling{};
};

std::atomic<bool> has_session{false};

Session& session() {
  static auto& started = *new Session(this_launch());  // Programs in static storage may outlive any static of ours.
  has_session = true;
  return started;
}

[[noreturn]] void give_up(const std::string& message) {
  fmt::print(stderr, "shoal: rank {} {}\n", session().world.rank, message);
  end_all_ranks(EXIT_FAILURE);
}

void on_error(const char* text, bool is_too_long) {
  if (is_too_long) give_up(fmt::format("has a message that it did not expect. {}", same_calls_rule));
  give_up(fmt::format("has met an error of MPI: {}", text));
}

/// Ends all ranks if this one is known to wait in vain.
void check_on_others() {
  Session& mpi = session();
  mpi.tell_history();
  mpi.hear_history();
  if (mpi.heard.contradicts(mpi.history))
    give_up(fmt::format("and rank {} have made different calls. {}", mpi.rank_before(), same_calls_rule));
  if (mpi.heard.has_ended && mpi.heard.calls() < mpi.history.calls())
    give_up(fmt::format("waits for rank {}, which has ended. {}", mpi.rank_before(), same_calls_rule));
}

void complete(Request request) { transport::wait_for({&request, 1}); }

/// MPI counts in an int.
template <class Call>
void in_pieces(std::span<std::byte> bytes, const Call& call) {
  constexpr std::size_t most = std::size_t{1} << 30U;
  for (std::size_t done = 0; done < bytes.size(); done += most)
    call(bytes.data() + done, static_cast<int>(std::min(most, bytes.size() - done)));
}

}  // namespace

Ranks world() {
  if (!has_session && this_launch().ranks == 1) return {};
  return {session().world.rank, session().world.size};
}

bool has_started() { return has_session; }

bool takes_cuda_memory() { return session().takes_cuda_memory(); }

Datatype::Datatype(const ir::Layout& layout) : handle_{} {
  if (std::ranges::max(layout.shape) > std::numeric_limits<int>::max())
    fail("a message between ranks can't have more than 2^31 elements along an axis");
  handle_ = session().make_datatype(ir::size_of(layout.type), layout.shape.rank(), layout.shape.begin(),
                                    layout.strides.begin());
}

Datatype::Datatype(Datatype&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}

Datatype::~Datatype() {
  if (handle_.is_set && !session().has_ended()) session().free_datatype(handle_);
}

Request Datatype::send(const std::byte* first, int to) const { return session().send(mpi_work, first, handle_, to); }

Request Datatype::receive(std::byte* first, int from) const {
  return session().receive(mpi_work, first, handle_, from);
}

void begin_joint_call(Digest call) { session().history.add(call); }

void wait_for(std::span<Request> requests) {
  auto next_look = std::chrono::steady_clock::now() + patience;
  while (!have_finished(requests)) {
    if (session().is_crowded) std::this_thread::yield();
    if (std::chrono::steady_clock::now() < next_look) continue;
    next_look += patience;
    check_on_others();
  }
}

bool have_finished(std::span<Request> requests) {
  return std::ranges::all_of(requests, [](Request& request) { return session().has_finished(&request); });
}

bool allows_threads() { return session().world.allows_threads; }

void broadcast(std::span<std::byte> bytes, int from) {
  in_pieces(bytes, [&](std::byte* piece, int count) { complete(session().broadcast(piece, count, from)); });
}

void broadcast(std::string& text, int from) {
  std::size_t length = text.size();
  broadcast(std::as_writable_bytes(std::span(&length, 1)), from);
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)), from);
}

void combine_bits(std::span<std::byte> bytes) {
  in_pieces(bytes, [](std::byte* piece, int count) { complete(session().combine_bits(piece, count)); });
}

std::int64_t least(std::int64_t number) {
  const std::int64_t digest = session().history.digest();
  std::array numbers{number, digest, -digest};
  complete(session().least(numbers.data(), numbers.size()));
  if (numbers[1] != -numbers[2]) fail("the ranks have made different calls. {}", same_calls_rule);
  return numbers[0];
}

int first_rank_where(bool condition) { return static_cast<int>(least(condition ? world().mine : world().count)); }

bool all_have_failed() {
  using namespace std::chrono_literals;
  Session& mpi = session();
  Request request = mpi.barrier(mpi_failures);
  for (auto waited = 0ms; !mpi.has_finished(&request) && waited < patience; waited += 1ms)
    std::this_thread::sleep_for(1ms);
  return mpi.have_all_failed = !request.is_set;
}

void end_all_ranks(int status) {
  // MPICH's launcher drops what a rank has printed, if it has not passed that on yet.
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  session().abort(status);
  std::_Exit(status);
}

}  // namespace shoal::transport
