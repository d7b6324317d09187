#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <istream>
#include <map>
#include <memory>
#include <span>
#include <string>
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

/// Writes one blob at once, after which its bytes are no longer needed.
using AddBlob = std::function<void(const Blob&)>;

/// Replaces `file` in one step, once the disk has all of it. A failure is a WriteError and keeps the old file.
void write_checkpoint(const std::filesystem::path& file, const std::function<void(const AddBlob&)>& add_blobs);
void write_checkpoint(const std::filesystem::path& file, std::span<const Blob> blobs);

/// A checkpoint whose version and checksum were found right. Blobs are read from the file as they are asked for;
/// asking for one that it lacks is an Error.
class Checkpoint {
 public:
  static Checkpoint read(const std::filesystem::path& file);
  /// `name` stands for the file in messages.
  Checkpoint(std::unique_ptr<std::istream> stream, std::string name);

  bool has(const std::string& name) const { return extents_.contains(name); }
  std::string text(const std::string& name) const;

  template <class T>
  std::vector<T> values(const std::string& name) const {
    std::vector<T> result(extent(name).size / sizeof(T));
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

  const Extent& extent(const std::string& name) const;

  std::unique_ptr<std::istream> stream_;
  std::string name_;
  std::map<std::string, Extent> extents_;
};

}  // namespace shoal::io
