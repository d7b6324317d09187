#include "runtime/cpu/system_compiler.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include "runtime/cpu/subprocess.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/kernel_table.hpp"
#include "runtime/system.hpp"
#include "support/counters.hpp"
#include "support/fail.hpp"
#include "support/installed.hpp"

namespace shoal::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view common_flags =
    "-std=c++17 -O2 -fno-math-errno -fno-trapping-math -fno-strict-aliasing -fwrapv -fno-exceptions -fno-rtti "
    "-fno-stack-protector -fPIC -pipe -Wno-psabi";
constexpr std::string_view link_flags =
    // Reading the system's libraries would take the linker longer than compiling, and the process has them already.
    // Without start-up files, nothing can change the floating-point mode on loading either.
    "-shared -nostdlib "
    // Two mappings for each kernel and not five: a process may have only some 65,000.
    "-Wl,-z,noseparate-code,-z,norelro";
constexpr std::string_view exact_flags = "-ffp-contract=off";
/// NaN and infinity keep their meaning, so that a run that blows up is still seen to.
constexpr std::string_view fast_flags = "-ffp-contract=fast -fassociative-math -freciprocal-math -fno-signed-zeros";

/// Zig holds clang and its linker. Called by those names, they don't first spend minutes building Zig's libraries.
bool is_zig(const fs::path& compiler) { return compiler.filename() == "zig"; }

std::vector<std::string> compile_command(const KernelSource& source, const Processor& processor) {
  std::vector<std::string> command{find_compiler()};
  const bool only_compiles = is_zig(command[0]);
  if (only_compiles) command.emplace_back("clang");
  for (const auto& flags : {split(common_flags, ' '), split(only_compiles ? "-c" : link_flags, ' '),
                            split(source.fast_math ? fast_flags : exact_flags, ' '), processor.compiler_flags})
    command.insert(command.end(), flags.begin(), flags.end());
  return command;
}

/// The file's size and date stand for the compiler's version, which it would take a process to ask for.
std::string cache_key(const std::vector<std::string>& command, const KernelSource& source, const Processor& processor) {
  struct stat compiler {};
  ::stat(command[0].c_str(), &compiler);
  return fmt::format("{}\n{} {}\n{}\n{}", fmt::join(command, " "), compiler.st_size, compiler.st_mtime,
                     processor.fingerprint, identity(source));
}

CpuFunction function_in(const fs::path& library, const KernelSource& source) {
  void* const handle = ::dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) return nullptr;
  return {::dlsym(handle, source.name.c_str()), [handle](void* /*function*/) { ::dlclose(handle); }};
}

std::string compile(std::vector<std::string> command, const KernelSource& source) {
  const ScratchFolder scratch;
  const std::string compiler = command[0];
  const fs::path object = scratch.path() / "kernel.o", library = scratch.path() / "kernel.so";
  command.insert(command.end(), {scratch.write("kernel.cpp", source.text), "-o", is_zig(compiler) ? object : library});
  if (!is_zig(compiler)) command.emplace_back("-lgcc");
  ++counters.compilations;
  Outcome outcome = run_program(std::move(command), scratch);
  if (outcome.succeeded && is_zig(compiler))
    outcome =
        run_program({compiler, "ld.lld", "-shared", "--no-rosegment", "-z", "norelro", object, "-o", library}, scratch);
  std::optional<std::string> binary = read_file(library);
  if (!outcome.succeeded || !binary)
    fail(
        "{} could not compile the kernel {}; if it is not a working g++ or clang++, set SHOAL_CXX to one. It said:\n{}",
        compiler, source.name, outcome.output.substr(0, longest_log));
  return std::move(*binary);
}

/// For when the cache folder can't be written, or can't be loaded from.
CpuFunction function_in_copy(const std::string& binary, const KernelSource& source) {
  const ScratchFolder scratch;
  CpuFunction function = function_in(scratch.write("kernel.so", binary), source);
  if (function) return function;
  const char* const cause = ::dlerror();
  fail("the kernel {} compiled but could not be loaded: {}", source.name, cause ? cause : "no reason given");
}

}  // namespace

fs::path find_compiler() {
  if (const std::string chosen = environment("SHOAL_CXX"); !chosen.empty()) {
    if (const auto program = find_program(chosen)) return *program;
    fail("SHOAL_CXX is \"{}\", which is not a program: set it to a C++ compiler such as g++, or unset it", chosen);
  }
  for (const char* name : {"c++", "g++", "clang++"})
    if (const auto program = find_program(name)) return *program;
  if (const Paths zigs = matches(package_folders(), {"ziglang/zig"}); !zigs.empty()) return zigs.front();
  fail(
      "the cpu device needs a C++ compiler, and none of c++, g++ and clang++ is on PATH: "
      "install one (apt install g++, or pip install ziglang), or set SHOAL_CXX to its path");
}

CpuFunction load_cpu_function(const KernelSource& source, const Processor& processor) {
  constexpr auto kind = DiskCache::Kind::library;
  const DiskCache& cache = disk_cache();
  const std::vector<std::string> command = compile_command(source, processor);
  const std::string key = cache_key(command, source, processor);

  const std::optional<std::string> cached = cache.find(kind, key);
  const std::string binary = cached ? *cached : compile(command, source);
  // Loaded from the cache, the kernel's name is there for a profiler to find afterwards.
  if (cached || cache.store(kind, key, binary))
    if (CpuFunction function = function_in(cache.file(kind, key), source)) return function;
  try {
    return function_in_copy(binary, source);
  } catch (const Error&) {
    cache.forget(kind, key);
    throw;
  }
}

}  // namespace shoal::runtime
