#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "ir/op.hpp"

namespace shoal::ir {

/// A node of a Graph. Equal values are the same computation, and operands have lower numbers than their users.
using Value = std::int32_t;
inline constexpr Value no_value = -1;

// Variables are numbered: coordinates of parallel axes, then the counters of loops, then the step.
inline constexpr int max_coordinates = 9;
/// A coordinate of the planner's own: the piece of a split reduction, the number of a probe, or a CPU's thread.
inline constexpr int chunk_variable = 9;
inline constexpr int first_counter = 10;
inline constexpr int depth_variable = 17;  ///< How many turns the present pass takes,
inline constexpr int pass_variable = 18;   ///< and the first of them.
inline constexpr int step_variable = 19;
inline constexpr int variable_count = 20;
/// The last counter is the scheduler's own.
inline constexpr int turn_in_pass = depth_variable - 1;

/// What a value depends on: a bit for each variable, and those below.
using Uses = std::uint32_t;
constexpr Uses bit(int variable) { return Uses{1} << static_cast<unsigned>(variable); }
inline constexpr Uses uses_coordinates = bit(first_counter) - 1;
inline constexpr Uses uses_counters = bit(depth_variable) - bit(first_counter);
inline constexpr Uses uses_memory = bit(20);
inline constexpr Uses uses_arguments = bit(21);
inline constexpr Uses uses_check = bit(22);
inline constexpr Uses uses_total = bit(23);

/// Op says what `a` and `b` mean for each operation.
struct Node {
  Op op = Op::constant;
  DType type = DType::int64;
  std::uint8_t arity = 0;
  std::array<Value, max_rank> in{};
  std::int64_t a = 0;
  std::int64_t b = 0;
  Uses uses = 0;

  [[nodiscard]] std::span<const Value> operands() const { return {in.data(), arity}; }
  [[nodiscard]] int id() const { return static_cast<int>(a); }  ///< Of a load's field, a variable or an argument.
  [[nodiscard]] bool varies_with(int variable) const { return (uses & bit(variable)) != 0; }
  friend bool operator==(const Node&, const Node&) = default;
};

/// constant + the sum of factor * value, in wrapping 64-bit arithmetic. No term is itself a sum.
struct Linear {
  struct Term {
    Value value;
    std::int64_t factor;
    friend bool operator==(const Term&, const Term&) = default;
  };
  std::int64_t constant = 0;
  std::vector<Term> terms;  ///< Sorted by value.

  void add(const Linear& other, std::int64_t factor);
  [[nodiscard]] std::int64_t factor_of(Value value) const;
};

/// Immutable, hash-consed scalar computations. Integer arithmetic is folded and 64-bit sums are put in one form,
/// so that equal indices are equal values; floating-point arithmetic is left exactly as given.
class Graph {
 public:
  /// The 64-bit integer 0, in every graph.
  static constexpr Value zero = 0;

  Graph() { integer(0); }

  const Node& operator[](Value value) const { return nodes_[static_cast<std::size_t>(value)]; }

  Value constant(Scalar value, DType type);
  Value integer(std::int64_t value) { return constant(Scalar::of(value), DType::int64); }
  Value truth(bool value) { return constant(Scalar::of(value), DType::boolean); }
  Value leaf(Op op, DType type, std::int64_t id = 0) { return make({.op = op, .type = type, .a = id}); }
  Value variable(int id) { return leaf(Op::variable, DType::int64, id); }
  Value load(int field, DType type, std::span<const Value> indices);
  Value cast(Value value, DType type);
  /// `checked`, `guard` or `within`.
  Value bound(Op op, Value index, std::int64_t a, std::int64_t b = 0);
  Value within(Value index, std::int64_t lo, std::int64_t hi) { return bound(Op::within, index, lo, hi); }
  /// Any operation from `select` on.
  Value apply(Op op, std::initializer_list<Value> operands);
  /// index * factor + offset
  Value affine(Value index, std::int64_t factor, std::int64_t offset);
  Value sum(const Linear& linear);
  /// Any node; its `uses` are worked out.
  Value make(Node node);

  [[nodiscard]] Linear linear(Value index) const;
  [[nodiscard]] std::optional<std::int64_t> as_integer(Value value) const;
  /// How far `index` moves when `variable` grows by one, if that is the same everywhere.
  [[nodiscard]] std::optional<std::int64_t> stride(Value index, int variable) const;

  /// Everything that `roots` need, each value after its operands. It does not pass below a node that `opaque` accepts.
  [[nodiscard]] std::vector<Value> walk(std::span<const Value> roots,
                                        const std::function<bool(Value)>& opaque = {}) const;
  /// The same without the indices of loads: the arithmetic that `roots` take, and what it reads.
  [[nodiscard]] std::vector<Value> walk_to_loads(std::span<const Value> roots) const;
  /// The loads that `roots` need.
  [[nodiscard]] std::vector<Value> loads(std::span<const Value> roots) const;

  /// Rebuilds `roots` in place from the leaves up. `change` gets each value, and the same over its new operands.
  void rewrite(std::span<Value> roots, const std::function<Value(Value old, Value rebuilt)>& change);
  /// Replaces variables, all at once; an entry of no_value keeps its variable.
  using Substitution = std::array<Value, variable_count>;
  static Substitution no_substitution();
  void substitute(std::span<Value> roots, const Substitution& values);
  Value substitute(Value root, int variable, Value replacement);

 private:
  Value intern(Node node);
  Value& place_of(const Node& node);
  std::optional<Value> simplify(const Node& node);
  std::optional<Value> simplify_logic(const Node& node);
  std::optional<Value> as_sum(const Node& node);
  std::optional<Value> as_one_wrap(const Node& mod);
  std::optional<Value> as_within(const Node& comparison);
  bool gather_terms(Value index, std::int64_t factor, Linear& linear, int& budget) const;

  std::deque<Node> nodes_;      // References to nodes stay valid as the graph grows.
  std::vector<Value> numbers_;  // A hash table with open addressing, which copies fast.
};

}  // namespace shoal::ir
