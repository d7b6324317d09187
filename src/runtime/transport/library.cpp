#include "runtime/transport/library.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "runtime/cpu/subprocess.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/shared_library.hpp"
#include "runtime/system.hpp"
#include "runtime/transport/plugin/sources.hpp"

namespace shoal::transport {
namespace {

namespace fs = std::filesystem;

constexpr const char* remedy = "set SHOAL_MPICC to the C compiler wrapper of the MPI that you mean to use";

fs::path find_wrapper(const Launch& launch) {
  if (const std::string chosen = runtime::environment("SHOAL_MPICC"); !chosen.empty()) {
    if (const auto program = runtime::find_program(chosen)) return *program;
    fail("SHOAL_MPICC is \"{}\", which is not a program: {}, or unset it", chosen, remedy);
  }
  const std::optional<fs::path> usual = runtime::find_program("mpicc");
  if (!usual) {
    fail(
        "{} started several ranks, which need MPI, but mpicc is not on PATH: load the MPI's module, install it with "
        "its headers (apt install libopenmpi-dev, or libmpich-dev), or {}",
        launch.launcher, remedy);
  }
  // Debian keeps several MPIs in one folder.
  return runtime::find_program(fmt::format("{}.{}", usual->string(), launch.library)).value_or(*usual);
}

std::string compile(const fs::path& wrapper, const runtime::ScratchFolder& scratch) {
  const fs::path made = scratch.path() / "made.so";
  static_cast<void>(scratch.write("interface.h", interface_source));
  const runtime::Outcome outcome = runtime::run_program(
      {wrapper, "-std=c11", "-O2", "-fPIC", "-shared", scratch.write("plugin.c", plugin_source), "-o", made}, scratch);
  std::optional<std::string> binary = runtime::read_file(made);
  if (!outcome.succeeded || !binary) {
    fail(
        "{} could not compile Shoal's plug-in for MPI, which needs a C compiler and the mpi.h of MPI 3 or later: "
        "install "
        "them (apt install libopenmpi-dev, or libmpich-dev), or {}. It said:\n{}",
        wrapper.string(), remedy, outcome.output);
  }
  return std::move(*binary);
}

runtime::SharedLibrary load(const fs::path& wrapper) {
  constexpr auto kind = runtime::DiskCache::Kind::library;
  const runtime::DiskCache& cache = runtime::disk_cache();
  // The wrapper's file stands for the MPI's version, so a node with no compiler can use what another has cached.
  const std::string key =
      fmt::format("{} {} {}\n{}{}", fs::canonical(wrapper).string(), fs::file_size(wrapper),
                  fs::last_write_time(wrapper).time_since_epoch().count(), interface_source, plugin_source);
  const runtime::ScratchFolder scratch;
  const std::optional<std::string> cached = cache.find(kind, key);
  const std::string binary = cached ? *cached : compile(wrapper, scratch);
  if (!cached) cache.store(kind, key, binary);
  return {scratch.write("shoal_mpi.so", binary),
          fmt::format("have the library that {} links with in LD_LIBRARY_PATH, or {}", wrapper.string(), remedy)};
}

}  // namespace

Library::Library(const Launch& launch) : MpiPlugin{}, wrapper_(find_wrapper(launch)) {
  const runtime::SharedLibrary plugin = load(wrapper_);
  static_cast<MpiPlugin&>(*this) = *static_cast<const MpiPlugin*>(plugin["shoal_mpi_plugin"].address);
  // The plug-in's calls would go to the program's MPI, with another's handles. A profiler replaces no PMPI function.
  void* const linked = ::dlsym(RTLD_DEFAULT, "PMPI_Init");
  if (Dl_info other{}; linked != nullptr && linked != plugin["PMPI_Init"].address && ::dladdr(linked, &other) != 0)
    fail("this program is linked with {}, but {} belongs to another MPI; {}", other.dli_fname, wrapper_.string(),
         remedy);
}

std::string Library::describe() const {
  std::string name = library();
  name.resize(std::min(name.size(), name.find_first_of(",\n")));
  std::ranges::replace(name, '\t', ' ');
  return fmt::format("{}, from {}", fmt::join(runtime::split(name, ' '), " "), wrapper_.string());
}

}  // namespace shoal::transport
