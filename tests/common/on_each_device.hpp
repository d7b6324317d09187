#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <optional>
#include <set>
#include <shoal/shoal.hpp>
#include <string>
#include <vector>

namespace shoal::test {

/// Those of `names` that SHOAL_TEST_DEVICES lists, as in "cpu,cuda". All of them if it is not set.
inline std::vector<std::string> chosen_devices(std::vector<std::string> names) {
  if (const char* chosen = std::getenv("SHOAL_TEST_DEVICES")) {
    const std::string list = "," + std::string(chosen) + ",";
    std::erase_if(names, [&](const std::string& name) { return list.find("," + name + ",") == std::string::npos; });
  }
  return names;
}

/// A fixture whose parameter names a device. An absent device is skipped, unless SHOAL_TEST_DEVICES asks for it.
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    static std::set<std::string> absent;  // The reason is given once.
    if (absent.contains(GetParam())) GTEST_SKIP();
    try {
      device = Device(GetParam());
    } catch (const Error& error) {
      if (std::getenv("SHOAL_TEST_DEVICES") != nullptr) FAIL() << error.what();
      absent.insert(GetParam());
      GTEST_SKIP() << error.what();
    }
  }

  Device device{"reference"};
};

inline std::string device_label(const testing::TestParamInfo<std::string>& info) { return info.param; }

}  // namespace shoal::test

#define SHOAL_TEST_ON(suite, ...)                                                                  \
  GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(suite);                                            \
  INSTANTIATE_TEST_SUITE_P(, suite, testing::ValuesIn(shoal::test::chosen_devices({__VA_ARGS__})), \
                           shoal::test::device_label)
#define SHOAL_TEST_ON_EVERY_DEVICE(suite) SHOAL_TEST_ON(suite, "reference", "cpu", "opencl", "cuda")
