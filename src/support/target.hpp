#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace shoal {

enum class Dialect : std::uint8_t { reference, cpu, cuda, opencl };

/// All that the planner and the emitters know of a device. Plain data, so tests can plan for absent hardware.
struct Target {
  Dialect dialect = Dialect::reference;
  std::string hardware;  ///< "NVIDIA H100 80GB HBM3"
  int units = 1;         ///< CPU threads, or GPU multiprocessors.
  std::int64_t memory_bytes = 0;
  std::int64_t l1_bytes = 0;  ///< Of one unit.
  std::int64_t l2_bytes = 0;  ///< Of one core on a CPU; of the whole chip on a GPU.
  std::int64_t l3_bytes = 0;

  // CPU
  int vector_bytes = 16;
  int vector_registers = 16;
  /// The maths library's functions on whole vectors, such as "_ZGVeN16v_expf". Kernels may call these.
  std::vector<std::string> vector_math;

  // GPU
  int architecture = 0;  ///< CUDA's compute capability times ten.
  int warp = 32;
  int max_block_threads = 0;
  int max_unit_threads = 0;
  int unit_registers = 0;
  std::int64_t block_shared_bytes = 0;  ///< The most that one block may ask for.
  std::int64_t unit_shared_bytes = 0;
  bool has_double = true;
  bool has_atomics64 = true;
  bool emulated = false;  ///< An OpenCL device that is really the CPU.

  [[nodiscard]] bool is_gpu() const { return dialect == Dialect::cuda || dialect == Dialect::opencl; }
  /// The size of the largest cache, over all units.
  [[nodiscard]] std::int64_t last_cache_bytes() const {
    return is_gpu() ? l2_bytes : std::max(l3_bytes, l2_bytes * units);
  }
};

}  // namespace shoal
