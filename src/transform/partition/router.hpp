#pragma once

#include "transform/partition/divided_stage.hpp"
#include "transform/partition/partition.hpp"

namespace shoal::partition {

/// What the phases of one program have in common.
struct Context {
  ir::Program& program;
  Ranks ranks;
  std::map<int, int> writers;            ///< For each array that is written, by how many phases.
  std::vector<ir::FieldSet> written_in;  ///< For each region.
  std::vector<std::size_t> loops;        ///< The regions that loop around the present phase, the outermost first.
  Partition result;
  /// The memories of copies that last only for their phase, by size. Later phases use them again.
  std::map<std::size_t, std::vector<int>> reusable;

  [[nodiscard]] const ir::Layout& layout(int array) const { return program.field(array).layout; }
  [[nodiscard]] ir::Box owned(int array) const { return owned_by(layout(array), ranks.mine, ranks.count); }
  /// Whether the present phase may find other values in an array at each turn.
  [[nodiscard]] bool changes(int array) const { return written_in[loops.back()].contains(array); }
  int add_memory(std::size_t bytes);
  /// A box of an array in a new memory.
  Placed add_memory(int array, const ir::Box& box);
  /// The memories that one routine needs to keep a log.
  Log add_log(int array);
  /// The subdomain and margins of an array. It sees to it that a temporary has a memory.
  Placed stored(int array);
  /// A box within those.
  Placed in_place(int array, const ir::Box& box) { return {array, stored(array).patch.within(box)}; }
};

/// A box of an array for each rank.
using Boxes = std::vector<ir::Box>;

/// Lists the messages of a phase.
class Router {
 public:
  Router(Context& context, Phase& phase) : context_(context), phase_(phase) {}

  /// Fills the margins of an array, so that each rank has the box that it wants. Along a periodic cut,
  /// the cells beyond the ends come from the other end.
  void fill_halo(int array, const Boxes& wanted, const PerCut<bool>& is_periodic);
  /// A copy of a box of an array, which arrives before the phase. Past the end of an axis, the box goes on from its
  /// start. `origin` is that of a stage that needs it.
  Placed copy(int array, const Boxes& wanted, ir::Origin origin);
  /// Sends what each rank has written in its copy to the owners, after the phase. No two of the boxes may meet.
  void send_back(int array, const Placed& copy, const Boxes& written);

 private:
  /// One end of some messages: the box that each rank has or wants, and where this rank keeps its own.
  struct End {
    const Boxes& boxes;
    const Placed& placed;
  };

  [[nodiscard]] Boxes subdomains(int array) const;
  /// For an array that does not change: the messages of the outermost loop that leaves it alone.
  Messages& hoisted(int array);
  void route(Messages& messages, const End& from, const End& to, const Cuts& periodic = {}) const;

  Context& context_;
  Phase& phase_;
  std::map<std::size_t, std::size_t> reused_;  // How many memories of each size.
};

/// A box without elements.
ir::Box nowhere();

}  // namespace shoal::partition
