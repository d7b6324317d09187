// A periodic row is not peeled: vectors and packets meet its seams at every phase.
#include "core/fixture.hpp"

namespace shoal::test {
namespace {

class Seams : public CoreTest {};

template <class T>
Expr wrapping_stencil(const View<T>& a) {
  Expr total = shift(periodic(a), 0, -1) + shift(shift(periodic(a), 0, 1), 2, -1) + shift(periodic(a), 1, 2);
  for (const int distance : {-5, -2, 1, 2, 3}) total = 3 * total + shift(periodic(a), 2, distance);
  return where(shift(periodic(a > 5000), 2, 1), total, -total);
}

template <class T>
std::vector<T> results(std::int64_t length, const Device& device) {
  const Shape shape{17, 18, length};
  auto a = zeros<T>(shape, device), out = zeros<T>(shape, device), inner = zeros<T>(shape, device);
  auto most = zeros<T>({17, 18}, device), least = zeros<T>({18, length}, device);
  auto mask = zeros<bool>(shape, device);
  a = floor(1e4 * uniform<T>(shape, 1, device));
  mask = a > 3000;
  const auto step = [&] {
    const Expr stencil = wrapping_stencil<T>(a) + shift(periodic(mask), 2, -1);
    out = stencil;
    most = amax(stencil, 2);
    inner(all, all, range(1, -1)) = stencil(all, all, range(1, -1));
    least = amin(stencil, 0);
  };
  compile(step, {.schedule = Schedule::map}).run();
  std::vector<T> all_values;
  for (const Array<T>* result : {&out, &inner, &most, &least})
    std::ranges::copy(result->to_vector(), std::back_inserter(all_values));
  return all_values;
}

TEST_P(Seams, GiveWhatTheInterpreterDoes) {
  for (const int length : {7, 64, 70})
    EXPECT_TRUE(results<float>(length, device) == results<float>(length, "reference"));
  EXPECT_TRUE(results<double>(37, device) == results<double>(37, "reference"));
}

SHOAL_TEST_ON(Seams, "cpu", "opencl", "cuda");

}  // namespace
}  // namespace shoal::test
