#include "runtime/cpu/processor.hpp"

#include <dlfcn.h>

#include <algorithm>

#include "runtime/host.hpp"
#include "runtime/system.hpp"
#include "runtime/thread_pool.hpp"
#include "support/fail.hpp"

namespace shoal::runtime {
namespace {

struct InstructionSet {
  std::string name;
  bool present = true;
  int vector_bytes = 16;
  int vector_registers = 16;
  char abi_letter = 0;  ///< In the names of vector functions; 0 where there are none.
  std::vector<std::string> flags;
};

/// Widest first; the last is always present.
std::vector<InstructionSet> instruction_sets() {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  // The features are named too, because "native" means little to a compiler older than the processor.
  return {
      {"avx512",
       avx512,
       64,
       32,
       'e',
       {"-march=native", "-mfma", "-mavx512f", "-mavx512dq", "-mavx512bw", "-mavx512vl", "-mprefer-vector-width=512"}},
      {"avx2", avx2, 32, 16, 'd', {"-march=native", "-mfma", "-mavx2", "-mno-avx512f"}},
      {"sse2", true, 16, 16, 'b', {"-march=x86-64"}}};
#elif defined(__aarch64__)
  return {{"neon", true, 16, 32, 'n', {}}};
#else
  return {{"generic"}};
#endif
}

InstructionSet choose_instruction_set() {
  const std::vector<InstructionSet> sets = instruction_sets();
  const std::string cap = environment("SHOAL_CPU_ISA");
  const auto widest =
      std::find_if(sets.begin(), sets.end(), [&](const auto& set) { return cap.empty() || set.name == cap; });
  if (widest == sets.end()) {
    std::string names;
    for (const InstructionSet& set : sets) names += set.name + ", ";
    fail("SHOAL_CPU_ISA is \"{}\": set it to {}or unset it", cap, names);
  }
  return *std::find_if(widest, sets.end(), [](const auto& set) { return set.present; });
}

std::vector<std::string> vector_functions(const InstructionSet& set) {
  std::vector<std::string> found;
  void* const library = set.abi_letter ? ::dlopen("libmvec.so.1", RTLD_LAZY | RTLD_GLOBAL) : nullptr;
  if (!library) return found;
  for (const std::string& function : split("exp log pow sin cos tan asin acos atan atan2 sinh cosh tanh", ' ')) {
    const char* const arguments = function == "pow" || function == "atan2" ? "vv" : "v";
    for (const int bytes : {4, 8}) {
      std::string name = fmt::format("_ZGV{}N{}{}_{}{}", set.abi_letter, set.vector_bytes / bytes, arguments, function,
                                     bytes == 4 ? "f" : "");
      if (::dlsym(library, name.c_str())) found.push_back(std::move(name));
    }
  }
  return found;
}

std::int64_t cache_bytes_or(int level, std::int64_t usual) {
  const std::int64_t bytes = cache_bytes(level);
  return bytes > 0 ? bytes : usual;
}

}  // namespace

Processor describe_processor() {
  ::dlopen("libm.so.6", RTLD_LAZY | RTLD_GLOBAL);
  const InstructionSet set = choose_instruction_set();
  const std::string model = processor_field("model name");
  Processor processor{.compiler_flags = set.flags};
  processor.target = {.dialect = Dialect::cpu,
                      .hardware = fmt::format("{} ({})", model.empty() ? "CPU" : model, set.name),
                      .units = thread_pool().workers(),
                      .memory_bytes = total_host_bytes(),
                      .l1_bytes = cache_bytes_or(1, 32 << 10),
                      .l2_bytes = cache_bytes_or(2, 512 << 10),
                      .l3_bytes = cache_bytes(3),
                      .vector_bytes = set.vector_bytes,
                      .vector_registers = set.vector_registers,
                      .vector_math = vector_functions(set)};
  for (const char* field : {"model name", "cpu family", "model", "flags", "CPU part", "Features"})
    processor.fingerprint += processor_field(field) + ';';
  return processor;
}

}  // namespace shoal::runtime
