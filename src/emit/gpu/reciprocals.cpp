#include "emit/gpu/reciprocals.hpp"

#include <unordered_set>

namespace shoal::emit {
namespace {

using ir::Value;

/// More would overlap better, but each holds its registers until the last is ready.
constexpr std::size_t batch_size = 3;

bool is_reciprocal(const ir::Graph& graph, Value value) {
  const ir::Node& node = graph[value];
  return node.op == ir::Op::div && node.type == DType::float64 && graph[node.in[0]].op == ir::Op::constant &&
         graph[node.in[0]].a == ir::Scalar::of(1.0).integer();
}

// The first refinement leaves an error under one unit in the last place. The second then rounds correctly, unless every
// bit of the significand is set (Markstein 1990). That case and extreme exponents are left to a division.
void define_helpers(Unit& unit) {
  if (!unit.lacks("usual_reciprocal")) return;
  const std::string type = unit.type(DType::float64);
  unit.define_function(type, "usual_reciprocal", R"((f64 a) {
  f64 r;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(a));
  const f64 e = fma(-a, r, 1.0);
  r = fma(r, fma(e, e, e), r);
  return fma(r, fma(-a, r, 1.0), r);
})");
  unit.define_function("bool", "is_unusual",
                       "(f64 a) { return (2U * __double2hiint(a) - (23U << 21) >= (2000U << 21)) | "
                       "(__double2loint(a) == -1); }");
  unit.define("static __device__ __noinline__ f64 any_reciprocal(f64 a) { return 1.0 / a; }");
}

void print_batch(Unit& unit, Values& values, std::span<const Value> batch) {
  std::vector<std::string> tests;
  std::string divisions;
  for (const Value value : batch) {
    const std::string divisor = values(unit.graph[value].in[1]);
    const std::string name = fmt::format("reciprocal{}", value);
    unit.code.line("f64 {} = usual_reciprocal({});", name, divisor);
    values.bind(value, name);
    tests.push_back(fmt::format("is_unusual({})", divisor));
    divisions += fmt::format(" {} = any_reciprocal({});", name, divisor);
  }
  unit.code.line("if (__builtin_expect({}, 0)) {{{} }}", fmt::join(tests, " | "), divisions);
}

}  // namespace

void print_with_batched_reciprocals(Unit& unit, Values& values, std::span<const Value> roots) {
  const ir::Graph& graph = unit.graph;
  std::vector<Value> order = graph.walk(roots, [&](Value v) { return values.knows(v) || graph[v].op == ir::Op::load; });
  std::erase_if(order, [&](Value value) { return values.knows(value); });
  const auto reciprocals = std::ranges::count_if(order, [&](Value value) { return is_reciprocal(graph, value); });
  if (!unit.is_cuda() || static_cast<std::size_t>(reciprocals) < 2 * batch_size) return;
  define_helpers(unit);

  std::vector<Value> batch, waiting;
  std::unordered_set<Value> unready;
  const auto flush = [&] {
    if (!batch.empty()) print_batch(unit, values, batch);
    for (const Value value : waiting) values(value);
    batch.clear();
    waiting.clear();
    unready.clear();
  };
  for (const Value value : order) {
    const bool waits = std::ranges::any_of(graph[value].operands(), [&](Value in) { return unready.contains(in); });
    if (!waits && !is_reciprocal(graph, value)) {
      values(value);
      continue;
    }
    (waits ? waiting : batch).push_back(value);
    unready.insert(value);
    if (batch.size() == batch_size) flush();
  }
  flush();
}

}  // namespace shoal::emit
