#include "runtime/cuda/nvrtc.hpp"

#include "runtime/kernels.hpp"

namespace shoal::runtime::cuda {
namespace {

class WithNvrtc : public testing::Test {
 protected:
  void SetUp() override {
    if (nvrtc_architectures().empty()) GTEST_SKIP() << "NVRTC is not installed";
  }
};

TEST_F(WithNvrtc, CompilesForTheOldestAndNewestArchitecture) {
  const KernelSource source =
      elementwise(Dialect::cuda, "float",
                  "extern __shared__ float4 tile[]; tile[i] = ((float4*)y)[i]; __syncthreads();"
                  "atomicAdd(x, __shfl_down_sync(~0u, expf(tile[k].x), 1) + __int_as_float(k))");
  for (const int architecture : {nvrtc_architectures().front(), nvrtc_architectures().back()}) {
    const Cubin cubin = Compiler(architecture).compile(source);
    EXPECT_THAT(cubin.image, testing::StartsWith("\177ELF"));
    EXPECT_GT(cubin.registers, 3) << cubin.log;
    EXPECT_EQ(cubin.spilled_bytes, 0);
  }
}

TEST_F(WithNvrtc, ReportsSpills) {
  const Cubin cubin = Compiler(nvrtc_architectures().front()).compile({"crowded", R"(
    extern "C" __global__ void __launch_bounds__(1024, 1) crowded(volatile float* x) {
      float held[100];
      _Pragma("unroll") for (int j = 0; j < 100; ++j) held[j] = x[j];
      _Pragma("unroll") for (int j = 0; j < 100; ++j) x[j] = held[99 - j];
    })"});
  EXPECT_LE(cubin.registers, 64);
  EXPECT_GT(cubin.spilled_bytes, 0) << cubin.log;
  EXPECT_GT(cubin.stack_bytes, 0);
}

TEST_F(WithNvrtc, PassesOnTheCompilersWords) {
  EXPECT_THAT([] { (void)Compiler(90).compile(elementwise(Dialect::cuda, "int", "x[i] = no_such_name")); },
              fails_with("test_kernel", "no_such_name"));
}

TEST(Nvrtc, SaysWhatToInstall) {
  EXPECT_THAT([] { Compiler(35); }, fails_with("3.5", "5.0 or later"));
  EXPECT_THAT([] { Compiler(990); }, fails_with("pip install --upgrade nvidia-cuda-nvrtc\"", "SHOAL_NVRTC"));
  EXPECT_THAT([] { Compiler(90, 11); }, fails_with("nvidia-cuda-nvrtc-cu12"));
}

}  // namespace
}  // namespace shoal::runtime::cuda
