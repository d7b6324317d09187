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

#include "io/write_error.hpp"

namespace shoal::io {

/// The bytes of one plain value, or of the elements of a vector or string, borrowed.
template <class T>
std::span<const std::byte> bytes_of(const T& value) {
  if constexpr (requires { value.data(); }) {
    return std::as_bytes(std::span(value));
  } else {
    static_assert(std::is_trivially_copyable_v<T>);
    return std::as_bytes(std::span(&value, 1));
  }
}

/// These write one blob of named bytes at once, and fill one of exactly that size, as the models' save() and
/// restore() ask.
using AddBlob = std::function<void(const std::string& name, std::span<const std::byte> bytes)>;
using ReadBlob = std::function<void(const std::string& name, std::span<std::byte> bytes)>;

/// Replaces `file` in one step, once the disk has all of it. A failure is a WriteError and keeps the old file.
void write_checkpoint(const std::filesystem::path& file, const std::function<void(const AddBlob&)>& add_blobs);

/// A checkpoint whose version and checksum were found right. Blobs are read from the file as they are asked for;
/// asking for one that it lacks is an Error.
class Checkpoint {
 public:
  static Checkpoint read(const std::filesystem::path& file);
  /// `name` stands for the file in messages.
  Checkpoint(std::unique_ptr<std::istream> stream, std::string name);

  std::string text(const std::string& name) const;

  template <class T>
  T value(const std::string& name) const {
    T result{};
    copy(name, std::as_writable_bytes(std::span(&result, 1)));
    return result;
  }

  /// Copies a blob of exactly this size.
  void copy(const std::string& name, std::span<std::byte> target) const;
  ReadBlob reader() const { return std::bind_front(&Checkpoint::copy, this); }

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
