#include "measure/timing/probe_sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace shoal::measure {
namespace {

/// `pattern` for each number below `count`.
std::string for_each(int count, std::string_view pattern) {
  std::string text;
  for (int number = 0; number < count; ++number) text += fmt::format(fmt::runtime(pattern), number);
  return text;
}

/// The statements see `x` and `y` as pointers to `V`, and the numbers `task` and, on a GPU, `thread` and `threads`.
std::string framed(const Target& target, const std::string& name, const std::string& number, int lanes, int threads,
                   const std::string& statements) {
  const std::string vector = lanes > 1 ? fmt::format("{}{}", number, lanes) : number;
  if (target.dialect == Dialect::cuda) {
    return fmt::format(
        "typedef {} T;\ntypedef {} V;\ntypedef long long i64;\n"
        "extern \"C\" __global__ void {}(V* x, V* y, i64 n, i64 repeats) {{\n"
        "const i64 task = blockIdx.x;\nconst int thread = threadIdx.x, threads = {};\n{}}}\n",
        number, vector, name, threads, statements);
  }
  if (target.dialect == Dialect::opencl) {
    return fmt::format(
        "{}typedef {} T;\ntypedef {} V;\ntypedef long i64;\n"
        "__kernel void {}(__global V* x, __global V* y, i64 n, i64 repeats) {{\n"
        "const i64 task = get_group_id(0);\nconst int thread = get_local_id(0), threads = {};\n{}}}\n",
        number == "double" ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "", number, vector, name, threads,
        statements);
  }
  return fmt::format(
      "typedef {} T;\ntypedef T V __attribute__((vector_size({})));\ntypedef long long i64;\n"
      "extern \"C\" void {}(const i64* words, i64 first_task, i64 end_task, int worker) {{\n"
      "V* const x = (V*)words[0];\nV* const y = (V*)words[1];\nconst i64 n = words[2], repeats = words[3];\n"
      "for (i64 task = first_task; task < end_task; ++task) {{\n{}}}\n}}\n",
      number, target.vector_bytes, name, statements);
}

/// The empty statement of assembly keeps the compiler from merging passes, or from calling memcpy.
std::string cpu_passes(std::string_view statement) {
  return "const V step = y[0];\nfor (i64 pass = 0; pass < repeats; ++pass)\n"
         "for (i64 i = task * n; i < (task + 1) * n; i += 8) {\n" +
         for_each(8, statement) + "__asm__ volatile(\"\" ::: \"memory\");\n}\n";
}

std::string gpu_copy() {
  return fmt::format("const i64 i = (task * threads * {} + thread) & (n - 1);\n", vectors_per_thread) +
         for_each(vectors_per_thread, "const V v{0} = x[i + {0} * threads];\n") +
         for_each(vectors_per_thread, "y[i + {0} * threads] = v{0};\n");
}

constexpr std::string_view gpu_reread =
    "T total = 0;\n#pragma unroll 8\nfor (int pass = 0; pass < (int)repeats; ++pass) {\n"
    "const V v = x[(thread + pass * threads) & ((int)n - 1)];\ntotal += (v.x + v.y) + (v.z + v.w);\n}\n"
    "if (total != 0) y[0].x = total;\n";

// Each chain starts from a load of its own, so the compiler can't merge them.
std::string arithmetic(const Target& target, std::string_view link) {
  const std::string round = for_each(arithmetic_chains, link);
  return "const V a = y[0] + (T)0.7, b = y[1] + (T)0.3;\n" +
         for_each(arithmetic_chains, target.is_gpu() ? "V c{0} = x[thread + {0}] + b;\n" : "V c{0} = x[{0}] + b;\n") +
         "for (int pass = 0; pass < (int)repeats; pass += 8) {\n" + for_each(8, round) + "}\n" + "if (n < 0) {\n" +
         for_each(arithmetic_chains, "y[{0}] = c{0};\n") + "}\n";
}

}  // namespace

int vector_bytes(const Target& target) { return target.is_gpu() ? 16 : target.vector_bytes; }

int arithmetic_lanes(const Target& target, int number_bytes) {
  return !target.is_gpu() ? target.vector_bytes / number_bytes : target.emulated ? 32 / number_bytes : 1;
}

KernelSource probe_source(Probe probe, const Target& target) {
  static constexpr std::array names{"empty",  "copy",           "update",          "reread", "float",
                                    "double", "float_division", "double_division", "barrier"};
  const std::string name = std::string("shoal_probe_") + names[static_cast<std::size_t>(probe)];
  const int threads = target.is_gpu() ? (target.max_block_threads >= 256 ? 256 : 32) : 0;
  const bool is_double = probe == Probe::double_arithmetic || probe == Probe::double_division;
  const bool divides = probe == Probe::float_division || probe == Probe::double_division;
  int lanes = 4;
  std::string statements;
  switch (probe) {
    case Probe::empty: break;
    case Probe::copy: statements = target.is_gpu() ? gpu_copy() : cpu_passes("y[i + {0}] = x[i + {0}];\n"); break;
    case Probe::update: statements = cpu_passes("x[i + {0}] += step;\n"); break;
    case Probe::reread: statements = gpu_reread; break;
    case Probe::float_arithmetic:
    case Probe::double_arithmetic:
    case Probe::float_division:
    case Probe::double_division:
      lanes = arithmetic_lanes(target, is_double ? 8 : 4);
      statements = arithmetic(target, divides ? "c{0} = a / c{0};\n" : "c{0} = c{0} * a + b;\n");
      break;
    case Probe::barrier:
      statements = fmt::format("for (int pass = 0; pass < (int)repeats; ++pass) {};\n",
                               target.dialect == Dialect::cuda ? "__syncthreads()" : "barrier(CLK_LOCAL_MEM_FENCE)");
  }
  std::string text = framed(target, name, is_double ? "double" : "float", lanes, threads, statements);
  return {.name = name, .text = std::move(text), .block_threads = threads, .fast_math = !divides};
}

}  // namespace shoal::measure
