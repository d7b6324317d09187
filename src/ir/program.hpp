#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/bounds.hpp"
#include "ir/graph.hpp"
#include "support/opaque_work.hpp"

namespace shoal::ir {

/// Where a buffer's elements lie: element i is `origin + i . strides` elements from the memory's handle.
struct Layout {
  DType type = DType::float32;
  Shape shape;
  Shape strides;
  std::int64_t origin = 0;
  std::int64_t elements = 0;  ///< From the handle to the end of the memory.
  int alignment = 0;          ///< In bytes, of both ends: such a chunk that holds an element may be read whole.
  Shape parts;  ///< On a distributed device, how many shares each axis is cut into. If empty, only the first is cut.

  /// How Shoal lays out what it owns: long rows start on cache lines.
  static Layout owned(DType type, const Shape& shape);
  /// Without padding.
  static Layout dense(DType type, const Shape& shape);

  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(elements * size_of(type)); }
  friend bool operator==(const Layout&, const Layout&) = default;
};

struct Buffer {
  Layout layout;
  std::string name;
  bool temporary = false;  ///< The program's own; it carries nothing from one step to the next.
  bool pinned = false;     ///< Its address is known outside, so its memory can't be traded for a spare.
  int alias_group = -1;    ///< Buffers of one group may overlap in memory.
};

/// A number that the host supplies at each launch: one of its scalars, converted.
struct Argument {
  int scalar = 0;
  DType from = DType::float64;
  DType to = DType::float64;
  friend bool operator==(const Argument&, const Argument&) = default;
};

struct Origin {
  const char* file = nullptr;
  int line = 0;
};

/// Work on whole buffers, none of them a temporary, that no schedule can fuse or look into.
struct OpaqueCall {
  std::shared_ptr<OpaqueWork> work;
  std::vector<int> buffers;

  /// `memories` has one with a `handle` for each buffer of the program.
  template <class Memories>
  void run(const Memories& memories) const {
    std::array<void*, OpaqueWork::most_arrays> handles{};
    for (std::size_t at = 0; at < buffers.size(); ++at)
      handles[at] = memories[static_cast<std::size_t>(buffers[at])].handle;
    work->run({handles.data(), buffers.size()});
  }
};

/// Statements take effect in order, and each reads all that it needs before it writes.
struct Statement {
  enum class Kind : std::uint8_t {
    assign,   ///< target = value at each point of the box; no two points have one target.
    scatter,  ///< The same, but targets may coincide: the last point wins, or with `combine` = add they add up.
    reduce,   ///< target = the `combine` of value over the `folded` coordinates, divided by `divisor`.
    swap,     ///< Exchanges the memory of two buffers of one layout.
    repeat,   ///< Runs `body` for each value of `counter` in the box.
    opaque,   ///< Makes the `call`, which may read and write all of its buffers. Never inside a repeat.
  };

  Kind kind = Kind::assign;
  Box box;                  ///< Includes the ranges of the enclosing counters.
  Value target = no_value;  ///< The load of the element that is written.
  Value value = no_value;
  std::optional<Op> combine;
  Uses folded = 0;
  std::int64_t divisor = 1;
  std::array<int, 2> swapped{};
  int counter = 0;
  std::vector<Statement> body;
  Origin origin;
  OpaqueCall call;

  [[nodiscard]] bool stores() const { return kind <= Kind::reduce; }
  /// Lets `change` rewrite the target and the value together.
  template <class Change>
  void change_roots(Change change) {
    std::array roots{target, value};
    change(std::span<Value>(roots));
    target = roots[0];
    value = roots[1];
  }
};

/// One step.
struct Program {
  Graph graph;
  std::vector<Buffer> buffers;  ///< The caller's arrays come first.
  std::vector<Argument> arguments;
  std::vector<Statement> statements;
  std::vector<std::string> sites;  ///< What each `checked` index is for: "axis 0 of eta".

  int add_temporary(const Layout& layout, std::string name);
  /// A temporary with an element for each point of `box` along `axes`; returns that element.
  Value temporary_over(const Box& box, const std::vector<int>& axes, DType type, std::string name);
  [[nodiscard]] const Buffer& buffer(int id) const { return buffers[static_cast<std::size_t>(id)]; }
  [[nodiscard]] const Buffer& buffer_of(Value load) const { return buffer(graph[load].id()); }
  /// The loads that a storing statement makes, for its value and for its target's indices.
  [[nodiscard]] std::vector<Value> reads(const Statement& statement) const;
  /// For each buffer, whether any statement writes or swaps it.
  [[nodiscard]] std::vector<bool> written() const;
  /// Whether every checked index of `target` is inside; no_value if it has none.
  Value passes_checks(Value target);
  /// The offset in elements from the memory's handle of the element that `load` names.
  Value address(Value load);
};

/// Calls `visit` on every statement, the bodies of repeats included.
void for_each_statement(const std::vector<Statement>& statements, const std::function<void(const Statement&)>& visit);

/// The variables in `set`, in order.
std::vector<int> variables_in(Uses set);

}  // namespace shoal::ir
