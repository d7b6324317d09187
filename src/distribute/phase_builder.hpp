#pragma once

#include "distribute/partition.hpp"
#include "distribute/tasks.hpp"

namespace shoal::distribute {

/// What the phases of one program have in common.
struct Context {
  ir::Program& program;
  Ranks ranks;
  std::set<int> written;  ///< The arrays that any task writes.
  Partition result;
  /// The stores of copies that last only for their phase, by size. Later phases use them again.
  std::map<std::size_t, std::vector<int>> reusable;

  int add_store(const ir::Layout& layout);
};

/// A box of an array for each rank.
using Boxes = std::vector<ir::Box>;

/// A buffer of a local program, and the part of the distributed array that it holds.
struct Local {
  int buffer = 0;
  Part part;
};

/// Puts together a phase's buffers and messages, and carries values over into its program.
class PhaseBuilder {
 public:
  explicit PhaseBuilder(Context& context);

  /// Rows of an array where they lie. Scratch arrays must come after all others.
  Local in_place(int array, ir::Interval rows, bool is_scratch = false);
  /// Fills the margins of an array, so that each rank has the `wanted` rows.
  void fill_halo(int array, const Boxes& wanted, bool wraps);
  /// A copy of a box of an array, which arrives before the phase. `origin` is that of a statement that needs it.
  Local copy(int array, const Boxes& wanted, ir::Origin origin);
  /// Sends what each rank has written in its copy to the owners, after the phase. No two of the boxes may meet.
  void send_back(int array, const Local& copy, const Boxes& written);
  Local add_buffer(int store, const Part& part, std::string name, bool is_scratch = false);

  /// Makes the local form of a load, from its indices in the distributed array.
  using Access = std::function<ir::Value(ir::Value load, std::span<ir::Value> indices)>;
  /// `root` in the local graph, with `position` for `variable`.
  ir::Value translate(ir::Value root, int variable, ir::Value position, const Access& access);
  /// The element at those indices. With `box`, each that may leave the part somewhere in it is guarded.
  ir::Value element(const Local& local, std::span<ir::Value> indices, const ir::Box* box = nullptr);

  Phase phase;

 private:
  /// One end of some messages: the box that each rank has or wants, and where this rank keeps its own.
  struct End {
    const Boxes& boxes;
    int store;
    const Part& part;
  };

  [[nodiscard]] Boxes shares(int array) const;
  [[nodiscard]] Part stored(int array);
  Messages& arrivals(int array);
  /// With a `period`, rows that are wanted beyond the ends come from the other end.
  void route(Messages& messages, const End& from, const End& to, std::int64_t period = 0) const;

  Context& context_;
  std::map<std::size_t, std::size_t> reused_;  // How many stores of each size.
};

/// Widens `box` to hold what `load` names over `bounds`' box.
void include_load(std::optional<ir::Box>& box, ir::Program& program, ir::Value load, ir::Bounds& bounds);
/// A box without elements.
ir::Box nowhere();

}  // namespace shoal::distribute
