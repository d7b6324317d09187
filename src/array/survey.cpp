#include "array/survey.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace shoal::detail {
namespace {

/// Devices limit a kernel's arguments, so numbers past this many are written into its code.
constexpr std::size_t most_passed_numbers = 40;

template <class... Small>
std::int64_t packed(Small... fields) {
  std::int64_t word = 1;
  ((word = word * 256 + static_cast<std::uint8_t>(fields)), ...);
  return word;
}

}  // namespace

void Survey::take(std::uint64_t recording, std::span<const Event> events, std::size_t first_position, Purpose purpose) {
  recording_ = recording;
  first_position_ = first_position;
  purpose_ = purpose;
  backend_ = nullptr;
  [](auto&... lists) { (lists.clear(), ...); }(key_, buffers_, written_, carried_, scalars_, open_loops_, pending_);
  if (!seen_.empty()) seen_ = {};

  for (const Event& event : events) {
    put(packed(event.kind));
    if (event.opens()) {
      put(event.count);
      open_loops_.push_back(event.loop);
    } else if (event.kind == Event::Kind::close) {
      open_loops_.pop_back();
      // What was sound inside the loop must be judged again outside it.
      if (!seen_.empty()) seen_ = {};
    } else if (event.kind == Event::Kind::opaque) {
      key_.push_back(reinterpret_cast<std::uintptr_t>(event.work.get()));
      for (const NodePtr& operand : event.operands) {
        backend_ = common_backend(backend_, operand->backend);
        visit(operand, true);
      }
    } else {
      const bool is_swap = event.kind == Event::Kind::swap;
      backend_ = common_backend(backend_, event.target->backend);
      visit(event.target, true);
      visit(event.value, is_swap);
    }
  }
  group_aliases();
  key_.push_back(reinterpret_cast<std::uintptr_t>(backend_));
}

void Survey::visit(const NodePtr& root, bool is_target) {
  for (pending_.push_back(&root); !pending_.empty(); is_target = false) {
    const NodePtr& node = *pending_.back();
    pending_.pop_back();
    if (node.use_count() > 1 && !is_target) {
      const auto [place, added] = seen_.try_emplace(node.get(), key_.size());
      if (!added) {
        put(-1 - static_cast<std::int64_t>(place->second));
        continue;
      }
    }
    describe(*node, is_target);
    for_each_child(*node, [this](const NodePtr& child) { pending_.push_back(&child); });
  }
}

void Survey::put(const Shape& shape) {
  put(shape.rank());
  for (const std::int64_t length : shape) put(length);
}

void Survey::describe(const Node& node, bool is_target) {
  put(packed(node.kind, node.type, node.op, node.outside, node.axis, node.fused_operand));
  switch (node.kind) {
    case Node::Kind::number:
    case Node::Kind::parameter: return describe_scalar(node);
    case Node::Kind::step:
      if (purpose_ == Purpose::program) return;
      fail("step_index() counts the steps of a Program, so it has no value outside compile()");
    case Node::Kind::position: return put(node.shape);
    case Node::Kind::read: describe_read(as_select(node), is_target); [[fallthrough]];
    case Node::Kind::select: return describe_selection(as_select(node));
    case Node::Kind::loop_index:
      describe_moment(node);
      put(node.first);
      return put(node.stride);
    case Node::Kind::reduce: describe_moment(node); return put(node.divisor);
    case Node::Kind::shift: return put(node.distance);
    case Node::Kind::apply:
    case Node::Kind::boundary:
    case Node::Kind::concatenate: return;
  }
}

void Survey::describe_selection(const SelectNode& select) {
  put(select.shape);
  put(packed(select.selection.gather_axis, select.selection.gather_rank, select.source_shape().rank()));
  for (const Pick& pick : std::span(select.selection.picks).first(select.source_shape().size())) {
    put(packed(pick.axis, pick.subscript != nullptr));
    put(pick.start);
    put(pick.step);
    if (pick.subscript) put(pick.length);
  }
}

void Survey::describe_scalar(const Node& node) {
  // Whole numbers beside indices decide what is read, so they belong to the plan.
  const bool is_fixed =
      node.kind == Node::Kind::number && (purpose_ == Purpose::program || scalars_.size() >= most_passed_numbers ||
                                          (node.weak && ir::is_integer(node.type)));
  if (!is_fixed && !scalar_of(node)) scalars_.push_back(&node);
  put(is_fixed ? -1 : *scalar_of(node));
  if (is_fixed) put(node.bits.integer());
}

void Survey::describe_read(const SelectNode& node, bool is_target) {
  describe_buffer(*node.buffer);
  if (is_target) {
    if (std::ranges::find(written_, node.buffer.get()) == written_.end()) written_.push_back(node.buffer.get());
    return;
  }
  describe_moment(node);
  if (recording_ != 0 && node.made.recording == recording_) return;
  require_current(node);
  if (purpose_ == Purpose::program) carried_.push_back(&node);
}

void Survey::require_current(const SelectNode& read) {
  if (read.version == read.buffer->version()) return;
  fail(
      "an expression reads {}, which has been written since the expression was built, so its old values are gone; "
      "build the expression after the write (for a Program, inside the compiled function), or copy() the array before "
      "it",
      read.buffer->describe());
}

void Survey::describe_buffer(Buffer& buffer) {
  const int number = number_of(buffer);
  put(number);
  if (static_cast<std::size_t>(number) < buffers_.size()) return;
  buffers_.push_back(&buffer);
  put(buffer.layout.shape);
  for (const std::int64_t stride : buffer.layout.strides) put(stride);
  put(buffer.layout.origin);
  put(packed(buffer.layout.alignment, buffer.pinned()));
  if (!buffer.name.empty()) key_.push_back(std::hash<std::string>{}(buffer.name));
  put(packed(buffer.name.empty()));
}

void Survey::describe_moment(const Node& node) {
  if (node.made.loop != 0 && std::ranges::find(open_loops_, node.made.loop) == open_loops_.end()) {
    fail(
        "an Index or an expression from the body of a loop is used after that loop, where it has no value; store what "
        "you need in an array");
  }
  put(static_cast<std::int64_t>(position_of(node)));
}

void Survey::group_aliases() {
  alias_groups_.assign(buffers_.size(), -1);
  for (std::size_t later = 0; later < buffers_.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      if (!buffers_[later]->overlaps(*buffers_[earlier])) continue;
      for (const std::size_t member : {earlier, later}) {
        if (alias_groups_[member] < 0) alias_groups_[member] = static_cast<int>(member);
      }
      const auto [kept, merged] = std::minmax({alias_groups_[earlier], alias_groups_[later]});
      std::ranges::replace(alias_groups_, merged, kept);
    }
  }
  for (const int group : alias_groups_) put(group);
}

int Survey::number_of(const Buffer& buffer) const {
  return static_cast<int>(std::ranges::find(buffers_, &buffer) - buffers_.begin());
}

std::optional<int> Survey::scalar_of(const Node& node) const {
  const auto place = std::ranges::find_if(
      scalars_, [&](const Node* other) { return other == &node || (node.cell && other->cell == node.cell); });
  return place == scalars_.end() ? std::optional<int>() : static_cast<int>(place - scalars_.begin());
}

std::size_t Survey::position_of(const Node& node) const {
  const bool inside = recording_ != 0 && node.made.recording == recording_ && node.made.position > first_position_;
  return inside ? node.made.position - first_position_ : 0;
}

}  // namespace shoal::detail
