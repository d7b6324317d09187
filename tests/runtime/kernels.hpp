#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <shoal/error.hpp>

#include "runtime/backend.hpp"

namespace shoal::runtime {

constexpr int test_block = 32;

/// A kernel over `T* x`, `T* y` and the integers `n` and `k`, which runs `statement` for each `i` below `n`.
inline KernelSource elementwise(Dialect dialect, const std::string& type, const std::string& statement) {
  const char* pattern = R"(extern "C" void test_kernel(const unsigned long* words, long first, long end, int worker) {{
      {0} *x = ({0}*)words[0], *y = ({0}*)words[1];
      long n = words[2], k = words[3];
      for (long i = first * {2}; i < end * {2} && i < n; ++i) {{ {1}; }} }})";
  if (dialect == Dialect::cuda)
    pattern = R"(extern "C" __global__ void test_kernel({0}* x, {0}* y, long long n, long long k) {{
      long long i = blockIdx.x * {2}ll + threadIdx.x;
      if (i < n) {{ {1}; }} }})";
  if (dialect == Dialect::opencl)
    pattern = R"(#pragma OPENCL FP_CONTRACT OFF
      __kernel void test_kernel(__global {0}* x, __global {0}* y, long n, long k) {{
      long i = get_group_id(0) * {2} + get_local_id(0);
      if (i < n) {{ {1}; }} }})";
  return {"test_kernel", fmt::format(fmt::runtime(pattern), type, statement, test_block), test_block};
}

inline const Kernel* load_one(Backend& backend, const KernelSource& source) { return backend.load({&source, 1})[0]; }

/// The arguments of an elementwise kernel.
struct Call {
  Call(const Kernel* callee, const Memory& x, const Memory& y, std::size_t n, std::uint64_t k = 0)
      : kernel(callee),
        words{reinterpret_cast<std::uint64_t>(x.handle), reinterpret_cast<std::uint64_t>(y.handle), n, k} {}
  operator Launch() const {
    return {kernel, static_cast<std::int64_t>((words[2] + test_block - 1) / test_block), words, 2};
  }

  const Kernel* kernel;
  std::array<std::uint64_t, 4> words;
};

/// Device memory that is released with the object.
class Block : public Memory {
 public:
  Block(Backend& backend, const Memory& memory) : Memory(memory), backend_(backend) {}
  template <class T>
  Block(Backend& backend, const std::vector<T>& values) : Block(backend, backend.allocate(values.size() * sizeof(T))) {
    backend.upload(*this, {.bytes = bytes}, values.data());
  }
  ~Block() { backend_.release(*this); }
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  template <class T>
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> values(bytes / sizeof(T));
    backend_.download(values.data(), *this, {.offset = offset, .bytes = bytes});
    return values;
  }

 private:
  Backend& backend_;
};

template <class... Words>
auto fails_with(const Words&... words) {
  return testing::ThrowsMessage<Error>(testing::AllOf(testing::_, testing::HasSubstr(words)...));
}

}  // namespace shoal::runtime
