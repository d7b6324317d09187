#pragma once

#include <filesystem>
#include <thread>

namespace shoal::models {

/// Holds a folder against other runs, on this machine or another, and creates it if need be.
///
/// Network file systems are often mounted with no locks, or with locks that only one machine sees. So the holder also
/// keeps changing the lock's file, and one that is left from a run that was killed is known by its standing still.
class FolderLock {
 public:
  static constexpr const char* file_name = ".shoal.lock";

  explicit FolderLock(const std::filesystem::path& folder);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

 private:
  [[nodiscard]] bool is_held_by_another() const;
  void beat(const std::stop_token& stop) const;

  std::filesystem::path file_;
  int descriptor_ = -1;
  std::jthread heart_;
};

}  // namespace shoal::models
