#pragma once

#include <cstddef>

#include "runtime/shared_library.hpp"

namespace shoal::transport {

/// The entry points and constants of mpi.h that are used here, as Open MPI 3 to 5 have them.
struct Api {
  using Handle = void*;
  static constexpr int thread_serialized = 2, error_truncate = 15, longest_error = 256, longest_version = 256;
  static constexpr const char* file_name = "libmpi.so.40";

  /// A program that is linked with MPI has its own copies of the library's objects.
  Handle object(const char* name) const {
    void* const linked = ::dlsym(RTLD_DEFAULT, name);
    return linked != nullptr ? linked : library[name].address;
  }

  runtime::SharedLibrary library{file_name, "install Open MPI, and have its folder in LD_LIBRARY_PATH"};
  Handle comm_world = object("ompi_mpi_comm_world"), byte = object("ompi_mpi_byte"), int64 = object("ompi_mpi_int64_t");
  Handle bit_or = object("ompi_mpi_op_bor"), min = object("ompi_mpi_op_min");
  Handle request_null = object("ompi_request_null");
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
  int (*comm_create_errhandler)(void (*)(Handle*, int* code, ...), Handle*) = library["MPI_Comm_create_errhandler"];
  int (*error_string)(int code, char* text, int* length) = library["MPI_Error_string"];
  int (*type_contiguous)(int count, Handle, Handle*) = library["MPI_Type_contiguous"];
  int (*type_hvector)(int count, int length, std::ptrdiff_t, Handle, Handle*) = library["MPI_Type_create_hvector"];
  int (*type_commit)(Handle*) = library["MPI_Type_commit"];
  int (*type_free)(Handle*) = library["MPI_Type_free"];
  int (*isend)(const void*, int count, Handle type, int to, int tag, Handle, Handle* request) = library["MPI_Isend"];
  int (*irecv)(void*, int count, Handle type, int from, int tag, Handle, Handle* request) = library["MPI_Irecv"];
  int (*recv)(void*, int count, Handle type, int from, int tag, Handle, void* status) = library["MPI_Recv"];
  int (*iprobe)(int from, int tag, Handle, int* is_there, void* status) = library["MPI_Iprobe"];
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

}  // namespace shoal::transport
