// The linker keeps any one copy of an inline function. So AVX2 is turned on only after the standard headers, and only
// for code whose names no other file has.
#ifdef __x86_64__

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include "runtime/fft/lines.hpp"

#ifdef __clang__
#pragma clang attribute push(__attribute__((target("avx2"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("avx2")
#endif
// NOLINTBEGIN(readability-identifier-naming)
#define pocketfft pocketfft_avx2
#define OneLane OneLaneAvx2
// NOLINTEND(readability-identifier-naming)
#include "runtime/fft/lanes.hpp"
#ifdef __clang__
#pragma clang attribute pop
#else
#pragma GCC pop_options
#endif

namespace shoal::runtime {

template <class T>
std::unique_ptr<LineTransform<T>> plan_lines_for_avx2(const LineShape& shape) {
  return std::make_unique<PocketLines<T, 32>>(shape);
}

template std::unique_ptr<LineTransform<float>> plan_lines_for_avx2(const LineShape&);
template std::unique_ptr<LineTransform<double>> plan_lines_for_avx2(const LineShape&);

}  // namespace shoal::runtime

#endif
