#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/stage.hpp"

namespace shoal::ir {

/// A number that the host supplies at each launch: one of its scalars, converted.
struct Argument {
  int scalar = 0;
  DType from = DType::float64;
  DType to = DType::float64;
  friend bool operator==(const Argument&, const Argument&) = default;
};

/// The sites that are no axis of an array.
inline constexpr std::string_view exponent_site = "the exponent of a power",
                                  endless_site = "the turns of a repeat_while";

using FieldSet = std::set<int>;

/// As lowered, it is one step on arrays that change in place. With versions it is a whole run, in which no field
/// changes:
///
///     old = u;  u[in] = f(old)    becomes    repeat step, carrying u.0 -> u.1 -> u.2 -> u.3:
///                                              u.2 = u.1 with [in] = f(u.1)
///                                            u = u.3,  old = ...
struct Program {
  /// What an array holds when the run ends.
  struct Result {
    int array;
    int field;
  };

  Graph graph;
  std::vector<Field> fields;  ///< The caller's arrays come first.
  std::vector<Argument> arguments;
  std::vector<Stage> stages;
  std::vector<std::string> sites;  ///< What each `checked` index is for: "axis 0 of eta".
  bool has_versions = false;
  std::vector<Result> results;

  [[nodiscard]] const Field& field(int id) const { return fields[static_cast<std::size_t>(id)]; }
  [[nodiscard]] Field& field(int id) { return fields[static_cast<std::size_t>(id)]; }
  [[nodiscard]] const Field& field_of(Value load) const { return field(graph[load].id()); }
  /// The number of a site, which is added if it is new.
  std::int64_t site(std::string_view what);
  int add(Field field);
  int add_temporary(const Layout& layout, std::string name);
  /// A temporary that is placed like `field`, and named after it.
  int add_version(int field);
  /// A temporary with an element for each point of `box` along `axes`; returns that element.
  Value temporary_over(const Box& box, const std::vector<int>& axes, DType type, std::string name);

  /// The element of a field at the coordinates.
  Value own_cell(int field);
  /// The stage that copies all of one field to another.
  Stage copy(int to, int from);
  /// Whether every checked index of `target` is inside; no_value if it has none.
  Value passes_checks(Value target);
  /// The offset in elements from the memory's handle of the element that `load` names.
  Value address(Value load);

  /// The field that a storing stage writes.
  [[nodiscard]] int target_of(const Stage& stage) const { return graph[stage.target].id(); }
  /// The loads that a storing stage makes, for its value and for its target's indices.
  [[nodiscard]] std::vector<Value> reads(const Stage& stage) const;
  /// What a stage and those in it depend on, apart from which fields.
  [[nodiscard]] Uses uses(const Stage& stage) const;
  /// Whether each index of an assignment's target is the coordinate of the same number.
  [[nodiscard]] bool writes_own_cell(const Stage& stage) const;
  /// Whether it so writes every cell.
  [[nodiscard]] bool writes_whole(const Stage& stage) const;
  /// Replaces each field that a stage names, in its body too.
  void rename(Stage& stage, const std::function<int(int)>& renamed);

  /// In place: the fields that some stages write or swap, and all that they name.
  [[nodiscard]] FieldSet written(std::span<const Stage> among) const;
  [[nodiscard]] FieldSet named(std::span<const Stage> among) const;

  /// With versions: the fields that a stage makes, and those from outside that it needs.
  [[nodiscard]] std::vector<int> outputs(const Stage& stage) const;
  [[nodiscard]] FieldSet inputs(const Stage& stage) const;
  /// Those of `among` that `needed` takes, or that check an index. Adds to `needed` what they read.
  [[nodiscard]] std::vector<Stage> slice(std::span<const Stage> among, FieldSet& needed) const;
};

/// The variables in `set`, in order.
std::vector<int> variables_in(Uses set);

}  // namespace shoal::ir
