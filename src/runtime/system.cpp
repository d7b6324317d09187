#include "runtime/system.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>

#include "support/fail.hpp"

namespace shoal::runtime {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

std::optional<std::int64_t> positive_environment(const char* name) {
  const std::string text = environment(name);
  if (text.empty()) return std::nullopt;
  std::int64_t value = 0;
  const char* const last = text.data() + text.size();
  const auto [end, error] = std::from_chars(text.data(), last, value);
  if (error != std::errc() || end != last || value < 1)
    fail("{} is \"{}\": set it to a whole number from 1 up, or unset it", name, text);
  return value;
}

std::optional<std::string> read_file(const std::filesystem::path& file) {
  const int descriptor = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return std::nullopt;
  std::string contents;
  std::array<char, 16384> block{};
  ssize_t count = 0;
  do {
    count = ::read(descriptor, block.data(), block.size());
    if (count > 0) contents.append(block.data(), static_cast<std::size_t>(count));
  } while (count > 0 || (count < 0 && errno == EINTR));
  ::close(descriptor);
  if (count < 0) return std::nullopt;
  return contents;
}

bool write_new_file(const std::filesystem::path& file, std::string_view contents) {
  const int descriptor = ::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  if (descriptor < 0) return false;
  while (!contents.empty()) {
    const ssize_t count = ::write(descriptor, contents.data(), contents.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) break;
    contents.remove_prefix(static_cast<std::size_t>(count));
  }
  if (::close(descriptor) == 0 && contents.empty()) return true;
  const int cause = errno;
  ::unlink(file.c_str());
  errno = cause;
  return false;
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::optional<std::int64_t> first_number(std::string_view text) {
  const std::size_t start = text.find_first_of("-0123456789");
  std::int64_t value = 0;
  if (start == std::string_view::npos) return std::nullopt;
  if (std::from_chars(text.data() + start, text.data() + text.size(), value).ec != std::errc()) return std::nullopt;
  return value;
}

void warn_once(const std::string& message) {
  static std::mutex mutex;
  static auto& said = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  if (said.insert(message).second) std::fprintf(stderr, "shoal: %s\n", message.c_str());
}

}  // namespace shoal::runtime
