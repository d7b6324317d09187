#pragma once

#include <gmock/gmock.h>

#include "common/on_each_device.hpp"
#include "mpi/settings.hpp"

namespace shoal::test {

inline constexpr Range in = range(1, -1), low = upto(-2), high = from(2);

class OnRanks : public OnEachDevice {
 protected:
  [[nodiscard]] Device spread() const { return Device::distributed(device); }

  /// Expects the same from a distributed device as from the interpreter.
  template <class Work>
  void expect_same(const Work& work) {
    EXPECT_EQ(work(spread()), work(Device("reference")));
  }

  /// Expects these words in what a program says of its messages, if it has any.
  static void expect_said(const Program& program, const Device& on, const std::string& words) {
    if (on.ranks() > 1) {
      EXPECT_THAT(program.source(), testing::HasSubstr(words));
    }
  }
};

}  // namespace shoal::test
