#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "io/write_error.hpp"

namespace shoal::io {

/// The first `bytes` of a regular file, or all of a shorter one.
std::string read_start(const std::filesystem::path& file, std::uint64_t bytes);

/// Refuses a file that is absent, unreadable or not a regular file.
inline void require_readable(const std::filesystem::path& file) { read_start(file, 0); }

/// All of a regular file. One over `limit` bytes is refused unread; `kind` ("a table") is for that message.
std::string read_file(const std::filesystem::path& file, std::uint64_t limit, std::string_view kind);

/// Throws the WriteError for an `errno`.
[[noreturn]] void fail_to_write(const std::filesystem::path& file, int error);

/// A file open for writing. Every failure is a WriteError.
class OutputFile {
 public:
  /// Opens `file` as it is, or creates it.
  explicit OutputFile(std::filesystem::path file);
  OutputFile(OutputFile&& other) noexcept;
  OutputFile& operator=(OutputFile&& other) noexcept;
  ~OutputFile();

  /// Adds all of `bytes`, or none.
  void append(std::string_view bytes);
  void write_at(std::uint64_t offset, std::string_view bytes);
  /// Claims disk space up to `bytes`, so that writes below that size can't run out of it.
  void reserve(std::uint64_t bytes);
  void truncate(std::uint64_t bytes);
  /// Has the system begin to write out what it holds, so that a later sync() finds little left.
  void start_sync();
  void sync();
  std::uint64_t size() const;

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

/// Has `write` make a file under another name, then moves it to `file`: readers see the old file or all of the new.
void replace_file(const std::filesystem::path& file, const std::function<void(const std::filesystem::path&)>& write);
void replace_file(const std::filesystem::path& file, std::string_view contents);

}  // namespace shoal::io
