// A stand-in for NVRTC, whose "cubin" is a shared library for this machine, which the mock driver runs.
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <regex>
#include <span>
#include <sstream>

namespace {

namespace fs = std::filesystem;

struct Program {
  std::string text, log, image;
};

std::string contents(const fs::path& file) { return (std::ostringstream() << std::ifstream(file).rdbuf()).str(); }

std::vector<std::string> first_groups(const std::string& text, const std::regex& pattern) {
  return {std::sregex_token_iterator(text.begin(), text.end(), pattern, 1), {}};
}

/// `asm("min.f64 %0, %1, 2;" : "=d"(r) : "d"(a));` becomes `ptx::min_f64(r, a, 2);`.
std::string without_assembly(const std::string& line) {
  static const std::regex statement(R"re(asm(?: volatile)?\("([\w.]+)([^"]*)"([^;]*)\);)re"), word(R"((%?\d+))"),
      operand(R"re("=?\w"\(([^)]*)\))re");
  std::smatch found;
  if (!std::regex_search(line, found, statement)) return line;
  std::string name = found[1];
  std::ranges::replace(name, '.', '_');
  std::vector<std::string> arguments = first_groups(found[2], word);
  for (std::string& argument : arguments) {
    if (argument[0] == '%') argument = first_groups(found[3], operand).at(std::stoul(argument.substr(1)));
  }
  return fmt::format("{}ptx::{}({});{}", found.prefix().str(), name, fmt::join(arguments, ", "),
                     without_assembly(found.suffix()));
}

std::string for_the_host(const std::string& text, bool flushes_subnormals) {
  static const std::regex shared(R"(extern __shared__ (?:__align__\(16\) )?(\w+) (\w+)\[\];)"),
      head(R"(__global__ void (?:__launch_bounds__\((\d+)[^)]*\) )?(\w+)\()");
  std::string result, name, most_threads;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line); result += line + "\n") {
    const auto has = [&](const char* word) { return line.find(word) != std::string::npos; };
    if (has("asm")) line = without_assembly(line);
    if (has("__shared__")) line = std::regex_replace(line, shared, "$1* const $2 = ($1*)mock_thread->shared;");
    if (std::smatch found; has("__global__") && std::regex_search(line, found, head))
      most_threads = found[1].matched ? found[1].str() : "1024", name = found[2];
  }
  const bool has_meetings = text.find("__syncthreads") != std::string::npos || text.find("__shfl") != std::string::npos;
  return result + fmt::format(
                      "using Call = MockCall<decltype({0})>;\n"
                      "extern \"C\" const MockKernel mock_kernel{{Call::run<{0}>, Call::words, {1}, {2}, {3}, "
                      "&mock_thread}};\n",
                      name, most_threads, has_meetings, flushes_subnormals);
}

template <class T, class Value>
int give(T* place, Value value) {
  *place = static_cast<T>(value);
  return 0;
}

}  // namespace

extern "C" {

/// The kernel cache must tell one set of built-ins from another.
int nvrtcVersion(int* major, int* minor) {
  const std::string headers = contents(MOCK_FOLDER "/builtins.cuh") + contents(MOCK_FOLDER "/thread.hpp");
  return give(major, 13) + give(minor, std::hash<std::string>()(headers) % 1'000'000'000);
}
int nvrtcGetNumSupportedArchs(int* count) { return give(count, 1); }
int nvrtcGetSupportedArchs(int* architectures) { return give(architectures, 90); }
const char* nvrtcGetErrorString(int /*result*/) { return "refused by the host's compiler"; }

int nvrtcCreateProgram(Program** program, const char* text, const char*, int, const char* const*, const char* const*) {
  return give(program, new Program{text});
}
int nvrtcDestroyProgram(Program** program) {
  delete *program;
  return 0;
}

int nvrtcCompileProgram(Program* program, int count, const char* const* options) {
  std::string folder = fs::temp_directory_path() / "mock-nvrtc-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return 1;
  const bool flushes = std::count(options, options + count, std::string_view("--ftz=true")) > 0;
  std::ofstream(folder + "/kernel.cpp") << for_the_host(program->text, flushes);
  // Unoptimised, it compiles soonest and makes every access that the source has. A misaligned one traps.
  // NOLINTNEXTLINE(bugprone-command-processor): our own words.
  const int status = std::system(
      fmt::format("cd '{}' && '{}' -std=c++20 -O0 -w -pipe -ffp-contract=off -fno-exceptions -fsanitize=alignment "
                  "-fsanitize-undefined-trap-on-error -fPIC -shared -nostdlib -include '{}/builtins.cuh' kernel.cpp "
                  "-o kernel.so 2>log",
                  folder, MOCK_COMPILER, MOCK_FOLDER)
          .c_str());
  program->log = contents(folder + "/log");
  program->image = contents(folder + "/kernel.so");
  fs::remove_all(folder);
  return status;
}

int nvrtcGetProgramLogSize(Program* program, std::size_t* size) { return give(size, program->log.size()); }
int nvrtcGetProgramLog(Program* program, char* log) {
  std::ranges::copy(program->log, log);
  return 0;
}
int nvrtcGetCUBINSize(Program* program, std::size_t* size) { return give(size, program->image.size()); }
int nvrtcGetCUBIN(Program* program, char* image) {
  std::ranges::copy(program->image, image);
  return 0;
}
}
