#include "lower/node.hpp"

#include <algorithm>
#include <utility>

#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

/// Destructors nest this deep before the rest of a chain is set aside for the outermost one.
constexpr int deepest_destructor = 64;
thread_local int destructor_depth = 0;
thread_local std::vector<NodePtr>* set_aside = nullptr;

void release(std::span<NodePtr> operands) {
  ++destructor_depth;
  for (NodePtr& operand : operands) {
    if (operand && destructor_depth > deepest_destructor) set_aside->push_back(std::move(operand));
    operand.reset();
  }
  --destructor_depth;
}

}  // namespace

Node::~Node() {
  if (!operands[0]) return;
  if (set_aside != nullptr) {
    release(operands);
    return;
  }
  std::vector<NodePtr> deferred;
  set_aside = &deferred;
  release(operands);
  while (!deferred.empty()) {
    const NodePtr next = std::move(deferred.back());
    deferred.pop_back();
  }
  set_aside = nullptr;
}

runtime::Backend* common_backend(runtime::Backend* a, runtime::Backend* b) {
  if (a != nullptr && b != nullptr && a != b) {
    fail("arrays on different devices, {} and {}, can't be mixed; move one with .to(device)", a->name(), b->name());
  }
  return a != nullptr ? a : b;
}

bool broadcast(Shape& shape, const Shape& other) {
  if (other.empty() || shape == other) return true;
  const Shape shorter = shape.size() >= other.size() ? other : std::exchange(shape, other);
  for (std::size_t axis = 0; axis < shorter.size(); ++axis) {
    std::int64_t& length = shape[shape.size() - shorter.size() + axis];
    if (length == 1) length = shorter[axis];
    if (length != shorter[axis] && shorter[axis] != 1) return false;
  }
  return true;
}

Shape broadcast(const Shape& a, const Shape& b, std::string_view what) {
  if (Shape result = a; broadcast(result, b)) return result;
  fail("the shapes {} and {} differ in {}; slice them so that each axis is equal or of length 1", ir::to_string(a),
       ir::to_string(b), what);
}

bool is_whole(const Selection& selection, const Shape& shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const Pick& pick = selection.picks[axis];
    if (pick.axis != static_cast<int>(axis) || pick.start != 0 || pick.step != 1) return false;
  }
  return selection.shape == shape;
}

bool is_symbolic(const Selection& selection) {
  return std::ranges::any_of(selection.picks, [](const Pick& pick) { return pick.subscript != nullptr; });
}

}  // namespace shoal::detail
