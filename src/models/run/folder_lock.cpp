#include "models/run/folder_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <fstream>
#include <optional>
#include <sstream>

#include "support/fail.hpp"

namespace shoal::models {
namespace {

using namespace std::chrono_literals;
constexpr auto beat_interval = 500ms, longest_silence = 5000ms;

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::optional<std::string> note_in(const std::filesystem::path& file) {
  std::ifstream stream(file);
  if (!stream) return {};
  return (std::ostringstream() << stream.rdbuf()).str();
}

/// `note` is what a holder writes: its process, its machine and a count.
bool is_known_dead(const std::string& note) {
  pid_t process = 0;
  std::string host;
  std::istringstream(note) >> process >> host;
  return process > 0 && host == host_name() && ::kill(process, 0) != 0 && errno == ESRCH;
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& folder) : file_(folder / file_name) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  descriptor_ = ::open(file_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  const bool was_there = descriptor_ < 0 && errno == EEXIST;
  if (was_there) descriptor_ = ::open(file_.c_str(), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
  if (descriptor_ < 0) {
    if (!error) error.assign(errno, std::generic_category());
    fail("can't use the folder {}: {}; choose another with --output", folder.string(), error.message());
  }
  if ((::flock(descriptor_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || (was_there && is_held_by_another())) {
    ::close(descriptor_);
    fail(
        "another run is writing to {}; wait for it, or choose another folder with --output. Ranks under mpirun share a "
        "run only on a distributed device",
        folder.string());
  }
  heart_ = std::jthread([this](const std::stop_token& stop) { beat(stop); });
}

FolderLock::~FolderLock() {
  heart_ = {};
  ::unlink(file_.c_str());
  ::close(descriptor_);
}

bool FolderLock::is_held_by_another() const {
  // NFS shows what another machine wrote only to a file that is opened afresh.
  const std::optional<std::string> note = note_in(file_);
  if (!note) return true;
  if (is_known_dead(*note)) return false;
  for (auto silence = 0ms; silence < longest_silence; silence += beat_interval) {
    std::this_thread::sleep_for(beat_interval);
    if (note_in(file_) != note) return true;
  }
  return false;
}

void FolderLock::beat(const std::stop_token& stop) const {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  for (std::int64_t count = 0; !stop.stop_requested(); ++count) {
    const std::string note = fmt::format("{} {} {}\n", ::getpid(), host_name(), count);
    // A full disk is reported by the run's own files.
    if (::pwrite(descriptor_, note.data(), note.size(), 0) > 0 && count > 0) ::fdatasync(descriptor_);
    stopped.wait_for(lock, stop, beat_interval, [] { return false; });
  }
}

}  // namespace shoal::models
