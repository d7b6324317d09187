#pragma once

#include <unordered_map>

#include "ir/program.hpp"
#include "lower/survey.hpp"

namespace shoal::detail {

/// Which element of an expression is meant.
struct Place {
  Place() { needed.fill(ir::Interval::everything()); }

  std::array<ir::Value, max_rank> index{};
  /// Where an index leaves this interval, a select throws the element away; so it may then lie outside the array.
  std::array<ir::Interval, max_rank> needed;

  friend bool operator==(const Place&, const Place&) = default;
};

/// The place in an operand of shape `to` that broadcasting pairs with `place` in the shape `from`.
Place broadcast_place(const Place& place, const Shape& from, const Shape& to);

/// Lowers the expressions of one statement to the scalar value of one element, checking every index on the way.
class ElementLowering {
 public:
  /// What only the whole recording can answer.
  struct Context {
    virtual ~Context() = default;
    /// The iteration number of the loop to which an index belongs.
    virtual ir::Value iteration(const Node& loop_index) = 0;
    /// `load`, or the same element of a copy that was made before the array was overwritten.
    virtual ir::Value as_it_was(const SelectNode& read, ir::Value load, const ir::Box& box) = 0;
    /// The temporary in which an earlier statement has left every element of `node`.
    virtual std::optional<int> stage_of(const Node& node) = 0;
    /// An element of a reduction, which an earlier statement computes.
    virtual ir::Value reduced(const Node& reduction, std::span<const ir::Value> indices) = 0;
  };

  ElementLowering(ir::Program& program, const Survey& survey, Context& context, const ir::Box& box, bool contract)
      : program_(program),
        graph_(program.graph),
        survey_(survey),
        context_(context),
        box_(box),
        bounds_(graph_, box),
        contract_(contract) {}

  ir::Value value(const Node& node, const Place& place);
  ir::Value target(const SelectNode& node, const Place& place);

 private:
  struct Request {
    const Node* node;
    Place place;
    friend bool operator==(const Request&, const Request&) = default;
  };
  struct Hash {
    std::size_t operator()(const Request& request) const;
  };

  // Each of these gives no_value until what it asked for through need() is there, and is then tried again.
  ir::Value need(const Node& node, const Place& place);
  ir::Value attempt(const Node& node, const Place& place);
  ir::Value apply(const Node& node, const Place& place);
  ir::Value fused(const Node& node, const Place& place);
  ir::Value select(const SelectNode& node, const Place& place);
  ir::Value shift(const Node& node, Place place);
  ir::Value boundary(const Node& node, Place place);
  ir::Value reshape(const Node& node, const Place& place);
  ir::Value concatenate(const Node& node, const Place& place);
  ir::Value noise(const Node& node, const Place& place);

  ir::Value scalar(const Node& node, DType type);
  std::vector<ir::Value> indices_in(const Shape& shape, const Place& place);
  /// The number of an element among the axes from `first` to `end`.
  ir::Value row_major(std::span<const ir::Value> indices, const Shape& shape, std::size_t first, std::size_t end);
  /// The quotient and the remainder, with no division where the bounds decide it.
  std::pair<ir::Value, ir::Value> divide(ir::Value index, std::int64_t length);
  ir::Value check(ir::Value index, std::int64_t length, const Node& indexed, std::size_t axis);

  ir::Program& program_;
  ir::Graph& graph_;
  const Survey& survey_;
  Context& context_;
  ir::Box box_;
  ir::Bounds bounds_;
  bool contract_;
  const Node* target_ = nullptr;
  std::vector<Request> pending_;
  std::unordered_map<Request, ir::Value, Hash> done_;
};

}  // namespace shoal::detail
