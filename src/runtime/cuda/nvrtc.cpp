#include "runtime/cuda/nvrtc.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "runtime/cuda/nvrtc_search.hpp"
#include "runtime/kernel_table.hpp"
#include "runtime/ptxas_log.hpp"
#include "runtime/shared_library.hpp"
#include "support/counters.hpp"

namespace shoal::runtime::cuda {

struct Nvrtc {
  using Program = struct OpaqueProgram*;

  SharedLibrary library;
  int (*get_version)(int* major, int* minor) = library["nvrtcVersion"];
  int (*count_architectures)(int*) = library["nvrtcGetNumSupportedArchs"];
  int (*get_architectures)(int*) = library["nvrtcGetSupportedArchs"];
  const char* (*error_text)(int) = library["nvrtcGetErrorString"];
  int (*create)(Program*, const char* text, const char* name, int headers, const char* const*,
                const char* const*) = library["nvrtcCreateProgram"];
  int (*destroy)(Program*) = library["nvrtcDestroyProgram"];
  int (*compile)(Program, int count, const char* const* options) = library["nvrtcCompileProgram"];
  int (*log_size)(Program, std::size_t*) = library["nvrtcGetProgramLogSize"];
  int (*get_log)(Program, char*) = library["nvrtcGetProgramLog"];
  int (*cubin_size)(Program, std::size_t*) = library["nvrtcGetCUBINSize"];
  int (*get_cubin)(Program, char*) = library["nvrtcGetCUBIN"];

  std::pair<int, int> version;
  std::uintmax_t file_bytes = 0;  ///< Tells apart the updates of one version.
  std::vector<int> architectures;
};

namespace {

std::unique_ptr<Nvrtc> open_copy(const std::string& file) {
  std::unique_ptr<Nvrtc> nvrtc(new Nvrtc{.library = {file, "it is not a usable NVRTC"}});
  auto& [major, minor] = nvrtc->version;
  nvrtc->get_version(&major, &minor);
  int count = 0;
  nvrtc->count_architectures(&count);
  nvrtc->architectures.resize(count);
  nvrtc->get_architectures(nvrtc->architectures.data());

  // NVRTC opens its library of built-in functions by name alone, which outside the loader's path works only if that
  // is open already.
  if (Dl_info found{}; ::dladdr(reinterpret_cast<void*>(nvrtc->get_version), &found)) {
    std::error_code error;
    const std::filesystem::path path = std::filesystem::canonical(found.dli_fname, error);
    nvrtc->file_bytes = std::filesystem::file_size(path, error);
    ::dlopen((path.parent_path() / fmt::format("libnvrtc-builtins.so.{}.{}", major, minor)).c_str(), RTLD_LAZY);
  }
  return nvrtc;
}

/// Null if the file is not a usable NVRTC.
const Nvrtc* copy_at(const std::string& file) {
  static std::mutex mutex;
  static auto& copies = *new std::map<std::string, std::unique_ptr<Nvrtc>>;
  const std::lock_guard lock(mutex);
  try {
    std::unique_ptr<Nvrtc>& copy = copies[file];
    if (!copy) copy = open_copy(file);
    return copy.get();
  } catch (const Error&) {
    return nullptr;
  }
}

/// A cubin also runs on later cards of its generation. 0 if there is no such architecture.
int nearest_architecture(const Nvrtc& nvrtc, int card) {
  int nearest = 0;
  for (const int known : nvrtc.architectures)
    if (known / 10 == card / 10 && known <= card) nearest = std::max(nearest, known);
  return nearest;
}

std::string fetch(Nvrtc::Program program, int (*get_size)(Nvrtc::Program, std::size_t*),
                  int (*get)(Nvrtc::Program, char*)) {
  std::size_t size = 0;
  if (get_size(program, &size) != 0 || size == 0) return "";
  std::string bytes(size, '\0');
  return get(program, bytes.data()) == 0 ? bytes : "";
}

}  // namespace

std::vector<int> nvrtc_architectures() {
  std::set<int> known;
  for (const std::string& file : nvrtc_candidates())
    if (const Nvrtc* nvrtc = copy_at(file)) known.insert(nvrtc->architectures.begin(), nvrtc->architectures.end());
  return {known.begin(), known.end()};
}

Compiler::Compiler(int architecture, int driver_major) {
  constexpr int oldest = 50, oldest_in_nvrtc_13 = 75;
  const std::string capability = fmt::format("compute capability {}.{}", architecture / 10, architecture % 10);
  if (architecture < oldest)
    fail("the card has {}, and Shoal needs 5.0 or later; use the opencl or cpu device", capability);

  std::set<std::string> unsuitable;
  for (const std::string& file : nvrtc_candidates()) {
    nvrtc_ = copy_at(file);
    if (!nvrtc_) continue;
    architecture_ = nearest_architecture(*nvrtc_, architecture);
    if (architecture_ != 0 && nvrtc_->version.first <= driver_major) return;
    unsuitable.insert(fmt::format("{}.{}", nvrtc_->version.first, nvrtc_->version.second));
  }
  const bool needs_12 = architecture < oldest_in_nvrtc_13 || driver_major < 13;
  fail("{}; run \"pip install --upgrade {}\", or set SHOAL_NVRTC to the path of a libnvrtc.so.{}",
       unsuitable.empty()
           ? "NVRTC, the compiler for NVIDIA's GPUs, was not found"
           : fmt::format("NVRTC {} does not suit this driver and {}", fmt::join(unsuitable, ", "), capability),
       needs_12 ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc", needs_12 ? 12 : 13);
}

std::vector<std::string> Compiler::options(const KernelSource& source) const {
  std::vector<std::string> options{fmt::format("--gpu-architecture=sm_{}", architecture_),
                                   "--std=c++17",
                                   "--ptxas-options=-v",
                                   fmt::format("--ftz={}", source.flush_subnormals),
                                   fmt::format("--fmad={}", source.fast_math),
                                   fmt::format("--prec-div={}", !source.fast_math),
                                   fmt::format("--prec-sqrt={}", !source.fast_math)};
  if (nvrtc_->version >= std::pair(12, 4)) options.emplace_back("--minimal");   // No textures: it starts sooner.
  if (nvrtc_->version >= std::pair(13, 0)) options.emplace_back("--no-cache");  // Shoal has its own.
  return options;
}

std::string Compiler::cache_key(const KernelSource& source) const {
  return fmt::format("NVRTC {}.{} {} {}\n{}", nvrtc_->version.first, nvrtc_->version.second, nvrtc_->file_bytes,
                     fmt::join(options(source), " "), identity(source));
}

Cubin Compiler::compile(const KernelSource& source) const {
  const std::vector<std::string> chosen = options(source);
  std::vector<const char*> pointers(chosen.size());
  std::transform(chosen.begin(), chosen.end(), pointers.begin(),
                 [](const std::string& option) { return option.c_str(); });

  ++counters.compilations;
  Cubin cubin;
  Nvrtc::Program program = nullptr;
  int result = nvrtc_->create(&program, source.text.c_str(), "kernel.cu", 0, nullptr, nullptr);
  if (result == 0) {
    result = nvrtc_->compile(program, static_cast<int>(pointers.size()), pointers.data());
    cubin.log = fetch(program, nvrtc_->log_size, nvrtc_->get_log);
    if (cubin.log.ends_with('\0')) cubin.log.pop_back();
    if (result == 0) cubin.image = fetch(program, nvrtc_->cubin_size, nvrtc_->get_cubin);
    nvrtc_->destroy(&program);
  }
  if (cubin.image.empty())
    fail("NVRTC could not compile the kernel {} ({}). It said:\n{}", source.name, nvrtc_->error_text(result),
         cubin.log.substr(0, longest_log));
  cubin.registers = reported_by_ptxas(cubin.log, " registers");
  cubin.spilled_bytes = reported_by_ptxas(cubin.log, " bytes spill stores");
  cubin.stack_bytes = reported_by_ptxas(cubin.log, " bytes stack frame");
  return cubin;
}

}  // namespace shoal::runtime::cuda
