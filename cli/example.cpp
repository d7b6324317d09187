#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "commands.hpp"
#include "io/file.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"
#include "support/installed.hpp"

namespace shoal::cli {
namespace {

namespace fs = std::filesystem;

/// Those of an installed tree or a Python environment, or else of the sources that this was built within.
Paths find_cases() {
  for (fs::path folder = fs::read_symlink("/proc/self/exe"); folder.has_relative_path();) {
    folder = folder.parent_path();
    for (const char* pattern : {"share/shoal/examples/*/case.toml", "examples/*/case.toml"}) {
      Paths cases = matches({folder}, {pattern});
      std::ranges::sort(cases);
      if (!cases.empty()) return cases;
    }
  }
  fail("the examples are not installed beside this command, in share/shoal/examples");
}

std::string name_of(const fs::path& case_file) { return case_file.parent_path().filename(); }

void copy_files(const fs::path& from, const fs::path& to) {
  std::error_code error;
  if (exists(to, error) && !(is_directory(to, error) && is_empty(to, error)))
    fail("{} already exists; name another folder after the example", to.string());
  create_directories(to, error);
  if (error) io::fail_to_write(to, error.value());
  for (const fs::directory_entry& file : fs::directory_iterator(from)) {
    if (file.is_regular_file()) io::replace_file(to / file.path().filename(), io::read_start(file, file.file_size()));
  }
}

}  // namespace

int example_command(const ExampleOptions& options) {
  const Paths cases = find_cases();
  if (options.name.empty()) {
    for (const fs::path& file : cases) {
      const std::string start = io::read_start(file, 4096);
      std::string_view text = start;
      const std::string_view first = io::take_line(text);
      fmt::print("{:<16} {}\n", name_of(file), first.starts_with('#') ? io::trim(first.substr(1)) : "");
    }
    return exit_done;
  }
  const auto found = std::ranges::find(cases, options.name, name_of);
  if (found == cases.end()) fail("there is no example {}; `shoal example` lists them", io::quote(options.name));
  const fs::path folder = options.folder.empty() ? options.name : options.folder;
  copy_files(found->parent_path(), folder);
  fmt::print("Copied. To run it: shoal run {}\n", (folder / found->filename()).string());
  return exit_done;
}

}  // namespace shoal::cli
