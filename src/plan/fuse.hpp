#pragma once

#include "plan/builder.hpp"

namespace shoal::plan {

/// The map schedule. Gathers consecutive assignments into one kernel for as long as they meet only pointwise, and
/// puts off swaps until the kernel ends.
class Fuser {
 public:
  Fuser(Builder& builder, std::vector<Action>& actions) : builder_(builder), actions_(actions) {}

  /// An assignment that does not overlap itself, or a swap.
  void add(const ir::Statement& statement);
  /// Gives up the work of the kernel over the box of a reduction that comes next, if the reduction's kernel can do it
  /// on the way. Call flush() for the rest.
  std::vector<ir::Statement> take_producers(const ir::Statement& reduction);
  /// Ends the kernel.
  void flush();

 private:
  /// The statement as it reads before the swaps that were put off.
  ir::Statement before_swaps(ir::Statement statement);
  bool accepts(const ir::Statement& statement);

  Builder& builder_;
  std::vector<Action>& actions_;
  std::vector<ir::Statement> group_;
  std::vector<std::array<int, 2>> swaps_;
};

/// Drops the stores to temporaries whose every use was forwarded.
void remove_dead_stores(Plan& plan);

}  // namespace shoal::plan
