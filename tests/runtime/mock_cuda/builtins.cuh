// The part of CUDA C++ that Shoal's kernels use, for a host's compiler. No system header: each would slow every kernel.
#include "thread.hpp"

static MockThread* mock_thread;

#define __global__
#define __device__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __shared__ static
#define threadIdx (mock_thread->thread)
#define blockIdx (mock_thread->block)
#define blockDim (mock_thread->threads)
#define gridDim (mock_thread->blocks)
#define __syncthreads() mock_thread->meet_block(__LINE__)
#define __shfl_up_sync(mask, value, distance) mock_shuffle<mask>(value, -(distance), __LINE__)
#define __shfl_xor_sync(mask, value, bit) mock_shuffle<mask>(value, threadIdx.x & (bit) ? -(bit) : (bit), __LINE__)
#define __shfl_down_sync(mask, value, distance) mock_shuffle<mask>(value, distance, __LINE__)
#define __popc __builtin_popcount
#define __uint_as_float(bits) __builtin_bit_cast(float, (unsigned)(bits))
#define __float_as_uint(value) __builtin_bit_cast(unsigned, (float)(value))
#define __longlong_as_double(bits) __builtin_bit_cast(double, (long long)(bits))
#define __double_as_longlong(value) __builtin_bit_cast(long long, (double)(value))
#define __double2hiint(value) ((int)(__double_as_longlong(value) >> 32))
#define __double2loint(value) ((int)__double_as_longlong(value))
#define __cvta_generic_to_shared(address) ((unsigned char*)(address)-mock_thread->shared)

#define MOCK_PACKETS(name, T)                                  \
  struct alignas(2 * sizeof(T)) name##2 {                      \
    T x, y;                                                    \
  };                                                           \
  struct alignas(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) name##4 { \
    T x, y, z, w;                                              \
  };                                                           \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }   \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
MOCK_PACKETS(uchar, unsigned char)
MOCK_PACKETS(int, int)
MOCK_PACKETS(longlong, long long)
MOCK_PACKETS(float, float)
MOCK_PACKETS(double, double)

#define MOCK_MATH(T, f)                                                                                     \
  T fabs##f(T), sqrt##f(T), floor##f(T), ceil##f(T), exp##f(T), log##f(T), sin##f(T), cos##f(T), tan##f(T), \
      asin##f(T), acos##f(T), atan##f(T), sinh##f(T), cosh##f(T), tanh##f(T), pow##f(T, T), atan2##f(T, T), \
      fmod##f(T, T), copysign##f(T, T), fma##f(T, T, T);
extern "C" {
MOCK_MATH(float, f)
MOCK_MATH(double, )
}

template <unsigned mask, class T>
T mock_shuffle(T value, int distance, int line) {
  static_assert(mask == ~0U, "the mock shuffles only whole warps");
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = mock_thread->shuffle(bits, distance, line);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

// One thread runs at a time.
template <class T>
T atomicAdd(T* place, T value) {
  const T old = *place;
  *place = old + value;
  return old;
}
template <class T>
T atomicMax(T* place, T value) {
  const T old = *place;
  *place = old > value ? old : value;
  return old;
}

/// An instruction in an asm statement becomes a call of one of these, with '_' for '.'.
namespace ptx {

template <class T>
T ordered_min(T a, T b) {
  return a < b || (a == b && __builtin_signbit(a)) ? a : b;
}
inline void min_NaN_f32(float& r, float a, float b) { r = a != a || b != b ? a + b : ordered_min(a, b); }
inline void max_NaN_f32(float& r, float a, float b) { r = a != a || b != b ? a + b : -ordered_min(-a, -b); }
inline void min_f64(double& r, double a, double b) { r = a != a ? b : b != b ? a : ordered_min(a, b); }
inline void max_f64(double& r, double a, double b) { r = a != a ? b : b != b ? a : -ordered_min(-a, -b); }
/// It reads and gives only the upper halves.
inline void rcp_approx_ftz_f64(double& r, double a) {
  const auto upper = [](double x) { return __longlong_as_double(__double_as_longlong(x) & ~0xffffffffLL); };
  r = upper(1 / upper(a));
}
inline void rsqrt_approx_ftz_f32(float& r, float a) { r = (float)(1 / sqrt((double)a)); }

inline void cp_async_ca_shared_global(unsigned to, const void* from, int bytes) {
  mock_thread->start_copy(to, from, bytes);
}
inline void cp_async_cg_shared_global(unsigned to, const void* from, int bytes) {
  mock_thread->start_copy(to, from, bytes);
}
inline void prefetch_global_L2(const void*) {}
inline void cp_async_commit_group() { mock_thread->commit_copies(); }
inline void cp_async_wait_group(int pending) { mock_thread->wait_for_copies(pending); }

}  // namespace ptx

template <class Kernel>
struct MockCall;
template <class... Parameters>
struct MockCall<void(Parameters...)> {
  static constexpr int words = sizeof...(Parameters);

  MockCall(void (*kernel)(Parameters...), Parameters... arguments) { kernel(arguments...); }

  /// Braces take the words in order.
  template <void (*kernel)(Parameters...)>
  static void run(const unsigned long long* word) {
    MockCall{kernel, (Parameters)*word++...};
  }
};
