#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace shoal::runtime {

/// Compiled kernels and measurements, kept between processes in a folder that only its user can write.
///
/// An entry is one file: the value, the whole key, and a footer with their sizes, a checksum and the format's version.
/// The value comes first so that an entry which holds a shared library is one. An entry gets its name only when
/// complete, and one that is damaged, outdated or under another key is a miss. Nothing here is ever an error.
class DiskCache {
 public:
  struct Contents {
    std::int64_t kernels = 0;
    std::int64_t measurements = 0;
    std::int64_t bytes = 0;
  };
  enum class Kind : std::uint8_t { library, device_binary, measurement };

  /// Entries go in a folder of this user's inside `root`. An empty root keeps nothing.
  DiskCache(const std::filesystem::path& root, std::int64_t limit_bytes);

  [[nodiscard]] std::optional<std::string> find(Kind kind, std::string_view key) const;
  /// Whether it was stored. Drops the entries longest unused to stay near the limit.
  bool store(Kind kind, std::string_view key, std::string_view value) const;
  void forget(Kind kind, std::string_view key) const;
  [[nodiscard]] std::filesystem::path file(Kind kind, std::string_view key) const;

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::int64_t limit_bytes() const { return limit_bytes_; }
  /// Why nothing can be stored; empty if all is well.
  [[nodiscard]] std::string problem() const;
  [[nodiscard]] Contents contents() const;
  /// Removes the entries and no other file.
  void clear() const { shrink_to(-1); }

 private:
  [[nodiscard]] bool is_private() const;
  void shrink_to(std::int64_t bytes) const;

  std::filesystem::path folder_;
  std::int64_t limit_bytes_;
};

/// The cache in SHOAL_CACHE, else in the XDG cache folder, of SHOAL_CACHE_MB megabytes.
const DiskCache& disk_cache();

}  // namespace shoal::runtime
