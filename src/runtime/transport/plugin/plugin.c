#include <mpi.h>
#include <poll.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#include "interface.h"

typedef struct MpiHandle Handle;
typedef enum MpiChannel Channel;

typedef union {
  uint64_t bits;
  MPI_Datatype datatype;
  MPI_Request request;
} Native;
_Static_assert(sizeof(Native) == sizeof(uint64_t), "this MPI's handles are too large");

static Handle wrapped(Native native) { return (Handle){native.bits, true}; }
static Native unwrapped(Handle handle) { return (Native){handle.bits}; }

static MPI_Comm channels[mpi_channels];
static void (*report_error)(const char* text, bool is_too_long);

static const char* library(void) {
  static char text[MPI_MAX_LIBRARY_VERSION_STRING];
  int length = 0;
  MPI_Get_library_version(text, &length);
  return text;
}

static bool has_ended(void) {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended;
}

static void handle_error(MPI_Comm* communicator, int* code, ...) {
  (void)communicator;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0, kind = 0;
  MPI_Error_string(*code, text, &length);
  MPI_Error_class(*code, &kind);
  report_error(text, kind == MPI_ERR_TRUNCATE);
}

static struct MpiWorld start(void (*on_error)(const char* text, bool is_too_long)) {
  int was_started = 0, threads = 0;
  MPI_Initialized(&was_started);
  if (!was_started) MPI_Init_thread(0, 0, MPI_THREAD_SERIALIZED, &threads);
  MPI_Query_thread(&threads);
  struct MpiWorld world = {.was_started = was_started, .allows_threads = threads >= MPI_THREAD_SERIALIZED};
  MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &world.size);

  report_error = on_error;
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(handle_error, &handler);
  for (int channel = 0; channel < mpi_channels; ++channel) {
    MPI_Comm_dup(MPI_COMM_WORLD, &channels[channel]);
    MPI_Comm_set_errhandler(channels[channel], handler);
  }
  // MPICH takes the errors of MPI_Test to the world, whose handler is the program's if that started MPI.
  if (!was_started) MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  MPI_Errhandler_free(&handler);
  return world;
}

static void finalize(void) {
#if defined(MPICH_NUMVERSION) && MPICH_NUMVERSION < 40200000
  // Over TCP these versions hang if a rank still answers messages when another starts to finalize (pull request 6596
  // of MPICH). The ranks come here from a barrier, so after this pause none does.
  poll(0, 0, 500);
#endif
  MPI_Finalize();
}

static void abort_all(int status) { MPI_Abort(MPI_COMM_WORLD, status); }

static bool takes_cuda_memory(void) {
#if defined(MPIX_CUDA_AWARE_SUPPORT) && OMPI_MAJOR_VERSION >= 5
  // Before version 5, Open MPI tells how it was built, and not whether the support is switched on.
  return MPIX_Query_cuda_support() == 1;
#elif defined(MPIX_GPU_SUPPORT_CUDA)
  int is_supported = 0;
  return MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &is_supported) == MPI_SUCCESS && is_supported;
#else
  return false;
#endif
}

static Handle make_datatype(int size, int axes, const int64_t* lengths, const int64_t* strides) {
  Native made = {0};
  MPI_Type_contiguous(size, MPI_BYTE, &made.datatype);
  for (int axis = axes - 1; axis >= 0; --axis) {
    MPI_Datatype inner = made.datatype;
    if (axis == axes - 1) {
      MPI_Type_contiguous((int)lengths[axis], inner, &made.datatype);
    } else {
      MPI_Type_create_hvector((int)lengths[axis], 1, strides[axis] * size, inner, &made.datatype);
    }
    MPI_Type_free(&inner);
  }
  MPI_Type_commit(&made.datatype);
  return wrapped(made);
}

static void free_datatype(Handle datatype) {
  Native native = unwrapped(datatype);
  MPI_Type_free(&native.datatype);
}

static Handle start_send(Channel channel, const void* first, Handle datatype, int to) {
  Native started = {0};
  MPI_Isend(first, 1, unwrapped(datatype).datatype, to, 0, channels[channel], &started.request);
  return wrapped(started);
}

static Handle start_receive(Channel channel, void* first, Handle datatype, int from) {
  Native started = {0};
  MPI_Irecv(first, 1, unwrapped(datatype).datatype, from, 0, channels[channel], &started.request);
  return wrapped(started);
}

static Handle barrier(Channel channel) {
  Native started = {0};
  MPI_Ibarrier(channels[channel], &started.request);
  return wrapped(started);
}

static Handle broadcast(void* bytes, int count, int from) {
  Native started = {0};
  MPI_Ibcast(bytes, count, MPI_BYTE, from, channels[mpi_work], &started.request);
  return wrapped(started);
}

static Handle reduce(void* elements, int count, MPI_Datatype datatype, MPI_Op operation) {
  Native started = {0};
  MPI_Iallreduce(MPI_IN_PLACE, elements, count, datatype, operation, channels[mpi_work], &started.request);
  return wrapped(started);
}

static Handle combine_bits(void* bytes, int count) { return reduce(bytes, count, MPI_BYTE, MPI_BOR); }

static Handle least(int64_t* numbers, int count) { return reduce(numbers, count, MPI_INT64_T, MPI_MIN); }

static bool has_arrived(Channel channel, int from) {
  int is_there = 0;
  MPI_Iprobe(from, 0, channels[channel], &is_there, MPI_STATUS_IGNORE);
  return is_there;
}

static bool has_finished(Handle* request) {
  Native native = unwrapped(*request);
  int is_done = !request->is_set;
  int code = is_done ? MPI_SUCCESS : MPI_Test(&native.request, &is_done, MPI_STATUS_IGNORE);
  if (code != MPI_SUCCESS) handle_error(0, &code);
  if (is_done) *request = (Handle){0};
  return is_done;
}

const struct MpiPlugin shoal_mpi_plugin = {
    .library = library,
    .has_ended = has_ended,
    .start = start,
    .finalize = finalize,
    .abort = abort_all,
    .takes_cuda_memory = takes_cuda_memory,
    .make_datatype = make_datatype,
    .free_datatype = free_datatype,
    .send = start_send,
    .receive = start_receive,
    .barrier = barrier,
    .broadcast = broadcast,
    .combine_bits = combine_bits,
    .least = least,
    .has_arrived = has_arrived,
    .has_finished = has_finished,
};
