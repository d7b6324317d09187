// All that Shoal asks of MPI, in types that no mpi.h defines. MPI libraries share their source interface but not
// their binary one, so only plugin.c includes that header, and it is compiled where it runs.
#pragma once

#include <stdbool.h>
#include <stdint.h>

/// A datatype or a request. All zeros is none, which for a request means that it has finished.
struct MpiHandle {
  uint64_t bits;
  bool is_set;
};

/// Shoal's own communicators, so that a program may use MPI too.
enum MpiChannel { mpi_work, mpi_failures, mpi_notes, mpi_channels };

struct MpiWorld {
  int rank;
  int size;
  bool was_started;     ///< By the program, which then also ends it.
  bool allows_threads;  ///< Any one thread at a time may call.
};

struct MpiPlugin {
  /// The library's name and version. This, and has_ended, may be called at any time.
  const char* (*library)(void);
  bool (*has_ended)(void);
  /// `on_error` must not return.
  struct MpiWorld (*start)(void (*on_error)(const char* text, bool is_too_long));
  void (*finalize)(void);
  void (*abort)(int status);
  bool (*takes_cuda_memory)(void);

  /// Elements of `size` bytes, so many along each axis, and so many elements apart along all but the last.
  struct MpiHandle (*make_datatype)(int size, int axes, const int64_t* lengths, const int64_t* strides);
  void (*free_datatype)(struct MpiHandle datatype);

  // These return a request. The collective ones work in place, and but for the barrier on mpi_work.
  struct MpiHandle (*send)(enum MpiChannel channel, const void* first, struct MpiHandle datatype, int to);
  struct MpiHandle (*receive)(enum MpiChannel channel, void* first, struct MpiHandle datatype, int from);
  struct MpiHandle (*barrier)(enum MpiChannel channel);
  struct MpiHandle (*broadcast)(void* bytes, int count, int from);
  struct MpiHandle (*combine_bits)(void* bytes, int count);
  struct MpiHandle (*least)(int64_t* numbers, int count);

  bool (*has_arrived)(enum MpiChannel channel, int from);
  /// Moves all messages along, and clears the request if it has finished.
  bool (*has_finished)(struct MpiHandle* request);
};
