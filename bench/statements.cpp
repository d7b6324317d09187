// What a statement costs outside compile().

#include <algorithm>
#include <cmath>
#include <random>

#include "measure.hpp"

namespace shoal::bench {
namespace {

constexpr int cells = 256;

/// A chain of operations that `recipe` picks, two bits for each.
Expr chain(const Expr& a, const Expr& b, std::uint32_t recipe) {
  Expr e = a;
  for (int link = 0; link < 12; ++link, recipe >>= 2U) {
    const std::uint32_t choice = recipe & 3U;
    e = choice == 0 ? e + b : choice == 1 ? a - e : choice == 2 ? e * b : e + a;
  }
  return e;
}

Result checked(Result result) {
  if (result.error != 0) result.failure = "wrong result";
  return result;
}

}  // namespace

Result measure_cached_statement(const Device& device) {
  constexpr int batch = 10'000, rounds = 7;
  auto a = zeros<float>({cells}, device);
  const auto b = full<float>({cells}, 1, device);
  const auto statements = [&] {
    for (int i = 0; i < batch; ++i) a += 0.5 * b;
  };
  statements();
  std::vector<double> times(rounds);
  const std::int64_t launches_before = stats().launches;
  for (double& time : times) time = time_ms(device, statements) / batch;

  Result result{.workload = "cached_statement", .cells = {cells}, .ms = median(times)};
  result.launches = (stats().launches - launches_before) / (std::int64_t{batch} * rounds);
  constexpr double expected = 0.5 * batch * (rounds + 1);
  result.error = amax(abs(a - expected)).item() / expected;
  return checked(result);
}

Result measure_new_statement(const Device& device) {
  const auto a = uniform<float>({cells}, 1, device), b = uniform<float>({cells}, 2, device);
  const auto plain_a = a.to("reference"), plain_b = b.to("reference");
  auto out = zeros<float>({cells}, device);
  auto expected = zeros<float>({cells}, "reference");
  Result result{.workload = "new_statement", .cells = {cells}, .launches = 1};
  std::random_device entropy;  // So that no earlier run has left the kernel in the disk cache.
  std::vector<double> times(5);
  for (double& time : times) {
    const std::uint32_t recipe = entropy();
    time = time_ms(device, [&] { out = chain(a, b, recipe); });
    expected = chain(plain_a, plain_b, recipe);  // Stored, or its last product would fuse below.
    const double error = amax(abs(out.to("reference") - expected)).item();
    if (std::isnan(error) || error > result.error) result.error = error;
  }
  result.ms = median(times);
  return checked(result);
}

}  // namespace shoal::bench
