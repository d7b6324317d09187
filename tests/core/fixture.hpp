#pragma once

#include <gmock/gmock.h>

#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "common/on_each_device.hpp"

namespace shoal::test {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;
using Ints = std::vector<std::int32_t>;
using Longs = std::vector<std::int64_t>;
using Bools = std::vector<bool>;

inline constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();
inline constexpr float infinity = std::numeric_limits<float>::infinity();

class CoreTest : public OnEachDevice {
 protected:
  template <Element T>
  Array<T> array(const std::vector<T>& values) {
    return from_vector(values, {values.size()}, device);
  }

  /// 0, 1, 2... in row-major order.
  template <Element T = float>
  Array<T> counting(const Shape& shape) {
    std::vector<T> values(static_cast<std::size_t>(shape.count()));
    std::iota(values.begin(), values.end(), T{0});
    return from_vector(values, shape, device);
  }

  /// The elements of an expression, which must be of type T.
  template <Element T = float>
  std::vector<T> values(const Expr& e) {
    EXPECT_EQ(e.dtype(), dtype_of<T>);
    auto result = zeros<T>(e.shape(), device);
    result = e;
    return result.to_vector();
  }
};

/// The message of the Error that `mistake` raises, by the next wait at the latest. Empty if it raises none.
template <class Mistake>
std::string message_of(const Mistake& mistake) {
  try {
    mistake();
    synchronize();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

inline testing::AssertionResult mentions(const std::string& message, std::initializer_list<const char*> words) {
  if (message.empty()) return testing::AssertionFailure() << "no shoal::Error was raised";
  for (const char* word : words) {
    if (message.find(word) == std::string::npos) {
      return testing::AssertionFailure() << "\"" << word << "\" is not in: " << message;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace shoal::test

/// The statement must raise a shoal::Error whose message has each of the words.
#define EXPECT_REFUSED(statement, ...) \
  EXPECT_TRUE(shoal::test::mentions(shoal::test::message_of([&] { statement; }), {__VA_ARGS__}))
