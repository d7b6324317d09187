#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>
#include <shoal/shoal.hpp>
#include <string>

namespace shoal::test {

/// A fixture whose parameter names a device. It skips one that is absent, or that SHOAL_TEST_DEVICES leaves out.
/// A device that SHOAL_TEST_DEVICES asks for must be there.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const char* chosen = std::getenv("SHOAL_TEST_DEVICES");
    if (chosen != nullptr && ("," + std::string(chosen) + ",").find("," + GetParam() + ",") == std::string::npos) {
      GTEST_SKIP() << "not in SHOAL_TEST_DEVICES";
    }
    try {
      device = Device(GetParam());
    } catch (const Error& error) {
      if (chosen != nullptr) FAIL() << error.what();
      GTEST_SKIP() << error.what();
    }
  }

  Device device{"reference"};
};

inline std::string device_label(const testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace shoal::test

#define SHOAL_TEST_ON(suite, ...) \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::Values(__VA_ARGS__), shoal::test::device_label)
#define SHOAL_TEST_ON_EVERY_DEVICE(suite) SHOAL_TEST_ON(suite, "reference", "cpu", "opencl", "cuda")
