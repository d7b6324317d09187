#include "lower/scratch.hpp"

#include <numeric>
#include <unordered_set>

namespace shoal::detail {

std::vector<bool> find_scratch(std::uint64_t recording, std::span<const Event> events, const Survey& survey) {
  struct Uses {
    long holders = 0;
    bool is_filled_first = false;
    bool is_past = false;  ///< It was filled in a region that has ended, and that may have been skipped.
  };
  std::unordered_map<const Buffer*, Uses> uses;
  std::unordered_set<const Node*> seen;
  const auto visit = [&](const NodePtr& root) {
    for (std::vector pending{root.get()}; root && !pending.empty();) {
      const Node* const node = pending.back();
      pending.pop_back();
      if (!seen.insert(node).second) continue;
      if (node->kind == Node::Kind::read) {
        Uses& its = uses[as_select(*node).buffer.get()];
        ++its.holders;
        its.is_filled_first = its.is_filled_first && !its.is_past;
      }
      for_each_child(*node, [&](const NodePtr& child) { pending.push_back(child.get()); });
    }
  };
  std::vector<const Buffer*> filled;
  std::vector<std::pair<const Event*, std::size_t>> openings;
  for (const Event& event : events) {
    if (event.opens()) openings.emplace_back(&event, filled.size());
    if (event.kind == Event::Kind::close) {
      const auto [opening, first] = openings.back();
      openings.pop_back();
      if (opening->limit || opening->kind == Event::Kind::open_every) {
        for (const Buffer* buffer : std::span(filled).subspan(first)) uses[buffer].is_past = true;
      }
    }
    visit(event.value);
    if (event.kind == Event::Kind::assign) {
      const SelectNode& target = as_select(*event.target);
      if (!uses.contains(target.buffer.get()) && is_whole(target.selection, target.buffer->layout.shape))
        uses[filled.emplace_back(target.buffer.get())].is_filled_first = true;
    }
    visit(event.target);
    visit(event.limit);
    std::ranges::for_each(event.operands, visit);
  }
  std::vector<bool> is_scratch;
  for (const SelectNode* read : survey.first_reads()) {
    const Buffer& buffer = *read->buffer;
    is_scratch.push_back(buffer.made.recording == recording && !buffer.pinned() && uses[&buffer].is_filled_first &&
                         uses[&buffer].holders == read->buffer.use_count());
  }
  is_scratch.resize(survey.buffers().size());  // Tables of numbers come last.
  return is_scratch;
}

void make_temporary(ir::Program& program, const std::vector<bool>& is_scratch) {
  if (std::ranges::count(is_scratch, true) == 0) return;
  for (std::size_t at = 0; at < is_scratch.size(); ++at) program.fields[at].temporary = is_scratch[at];
  std::vector<int> order(program.fields.size()), numbers(program.fields.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](int field) { return !program.field(field).temporary; });
  std::vector<ir::Field> fields;
  for (const int field : order) {
    numbers[static_cast<std::size_t>(field)] = static_cast<int>(fields.size());
    fields.push_back(program.field(field));
  }
  program.fields = std::move(fields);
  for (ir::Stage& stage : program.stages)
    program.rename(stage, [&](int field) { return numbers[static_cast<std::size_t>(field)]; });
}

}  // namespace shoal::detail
