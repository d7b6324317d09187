// After each pass, a random program must keep the IR's rules, and give the same bits in the interpreter.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "array/recorded.hpp"
#include "ir/interpret.hpp"
#include "ir/print.hpp"
#include "ir/verify.hpp"
#include "random/seeds.hpp"
#include "transform/passes.hpp"

namespace shoal::test {
namespace {

/// The bytes of some arrays of the reference device.
class Backup {
 public:
  explicit Backup(std::span<runtime::Memory* const> arrays) {
    for (const runtime::Memory* array : arrays) {
      handles.push_back(array->handle);
      bytes_.emplace_back(static_cast<const char*>(array->handle), array->bytes);
    }
  }
  void restore() const {
    for (std::size_t at = 0; at < handles.size(); ++at) std::ranges::copy(bytes_[at], static_cast<char*>(handles[at]));
  }

  std::vector<void*> handles;

 private:
  std::vector<std::string> bytes_;
};

/// Carries out a run, and says which pass would have changed it.
std::string run_after_each_pass(const Script& script, Program& program, std::int64_t steps) {
  detail::Recorded& recorded = detail::Access::recorded(program);
  if (recorded.runner() == nullptr) return {};
  const execute::Bindings bindings = recorded.bindings();
  const Backup start(bindings.arrays);
  program.run(steps);
  const Backup end(bindings.arrays);
  const std::vector<Snapshot> expected = script.read_arrays();

  ir::Program lowered = recorded.runner()->program();
  std::vector<ir::Scalar> arguments;
  for (const auto [scalar, from, to] : lowered.arguments)
    arguments.push_back(ir::convert(bindings.scalars[static_cast<std::size_t>(scalar)], from, to));
  std::string fault = ir::first_flaw(lowered), before = ir::to_string(lowered);
  transform::run_passes(lowered, {recorded.options, steps}, [&](std::string_view pass, const ir::Program& after) {
    const std::string text = ir::to_string(after);
    // Layouts are not printed.
    if (!fault.empty() || (text == before && pass != "place")) return;
    fault = ir::first_flaw(after);
    if (fault.empty()) {
      std::array<std::int64_t, emit::fault_row_words> bad_index{};
      start.restore();
      ir::interpret(after, {start.handles, arguments, bindings.first_step, steps, bad_index.data()});
      fault = bad_index[0] != 0 ? "an index is outside its array" : first_difference(expected, script.read_arrays());
    }
    if (!fault.empty()) fault = fmt::format("after \"{}\": {}\n\n{}\nbecame\n\n{}", pass, fault, before, text);
    before = text;
  });
  end.restore();
  return fault;
}

void try_passes(const Generator& generate, std::int64_t count) {
  try_seeds(count, 0, [&](std::uint64_t seed) {
    Script script(seed, "reference");
    std::string fault;
    script.runner = [&](Program& program, std::int64_t steps) {
      if (fault.empty()) fault = run_after_each_pass(script, program, steps);
    };
    try {
      generate(script);
    } catch (const std::exception& error) {
      fault = error.what();
    }
    return Verdict{script.text(), fault};
  });
}

TEST(AfterEachPass, General) { try_passes(general_program, 200); }
TEST(AfterEachPass, Models) {
  try_passes([](Script& script) { model_program(script, Schedule::automatic, Cells::few); }, 100);
}
TEST(AfterEachPass, Borders) {
  try_passes([](Script& script) { bordered_program(script, Schedule::automatic); }, 40);
}

}  // namespace
}  // namespace shoal::test
