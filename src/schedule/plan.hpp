#pragma once

#include <map>
#include <memory>
#include <shoal/options.hpp>
#include <string>
#include <variant>

#include "schedule/loops/loop_kernel.hpp"
#include "schedule/tiles/point_table.hpp"
#include "schedule/tiles/tiling.hpp"
#include "support/target.hpp"

/// A plan is what the host does for one run. The scheduler states it in fields; storage then gives each a slot.
namespace shoal::schedule {

/// One of the ways to run a group or a loop, under the names by which its time is remembered.
struct Choice {
  std::string subject;
  std::string option;
};

struct Kernel {
  /// A statement that the kernel carries out.
  struct Source {
    std::string target;
    ir::Origin origin;
  };

  std::string name;  ///< A C identifier.
  std::variant<LoopKernel, TiledKernel> body;
  std::vector<Source> sources;
  Choice choice;
  std::string why_it_ends;      ///< What kept the next stage out of its group, if any might have joined.
  std::string why_not_blocked;  ///< If it is in a loop, and takes one turn of it.
  bool is_generic = false;      ///< It takes its lengths and offsets as arguments, to share its code with others.

  ir::Value condition = ir::no_value;  ///< Unless this holds, it does nothing.
  std::map<int, int> slots;            ///< Of each field that it names.
  std::size_t number = 0;              ///< Its place in the plan.
};

struct Action;

struct Block {
  std::vector<Action> actions;
  std::vector<int> yields;  ///< For each carry of its region, the field that it ends with.
};

struct Launch {
  std::shared_ptr<Kernel> kernel;
};

struct Call {
  ir::ExternalCall call;
  std::map<int, int> slots;
};

struct Swap {
  std::array<int, 2> slots;
};

/// A block that takes one turn of a loop, or is a pass that takes several.
struct Way {
  Block block;
  bool is_pass = false;
  std::int64_t depth = 1;  ///< The most turns that it takes,
  int granule = 1;         ///< in multiples of this.
  bool in_pairs = false;   ///< An array should end in its own memory, not in its spare.
  bool is_pruned = false;  ///< It leaves out the carries that only the last turns need.
  bool is_last = false;    ///< No other way comes after it.

  struct Share {
    std::int64_t launches = 0;
    std::int64_t turns = 0;
  };
  /// What it takes of so many turns; the next way takes the rest.
  [[nodiscard]] Share share_of(std::int64_t turns) const;
};

struct Loop {
  /// An every() at the start or end of a step, which runs between the passes.
  struct Event {
    Block block;
    std::int64_t period;
    bool comes_after;
  };

  int counter = 0;
  std::optional<std::int64_t> turns;  ///< Without, as many as the run has steps, or the present pass has turns.
  std::vector<ir::Carry> carried;
  std::vector<Way> ways;  ///< The fastest first.
  int last_turns = 0;
  std::vector<Event> events;
  std::vector<std::int64_t> periods_within;  ///< Of the other every()s. No pass takes a step in which one is due.
  std::string why_not_blocked;               ///< If none of its ways is a pass.

  int limit = ir::no_field;  ///< See ir::Stage; after storage, its slot.
  /// Its kernels do nothing once the limit is reached, so the host may launch turns without waiting to know.
  bool runs_ahead = false;
};

struct Every {
  std::int64_t period;
  std::vector<ir::Carry> carried;
  Block block;
};

/// In a pass of a loop with a limit: the host reads each turn's limit. If the loop ends within the pass, the rest of
/// the block is left out, and nothing has changed.
struct StopTest {
  int limits;  ///< A field; after storage, its slot.
};

/// Builds on the host the tables by which tiles find the single cells that they update or sample.
struct IndexPoints {
  PointTable layout;
  Block block;                                 ///< Computes `cells`.
  int cells, table, numbers;                   ///< Fields; after storage, their slots.
  std::optional<std::vector<int>> depends_on;  ///< The arrays that decide the cells, if nothing else does.
};

/// At the end of a run, brings an array's contents into its own memory, if they lie in a spare.
struct Settle {
  struct Part {
    int slot;
    std::shared_ptr<Kernel> copy;
  };

  int array;
  std::vector<Part> parts;
  bool may_trade;  ///< If all parts lie in one spare, that may become the array's memory.
};

struct Action {
  /// `to` starts with the contents of `from`, in the same memory if nothing else needs them.
  struct Handover {
    int from;
    int to;
  };

  std::variant<Launch, Call, Swap, Loop, Every, StopTest, IndexPoints, Settle> what;
  ir::FieldSet fields;  ///< That it reads or writes, apart from those that only its blocks name.
  std::vector<Handover> handovers;

  [[nodiscard]] std::vector<Block*> blocks();
  [[nodiscard]] std::vector<const Block*> blocks() const;
};

/// Calls `visit` on each action, and then on those in its blocks.
template <class Actions, class Visit>
void for_each_action(Actions& actions, const Visit& visit) {
  for (auto& action : actions) {
    visit(action);
    for (auto* block : action.blocks()) for_each_action(block->actions, visit);
  }
}

struct Plan {
  /// A block of the device's memory. The first are the caller's arrays.
  struct Memory {
    int field;                   ///< One that it is large enough for.
    int copy_of = ir::no_field;  ///< In a trial, the array whose values it starts with.
  };
  /// Names a block while a run lasts. Swaps exchange the blocks of two slots.
  struct Slot {
    int memory;
    bool is_anchored;  ///< It names the same block at the start of every run.
  };

  ir::Program program;  ///< With the fields that only its kernels need.
  std::vector<Action> actions;
  std::vector<std::shared_ptr<const Kernel>> kernels;
  int arrays = 0;
  std::vector<Memory> memories;
  std::vector<Slot> slots;

  double seconds = 0;           ///< Expected, for the run that it was planned for.
  std::string description;      ///< The schedule, its depth and its tiles.
  std::string why_not_blocked;  ///< If no pass takes several steps.
};

/// Its actions, as lines of comments.
std::string to_string(const Plan& plan);

/// The fields that a kernel loads from, and those that it stores to.
ir::FieldSet fields_read(const ir::Graph& graph, const Kernel& kernel);
ir::FieldSet fields_written(const ir::Graph& graph, const Kernel& kernel);

}  // namespace shoal::schedule
