#pragma once

#include <string>

namespace shoal {

/// What an emitter hands to a back end.
///
/// Every argument is one 64-bit word: first the memory handles, then scalars as their bits.
///   CPU     extern "C" void NAME(const uint64_t* words, int64_t first_task, int64_t end_task, int worker)
///   CUDA    extern "C" __global__ void NAME(T* p0, ..., long long s0, ...), with dynamic shared memory
///   OpenCL  __kernel void NAME(__global T* p0, ..., long s0, ...), with its local memory declared inside
struct KernelSource {
  std::string name;
  std::string text;
  int block_threads = 0;  ///< GPU: blocks and grids are one-dimensional.
  int shared_bytes = 0;   ///< GPU
  bool flush_subnormals = false;
  bool fast_math = false;  ///< Otherwise: no contraction, and division and roots correctly rounded.
};

}  // namespace shoal
