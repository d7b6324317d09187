// The benchmarks, on small grids: each must agree with its baseline, and a wrong result must be noticed.

#include "bench.hpp"

#include <nlohmann/json.hpp>

#include "baseline.hpp"
#include "core/fixture.hpp"
#include "measure.hpp"
#include "runtime/cuda/nvrtc.hpp"

namespace shoal::bench {
namespace {

class Workloads : public test::OnEachDevice {};

TEST_P(Workloads, AgreeWithTheirBaselines) {
  for (const Definition& entry : definitions()) {
    if (entry.group == "sizes" && !entry.name.ends_with("_32")) continue;
    const Result result = measure(entry, device, Sizes::small, {.tune = false});
    EXPECT_EQ(result.failure, "") << entry.name;
    EXPECT_GT(result.launches, 0) << entry.name;
  }
}

TEST_P(Workloads, OneWrongCellIsNoticed) {
  for (const double wrong : {1e-3, std::nan("")}) {
    Definition spoiled = definition("fused");
    spoiled.build = [=](Workload& w) {
      definition("fused").build(w);
      w.step = [=, step = w.step, f = std::get<View<float>>(w.fields[2].array)] {
        step();
        f(-1, -1) += wrong;
      };
    };
    EXPECT_THAT(measure(spoiled, device, Sizes::small, {.tune = false}).failure, testing::HasSubstr("wrong result"));
  }
}

SHOAL_TEST_ON(Workloads, "cpu", "cuda");

TEST(Bench, PrintsJson) {
  testing::internal::CaptureStdout();
  const int status = run({.workloads = {"scale", "cached_statement"}, .device = "cpu", .json = true, .small = true});
  const auto json = nlohmann::json::parse(testing::internal::GetCapturedStdout());
  EXPECT_EQ(status, 0);
  EXPECT_EQ(json["device"], "cpu");
  EXPECT_GT(json["copy_gb_per_s"], 0);
  ASSERT_EQ(json["results"].size(), 2);
  const auto& scale = json["results"][0];
  EXPECT_EQ(scale["workload"], "scale");
  EXPECT_GT(scale["ms"], 0);
  EXPECT_GT(scale["plain_ms"], 0);
  EXPECT_EQ(scale["error"], 0);
}

TEST(Bench, RefusesAnUnknownWorkload) { EXPECT_REFUSED(run({.workloads = {"heat"}}), "\"heat\"", "heat2d", "--list"); }

TEST(Bench, PlainKernelsCompileWithoutAGpu) {
  std::vector<int> architectures;
  try {
    architectures = runtime::cuda::nvrtc_architectures();
  } catch (const Error& error) {
    GTEST_SKIP() << error.what();
  }
  const KernelSource source = plain_cuda_kernels({"heat3d", 64, 64, 64, 2, {}}, 1).front().first;
  const auto compiled = runtime::cuda::Compiler(architectures.front()).compile(source);
  for (const Definition& entry : definitions()) {
    if (entry.plain.empty()) continue;
    for (const auto& [kernel, blocks] : plain_cuda_kernels({entry.plain, 64, 64, 64, 2, {}}, 1)) {
      EXPECT_NE(compiled.image.find(kernel.name + '\0'), std::string::npos) << kernel.name;
    }
  }
}

}  // namespace
}  // namespace shoal::bench
