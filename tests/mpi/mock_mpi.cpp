// Stands in for an Open MPI that was built for CUDA. Like version 4, it says so even with the support switched off.
#include <cstdio>
#include <cstdlib>

// NOLINTBEGIN(readability-identifier-naming): MPI's.
extern "C" int MPI_Get_library_version(char* text, int* length) {
  *length = std::sprintf(text, "Open MPI v%s, package: Open MPI", std::getenv("MOCK_MPI_VERSION"));
  return 0;
}

extern "C" int MPIX_Query_cuda_support() { return 1; }
// NOLINTEND(readability-identifier-naming)
