#include <dlfcn.h>

#include "baseline.hpp"
#include "runtime/cpu/subprocess.hpp"
#include "runtime/cpu/system_compiler.hpp"
#include "support/fail.hpp"

namespace shoal::bench {
namespace {

/// Compiled here and now, because the program itself must run on other processors too.
void* compile_loops() {
  const runtime::ScratchFolder scratch;
  const std::string compiler = runtime::find_compiler();
  const std::string library = scratch.path() / "plain.so";
  const runtime::Outcome outcome =
      runtime::run_program({compiler, "-std=c++17", "-O3", "-march=native", "-fopenmp", "-fno-trapping-math", "-fPIC",
                            "-shared", scratch.write("plain.cpp", plain_loops_text), "-o", library},
                           scratch);
  if (!outcome.succeeded) {
    fail("{} could not compile the plain loops; set SHOAL_CXX to a compiler that has OpenMP. It said:\n{}", compiler,
         outcome.output);
  }
  void* const handle = ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail("the plain loops compiled but could not be loaded: {}", ::dlerror());
  return handle;
}

template <class Function>
Function* routine(const std::string& name) {
  static void* const library = compile_loops();
  void* const address = ::dlsym(library, ("plain_" + name).c_str());
  if (address == nullptr) internal_error("a workload names a plain routine that does not exist");
  return reinterpret_cast<Function*>(address);
}

}  // namespace

std::function<void()> plain_on_cpu(const PlainProblem& problem, int threads) {
  routine<void(int)>("set_threads")(threads);
  const auto run = routine<void(void* const*, long, long, long, long)>(problem.routine);
  return [=] { run(problem.arrays.data(), problem.nz, problem.ny, problem.nx, problem.steps); };
}

}  // namespace shoal::bench
