#pragma once

#include "runtime/backend.hpp"
#include "runtime/cuda/driver.hpp"
#include "runtime/cuda/nvrtc.hpp"

namespace shoal::runtime::cuda {

/// From the disk cache, or compiled.
std::unique_ptr<Kernel> load_kernel(const Queue& queue, const Compiler& compiler, const KernelSource& source);

void launch_kernel(const Queue& queue, const Launch& launch);

/// The launches as a chain of graph nodes, which start with less delay between them and one call from the host.
std::unique_ptr<Batch> make_graph(const Queue& queue, std::span<const Launch> launches);

}  // namespace shoal::runtime::cuda
