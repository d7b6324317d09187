#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "io/write_error.hpp"

namespace shoal::io {

/// Named bytes, borrowed from the caller.
struct Blob {
  std::string name;
  std::span<const std::byte> bytes;
};

/// A blob that borrows the elements of a vector, string or span, or else one plain value.
template <class T>
Blob blob(std::string name, const T& value) {
  if constexpr (requires { value.data(); }) {
    return {std::move(name), std::as_bytes(std::span(value.data(), value.size()))};
  } else {
    static_assert(std::is_trivially_copyable_v<T>);
    return {std::move(name), std::as_bytes(std::span(&value, 1))};
  }
}

/// Replaces `file` in one step, once the disk has all of it. A failure is a WriteError and keeps the old file.
void write_checkpoint(const std::filesystem::path& file, std::span<const Blob> blobs);

/// A checkpoint whose version and checksum were found right. Asking for what it lacks is an Error.
class Checkpoint {
 public:
  static Checkpoint read(const std::filesystem::path& file);
  /// `name` stands for the file in messages.
  Checkpoint(std::string contents, std::string name);

  bool has(const std::string& name) const { return extents_.contains(name); }
  std::string_view text(const std::string& name) const;

  template <class T>
  std::vector<T> values(const std::string& name) const {
    std::vector<T> result(text(name).size() / sizeof(T));
    copy(name, std::as_writable_bytes(std::span(result)));
    return result;
  }

  template <class T>
  T value(const std::string& name) const {
    T result{};
    copy(name, std::as_writable_bytes(std::span(&result, 1)));
    return result;
  }

  /// Copies a blob of exactly this size.
  void copy(const std::string& name, std::span<std::byte> target) const;

 private:
  struct Extent {
    std::size_t offset, size;
  };

  std::string contents_, name_;
  std::map<std::string, Extent> extents_;
};

}  // namespace shoal::io
