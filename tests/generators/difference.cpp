#include <fmt/core.h>

#include <bit>

#include "generators/script.hpp"

namespace shoal::test {
namespace {

std::string value_text(DType type, std::uint64_t bits) {
  if (type < DType::float32) return std::to_string(static_cast<std::int64_t>(bits));
  return fmt::format("{0} ({0:a})", std::bit_cast<double>(bits));
}

std::string cell_text(const Shape& shape, std::int64_t flat) {
  Shape cell = shape;
  for (std::size_t axis = shape.size(); axis-- > 0; flat /= shape[axis]) cell[axis] = flat % shape[axis];
  return to_text(cell);
}

}  // namespace

std::string first_difference(const std::vector<Snapshot>& expected, const std::vector<Snapshot>& actual) {
  for (std::size_t index = 0; index < expected.size(); ++index) {
    const Snapshot& want = expected[index];
    const Snapshot& got = actual.at(index);
    std::vector<std::int64_t> wrong;
    for (std::size_t i = 0; i < want.bits.size(); ++i) {
      if (want.bits[i] != got.bits.at(i)) wrong.push_back(static_cast<std::int64_t>(i));
    }
    if (wrong.empty()) continue;
    const auto first = static_cast<std::size_t>(wrong.front());
    return fmt::format("{}: cell {} is {}, not {}; {} of {} cells differ, the last being {}", want.name,
                       cell_text(want.shape, wrong.front()), value_text(want.type, got.bits[first]),
                       value_text(want.type, want.bits[first]), wrong.size(), want.bits.size(),
                       cell_text(want.shape, wrong.back()));
  }
  return {};
}

}  // namespace shoal::test
