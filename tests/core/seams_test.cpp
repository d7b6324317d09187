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

/// A difference of costly fluxes along each axis, of which the first has walls.
Doubles flux_differences(const Shape& shape, const Device& device) {
  auto a = uniform<double>(shape, 1, device);
  Program step = compile(
      [&] {
        Expr change = shift(periodic(a), 2, 1);
        for (const int axis : {0, 1, 2}) {
          const auto flux = [&](int face) {
            const Expr cells = axis == 0 ? mirrored(a) : periodic(a);
            Expr value = shift(cells, axis, face - 2);
            for (int round = 0; round < 16; ++round) value = 1 / (3 + value * shift(cells, axis, face + round % 2));
            return value;
          };
          change += flux(1) - flux(0);
        }
        a = change;
      },
      {.schedule = Schedule::map});
  step.run(2);
  if (device == Device("cpu")) {
    EXPECT_THAT(step.source(), testing::HasSubstr("(i64)worker"));
  }
  return a.to_vector();
}

TEST_P(Seams, CarriedFluxesGiveWhatTheInterpreterDoes) {
  const Shape shape{37, 41, 21};
  EXPECT_TRUE(flux_differences(shape, device) == flux_differences(shape, "reference"));
}

SHOAL_TEST_ON(Seams, "cpu", "opencl", "cuda");

}  // namespace
}  // namespace shoal::test
