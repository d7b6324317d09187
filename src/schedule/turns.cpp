#include "schedule/turns.hpp"

#include <map>

namespace shoal::schedule {
namespace {

using ir::Carry;
using ir::Stage;

void rename_within(ir::Program& program, Stage& region, const std::map<int, int>& names) {
  const auto renamed = [&](int field) { return names.contains(field) ? names.at(field) : field; };
  for (Stage& stage : region.body) program.rename(stage, renamed);
  for (Carry& carry : region.carried) carry.next = renamed(carry.next);
}

/// Leaves an every() out, as in a step in which it is not due.
void remove_every(ir::Program& program, Stage& loop, std::size_t position) {
  std::map<int, int> names;
  for (const Carry& carry : loop.body[position].carried) names[carry.result] = carry.initial;
  loop.body.erase(loop.body.begin() + static_cast<std::ptrdiff_t>(position));
  rename_within(program, loop, names);
}

/// The every() at `position` as an event between two turns of `rest`, which is the loop without it.
std::optional<Stage> as_event(ir::Program& program, const Stage& loop, std::size_t position, const Stage& rest,
                              int Carry::*seen) {
  Stage event = loop.body[position];
  ir::FieldSet changing;
  for (const Stage& stage : loop.body)
    std::ranges::copy(program.outputs(stage), std::inserter(changing, changing.end()));
  std::map<int, int> names;
  for (const Carry& carry : rest.carried) {
    changing.insert(carry.argument);
    if (!carry.is_pruned) names.emplace(carry.*seen, carry.argument);
  }
  const auto is_hidden = [&](int field) { return changing.contains(field) && !names.contains(field); };
  if (std::ranges::any_of(program.inputs(event), is_hidden)) return {};

  std::vector<Carry> carried = rest.carried;
  for (Carry& carry : carried) carry.next = carry.argument;
  for (const Carry& own : event.carried) {
    // Before a turn, all else must see what it made, and nothing the old value. After one, nothing else may see either
    // but through the carries.
    const int unseen = seen == &Carry::argument ? own.initial : own.result;
    const auto sees = [&](const Stage& other) {
      return &other != &loop.body[position] && program.inputs(other).contains(unseen);
    };
    if (!names.contains(own.initial) || std::ranges::any_of(loop.body, sees) ||
        std::ranges::count(event.carried, own.initial, &Carry::initial) > 1 ||
        (seen == &Carry::argument && std::ranges::count(loop.carried, unseen, &Carry::next) > 0)) {
      return {};
    }
    names[own.argument] = names.at(own.initial);
    for (std::size_t at = 0; at < carried.size(); ++at) {
      if (seen == &Carry::argument ? carried[at].argument != own.initial : loop.carried[at].next != own.result)
        continue;
      if (carried[at].is_pruned) return {};
      carried[at].next = own.next;
    }
  }
  event.carried = carried;
  std::erase_if(names, [](const auto& name) { return name.first == name.second; });
  for (Stage& stage : event.body)
    program.rename(stage, [&](int field) { return names.contains(field) ? names.at(field) : field; });
  for (std::size_t at = 0; at < carried.size(); ++at) {
    int& next = event.carried[at].next;
    if (next != carried[at].argument && names.contains(next)) next = names.at(next);
  }
  return event;
}

}  // namespace

Events take_events(ir::Program& program, Stage& loop) {
  Events events;
  const auto take = [&](std::size_t position, int Carry::*seen, std::vector<Stage>& into) {
    if (loop.body[position].kind != Stage::Kind::every) return false;
    Stage rest = loop;
    remove_every(program, rest, position);
    const std::optional<Stage> event = as_event(program, loop, position, rest, seen);
    if (!event) return false;
    into.push_back(*event);
    loop = std::move(rest);
    return true;
  };
  for (std::size_t position = loop.body.size(); position-- > 0;) take(position, &Carry::next, events.after);
  std::ranges::reverse(events.after);
  for (std::size_t position = 0; position < loop.body.size();)
    position += take(position, &Carry::argument, events.before) ? 0 : 1;
  return events;
}

Stage without_everys(ir::Program& program, Stage loop) {
  for (std::size_t position = loop.body.size(); position-- > 0;) {
    if (loop.body[position].kind == Stage::Kind::every) remove_every(program, loop, position);
  }
  return loop;
}

Stage pruned(const ir::Program& program, Stage loop) {
  ir::FieldSet needed;
  for (Carry& carry : loop.carried) {
    if (carry.is_pruned) carry.next = carry.argument;
    needed.insert(carry.next);
  }
  loop.body = program.slice(loop.body, needed);
  return loop;
}

}  // namespace shoal::schedule
