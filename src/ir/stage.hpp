#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "ir/field.hpp"
#include "support/opaque_work.hpp"

namespace shoal::ir {

/// The statement in the user's code.
struct Origin {
  const char* file = nullptr;
  int line = 0;
};

/// Work on whole fields that no schedule can fuse or look into.
struct ExternalCall {
  std::shared_ptr<OpaqueWork> work;
  std::vector<int> fields;

  void run(const std::function<void*(int field)>& handle_of) const;
};

/// A field that a region changes, under its four names.
struct Carry {
  int initial = no_field;   ///< Before the region.
  int argument = no_field;  ///< At the start of a turn,
  int next = no_field;      ///< and at its end.
  int result = no_field;    ///< After the region.
  /// No turn needs it, so only the region's `last_turns` must compute it.
  bool is_pruned = false;
};

/// Stages take effect in order, and each reads all that it needs before it writes.
struct Stage {
  enum class Kind : std::uint8_t {
    assign,    ///< target = value at each point of the box; no two points have one target.
    scatter,   ///< The same, but targets may coincide: the last point wins, or with `combine` = add they add up.
    reduce,    ///< target = the `combine` of value over the `folded` coordinates, divided by `divisor`.
    swap,      ///< Exchanges two fields of one layout. Versions have no need of it.
    external,  ///< Makes the `call`, which may read and write all of its fields.
    // Regions
    repeat,    ///< Runs `body` for each value of `counter` in the box, or with the step as counter for a whole run.
    every,     ///< Runs `body` if the step is a multiple of `period`.
    in_place,  ///< Among versions: a scan, a call, or a store to aliased memory, which writes its results in place.
  };

  Kind kind = Kind::assign;
  Box box;                  ///< Includes the ranges of the enclosing counters.
  Value target = no_value;  ///< The load of the element that is written.
  Value value = no_value;
  int base = no_field;  ///< Among versions: the field whose values the other elements of the target have.
  std::optional<Op> combine;
  Uses folded = 0;
  std::int64_t divisor = 1;
  std::array<int, 2> swapped{};
  ExternalCall call;

  int counter = 0;
  int limit = no_field;  ///< Of a repeat: a field with no axes. No turn starts once the counter has reached it.
  std::int64_t period = 1;
  int last_turns = 0;
  std::vector<Stage> body;
  std::vector<Carry> carried;  ///< Among versions.
  Origin origin;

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

/// Calls `visit` on every stage, those in regions included, each before its body.
template <class Stages, class Visit>
void for_each_stage(Stages&& stages, const Visit& visit) {
  for (auto& stage : stages) {
    visit(stage);
    for_each_stage(stage.body, visit);
  }
}

/// Gives a variable one value in `stages` and in their bodies.
void fix_variable(Graph& graph, std::span<Stage> stages, int variable, std::int64_t value);

}  // namespace shoal::ir
