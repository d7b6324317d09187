#pragma once

#include <span>
#include <vector>

#include "lower/node.hpp"

namespace shoal::detail {

/// One thing that the user's code did.
struct Event {
  enum class Kind : std::uint8_t {
    assign,
    accumulate,
    swap,
    opaque,
    close,
    open_parallel,
    open_serial,
    open_repeat,
    open_every
  };

  Kind kind = Kind::assign;
  NodePtr target;          ///< A read of what is written.
  NodePtr value;           ///< For a swap, a read of the other array.
  std::int64_t count = 0;  ///< Of a loop, its turns; of an every(), its period.
  std::uint64_t loop = 0;
  ir::Origin origin;
  std::shared_ptr<OpaqueWork> work;
  std::vector<NodePtr> operands;  ///< Reads of the whole arrays that `work` is given.
  NodePtr limit;          ///< Of a repeat_while(): a read of the array with no axes that says at which turn it ends.
  bool must_end = false;  ///< Before its most turns.
  bool is_run = false;    ///< Of a repeat() that nothing encloses: its turns are the steps.

  [[nodiscard]] bool opens() const { return kind >= Kind::open_parallel; }
  /// Whether its body is recorded as a step is, and not on single elements.
  [[nodiscard]] bool opens_region() const { return kind >= Kind::open_repeat; }
};

/// The events of a compile(), of an outermost loop, or of one statement.
struct Recording {
  std::uint64_t id = 0;
  std::vector<Event> events;
  /// The Params whose values the host read meanwhile, with those values.
  std::vector<std::pair<std::shared_ptr<const Cell>, std::uint64_t>> fixed;
};

}  // namespace shoal::detail
