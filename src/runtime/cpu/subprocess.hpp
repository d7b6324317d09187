#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace shoal::runtime {

/// A new private folder for temporary files, on a disk that has room and lets code be loaded. Removed with the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Returns the file's path.
  [[nodiscard]] std::filesystem::path write(const std::string& name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

/// A name with a slash is a path; any other is looked for on PATH.
std::optional<std::filesystem::path> find_program(const std::string& name);

struct Outcome {
  bool succeeded = false;
  std::string output;  ///< Standard output and error together.
};

/// Runs a program, with no shell, in the C locale, and with its temporary files in `scratch`. An interruption ends it.
Outcome run_program(std::vector<std::string> command, const ScratchFolder& scratch);

}  // namespace shoal::runtime
