#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "ir/program.hpp"

namespace shoal::transport {

/// A hash of what must be the same on all ranks.
class Digest {
 public:
  Digest& add(std::int64_t number) {
    value_ = (value_ ^ static_cast<std::uint64_t>(number)) * 0x9E3779B97F4A7C15U;
    value_ ^= value_ >> 29U;
    return *this;
  }
  Digest& add(const ir::Layout& layout) {
    for (const std::int64_t length : layout.shape) add(length);
    for (const std::int64_t parts : layout.parts) add(parts);
    return add(ir::size_of(layout.type));
  }
  [[nodiscard]] std::int64_t value() const { return static_cast<std::int64_t>(value_ >> 1U); }

 private:
  std::uint64_t value_ = 1;
};

/// How far a rank has come through the calls that all must make. Ranks send it to each other as bytes.
class CallHistory {
 public:
  void add(Digest call) {
    call.add(digest());
    latest_[place_of(++calls_)] = call.value();
  }

  [[nodiscard]] std::int64_t calls() const { return calls_; }
  /// Of all calls so far.
  [[nodiscard]] std::int64_t digest() const { return latest_[place_of(calls_)]; }
  /// Whether the two are known to have made different calls, as far as both have come.
  [[nodiscard]] bool contradicts(const CallHistory& other) const {
    const std::size_t common = place_of(std::min(calls_, other.calls_));
    return std::abs(calls_ - other.calls_) < remembered && latest_[common] != other.latest_[common];
  }

  bool has_ended = false;

 private:
  static constexpr std::int64_t remembered = 64;
  static std::size_t place_of(std::int64_t call) { return static_cast<std::size_t>(call % remembered); }

  std::int64_t calls_ = 0;
  std::array<std::int64_t, remembered> latest_{};
};

}  // namespace shoal::transport
