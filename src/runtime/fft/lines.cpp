#include "runtime/fft/lanes.hpp"

namespace shoal::runtime {

template <class T>
std::unique_ptr<LineTransform<T>> plan_lines(const LineShape& shape) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return plan_lines_for_avx2<T>(shape);
#endif
  return std::make_unique<PocketLines<T, 16>>(shape);
}

template std::unique_ptr<LineTransform<float>> plan_lines(const LineShape&);
template std::unique_ptr<LineTransform<double>> plan_lines(const LineShape&);

}  // namespace shoal::runtime
