#include "io/file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>
#include <utility>

#include "support/fail.hpp"

namespace shoal::io {
namespace fs = std::filesystem;
namespace {

std::uint64_t regular_size(const fs::path& file) {
  std::error_code error;
  const fs::file_status status = fs::status(file, error);
  if (status.type() == fs::file_type::not_found) fail("{}: there is no such file; check the path", file.string());
  if (error) fail("{}: can't read it: {}", file.string(), error.message());
  if (fs::is_directory(status)) fail("{}: this is a folder; name a file in it", file.string());
  if (!fs::is_regular_file(status)) fail("{}: this is a pipe or device; save its data to a file", file.string());
  return fs::file_size(file);
}

/// A new name is safe from a power cut only once its folder is on the disk. Not every file system can promise that.
void sync_folder(const fs::path& folder) {
  const int descriptor = ::open(folder.empty() ? "." : folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace

void fail_to_write(const fs::path& file, int error) {
  const bool full = error == ENOSPC || error == EDQUOT || error == EFBIG;
  throw WriteError(fmt::format("can't write {}: {}; {}", file.string(), std::generic_category().message(error),
                               full ? "make room on the disk, or write to another" : "check the output folder"));
}

std::string read_start(const fs::path& file, std::uint64_t bytes) {
  std::string contents(std::min(bytes, regular_size(file)), '\0');
  std::ifstream stream(file, std::ios::binary);
  if (!stream || !stream.read(contents.data(), std::ssize(contents))) {
    fail("{}: can't read it: {}", file.string(), std::generic_category().message(errno));
  }
  return contents;
}

std::string read_file(const fs::path& file, std::uint64_t limit, std::string_view kind) {
  const std::uint64_t size = regular_size(file);
  if (size > limit) {
    fail("{}: it has {} MiB, and the limit for {} is {} MiB; cut it to the part that you need", file.string(),
         ((size - 1) >> 20) + 1, kind, limit >> 20);
  }
  return read_start(file, size);
}

OutputFile::OutputFile(fs::path file)
    : path_(std::move(file)), descriptor_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) fail_to_write(path_, errno);
}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

OutputFile& OutputFile::operator=(OutputFile&& other) noexcept {
  std::swap(path_, other.path_);
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) ::close(descriptor_);
}

void OutputFile::append(std::string_view bytes) {
  const std::uint64_t end = size();
  try {
    write_at(end, bytes);
  } catch (const WriteError&) {
    truncate(end);
    throw;
  }
}

void OutputFile::write_at(std::uint64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::pwrite(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(offset));
    if (written < 0 && errno == EINTR) continue;
    if (written < 0) fail_to_write(path_, errno);
    bytes.remove_prefix(written);
    offset += written;
  }
}

void OutputFile::reserve(std::uint64_t bytes) {
  const std::uint64_t end = size();
  if (bytes <= end) return;
  int error = EINTR;
  while (error == EINTR)
    error = ::posix_fallocate(descriptor_, static_cast<off_t>(end), static_cast<off_t>(bytes - end));
  if (error == 0 || error == EOPNOTSUPP || error == EINVAL) return;
  truncate(end);
  fail_to_write(path_, error);
}

void OutputFile::truncate(std::uint64_t bytes) {
  if (::ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) fail_to_write(path_, errno);
}

void OutputFile::start_sync() { ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE); }

void OutputFile::sync() {
  if (::fdatasync(descriptor_) != 0 && errno != EINVAL) fail_to_write(path_, errno);
}

std::uint64_t OutputFile::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) fail_to_write(path_, errno);
  return status.st_size;
}

void replace_file(const fs::path& file, const std::function<void(const fs::path&)>& write) {
  // One fixed name, so that what a killed run left is reused and doesn't pile up.
  const fs::path partial = file.parent_path() / ("." + file.filename().string() + ".partial");
  std::error_code error;
  fs::remove(partial, error);
  try {
    write(partial);
    fs::rename(partial, file, error);
    if (error) fail_to_write(file, error.value());
  } catch (...) {
    fs::remove(partial, error);
    throw;
  }
  sync_folder(file.parent_path());
}

void replace_file(const fs::path& file, std::string_view contents) {
  replace_file(file, [&](const fs::path& partial) { OutputFile(partial).append(contents); });
}

}  // namespace shoal::io
