#include "array/opaque.hpp"

#include "core/fixture.hpp"

namespace shoal::test {
namespace {

/// Writes the running sum of four floats to a second array.
class RunningSum final : public OpaqueWork {
 public:
  [[nodiscard]] std::string_view name() const override { return "running sum"; }
  void run(std::span<void* const> handles) override {
    const auto* from = static_cast<const float*>(handles[0]);
    std::partial_sum(from, from + 4, static_cast<float*>(handles[1]));
  }
};

class Opaque : public CoreTest {
 protected:
  std::shared_ptr<OpaqueWork> running_sum = std::make_shared<RunningSum>();
};

TEST_P(Opaque, FollowsTradedMemoryAndKeepsOldValues) {
  auto a = array<float>({1, 2, 3, 4}), sums = zeros<float>({4}, device), change = zeros<float>({4}, device);
  Program step = compile([&] {
    const Expr before = sums;
    a = shift(periodic(a), 0, 1);
    detail::submit_opaque(running_sum, {a, sums});
    change = sums - before;
  });
  step.run(3);
  EXPECT_EQ(sums.to_vector(), (Floats{4, 5, 7, 10}));
  EXPECT_EQ(change.to_vector(), (Floats{1, -2, -1, 0}));
  EXPECT_THAT(step.source(), testing::HasSubstr("running sum"));
}

TEST_P(Opaque, RunsAtOnceOutsideCompile) {
  auto a = array<float>({1, 2, 3, 4}), sums = zeros<float>({4}, device);
  const Expr stale = sums;
  detail::submit_opaque(running_sum, {a, sums});
  EXPECT_EQ(sums.to_vector(), (Floats{1, 3, 6, 10}));
  EXPECT_REFUSED(a = stale, "written since");
  EXPECT_REFUSED(detail::submit_opaque(running_sum, {a(from(1)), sums}), "running sum", "not a part");
}

SHOAL_TEST_ON(Opaque, "reference", "cpu");

}  // namespace
}  // namespace shoal::test
