// A checkpoint is: the magic and the version (4 bytes); for each blob the length of its name (4), its size (8), the
// name and the bytes; a length of 0 (4); and the CRC-32 of all that (4). Numbers are little-endian.

#include "io/output/checkpoint.hpp"

#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <set>
#include <utility>

#include "io/file.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

static_assert(std::endian::native == std::endian::little, "checkpoints hold numbers as they lie in memory");

constexpr std::string_view magic = "SHOALCKP";
constexpr std::uint32_t version = 1;
constexpr std::size_t longest_name = 4096;

template <class T>
std::string encode(T number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::uint32_t extend_checksum(std::uint32_t sum, std::string_view bytes) {
  // Given a null pointer, which an empty blob may have, zlib would start afresh.
  return bytes.empty() ? sum : crc32_z(sum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

[[noreturn]] void refuse_damaged(const std::string& name) {
  fail("{}: the checkpoint is damaged or cut short; restore it from a copy, or start the run again", name);
}

/// Reads a checkpoint from its start, keeping the checksum of what it has read.
class Scanner {
 public:
  Scanner(std::istream& stream, const std::string& name) : stream_(stream), name_(name) {}

  std::size_t offset() const { return offset_; }
  std::uint32_t checksum() const { return checksum_; }

  /// Valid until the next call.
  std::string_view take(std::size_t bytes) {
    buffer_.resize(bytes);
    if (!stream_.read(buffer_.data(), std::ssize(buffer_))) refuse_damaged(name_);
    offset_ += bytes;
    checksum_ = extend_checksum(checksum_, buffer_);
    return buffer_;
  }

  template <class T>
  T take_number() {
    T number = 0;
    take(sizeof number).copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  void pass(std::uint64_t bytes) {
    while (bytes > 0) bytes -= take(std::min<std::uint64_t>(bytes, 1 << 16)).size();
  }

 private:
  std::istream& stream_;
  const std::string& name_;
  std::string buffer_;
  std::size_t offset_ = 0;
  std::uint32_t checksum_ = 0;
};

}  // namespace

void write_checkpoint(const std::filesystem::path& file, const std::function<void(const AddBlob&)>& add_blobs) {
  replace_file(file, [&](const std::filesystem::path& partial) {
    OutputFile output(partial);
    std::uint32_t checksum = 0;
    const auto put = [&](std::string_view bytes) {
      checksum = extend_checksum(checksum, bytes);
      output.append(bytes);
    };
    put(std::string(magic) + encode(version));
    std::set<std::string> names;
    add_blobs([&](const std::string& name, std::span<const std::byte> bytes) {
      if (name.empty() || name.size() > longest_name || !names.insert(name).second) {
        internal_error("a blob of a checkpoint needs a short name of its own");
      }
      put(encode(static_cast<std::uint32_t>(name.size())) + encode<std::uint64_t>(bytes.size()) + name);
      put({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    });
    put(encode<std::uint32_t>(0));
    output.append(encode(checksum));
    output.sync();
  });
}

Checkpoint Checkpoint::read(const std::filesystem::path& file) {
  require_readable(file);
  return {std::make_unique<std::ifstream>(file, std::ios::binary), file.string()};
}

Checkpoint::Checkpoint(std::unique_ptr<std::istream> stream, std::string name)
    : stream_(std::move(stream)), name_(std::move(name)) {
  Scanner scanner(*stream_, name_);
  if (scanner.take(magic.size()) != magic) fail("{}: this is not a checkpoint of Shoal's; start the run again", name_);
  if (const auto found = scanner.take_number<std::uint32_t>(); found != version) {
    fail("{}: the checkpoint has version {}, and this Shoal reads version {}; resume with the Shoal that wrote it",
         name_, found, version);
  }
  while (const auto name_size = scanner.take_number<std::uint32_t>()) {
    if (name_size > longest_name) refuse_damaged(name_);
    const auto size = scanner.take_number<std::uint64_t>();
    const std::string key(scanner.take(name_size));
    if (!extents_.emplace(key, Extent{scanner.offset(), size}).second) refuse_damaged(name_);
    scanner.pass(size);
  }
  const std::uint32_t checksum = scanner.checksum();
  if (scanner.take_number<std::uint32_t>() != checksum || stream_->peek() != EOF) refuse_damaged(name_);
  stream_->clear();
}

const Checkpoint::Extent& Checkpoint::extent(const std::string& name) const {
  const auto found = extents_.find(name);
  if (found == extents_.end()) fail("{}: the checkpoint lacks {}, so it is of another kind of run", name_, quote(name));
  return found->second;
}

std::string Checkpoint::text(const std::string& name) const {
  std::string result(extent(name).size, '\0');
  copy(name, std::as_writable_bytes(std::span(result)));
  return result;
}

void Checkpoint::copy(const std::string& name, std::span<std::byte> target) const {
  const auto [offset, size] = extent(name);
  if (size != target.size()) {
    fail("{}: {} has {} bytes where {} are expected; was the grid or the precision changed?", name_, quote(name), size,
         target.size());
  }
  stream_->seekg(static_cast<std::streamoff>(offset));
  if (!stream_->read(reinterpret_cast<char*>(target.data()), std::ssize(target))) refuse_damaged(name_);
}

}  // namespace shoal::io
