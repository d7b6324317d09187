#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "baseline.hpp"

namespace shoal::bench {
namespace {

constexpr int block_threads = 256;

std::int64_t blocks_for(std::int64_t cells, std::int64_t block) { return (cells + block - 1) / block; }

}  // namespace

std::vector<std::pair<KernelSource, std::int64_t>> plain_cuda_kernels(const PlainProblem& problem,
                                                                      int multiprocessors) {
  const auto& [routine, nz, ny, nx, steps, arrays] = problem;
  const auto width = static_cast<std::int64_t>(std::min<std::uint64_t>(std::bit_ceil<std::uint64_t>(nx), 128));
  const std::int64_t height = block_threads / width;
  const std::string text =
      fmt::format("constexpr int nz = {}, ny = {}, nx = {}, steps = {}, block_width = {}, block_height = {};\n{}", nz,
                  ny, nx, steps, width, height, plain_kernels_text);
  const auto kernel = [&](const std::string& name, std::int64_t blocks, std::int64_t threads = block_threads) {
    return std::pair(KernelSource{"plain_" + name, text, static_cast<int>(threads)}, blocks);
  };

  if (routine == "wave1d") return {kernel(routine, 1, nx)};
  if (routine == "copy") return {kernel(routine, blocks_for(nx / 4, block_threads))};
  if (routine == "dot") return {kernel("dot_clear", 1, 1), kernel(routine, std::int64_t{8} * multiprocessors)};
  const std::int64_t blocks = nz * blocks_for(ny, height) * blocks_for(nx, width);
  if (routine == "wave2d" || routine == "tsunami") {
    return {kernel(routine + "_height", blocks), kernel(routine + "_flow", blocks)};
  }
  return {kernel(routine, blocks)};
}

std::function<void()> plain_on_cuda(const PlainProblem& problem, runtime::Backend& backend) {
  std::vector<KernelSource> sources;
  std::vector<std::int64_t> blocks;
  for (const auto& [source, count] : plain_cuda_kernels(problem, backend.target().units)) {
    sources.push_back(source);
    blocks.push_back(count);
  }
  std::vector<std::uint64_t> words;
  for (void* const array : problem.arrays) words.push_back(reinterpret_cast<std::uint64_t>(array));

  const std::int64_t steps = problem.routine == "wave1d" ? 1 : problem.steps;
  // A time loop of one kernel writes each step into the other of two arrays.
  const bool alternates = steps > 1 && sources.size() == 1;
  return [=, &backend, kernels = backend.load(sources)]() mutable {
    for (std::int64_t step = 0; step < steps; ++step) {
      for (std::size_t i = 0; i < kernels.size(); ++i) {
        backend.launch({kernels[i], blocks[i], words, static_cast<int>(words.size())});
      }
      if (alternates) std::swap(words[0], words[1]);
    }
  };
}

}  // namespace shoal::bench
