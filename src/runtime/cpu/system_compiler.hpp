#pragma once

#include <filesystem>
#include <memory>

#include "runtime/cpu/processor.hpp"
#include "support/kernel_source.hpp"

namespace shoal::runtime {

/// SHOAL_CXX, else the first of c++, g++ and clang++ on PATH, else the zig of PyPI's ziglang. An Error says what to
/// install.
std::filesystem::path find_compiler();

/// The address of a kernel's function, which keeps its library loaded.
using CpuFunction = std::shared_ptr<void>;

/// From the disk cache, or compiled.
CpuFunction load_cpu_function(const KernelSource& source, const Processor& processor);

}  // namespace shoal::runtime
