#pragma once

#include <filesystem>

#include "runtime/cpu/processor.hpp"
#include "support/kernel_source.hpp"

namespace shoal::runtime {

/// SHOAL_CXX, else the first of c++, g++ and clang++ on PATH. An Error says what to install.
std::filesystem::path find_compiler();

/// Loads the kernel from the disk cache, or compiles it, and returns its function's address.
void* load_cpu_function(const KernelSource& source, const Processor& processor);

}  // namespace shoal::runtime
