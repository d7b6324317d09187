
#include <cfenv>
#include <cmath>
#include <csignal>
#include <fstream>
#include <limits>

#include "runtime/disk_cache.hpp"
#include "runtime/fresh_process.hpp"
#include "runtime/kernels.hpp"
#include "runtime/registry.hpp"
#include "support/counters.hpp"
#include "support/float_mode.hpp"

namespace shoal::runtime {
namespace {

namespace fs = std::filesystem;
using testing::Each;

Backend& cpu() { return open_backend("cpu"); }

template <class T>
std::vector<T> run(const KernelSource& source, const std::vector<T>& values) {
  const Block x(cpu(), values);
  cpu().launch(Call(load_one(cpu(), source), x, x, values.size()));
  return x.read<T>();
}

void expect_doubling_after(int compilations) {
  EXPECT_EQ(run(elementwise(Dialect::cpu, "double", "x[i] *= 2.0"), std::vector{1.25}), std::vector{2.5});
  EXPECT_EQ(counters.compilations, compilations);
}

TEST(Cpu, SetsTheFloatingModeOnEveryThreadAndRestoresIt) {
  const float tiny = std::numeric_limits<float>::denorm_min();
  const std::vector<float> tinies(1'000'000, tiny), doubled(1'000'000, 2 * tiny), ones(1'000'000, 1);
  KernelSource source = elementwise(Dialect::cpu, "float", "x[i] += y[i]");
  std::vector<float> kept;
  {
    const FloatMode callers(true);
    kept = run(source, tinies);
  }
  EXPECT_TRUE(kept == doubled);
  source.flush_subnormals = true;
  EXPECT_THAT(run(source, tinies), Each(0.F));
  source.fast_math = true;
  EXPECT_THAT(run(source, ones), Each(2.F));
  const volatile float unflushed = tiny;
  EXPECT_GT(unflushed + unflushed, 0);

  std::fesetround(FE_UPWARD);
  const std::vector<float> rounded = run(elementwise(Dialect::cpu, "float", "x[i] += 1e-20f"), ones);
  const volatile float one = 1;
  const volatile float above = one + 1e-20F;
  std::fesetround(FE_TONEAREST);
  EXPECT_TRUE(rounded == ones);
  EXPECT_GT(above, 1);
}

void expect_maths_library() {
  EXPECT_EQ(run(elementwise(Dialect::cpu, "double", "x[i] = __builtin_tanh(x[i])"), std::vector{0.5})[0],
            std::tanh(0.5));
  const Target& target = cpu().target();
  const auto power = std::find_if(target.vector_math.begin(), target.vector_math.end(),
                                  [](const std::string& name) { return name.ends_with("vv_powf"); });
  if (power == target.vector_math.end()) return;
  KernelSource source =
      elementwise(Dialect::cpu, "float", fmt::format("V v = V{{}} + x[i]; x[i] = {}(v, v)[3]", *power));
  source.text.insert(0, fmt::format("typedef float V __attribute__((vector_size({}))); extern \"C\" V {}(V, V);\n",
                                    target.vector_bytes, *power));
  EXPECT_FLOAT_EQ(run(source, std::vector{3.F})[0], 27);
}

TEST(Cpu, KernelsCallTheMathsLibrary) { expect_maths_library(); }

#if defined(__x86_64__)
TEST(Cpu, TakesANarrowerInstructionSet) {
  for (const std::string name : {"sse2", "avx2"})
    in_fresh_process({{"SHOAL_CPU_ISA", name}}, [&] {
      const int bytes = name == "avx2" && __builtin_cpu_supports("avx2") ? 32 : 16;
      EXPECT_EQ(cpu().target().vector_bytes, bytes);
      const auto widest = "x[i] = 16;\n#ifdef __AVX2__\nx[i] = 32;\n#endif\n#ifdef __AVX512F__\nx[i] = 64;\n#endif\n";
      EXPECT_EQ(run(elementwise(Dialect::cpu, "int", widest), std::vector{0})[0], bytes);
      expect_maths_library();
    });
}
#endif

TEST(Cpu, AlignsAndStaggersBlocks) {
  for (const std::size_t bytes : {std::size_t{1} << 16, std::size_t{1} << 23}) {
    const Block a(cpu(), cpu().allocate(bytes)), b(cpu(), cpu().allocate(bytes));
    const auto first = reinterpret_cast<std::uintptr_t>(a.handle), second = reinterpret_cast<std::uintptr_t>(b.handle);
    EXPECT_EQ((first | second) % 64, 0);
    EXPECT_NE(first % 4096, second % 4096);
  }
}

TEST(Cpu, CachesOnDiskAndHealsInAFolderWithAnOddName) {
  const TestFolder folder;
  const std::map<std::string, std::string> variables{
      {"SHOAL_CACHE", folder}, {"TMPDIR", folder}, {"LC_ALL", "de_DE.UTF-8"}};
  in_fresh_process(variables, [] { expect_doubling_after(1); });
  in_fresh_process(variables, [] { expect_doubling_after(0); });
  if (folder.is_owner())
    for (const auto& entry : fs::recursive_directory_iterator(folder))
      if (entry.is_regular_file()) fs::resize_file(entry, entry.file_size() / 2);
  in_fresh_process(variables, [] { expect_doubling_after(1); });
  in_fresh_process(variables, [] { expect_doubling_after(0); });
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(folder), {}), 2)
      << "one folder with one kernel, and no litter";
}

TEST(Cpu, CachesNothingOfAKernelThatFails) {
  const TestFolder folder;
  in_fresh_process({{"SHOAL_CACHE", folder}}, [] {
    EXPECT_THAT([] { load_one(cpu(), {"broken", "int broken("}); }, fails_with("could not compile", "error"));
    EXPECT_THAT(
        [] {
          load_one(cpu(), {"loose", "void absent(); extern \"C\" void loose() { absent(); }"});
        },
        fails_with("could not be loaded", "absent"));
    EXPECT_EQ(disk_cache().contents().bytes, 0);
  });
}

TEST(Cpu, RunsWithoutAUsableCacheOrTemporaryFolder) {
  const TestFolder folder;
  std::ofstream(folder / "file") << "in the way";
  in_fresh_process(
      {{"SHOAL_CACHE", folder / "file"}, {"TMPDIR", folder / "absent"}}, [] { expect_doubling_after(1); },
      "can't be written.*set SHOAL_CACHE");
}

TEST(Cpu, CompilesWhereChildrenAreIgnored) {
  const TestFolder folder;
  in_fresh_process({{"SHOAL_CACHE", folder}}, [] {
    std::signal(SIGCHLD, SIG_IGN);
    expect_doubling_after(1);
  });
}

TEST(Cpu, SaysWhatToInstallWithoutACompiler) {
  const TestFolder folder;
  const auto load = [] { load_one(cpu(), elementwise(Dialect::cpu, "int", "")); };
  in_fresh_process({{"PATH", folder}, {"SHOAL_CXX", ""}},
                   [&] { EXPECT_THAT(load, fails_with("install", "g++", "SHOAL_CXX")); });
  in_fresh_process({{"SHOAL_CXX", "no-such-compiler"}},
                   [&] { EXPECT_THAT(load, fails_with("SHOAL_CXX", "no-such-compiler")); });
}

TEST(Devices, FollowTheEnvironment) {
  in_fresh_process({{"SHOAL_THREADS", "1"}, {"SHOAL_DEVICE", "reference"}}, [] {
    EXPECT_EQ(default_backend().name(), "reference");
    EXPECT_EQ(cpu().target().units, 1);
    EXPECT_EQ(open_backends().size(), 2);
  });
  in_fresh_process({{"SHOAL_DEVICE", ""}}, [] { EXPECT_FALSE(default_backend().target().emulated); });
  for (const auto& [name, value] : std::map<std::string, std::string>{{"SHOAL_THREADS", "0"}, {"SHOAL_CPU_ISA", "mmx"}})
    in_fresh_process({{name, value}},
                     [setting = name + " is \"" + value] { EXPECT_THAT(cpu, fails_with(setting, "unset")); });
  in_fresh_process({{"SHOAL_DEVICE", "gpu"}},
                   [] { EXPECT_THAT(default_backend, fails_with("\"gpu\"", "SHOAL_DEVICE", "cuda")); });
}

TEST(Devices, WithABadNameOrNumberAreRefused) {
  for (const char* name : {"", "CPU", "cpu:1", "cuda:", "cuda:-1", "opencl:0x", "cuda:99999999999"})
    EXPECT_THAT([&] { open_backend(name); }, fails_with("there is no device", "use cpu, cuda")) << name;
  for (const char* name : {"cuda:999", "opencl:999"})
    EXPECT_THAT([&] { open_backend(name); }, fails_with(name, "is not available: "));
}

TEST(Devices, AreEitherOpenOrExplained) {
  const std::vector<DeviceStatus> survey = survey_devices();
  EXPECT_GE(survey.size(), 4);
  for (const DeviceStatus& device : survey) {
    EXPECT_EQ(device.backend != nullptr, device.why_missing.empty()) << device.name;
    EXPECT_TRUE(!device.backend || device.backend == &open_backend(device.name)) << device.name;
  }
}

TEST(Devices, LetAProcessEndWithWorkQueued) {
  for (const DeviceStatus& device : survey_devices()) {
    if (!device.backend || device.name == "reference") continue;
    in_fresh_process({}, [&] {
      Backend& backend = *device.backend;
      static const Block x(backend, std::vector<int>(100'000));
      const Kernel* kernel =
          load_one(backend, elementwise(backend.target().dialect, "int", fmt::format("x[i] += {}", ::getpid())));
      for (int step = 0; step < 2000; ++step) backend.launch(Call(kernel, x, x, 100'000));
    });
  }
}

}  // namespace
}  // namespace shoal::runtime
