#pragma once

#include <string>
#include <vector>

#include "support/kernel_source.hpp"

// Compiling for NVIDIA's GPUs. None of this needs a GPU or a driver.
namespace shoal::runtime::cuda {

struct Cubin {
  std::string image;
  std::string log;
  int registers = 0;
  int spilled_bytes = 0;
  int stack_bytes = 0;  ///< Spills, and arrays that could not be kept in registers.
};

/// The architectures that the installed copies of NVRTC know, oldest first; none if there is no copy.
std::vector<int> nvrtc_architectures();

/// One copy of NVRTC, set to one architecture.
class Compiler {
 public:
  /// Finds a copy that knows the architecture (compute capability times ten), and whose output a driver for this major
  /// version of CUDA can load. An Error says what to install.
  explicit Compiler(int architecture, int driver_major = 99);

  /// Uses no cache. An Error holds the compiler's words.
  [[nodiscard]] Cubin compile(const KernelSource& source) const;
  /// All that decides the image.
  [[nodiscard]] std::string cache_key(const KernelSource& source) const;

 private:
  [[nodiscard]] std::vector<std::string> options(const KernelSource& source) const;

  const struct Nvrtc* nvrtc_ = nullptr;
  int architecture_ = 0;
};

}  // namespace shoal::runtime::cuda
