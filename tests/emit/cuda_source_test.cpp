// The CUDA source of every schedule must compile for the oldest and the newest card that NVRTC knows. No GPU is needed.

#include <gtest/gtest.h>

#include "array/recorded.hpp"
#include "emit/emit.hpp"
#include "generators/generators.hpp"
#include "lower/lower.hpp"
#include "runtime/cuda/nvrtc.hpp"
#include "transform/passes.hpp"

namespace shoal::test {
namespace {

constexpr Range in = range(1, -1), low = upto(-2), high = from(2);

/// A card with no more shared memory than every card of its age has.
Target card(int architecture) {
  const std::int64_t shared_bytes = (architecture < 70 ? 48 : architecture < 80 ? 64 : 99) << 10U;
  return {.dialect = Dialect::cuda,
          .units = 40,
          .memory_bytes = std::int64_t{8} << 30U,
          .l1_bytes = 64 << 10U,
          .l2_bytes = 4 << 20U,
          .architecture = architecture,
          .max_block_threads = 1024,
          .max_unit_threads = 1024,
          .unit_registers = 65536,
          .block_shared_bytes = shared_bytes,
          .unit_shared_bytes = shared_bytes};
}

/// Programs are recorded on the reference device, and planned for a card that need not be there.
class CudaSource : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::vector<int> known = runtime::cuda::nvrtc_architectures();
    if (known.empty()) GTEST_SKIP() << "NVRTC is not installed";
    target_ = card(GetParam() == "oldest" ? known.front() : known.back());
  }

  /// `generic` gives the kernels that statements outside compile() use.
  void expect_compiles(const Program& program, bool generic = false) {
    const detail::Recorded& recorded = detail::Access::recorded(program);
    const Options& options = recorded.options;
    const ir::Program lowered = detail::lower(recorded.recording.events, recorded.survey, options.contract);
    ir::Program staged = lowered;
    const std::int64_t steps = generic ? 0 : 100;
    transform::run_passes(staged, {options, steps});
    schedule::Plan plan = schedule::make_plan(staged, {target_, options, steps});
    for (const auto& kernel : plan.kernels) {
      const KernelSource source = emit::emit_kernel(plan, *kernel, target_, {options, generic}).source;
      EXPECT_LE(source.block_threads, target_.max_block_threads);
      EXPECT_LE(source.shared_bytes, target_.block_shared_bytes);
      try {
        EXPECT_FALSE(runtime::cuda::Compiler(target_.architecture).compile(source).image.empty());
      } catch (const Error& error) {
        ADD_FAILURE() << error.what() << "\n" << source.text;
      }
    }
    kernels += plan.kernels.size();
  }

  void expect_step_compiles(const std::function<void()>& step) {
    const Program program = compile(step);
    expect_compiles(program);
    expect_compiles(program, true);
  }

  void expect_random_programs_compile(const std::function<void(Script&)>& generate, int usual_count) {
    const char* count = std::getenv("SHOAL_TEST_PROGRAMS");
    for (int seed = 1; seed <= (count != nullptr ? std::stoi(count) : usual_count); ++seed) {
      SCOPED_TRACE("seed " + std::to_string(seed));
      Script script(seed, "reference");
      script.instead_of_running = [&](const Program& program) { expect_compiles(program); };
      generate(script);
    }
  }

  void TearDown() override { EXPECT_TRUE(IsSkipped() || kernels > 0); }

  template <Element T>
  static View<T> array(const Shape& shape) {
    return zeros<T>(shape, "reference");
  }

  std::size_t kernels = 0;

 private:
  Target target_;
};

template <class T>
void every_operation(const View<T>& a, const View<T>& b) {
  const Expr x = a, y = b;
  Expr total = cast<T>(x < y) + min(x, y) * max(x, y) + floor_div(x, y) + x % y + abs(x) + where(x == y, x, -y);
  if constexpr (std::floating_point<T>) {
    total += fma(x, y, x) / sqrt(y) + floor(x) + ceil(y) + (isnan(x) || isfinite(y));
    total += pow(x, y) + exp(x) + log(x) + sin(x) + cos(x) + tan(x) + asin(x) + acos(x) + atan(x) + atan2(x, y) +
             sinh(x) + cosh(x) + tanh(x) + cast<T>(cast<std::int32_t>(x) + cast<std::int64_t>(y));
  } else {
    total += (x & y) + (x | ~y) + (x ^ y) + cast<T>(x / y);
  }
  a = total;
}

TEST_P(CudaSource, MapWithEveryOperation) {
  const auto check = [&]<class T>(T) {
    const auto a = array<T>({33, 1000}), b = array<T>({33, 1000});
    expect_compiles(compile([&] { every_operation(a, b); }));
  };
  std::apply([&](auto... types) { (check(types), ...); }, std::tuple<float, double, std::int32_t, std::int64_t>{});
}

TEST_P(CudaSource, MapWithBoundaries) {
  const auto f = array<double>({20, 30, 512}), d = array<double>({20, 30, 512});
  expect_step_compiles([&] { d = shift(periodic(f), 2, 1) - shift(mirrored(f), 1, -2) + shift(padded(f, 1), 0, 1); });
}

TEST_P(CudaSource, MapWithManyReciprocals) {
  const auto a = array<double>({1000});
  expect_step_compiles([&] { a = 1 / a + 1 / (a + 1) + 1 / (a + 2) + 1 / (3 + 1 / a); });
}

TEST_P(CudaSource, Reduce) {
  const auto a = array<float>({300, 4000}), rows = array<float>({300}), columns = array<float>({4000});
  const auto count = array<std::int64_t>({});
  expect_step_compiles([&] {
    rows = amax(a, 1) + sum(a * a);
    columns = mean(a, 0);
    count = sum(a > 0);
  });
}

TEST_P(CudaSource, Sweep) {
  const auto a = array<double>({50, 3000});
  expect_step_compiles([&] {
    for (Index i : parallel(3000)) {
      for (Index k : serial(range(1, 50))) a(k, i) += a(k - 1, i) / 2;
    }
  });
}

TEST_P(CudaSource, GatherAndScatterAdd) {
  const auto bins = array<std::int32_t>({5000});
  const auto check = [&]<class T>(T) {
    const auto counts = array<T>({10}), weights = array<T>({10});
    expect_compiles(compile([&] { scatter_add(counts(bins), weights(bins)); }));
  };
  std::apply([&](auto... types) { (check(types), ...); }, std::tuple<float, double, std::int32_t, std::int64_t>{});
}

TEST_P(CudaSource, WithRelaxedArithmetic) {
  const auto u = array<float>({500, 700});
  const auto step = [&] { interior(u) = sqrt(u(in, low)) / max(u(in, high), u(low, in)) + exp(u(high, in)); };
  expect_compiles(compile(step, {.flush_subnormals = true}));
  expect_compiles(compile(step, {.fast_math = true}));
}

TEST_P(CudaSource, RandomGeneralPrograms) { expect_random_programs_compile(general_program, 20); }

TEST_P(CudaSource, RandomStreams) {
  expect_random_programs_compile([](Script& script) { stencil_program(script, Schedule::stream); }, 6);
}

TEST_P(CudaSource, RandomResidents) {
  expect_random_programs_compile([](Script& script) { stencil_program(script, Schedule::resident); }, 4);
}

INSTANTIATE_TEST_SUITE_P(, CudaSource, testing::Values("oldest", "newest"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace shoal::test
