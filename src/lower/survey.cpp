#include "lower/survey.hpp"

#include <algorithm>

#include "execute/ranks/distributed_backend.hpp"
#include "support/fail.hpp"

namespace shoal::detail {
namespace {

/// Devices limit a kernel's arguments, so numbers past this many go in a table.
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
  has_steps_ = !events.empty() && events[0].is_run;
  counts_steps_ = false;
  [](auto&... lists) { (lists.clear(), ...); }(key_, key_ends_, buffers_, first_reads_, written_, carried_, scalars_,
                                               tables_, open_loops_, pending_);
  if (!seen_.empty()) seen_ = {};

  for (const Event& event : events) {
    put(packed(event.kind));
    if (event.opens()) {
      put(event.count);
      put(packed(event.must_end, event.is_run, event.limit != nullptr));
      counts_steps_ = counts_steps_ || event.kind == Event::Kind::open_every;
      if (event.limit) visit(event.limit, true);
      open_loops_.push_back(event.loop);
    } else if (event.kind == Event::Kind::close) {
      open_loops_.pop_back();
      // What was sound inside the loop must be judged again outside it.
      if (!seen_.empty()) seen_ = {};
    } else if (event.kind == Event::Kind::opaque) {
      key_.push_back(std::hash<std::string_view>{}(event.work->name()));  // Such work never has a cached plan.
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
    key_ends_.push_back(key_.size());
  }
  upload_tables();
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
      counts_steps_ = true;
      if (purpose_ != Purpose::run_now || has_steps_) return;
      fail("step_index() counts the steps of a Program, so outside compile() it has a value only in a repeat()");
    case Node::Kind::reshape:
    case Node::Kind::noise:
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
  if (!node.cell && (purpose_ != Purpose::run_now || (node.weak && ir::is_integer(node.type)))) {
    put(-1);
    return put(node.bits.integer());
  }
  if (!scalar_of(node) && (node.cell || scalars_.size() < most_passed_numbers)) scalars_.push_back(&node);
  if (const std::optional<int> scalar = scalar_of(node)) return put(*scalar);
  put(-2);
  tables_[node.type].numbers.push_back(&node);
}

void Survey::upload_tables() {
  for (auto& [type, table] : tables_) {
    const auto size = static_cast<std::size_t>(ir::size_of(type));
    std::vector<std::byte> bytes(table.numbers.size() * size);
    for (std::size_t at = 0; at < table.numbers.size(); ++at)
      ir::write_scalar(&bytes[at * size], type, table.numbers[at]->bits);
    table.buffer = std::make_shared<Buffer>(*backend_, ir::Layout::dense(type, {table.numbers.size()}), Moment());
    table.buffer->upload(bytes.data());
    describe_buffer(*table.buffer);
  }
}

std::optional<std::pair<int, std::int64_t>> Survey::table_entry(const Node& number) const {
  const auto table = tables_.find(number.type);
  if (table == tables_.end()) return {};
  const auto& [numbers, buffer] = table->second;
  const auto place = std::ranges::find(numbers, &number);
  if (place == numbers.end()) return {};
  return std::pair(number_of(*buffer), place - numbers.begin());
}

ir::Scalar Survey::value_of(const Node& scalar) {
  if (!scalar.cell) return scalar.bits;
  require_unreplaced(*scalar.cell);
  return {scalar.cell->bits};
}

void Survey::compare_among_ranks() const {
  transport::Digest digest;
  for (const std::uint64_t word : std::span(key_).first(key_ends_.back())) digest.add(static_cast<std::int64_t>(word));
  for (const Node* scalar : scalars_) digest.add(value_of(*scalar).integer());
  for (const auto& [type, table] : tables_) {
    for (const Node* number : table.numbers) digest.add(number->bits.integer());
  }
  execute::begin_joint_call(digest);
}

void Survey::describe_read(const SelectNode& node, bool is_target) {
  describe_buffer(*node.buffer);
  if (first_reads_.size() < buffers_.size()) first_reads_.push_back(&node);
  if (is_target) {
    if (std::ranges::find(written_, node.buffer.get()) == written_.end()) written_.push_back(node.buffer.get());
    return;
  }
  describe_moment(node);
  if (recording_ != 0 && node.made.recording == recording_) return;
  require_current(node);
  carried_.push_back(&node);
}

void Survey::require_current(const SelectNode& read) {
  if (read.version == read.buffer->version()) return;
  fail(
      "an expression reads {}, which has been written since the expression was built, so its old values are gone; "
      "build the expression after the write (for a Program, inside the compiled function), or copy() the array before "
      "it",
      read.buffer->describe());
}

void Survey::require_carried_unwritten() const {
  for (const SelectNode* read : carried_) {
    const auto reaches = [&](const Buffer* written) {
      return written == read->buffer.get() || written->overlaps(*read->buffer);
    };
    if (std::ranges::none_of(written_, reaches)) continue;
    fail(
        "an expression that was built before {} reads {}, which the program writes, so its old values would be "
        "gone after one step; build the expression inside the {}",
        is_run() ? "a repeat() that counts steps" : "compile()", read->buffer->describe(),
        is_run() ? "body, or copy() the array before it" : "compiled function");
  }
}

void Survey::describe_buffer(Buffer& buffer) {
  const int number = number_of(buffer);
  put(number);
  if (static_cast<std::size_t>(number) < buffers_.size()) return;
  buffers_.push_back(&buffer);
  put(buffer.layout.shape);
  for (const std::int64_t stride : buffer.layout.strides) put(stride);
  put(buffer.layout.origin);
  if (purpose_ != Purpose::run_now) return;  // Two calls of a step may differ in the rest.
  put(packed(buffer.layout.alignment, buffer.pinned()));
  if (!buffer.name.empty()) key_.push_back(std::hash<std::string>{}(buffer.name));
  put(packed(buffer.name.empty()));
}

void Survey::describe_moment(const Node& node) {
  const bool is_open = node.made.loop == 0 || std::ranges::find(open_loops_, node.made.loop) != open_loops_.end();
  if (!is_open && purpose_ != Purpose::comparison) {
    fail(
        "an Index or an expression from the body of a loop is used after that loop, or in its next turn, where it has "
        "no value; store what you need in an array");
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
