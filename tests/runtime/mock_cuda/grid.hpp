#pragma once

#include <cstddef>
#include <vector>

#include "thread.hpp"

struct MockLaunch {
  const MockKernel* kernel;
  unsigned blocks;
  unsigned threads;
  unsigned shared_bytes;
  std::vector<unsigned long long> words;
};

/// Runs all the threads of a launch, on this one. It aborts where a GPU might hang or fault.
void run_grid(const MockLaunch& launch);

/// Memory that starts on a page, full of junk, with pages that fault before it and after its last.
std::byte* allocate_fenced(std::size_t bytes);
void free_fenced(std::byte* start, std::size_t bytes);
