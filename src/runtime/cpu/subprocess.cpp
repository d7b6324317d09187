#include "runtime/cpu/subprocess.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "runtime/disk_cache.hpp"
#include "runtime/system.hpp"
#include "support/fail.hpp"
#include "support/interruption.hpp"

namespace shoal::runtime {
namespace {

namespace fs = std::filesystem;

bool suits_compiling(const fs::path& folder) {
  constexpr std::uint64_t room = 8 << 20;
  struct statvfs disk {};
  if (::statvfs(folder.c_str(), &disk) != 0 || (disk.f_flag & ST_NOEXEC) != 0) return false;
  return disk.f_blocks == 0 || std::uint64_t{disk.f_bavail} * disk.f_frsize >= room;
}

std::vector<std::string> child_environment(const ScratchFolder& scratch) {
  std::vector<std::string> variables{"LC_ALL=C", "TMPDIR=" + scratch.path().string()};
  bool has_path = false;
  for (char** next = environ; next && *next; ++next) {
    const std::string_view variable = *next;
    has_path |= variable.starts_with("PATH=");
    if (!variable.starts_with("LC_ALL=") && !variable.starts_with("TMPDIR=")) variables.emplace_back(variable);
  }
  if (!has_path) variables.emplace_back("PATH=/usr/bin:/bin");
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  for (std::size_t index = 0; index < strings.size(); ++index) pointers[index] = strings[index].data();
  return pointers;
}

/// Returns an errno value.
int spawn(pid_t& child, char* const* arguments, char* const* variables, const fs::path& log) {
  posix_spawn_file_actions_t files;
  ::posix_spawn_file_actions_init(&files);
  ::posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  ::posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);

  // In a group of its own, the child is spared a Ctrl-C that the parent means to survive. And a compiler must be
  // able to wait for its own children, even if this process ignores them.
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  sigset_t restored;
  ::sigemptyset(&restored);
  ::sigaddset(&restored, SIGCHLD);
  ::posix_spawnattr_setsigdefault(&attributes, &restored);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);

  const int error = ::posix_spawn(&child, arguments[0], &files, &attributes, arguments, variables);
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&files);
  return error;
}

/// Where the program ignores SIGCHLD the status is lost, and the caller finds out from the missing output.
int wait_for(pid_t child) {
  int status = 0;
  try {
    while (::waitpid(child, &status, WNOHANG) == 0) {
      Interruptible::check();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  } catch (const Interrupted&) {
    ::kill(-child, SIGKILL);
    while (::waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
    throw;
  }
  return status;
}

}  // namespace

ScratchFolder::ScratchFolder() {
  for (const fs::path& parent : {fs::path(environment("TMPDIR")), fs::path("/tmp"), fs::path("/var/tmp"),
                                 fs::path("/dev/shm"), disk_cache().folder()}) {
    if (!suits_compiling(parent)) continue;
    std::string name = fs::absolute(parent) / "shoal-XXXXXX";
    if (!::mkdtemp(name.data())) continue;
    path_ = name;
    return;
  }
  fail("no temporary folder has room to compile a kernel and lets it be loaded: set TMPDIR to one that does");
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path ScratchFolder::write(const std::string& name, std::string_view contents) const {
  fs::path file = path_ / name;
  if (!write_new_file(file, contents))
    fail("can't write {} ({}): set TMPDIR to a folder with room", file.string(), std::strerror(errno));
  return file;
}

std::optional<fs::path> find_program(const std::string& name) {
  const char* const search = std::getenv("PATH");
  const bool is_path = name.find('/') != std::string::npos;
  for (const std::string& folder : split(is_path ? "." : search ? search : "/usr/bin:/bin", ':')) {
    std::error_code error;
    const fs::path file = fs::absolute(fs::path(folder) / name, error);
    if (fs::is_regular_file(file, error) && ::access(file.c_str(), X_OK) == 0) return file;
  }
  return std::nullopt;
}

Outcome run_program(std::vector<std::string> command, const ScratchFolder& scratch) {
  const fs::path log = scratch.path() / "log";
  std::vector<std::string> variables = child_environment(scratch);
  pid_t child = 0;
  if (const int error = spawn(child, null_terminated(command).data(), null_terminated(variables).data(), log))
    return {false, fmt::format("can't start {}: {}", command[0], std::strerror(error))};
  const int status = wait_for(child);
  std::string output = read_file(log).value_or("");
  if (WIFSIGNALED(status)) output += fmt::format("ended by signal {}", WTERMSIG(status));
  return {status == 0, std::move(output)};
}

}  // namespace shoal::runtime
