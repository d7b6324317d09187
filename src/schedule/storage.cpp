#include "schedule/storage.hpp"

#include <ranges>
#include <utility>

namespace shoal::schedule {
namespace {

using ir::Carry;
using ir::FieldSet;

FieldSet fields_of(const Action& action) {
  FieldSet fields;
  const std::span one(&action, 1);
  for_each_action(one, [&](const Action& inner) {
    fields.insert(inner.fields.begin(), inner.fields.end());
    for (const auto [from, to] : inner.handovers) fields.insert({from, to});
    for (const Block* block : inner.blocks()) fields.insert(block->yields.begin(), block->yields.end());
  });
  return fields;
}

std::vector<Carry>* carries_of(Action& action) {
  if (auto* loop = std::get_if<Loop>(&action.what)) return &loop->carried;
  auto* every = std::get_if<Every>(&action.what);
  return every == nullptr ? nullptr : &every->carried;
}

/// Puts slots in place of fields, in an action that has no carries.
void bind(Plan& plan, Action& action, const std::function<int(int)>& slot_of) {
  if (auto* launch = std::get_if<Launch>(&action.what)) {
    launch->kernel = std::make_shared<Kernel>(*launch->kernel);
    for (const int field : action.fields) launch->kernel->slots[field] = slot_of(field);
    launch->kernel->number = plan.kernels.size();
    plan.kernels.push_back(launch->kernel);
  } else if (auto* call = std::get_if<Call>(&action.what)) {
    for (const int field : action.fields) call->slots[field] = slot_of(field);
  } else if (auto* test = std::get_if<StopTest>(&action.what)) {
    test->limits = slot_of(test->limits);
  } else if (auto* index = std::get_if<IndexPoints>(&action.what)) {
    for (int* field : {&index->cells, &index->table, &index->numbers}) *field = slot_of(*field);
  }
}

void add_arrays(Plan& plan) {
  for (const ir::Field& field : plan.program.fields) {
    if (field.temporary || field.component_of != ir::no_field) break;
    plan.memories.push_back({plan.arrays++});
  }
}

int array_of(const ir::Program& program, int field) {
  const ir::Field& version = program.field(field);
  return version.component_of != ir::no_field ? version.component_of : version.version_of;
}

class Storage {
 public:
  Storage(Plan& plan, const Target& target) : plan_(plan), program_(plan.program), builder_{program_, target} {}

  void run() {
    add_arrays(plan_);
    Scope scope;
    for (int field = 0; field < std::ssize(program_.fields); ++field) {
      if (!program_.field(field).temporary) scope.hold(field, add_slot(field, array_of(program_, field)));
    }
    for_each_action(plan_.actions, [&](const Action& action) {
      if (const auto* index = std::get_if<IndexPoints>(&action.what)) lasting_.insert({index->table, index->numbers});
    });
    Block block{std::move(plan_.actions)};
    std::vector<int> arrays;
    for (const auto [array, field] : program_.results) {
      arrays.push_back(array);
      block.yields.push_back(field);
    }
    assign(block, arrays, scope);
    plan_.actions = std::move(block.actions);
    settle(arrays, scope);
  }

 private:
  struct Scope {
    std::map<int, int> slots;  ///< Of the live fields.
    std::set<int> busy;
    std::map<int, int> wishes;  ///< The slots in which fields should end, so that no swap is needed.

    void hold(int field, int slot) {
      slots[field] = slot;
      busy.insert(slot);
    }
    int release(int field) {
      const int slot = slots.extract(field).mapped();
      busy.erase(slot);
      return slot;
    }
  };

  int add_memory(int field) {
    plan_.memories.push_back({field});
    return static_cast<int>(plan_.memories.size()) - 1;
  }

  int add_slot(int field, int memory) {
    plan_.slots.push_back({memory, program_.field(field).is_anchored()});
    kinds_.push_back(field);
    return static_cast<int>(kinds_.size()) - 1;
  }

  [[nodiscard]] bool fits(int field, int slot) const {
    return program_.field(field).can_trade_with(program_.field(kinds_[static_cast<std::size_t>(slot)]));
  }

  /// The spares of an array's components lie together, so that they can become the array.
  int new_slot(int field) {
    if (!program_.field(field).is_anchored()) return add_slot(field, add_memory(field));
    std::size_t existing = 0;
    for (int slot = 0; slot < std::ssize(kinds_); ++slot) existing += fits(field, slot) ? 1 : 0;
    std::vector<int>& spares = spares_[array_of(program_, field)];
    if (spares.size() < existing) spares.push_back(add_memory(field));
    return add_slot(field, spares[existing - 1]);
  }

  int slot_for(int field, Scope& scope) {
    if (scope.slots.contains(field)) return scope.slots.at(field);
    if (program_.field(field).table || lasting_.contains(field)) {
      if (!constants_.contains(field)) reserved_.insert(constants_[field] = new_slot(field));
      return constants_.at(field);
    }
    const auto is_free = [&](int slot) {
      return !scope.busy.contains(slot) && !reserved_.contains(slot) && fits(field, slot);
    };
    // A number keeps its slot, which costs nothing, and lets a batch of launches repeat as it is.
    const auto is_promised = [&](int slot) {
      return program_.field(field).cells() == 1 && std::ranges::count(scope.wishes | std::views::values, slot) > 0;
    };
    int slot = scope.wishes.contains(field) && is_free(scope.wishes.at(field)) ? scope.wishes.at(field) : -1;
    for (int other = 0; slot < 0 && other < std::ssize(kinds_); ++other)
      slot = is_free(other) && !is_promised(other) ? other : -1;
    scope.hold(field, slot < 0 ? new_slot(field) : slot);
    return scope.slots.at(field);
  }

  void add_copy(int to, int from, Scope& scope, Actions& actions) {
    bind(plan_, actions.emplace_back(builder_.copy(to, from)), [&](int field) { return slot_for(field, scope); });
  }

  /// `arguments` are in the slots in which the block must leave what it yields.
  void assign(Block& block, std::span<const int> arguments, Scope scope) {
    std::map<int, std::size_t> last_uses;
    for (std::size_t at = 0; at < block.actions.size(); ++at) {
      for (const int field : fields_of(block.actions[at])) last_uses[field] = at;
    }
    FieldSet outer;
    for (const int field : scope.slots | std::views::keys) outer.insert(field);
    std::vector<int> homes;
    scope.wishes.clear();
    for (std::size_t at = 0; at < arguments.size(); ++at) {
      outer.erase(arguments[at]);
      homes.push_back(scope.slots.at(arguments[at]));
      scope.wishes.emplace(block.yields[at], homes.back());
      last_uses[block.yields[at]] = block.actions.size();
    }
    for (const Action& action : block.actions | std::views::reverse) {
      for (const auto [from, to] : action.handovers) {
        if (scope.wishes.contains(to)) scope.wishes.emplace(from, scope.wishes.at(to));
      }
    }
    const auto release_all_but = [&](std::size_t needed_from) {
      for (const auto& [field, slot] : std::map(scope.slots)) {
        if (!outer.contains(field) && (!last_uses.contains(field) || last_uses.at(field) < needed_from))
          scope.release(field);
      }
    };

    Actions actions;
    for (std::size_t at = 0; at < block.actions.size(); ++at) {
      release_all_but(at);
      Action& action = block.actions[at];
      const std::vector<Action::Handover> handovers = std::exchange(action.handovers, {});
      const FieldSet needed = fields_of(action);
      for (auto handover = handovers.begin(); handover != handovers.end(); ++handover) {
        const auto [from, to] = *handover;
        const bool is_undefined = !scope.slots.contains(from) && !program_.field(from).table;
        const bool dies = !outer.contains(from) && last_uses.at(from) == at && !needed.contains(from) &&
                          std::ranges::count(handover + 1, handovers.end(), from, &Action::Handover::from) == 0;
        if (is_undefined) {
          slot_for(to, scope);
        } else if (dies && scope.slots.contains(from) && fits(to, scope.slots.at(from))) {
          scope.hold(to, scope.release(from));
        } else {
          add_copy(to, from, scope, actions);
        }
      }
      assign(action, scope);
      actions.push_back(std::move(action));
    }
    release_all_but(block.actions.size());
    block.actions = std::move(actions);
    bring_home(block, arguments, homes, outer, scope);
  }

  void assign(Action& action, Scope& scope) {
    std::vector<Carry>* const carried = carries_of(action);
    if (carried == nullptr) {
      // What computes the cells of points is sometimes left out, so it leaves them in a slot that is theirs already.
      if (auto* index = std::get_if<IndexPoints>(&action.what)) {
        slot_for(index->cells = program_.add_version(index->cells), scope);
        assign(index->block, {&index->cells, 1}, scope);
      }
      return bind(plan_, action, [&](int field) { return slot_for(field, scope); });
    }
    std::vector<int> arguments;
    for (const Carry& carry : *carried) arguments.push_back(carry.argument);
    for (Block* block : action.blocks()) assign(*block, arguments, scope);
    if (auto* loop = std::get_if<Loop>(&action.what); loop != nullptr && loop->limit != ir::no_field)
      add_conditions(*loop, scope);
    for (const Carry& carry : *carried) scope.hold(carry.result, scope.release(carry.argument));
  }

  /// A GPU's kernels can look at the limit themselves, if it stays in one slot.
  void add_conditions(Loop& loop, const Scope& scope) {
    const auto carry = std::ranges::find(loop.carried, loop.limit, &Carry::argument);
    const int slot = loop.limit = scope.slots.at(loop.limit);
    Actions& turn = loop.ways.back().block.actions;
    loop.runs_ahead = builder_.target.is_gpu();
    for_each_action(turn, [&](const Action& action) {
      const auto* swap = std::get_if<Swap>(&action.what);
      const auto* inner = std::get_if<Loop>(&action.what);
      if ((swap != nullptr && std::ranges::count(swap->slots, slot) > 0) ||
          (inner != nullptr && inner->limit != ir::no_field) || std::holds_alternative<Call>(action.what) ||
          std::holds_alternative<IndexPoints>(action.what)) {
        loop.runs_ahead = false;
      }
    });
    ir::Graph& graph = program_.graph;
    for_each_action(turn, [&](Action& action) {
      auto* launch = std::get_if<Launch>(&action.what);
      if (launch == nullptr || !loop.runs_ahead) return;
      // A kernel must have one name for it.
      std::map<int, int>& slots = launch->kernel->slots;
      const auto named = std::ranges::find(slots, slot, [](const auto& entry) { return entry.second; });
      const int limit = named == slots.end() ? slots.emplace(carry->result, slot).first->first : named->first;
      launch->kernel->condition = graph.apply(
          ir::Op::less, {graph.variable(loop.counter), graph.load(limit, DType::int64, {{ir::Graph::zero}})});
    });
  }

  void bring_home(Block& block, std::span<const int> arguments, std::span<const int> homes, const FieldSet& outer,
                  Scope& scope) {
    std::vector<int> yields = block.yields;
    FieldSet taken;
    for (std::size_t at = 0; at < yields.size(); ++at) {
      if (scope.slots.contains(yields[at]) && scope.slots.at(yields[at]) == homes[at]) taken.insert(yields[at]);
    }
    for (std::size_t at = 0; at < yields.size(); ++at) {
      const int slot = slot_for(yields[at], scope);
      if (slot == homes[at]) continue;
      const bool can_move = !outer.contains(yields[at]) && !reserved_.contains(slot) && fits(arguments[at], slot);
      if (can_move && taken.insert(yields[at]).second) continue;
      const int copy = program_.add_version(arguments[at]);
      scope.wishes[copy] = homes[at];
      add_copy(copy, std::exchange(yields[at], copy), scope, block.actions);
    }
    for (std::size_t at = 0; at < yields.size(); ++at) {
      const int slot = scope.slots.at(yields[at]);
      if (slot == homes[at]) continue;
      block.actions.push_back({Swap{{slot, homes[at]}}});
      for (int& held : scope.slots | std::views::values)
        held = held == slot ? homes[at] : held == homes[at] ? slot : held;
    }
  }

  void settle(std::span<const int> results, const Scope& scope) {
    std::map<int, std::vector<int>> parts;
    for (const int field : results) {
      if (spares_.contains(array_of(program_, field)) && program_.field(field).is_anchored())
        parts[array_of(program_, field)].push_back(field);
    }
    for (const auto& [array, fields] : parts) {
      Settle settling{array};
      std::int64_t cells = 0;
      for (const int field : fields) {
        const int slot = scope.slots.at(field), home = add_slot(field, array), there = program_.add_version(field);
        Action copy = builder_.copy(field, there);
        bind(plan_, copy, [&](int named) { return named == there ? slot : home; });
        settling.parts.push_back({slot, std::get<Launch>(copy.what).kernel});
        cells += program_.field(field).cells();
      }
      settling.may_trade = !program_.field(array).pinned && cells == program_.field(array).cells();
      plan_.actions.push_back({std::move(settling)});
    }
  }

  Plan& plan_;
  ir::Program& program_;
  Builder builder_;
  std::vector<int> kinds_;  // A field of each slot.
  FieldSet lasting_;        // They keep their contents from run to run, as tables do.
  std::map<int, int> constants_;
  std::set<int> reserved_;
  std::map<int, std::vector<int>> spares_;  // The memories beside each anchored array's own.
};

}  // namespace

void assign_storage(Plan& plan, const Target& target) { Storage(plan, target).run(); }

void assign_trial_storage(Plan& plan) {
  const ir::Program& program = plan.program;
  add_arrays(plan);
  FieldSet written;
  std::map<int, int> slots, spares;
  for_each_action(plan.actions, [&](const Action& action) {
    if (const auto* launch = std::get_if<Launch>(&action.what))
      written.merge(fields_written(program.graph, *launch->kernel));
  });
  const auto memory_for = [&](int field) {
    const int array = array_of(program, field);
    const bool lies_alike =
        array != ir::no_field && !program.field(field).table &&
        (program.field(field).is_anchored() || program.field(array).layout == program.field(field).layout);
    if (lies_alike && !written.contains(field)) return array;
    if (lies_alike && spares.contains(array)) return spares.at(array);
    const auto like = std::ranges::find(program.fields.begin(), program.fields.begin() + plan.arrays,
                                        program.field(field).layout, &ir::Field::layout);
    const auto source = lies_alike ? array : static_cast<int>(like - program.fields.begin());
    plan.memories.push_back({field, source < plan.arrays && !program.field(field).table ? source : ir::no_field});
    const int memory = static_cast<int>(plan.memories.size()) - 1;
    if (lies_alike) spares[array] = memory;
    return memory;
  };
  const auto slot_of = [&](int field) {
    if (slots.try_emplace(field, plan.slots.size()).second) plan.slots.push_back({memory_for(field), true});
    return slots.at(field);
  };
  for_each_action(plan.actions, [&](Action& action) { bind(plan, action, slot_of); });
}

}  // namespace shoal::schedule
