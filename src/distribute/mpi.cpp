#include "distribute/mpi.hpp"

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <thread>
#include <utility>

#include "runtime/shared_library.hpp"
#include "runtime/system.hpp"

namespace shoal::distribute::mpi {
namespace {

/// How long a rank waits for the others before it suspects that they will not come.
constexpr std::chrono::seconds patience(3);

/// The entry points and constants of mpi.h that are used here, as Open MPI 3 to 5 have them.
struct Api {
  using Handle = void*;
  static constexpr int thread_serialized = 2;

  /// A program that is linked with MPI has its own copies of the library's objects.
  Handle object(const char* name) const {
    void* const linked = ::dlsym(RTLD_DEFAULT, name);
    return linked != nullptr ? linked : library[name].address;
  }

  runtime::SharedLibrary library{"libmpi.so.40", "install Open MPI, and have its folder in LD_LIBRARY_PATH"};
  Handle comm_world = object("ompi_mpi_comm_world"), byte = object("ompi_mpi_byte"), integer = object("ompi_mpi_int");
  Handle bit_or = object("ompi_mpi_op_bor"), min = object("ompi_mpi_op_min");
  void* in_place = reinterpret_cast<void*>(1);

  int (*initialized)(int*) = library["MPI_Initialized"];
  int (*finalized)(int*) = library["MPI_Finalized"];
  int (*init_thread)(int*, char***, int wanted, int* provided) = library["MPI_Init_thread"];
  int (*query_thread)(int* provided) = library["MPI_Query_thread"];
  int (*finalize)() = library["MPI_Finalize"];
  int (*abort)(Handle, int status) = library["MPI_Abort"];
  int (*comm_dup)(Handle, Handle*) = library["MPI_Comm_dup"];
  int (*comm_rank)(Handle, int*) = library["MPI_Comm_rank"];
  int (*comm_size)(Handle, int*) = library["MPI_Comm_size"];
  int (*comm_set_errhandler)(Handle, Handle) = library["MPI_Comm_set_errhandler"];
  int (*type_contiguous)(int count, Handle, Handle*) = library["MPI_Type_contiguous"];
  int (*type_hvector)(int count, int length, std::ptrdiff_t, Handle, Handle*) = library["MPI_Type_create_hvector"];
  int (*type_commit)(Handle*) = library["MPI_Type_commit"];
  int (*type_free)(Handle*) = library["MPI_Type_free"];
  int (*isend)(const void*, int count, Handle type, int to, int tag, Handle, Handle* request) = library["MPI_Isend"];
  int (*irecv)(void*, int count, Handle type, int from, int tag, Handle, Handle* request) = library["MPI_Irecv"];
  int (*recv)(void*, int count, Handle type, int from, int tag, Handle, void* status) = library["MPI_Recv"];
  int (*iprobe)(int from, int tag, Handle, int* is_there, void* status) = library["MPI_Iprobe"];
  int (*wait)(Handle* request, void* status) = library["MPI_Wait"];
  int (*testall)(int count, Handle* requests, int* are_done, void* statuses) = library["MPI_Testall"];
  int (*test)(Handle* request, int* is_done, void* status) = library["MPI_Test"];
  int (*ibarrier)(Handle, Handle* request) = library["MPI_Ibarrier"];
  int (*ibcast)(void*, int count, Handle type, int root, Handle, Handle* request) = library["MPI_Ibcast"];
  int (*iallreduce)(const void*, void*, int count, Handle type, Handle op, Handle,
                    Handle* request) = library["MPI_Iallreduce"];

  [[nodiscard]] bool has_ended() const {
    int ended = 0;
    finalized(&ended);
    return ended != 0;
  }
};

struct Session : Api {
  Session() {
    int started = 0, provided = 0;
    initialized(&started);
    if (has_ended()) fail("MPI has been finalized, so no device can be distributed any more");
    if (started == 0) {
      init_thread(nullptr, nullptr, thread_serialized, &provided);
      ::on_exit(finish, this);
    }
    comm_dup(comm_world, &work);
    comm_set_errhandler(work, object("ompi_mpi_errors_are_fatal"));
    comm_dup(work, &failures);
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

  /// Each rank tells the next how far it came. If any have ended too soon, one of them precedes a rank that has not.
  void say_farewell() {
    Handle request = nullptr;
    isend(&joint_calls, sizeof joint_calls, byte, (ranks.mine + 1) % ranks.count, 0, failures, &request);
    if (!calls_of_rank_before) hear_farewell();
    wait(&request, nullptr);
  }

  void hear_farewell() {
    recv(&calls_of_rank_before.emplace(), sizeof joint_calls, byte, rank_before(), 0, failures, nullptr);
  }

  bool is_deserted() {
    int is_there = 0;
    if (!calls_of_rank_before) iprobe(rank_before(), 0, failures, &is_there, nullptr);
    if (is_there != 0) hear_farewell();
    return calls_of_rank_before && *calls_of_rank_before < joint_calls;
  }

  Handle work = nullptr, failures = nullptr;
  Ranks ranks;
  bool have_all_failed = false;
  std::int64_t joint_calls = 0;
  std::optional<std::int64_t> calls_of_rank_before;  // Once it has ended.
};

std::atomic<bool> has_session{false};

Session& session() {
  static auto& started = *new Session;  // Programs in static storage may outlive any static of ours.
  has_session = true;
  return started;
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
  if (runtime::positive_environment("PMI_SIZE").value_or(1) > 1)
    fail("this process was started by another MPI's launcher (PMI_SIZE is set); use Open MPI's mpirun");
  return false;
}

Ranks world() { return session().ranks; }

bool has_started() { return has_session; }

bool takes_cuda_memory() {
  try {
    int (*const query)() = session().library["MPIX_Query_cuda_support"];
    return query() == 1;
  } catch (const Error&) {
    return false;
  }
}

Pattern::Pattern(const ir::Layout& layout) : type_(nullptr) {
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

Pattern::Pattern(Pattern&& other) noexcept : type_(std::exchange(other.type_, nullptr)) {}

Pattern::~Pattern() {
  if (type_ != nullptr && !session().has_ended()) session().type_free(&type_);
}

void* Pattern::send(const std::byte* first, int to) const {
  void* request = nullptr;
  session().isend(first, 1, type_, to, 0, session().work, &request);
  return request;
}

void* Pattern::receive(std::byte* first, int from) const {
  void* request = nullptr;
  session().irecv(first, 1, type_, from, 0, session().work, &request);
  return request;
}

void begin_joint_call() { ++session().joint_calls; }

void wait_for(std::span<void*> requests) {
  auto next_look = std::chrono::steady_clock::now() + patience;
  while (!advance(requests)) {
    if (std::chrono::steady_clock::now() < next_look) continue;
    next_look += patience;
    if (!session().is_deserted()) continue;
    fmt::print(
        stderr,
        "shoal: rank {} waits for rank {}, which has ended. Every rank must make the same calls on a distributed "
        "device, even to read a value that only one prints\n",
        session().ranks.mine, session().rank_before());
    end_all_ranks(EXIT_FAILURE);
  }
}

bool advance(std::span<void*> requests) {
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

int first_rank_where(bool condition) {
  const Session& mpi = session();
  int rank = condition ? mpi.ranks.mine : mpi.ranks.count;
  complete(mpi.iallreduce, mpi.in_place, &rank, 1, mpi.integer, mpi.min, mpi.work);
  return rank;
}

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

}  // namespace shoal::distribute::mpi
