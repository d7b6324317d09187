#pragma once

#include <map>
#include <set>

#include "ir/taps.hpp"
#include "transform/partition/subdomains.hpp"

namespace shoal::partition {

/// The most elements of an array that a rank may copy whole.
inline constexpr std::int64_t most_copied_elements = std::int64_t{1} << 22U;

/// An array is small beside one that has so many times its elements, as a plane is beside a volume.
inline constexpr std::int64_t small_ratio = 8;

/// Something for each cut of an array, by the cut's place among them and not by its axis.
template <class T>
using PerCut = std::array<T, max_rank>;

/// How the ranks divide the work of a stage.
enum class Role : std::uint8_t {
  cells,    ///< Each rank computes its own subdomain of the target.
  partial,  ///< Each rank reduces its subdomain into its row of the target, which a later stage reduces in turn.
  scalar,   ///< The target has no axes, and every rank computes it.
  log,      ///< The target is a log. The rank that owns the cell that is read writes the entry.
  swap,
  region,  ///< The host takes its turns, and its stages are divided each in their own way.
  other,   ///< It works on copies of whatever it touches.
};

/// A stage, with how the ranks divide its work and where each finds what it reads.
struct DividedStage : ir::Stage {
  /// A load that a halo serves.
  struct Near {
    /// Its index less the stage's variable or probe, over the range where its value is used. None if that is nowhere.
    PerCut<std::vector<ir::Piece>> offsets;
  };

  Role role = Role::other;
  Cuts cuts;                      ///< Of the array whose subdomains it follows, if there is one.
  std::vector<int> variables;     ///< Of cells and partials: for each cut, the coordinate that is the index along it.
  std::vector<ir::Value> probed;  ///< Of a log entry: for each cut, the index whose owner writes the entry.
  std::map<ir::Value, Near> near;
  std::vector<ir::Value> far;  ///< The other loads of arrays that have axes. They read copies.
  PerCut<bool> wraps{};        ///< A near load reaches around the ends of its array.
  /// It checks indices that differ from subdomain to subdomain, so it may run only on real cells with current data.
  bool checks_cells = false;
  std::vector<DividedStage> inner;  ///< Of a region: its body.

  [[nodiscard]] std::span<const ir::Stage> alone() const { return {static_cast<const ir::Stage*>(this), 1}; }
};

/// The stages of one step, in order. Adds to `program` the temporaries that reductions need.
std::vector<DividedStage> divide_stages(ir::Program& program, int ranks);

/// The indices of a load along the cuts of its array.
std::vector<ir::Value> indices_along_cuts(const ir::Program& program, ir::Value load, int ranks);
/// The coordinate that each index depends on, if each has one of its own and depends on nothing else; else none.
std::vector<int> coordinates_of(const ir::Graph& graph, std::span<const ir::Value> indices);
/// The same, if moreover each index moves by one with its coordinate.
std::vector<int> unit_coordinates_of(const ir::Graph& graph, std::span<const ir::Value> indices);

}  // namespace shoal::partition
