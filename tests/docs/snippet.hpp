#pragma once

// What the code in the documentation takes for granted.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>
#include <iostream>
#include <shoal/elliptic.hpp>
#include <shoal/ocean.hpp>
#include <shoal/shallow_water.hpp>
#include <shoal/shoal.hpp>
#include <vector>

namespace shoal::test {

inline std::string without_trailing_space(const std::string& text) {
  return text.substr(0, text.find_last_not_of(" \n") + 1);
}

inline void expect_output(void (*snippet)(), const std::string& expected) {
  testing::internal::CaptureStdout();
  EXPECT_NO_THROW(snippet());
  std::cout.flush();
  EXPECT_EQ(without_trailing_space(testing::internal::GetCapturedStdout()), without_trailing_space(expected));
}

}  // namespace shoal::test
