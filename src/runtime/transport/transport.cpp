#include "runtime/transport/transport.hpp"

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include "runtime/system.hpp"
#include "runtime/transport/mpi_api.hpp"

namespace shoal::transport {
namespace {

/// How long a rank waits for the others before it suspects that they will not come.
constexpr std::chrono::seconds patience(3);

constexpr const char* same_calls_rule =
    "Every rank must make the same calls, with the same numbers, on a distributed device, even to make an array or to "
    "read a value that only one prints";

void on_error(Api::Handle* /*communicator*/, int* code, ...);  // NOLINT(modernize-avoid-variadic-functions): MPI's.

struct Session : Api {
  Session() {
    int started = 0, provided = 0;
    initialized(&started);
    if (has_ended()) fail("MPI has been finalized, so no device can be distributed any more");
    if (started == 0) {
      init_thread(nullptr, nullptr, thread_serialized, &provided);
      ::on_exit(finish, this);
    }
    Handle handler = nullptr;
    comm_create_errhandler(on_error, &handler);
    comm_dup(comm_world, &work);
    comm_set_errhandler(work, handler);
    comm_dup(work, &failures);
    comm_dup(work, &notes);
    comm_rank(work, &ranks.mine);
    comm_size(work, &ranks.count);
  }

  /// To finalize is to wait for the others. A rank that has failed just leaves, and mpirun then ends them all.
  static void finish(int status, void* self) {
    auto& session = *static_cast<Session*>(self);
    if ((status != 0 && !session.have_all_failed) || session.has_ended()) return;
    session.say_farewell();
    session.finalize();
  }

  [[nodiscard]] int rank_before() const { return (ranks.mine + ranks.count - 1) % ranks.count; }
  [[nodiscard]] int rank_after() const { return (ranks.mine + 1) % ranks.count; }

  /// A rank that waits for long, or ends, tells the next how far it came. If any rank has gone astray, then so has one
  /// whose neighbour has not.
  void tell_progress() {
    int is_sent = 0;
    test(&telling, &is_sent, nullptr);
    if (is_sent == 0 || told.calls() == progress.calls()) return;
    told = progress;
    isend(&told, sizeof told, byte, rank_after(), 0, notes, &telling);
  }

  void hear_progress() {
    for (int is_there = 1; is_there != 0;) {
      iprobe(rank_before(), 0, notes, &is_there, nullptr);
      if (is_there != 0) recv(&heard, sizeof heard, byte, rank_before(), 0, notes, nullptr);
    }
  }

  /// Returns when all ranks have come here. Open MPI's mpirun may hang if one fails while others are finalizing.
  void say_farewell() {
    progress.has_ended = true;
    std::array<Handle, 3> requests{telling, request_null, request_null};
    isend(&progress, sizeof progress, byte, rank_after(), 0, notes, &requests[1]);
    ibarrier(notes, &requests[2]);
    for (int are_done = 0; are_done == 0 || !heard.has_ended;) {
      hear_progress();
      testall(requests.size(), requests.data(), &are_done, nullptr);
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }

  Handle work = nullptr, failures = nullptr, notes = nullptr;
  Ranks ranks;
  bool have_all_failed = false;
  CallHistory progress, told, heard;
  Handle telling = request_null;
};

std::atomic<bool> has_session{false};

Session& session() {
  static auto& started = *new Session;  // Programs in static storage may outlive any static of ours.
  has_session = true;
  return started;
}

[[noreturn]] void give_up(const std::string& message) {
  fmt::print(stderr, "shoal: rank {} {}\n", session().ranks.mine, message);
  end_all_ranks(EXIT_FAILURE);
}

void on_error(Api::Handle* /*communicator*/, int* code, ...) {  // NOLINT(modernize-avoid-variadic-functions): MPI's.
  if (*code == Api::error_truncate) give_up(fmt::format("has a message that it did not expect. {}", same_calls_rule));
  std::array<char, Api::longest_error> text{};
  int length = 0;
  session().error_string(*code, text.data(), &length);
  give_up(fmt::format("has met an error of MPI: {}", text.data()));
}

/// Ends all ranks if this one is known to wait in vain.
void check_on_others() {
  Session& mpi = session();
  mpi.tell_progress();
  mpi.hear_progress();
  if (mpi.heard.contradicts(mpi.progress))
    give_up(fmt::format("and rank {} have made different calls. {}", mpi.rank_before(), same_calls_rule));
  if (mpi.heard.has_ended && mpi.heard.calls() < mpi.progress.calls())
    give_up(fmt::format("waits for rank {}, which has ended. {}", mpi.rank_before(), same_calls_rule));
}

/// Starts a call that leaves a request, and waits for it.
template <class Call, class... Arguments>
void complete(const Call& call, Arguments... arguments) {
  void* request = nullptr;
  call(arguments..., &request);
  wait_for({&request, 1});
}

/// MPI counts in an int.
template <class Call>
void in_pieces(std::span<std::byte> bytes, const Call& call) {
  constexpr std::size_t most = std::size_t{1} << 30U;
  for (std::size_t done = 0; done < bytes.size(); done += most)
    call(bytes.data() + done, static_cast<int>(std::min(most, bytes.size() - done)));
}

}  // namespace

bool is_launched() {
  if (const auto ranks = runtime::positive_environment("OMPI_COMM_WORLD_SIZE")) return *ranks > 1;
  if (!runtime::environment("SLURM_PTY_PORT").empty()) return false;  // Of `srun --pty`'s tasks, one has the terminal.
  // Each variable is at most this in a process that is alone. SLURM_NTASKS is no sign: a batch script has it too.
  for (const auto& [name, alone] :
       {std::pair("PMI_SIZE", 1), {"SLURM_STEP_NUM_TASKS", 1}, {"SLURM_PROCID", 0}, {"PMIX_RANK", 0}}) {
    if (runtime::first_number(runtime::environment(name)).value_or(0) <= alone) continue;
    fail(
        "this process is one of several that srun or another MPI's launcher started (see {}), and each would do the "
        "whole job; use Open MPI's mpirun for one joint run, or start each separate run as a single task",
        name);
  }
  return false;
}

Ranks world() { return session().ranks; }

bool has_started() { return has_session; }

bool takes_cuda_memory() {
  try {
    const runtime::SharedLibrary library(Api::file_name, "");
    int (*const describe)(char* text, int* length) = library["MPI_Get_library_version"];
    int (*const query)() = library["MPIX_Query_cuda_support"];
    std::array<char, Api::longest_version> version{};
    int length = 0;
    describe(version.data(), &length);
    // Before version 5, the query tells how the library was built, and not whether the support is switched on.
    return runtime::first_number(version.data()) >= 5 && query() == 1;
  } catch (const Error&) {
    return false;
  }
}

Datatype::Datatype(const ir::Layout& layout) : type_(nullptr) {
  const Session& mpi = session();
  if (std::ranges::max(layout.shape) > std::numeric_limits<int>::max())
    fail("a message between ranks can't have more than 2^31 elements along an axis");
  const int size = ir::size_of(layout.type);
  mpi.type_contiguous(size, mpi.byte, &type_);
  for (std::size_t axis = layout.shape.size(); axis-- > 0;) {
    void* inner = type_;
    const auto count = static_cast<int>(layout.shape[axis]);
    if (axis + 1 == layout.shape.size()) {
      mpi.type_contiguous(count, inner, &type_);
    } else {
      mpi.type_hvector(count, 1, layout.strides[axis] * size, inner, &type_);
    }
    mpi.type_free(&inner);
  }
  mpi.type_commit(&type_);
}

Datatype::Datatype(Datatype&& other) noexcept : type_(std::exchange(other.type_, nullptr)) {}

Datatype::~Datatype() {
  if (type_ != nullptr && !session().has_ended()) session().type_free(&type_);
}

void* Datatype::send(const std::byte* first, int to) const {
  void* request = nullptr;
  session().isend(first, 1, type_, to, 0, session().work, &request);
  return request;
}

void* Datatype::receive(std::byte* first, int from) const {
  void* request = nullptr;
  session().irecv(first, 1, type_, from, 0, session().work, &request);
  return request;
}

void begin_joint_call(Digest call) { session().progress.add(call); }

void wait_for(std::span<void*> requests) {
  auto next_look = std::chrono::steady_clock::now() + patience;
  while (!have_finished(requests)) {
    if (std::chrono::steady_clock::now() < next_look) continue;
    next_look += patience;
    check_on_others();
  }
}

bool have_finished(std::span<void*> requests) {
  int are_done = 0;
  session().testall(static_cast<int>(requests.size()), requests.data(), &are_done, nullptr);
  return are_done != 0;
}

bool allows_threads() {
  int level = 0;
  session().query_thread(&level);
  return level >= Api::thread_serialized;
}

void broadcast(std::span<std::byte> bytes, int from) {
  const Session& mpi = session();
  in_pieces(bytes, [&](std::byte* piece, int count) { complete(mpi.ibcast, piece, count, mpi.byte, from, mpi.work); });
}

void broadcast(std::string& text, int from) {
  std::size_t length = text.size();
  broadcast(std::as_writable_bytes(std::span(&length, 1)), from);
  text.resize(length);
  broadcast(std::as_writable_bytes(std::span(text)), from);
}

void combine_bits(std::span<std::byte> bytes) {
  const Session& mpi = session();
  in_pieces(bytes, [&](std::byte* piece, int count) {
    complete(mpi.iallreduce, mpi.in_place, piece, count, mpi.byte, mpi.bit_or, mpi.work);
  });
}

std::int64_t least(std::int64_t number) {
  const Session& mpi = session();
  const std::int64_t digest = mpi.progress.digest();
  std::array<std::int64_t, 3> least{number, digest, -digest};
  complete(mpi.iallreduce, mpi.in_place, least.data(), 3, mpi.int64, mpi.min, mpi.work);
  if (least[1] != -least[2]) fail("the ranks have made different calls. {}", same_calls_rule);
  return least[0];
}

int first_rank_where(bool condition) { return static_cast<int>(least(condition ? world().mine : world().count)); }

bool all_have_failed() {
  using namespace std::chrono_literals;
  Session& mpi = session();
  void* request = nullptr;
  mpi.ibarrier(mpi.failures, &request);
  int arrived = 0;
  for (auto waited = 0ms; arrived == 0 && waited < patience; waited += 1ms) {
    mpi.test(&request, &arrived, nullptr);
    std::this_thread::sleep_for(1ms);
  }
  return mpi.have_all_failed = arrived != 0;
}

void end_all_ranks(int status) {
  session().abort(session().comm_world, status);
  std::_Exit(status);
}

}  // namespace shoal::transport
