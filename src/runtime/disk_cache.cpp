#include "runtime/disk_cache.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <vector>

#include "runtime/system.hpp"
#include "runtime/tuning_store.hpp"

namespace shoal::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t default_megabytes = 512;
constexpr std::size_t name_digits = 16;
constexpr std::array<std::string_view, 3> extensions{".so", ".bin", ".txt"};
constexpr std::string_view draft_extension = ".draft";

struct Footer {
  std::uint64_t value_bytes = 0;
  std::uint64_t key_bytes = 0;
  std::uint64_t checksum = 0;
  std::array<char, 8> format{'s', 'h', 'o', 'a', 'l', ' ', 'v', '1'};
};

/// FNV-1a. Keys are compared in full, so a collision costs only a compilation.
std::uint64_t hash(std::string_view bytes) {
  std::uint64_t state = 0xcbf29ce484222325;
  for (const char byte : bytes) state = (state ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return state;
}

std::string encode(std::string_view key, std::string_view value) {
  const Footer footer{value.size(), key.size(), hash(value)};
  return std::string(value).append(key).append(reinterpret_cast<const char*>(&footer), sizeof footer);
}

struct Entry {
  fs::path file;
  std::int64_t bytes = 0;
  fs::file_time_type used;
};

bool is_entry_name(const fs::path& file) {
  const std::string extension = file.extension();
  return file.filename().string().find_first_not_of("0123456789abcdef") == name_digits &&
         (extension == draft_extension || std::count(extensions.begin(), extensions.end(), extension) > 0);
}

std::vector<Entry> entries_in(const fs::path& folder) {
  std::vector<Entry> entries;
  std::error_code error;
  for (fs::directory_iterator next(folder, error), end; !error && next != end; next.increment(error)) {
    std::error_code gone;
    const auto bytes = static_cast<std::int64_t>(next->file_size(gone));
    if (!gone && is_entry_name(next->path())) entries.push_back({next->path(), bytes, next->last_write_time(gone)});
  }
  return entries;
}

void make_private_folders(const fs::path& folder) {
  fs::path partial;
  for (const fs::path& part : folder) ::mkdir((partial /= part).c_str(), 0700);
}

fs::path default_root() {
  if (const std::string chosen = environment("SHOAL_CACHE"); !chosen.empty()) return chosen;
  if (const fs::path xdg = environment("XDG_CACHE_HOME"); xdg.is_absolute()) return xdg / "shoal";
  if (const fs::path home = environment("HOME"); !home.empty()) return home / ".cache" / "shoal";
  return {};
}

}  // namespace

DiskCache::DiskCache(const fs::path& root, std::int64_t limit_bytes) : limit_bytes_(limit_bytes) {
  std::error_code error;
  if (!root.empty()) folder_ = fs::absolute(root / fmt::format("user-{}", ::geteuid()), error);
}

bool DiskCache::is_private() const {
  struct stat status {};
  return ::lstat(folder_.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

std::string DiskCache::problem() const {
  if (folder_.empty()) return "neither SHOAL_CACHE nor HOME is set";
  make_private_folders(folder_);
  if (::access(folder_.c_str(), W_OK) != 0) return fmt::format("{} can't be written", folder_.string());
  if (!is_private()) return fmt::format("{} is not a folder that you alone can write", folder_.string());
  return "";
}

fs::path DiskCache::file(Kind kind, std::string_view key) const {
  return folder_ / fmt::format("{:0{}x}{}", hash(key), name_digits, extensions.at(static_cast<std::size_t>(kind)));
}

std::optional<std::string> DiskCache::find(Kind kind, std::string_view key) const {
  if (!is_private()) return std::nullopt;
  const fs::path path = file(kind, key);
  const std::optional<std::string> entry = read_file(path);
  if (!entry || entry->size() < key.size() + sizeof(Footer)) return std::nullopt;
  std::string value = entry->substr(0, entry->size() - key.size() - sizeof(Footer));
  if (*entry != encode(key, value)) return std::nullopt;
  ::utimensat(AT_FDCWD, path.c_str(), nullptr, 0);  // Marks it as used.
  return value;
}

bool DiskCache::store(Kind kind, std::string_view key, std::string_view value) const {
  std::string cause = problem();
  if (cause.empty()) {
    const std::string entry = encode(key, value);
    // Listing the folder is slow, so the hash picks about one store in each sixteenth of the limit to do it.
    const std::uint64_t stores_between_checks = static_cast<std::uint64_t>(limit_bytes_) / 16 / entry.size() + 1;
    if (hash(key) % stores_between_checks == 0) shrink_to(limit_bytes_ - limit_bytes_ / 4);

    const fs::path path = file(kind, key);
    const auto now = std::chrono::steady_clock::now().time_since_epoch().count();
    const fs::path draft = fmt::format("{}.{}.{}{}", path.string(), ::gettid(), now, draft_extension);
    if (write_new_file(draft, entry) && ::rename(draft.c_str(), path.c_str()) == 0) return true;
    cause = fmt::format("{}: {}", folder_.string(), std::strerror(errno));
    ::unlink(draft.c_str());
  }
  warn_once(fmt::format("kernels are compiled anew in each run ({}); set SHOAL_CACHE to a folder with room", cause));
  return false;
}

void DiskCache::forget(Kind kind, std::string_view key) const {
  if (is_private()) ::unlink(file(kind, key).c_str());
}

DiskCache::Contents DiskCache::contents() const {
  Contents contents;
  for (const Entry& entry : entries_in(folder_)) {
    contents.bytes += entry.bytes;
    const std::string extension = entry.file.extension();
    if (extension != draft_extension) ++(extension == extensions.back() ? contents.measurements : contents.kernels);
  }
  return contents;
}

void DiskCache::shrink_to(std::int64_t bytes) const {
  std::vector<Entry> entries = entries_in(folder_);
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) { return a.used > b.used; });
  for (const Entry& entry : entries) {
    bytes -= entry.bytes;
    if (bytes < 0) ::unlink(entry.file.c_str());
  }
}

const DiskCache& disk_cache() {
  constexpr std::int64_t megabyte = 1'000'000, most_megabytes = 1'000'000'000;
  static const auto& cache = *new DiskCache(
      default_root(),
      std::min(positive_environment("SHOAL_CACHE_MB").value_or(default_megabytes), most_megabytes) * megabyte);
  return cache;
}

std::optional<std::string> recall(std::string_view key) { return disk_cache().find(DiskCache::Kind::measurement, key); }

void remember(std::string_view key, std::string_view value) {
  disk_cache().store(DiskCache::Kind::measurement, key, value);
}

}  // namespace shoal::runtime
