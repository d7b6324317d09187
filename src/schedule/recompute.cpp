#include "schedule/recompute.hpp"

#include <ranges>

#include "schedule/cost.hpp"
#include "schedule/loops/reduce.hpp"
#include "transform/inliner.hpp"

namespace shoal::schedule {
namespace {

using ir::Stage;
using ir::Value;

/// All costs are in bytes moved.
class Recomputation {
 public:
  Recomputation(const Builder& builder, std::vector<Cluster>& clusters, const ir::FieldSet& live)
      : builder_(builder), program_(builder.program), graph_(program_.graph), clusters_(clusters), stored_(live) {
    for (Cluster& cluster : clusters) {
      ir::FieldSet& read = inputs_.emplace_back();
      ir::FieldSet made;
      for (const Stage& stage : cluster.stages) {
        if (transform::can_inline(program_, stage) && (program_.uses(stage) & ir::uses_check) == 0)
          makers_[program_.target_of(stage)] = &stage;
        const ir::FieldSet inputs = program_.inputs(stage);
        read.insert(inputs.begin(), inputs.end());
        if (!stage.stores()) stored_.insert(inputs.begin(), inputs.end());
        if (must_keep_loads(builder, stage))
          std::ranges::set_difference(inputs, made, std::inserter(stored_, stored_.end()));
        if (stage.stores()) made.insert(program_.target_of(stage));
        stored_.insert(stage.base);
        overwritten_.insert(stage.base);
        for (const ir::Carry& carry : stage.carried) overwritten_.insert(carry.initial);
      }
    }
  }

  bool run() && {
    bool changed = false;
    for (std::size_t home = clusters_.size(); home-- > 0;) {
      const bool moves_whole = can_move_whole(home);
      for (const Stage& stage : clusters_[home].stages | std::views::reverse) {
        if (!is_candidate(stage) || !(moves_whole || is_cheaper_again(stage, home))) continue;
        for (std::size_t later = home + 1; later < clusters_.size(); ++later) write_out(stage, later);
        changed = true;
      }
    }
    return changed;
  }

 private:
  [[nodiscard]] bool is_candidate(int field) const {
    return makers_.contains(field) && !stored_.contains(field) && makers_.at(field)->base == ir::no_field &&
           program_.field(field).cells() > 1;
  }

  [[nodiscard]] bool is_candidate(const Stage& stage) const {
    return stage.stores() && is_candidate(program_.target_of(stage));
  }

  /// The points at which a cluster loads a field, over all its offsets.
  double points_reading(int field, std::size_t cluster) {
    std::map<Value, double> points;
    for (const Stage& reader : clusters_[cluster].stages) {
      for (const Value load : program_.reads(reader)) {
        if (graph_[load].id() == field) points[load] = std::max(points[load], static_cast<double>(reader.box.points()));
      }
    }
    double all = 0;
    for (const double each : points | std::views::values) all += each;
    return all;
  }

  /// Whether later clusters read each cell that this one makes just once, as a coarser grid does. They can then do the
  /// same work with no kernel between, though a CPU would lose its vectors.
  bool can_move_whole(std::size_t home) {
    const auto is_read_once = [&](const Stage& stage) {
      if (!is_candidate(stage) || inputs_[home].contains(program_.target_of(stage))) return false;
      const int field = program_.target_of(stage);
      double points = 0;
      for (std::size_t later = home + 1; later < clusters_.size(); ++later)
        points += inputs_[later].contains(field) ? points_reading(field, later) : 0;
      return points <= static_cast<double>(program_.field(field).cells());
    };
    const auto is_overwritten = [&](int field) { return overwritten_.contains(field); };
    return builder_.target.is_gpu() && std::ranges::all_of(clusters_[home].stages, is_read_once) &&
           std::ranges::none_of(inputs_[home], is_overwritten);
  }

  [[nodiscard]] double bytes_of(int field) const {
    return static_cast<double>(program_.field(field).cells()) * ir::size_of(program_.field(field).layout.type);
  }

  /// For a cluster to compute a field at so many points.
  double cost_of_computing(int field, double points, std::size_t cluster, int depth) {
    const Stage& maker = *makers_.at(field);
    double cost = 0;
    std::map<int, int> loads;
    for (const Value value : graph_.walk_to_loads({&maker.value, 1})) {
      if (graph_[value].op == ir::Op::load) ++loads[graph_[value].id()];
      if ((graph_[value].uses & ir::uses_coordinates) != 0)
        cost += points * bytes_worth(builder_.target, graph_[value]);
    }
    for (const auto& [operand, count] : loads) cost += cost_of_having(operand, points * count, cluster, depth + 1);
    return cost;
  }

  double cost_of_having(int field, double points, std::size_t cluster, int depth) {
    constexpr int deepest = 6;
    if (inputs_[cluster].contains(field)) return 0;
    // To keep it past the stage that overwrites it would take a copy.
    if (overwritten_.contains(field)) return 3 * bytes_of(field);
    if (!is_candidate(field)) return bytes_of(field);
    return std::min(2 * bytes_of(field),
                    depth < deepest ? cost_of_computing(field, points, cluster, depth) : 2 * bytes_of(field));
  }

  /// No tile takes a thin stage, so on a GPU each of its taps comes through the caches.
  [[nodiscard]] double cost_of_loads(const Stage& maker, std::size_t cluster) const {
    constexpr double bytes_for_a_tap = 1.5;
    const auto is_thick_reader = [&](const Stage& reader) {
      return !is_thin(program_, reader) && program_.inputs(reader).contains(program_.target_of(maker));
    };
    if (!builder_.target.is_gpu() || std::ranges::any_of(clusters_[cluster].stages, is_thick_reader)) return 0;
    return bytes_for_a_tap * static_cast<double>(program_.reads(maker).size() - program_.inputs(maker).size());
  }

  bool is_cheaper_again(const Stage& stage, std::size_t home) {
    const int field = program_.target_of(stage);
    double storing = bytes_of(field), computing = 0;
    bool crosses = false;
    for (std::size_t later = home + 1; later < clusters_.size(); ++later) {
      if (!inputs_[later].contains(field)) continue;
      const double all = points_reading(field, later);
      storing += std::min(bytes_of(field), all * ir::size_of(program_.field(field).layout.type));
      computing += cost_of_computing(field, all, later, 0) + all * cost_of_loads(stage, later);
      crosses = true;
    }
    return crosses && computing < storing;
  }

  void write_out(const Stage& maker, std::size_t cluster) {
    const int field = program_.target_of(maker);
    if (inputs_[cluster].erase(field) == 0) return;
    inputs_[cluster].merge(program_.inputs(maker));
    for (Stage& reader : clusters_[cluster].stages) {
      transform::Inliner inliner(program_, reader.box,
                                 [&](Value load) { return graph_[load].id() == field ? &maker : nullptr; });
      reader.change_roots([&](std::span<Value> roots) {
        for (Value& root : roots) root = inliner(root);
      });
    }
  }

  const Builder& builder_;
  ir::Program& program_;
  ir::Graph& graph_;
  std::vector<Cluster>& clusters_;
  ir::FieldSet stored_;  // In any case.
  ir::FieldSet overwritten_;
  std::vector<ir::FieldSet> inputs_;
  std::map<int, const Stage*> makers_;
};

}  // namespace

bool recompute_where_cheaper(const Builder& builder, std::vector<Cluster>& clusters, const ir::FieldSet& live) {
  return Recomputation(builder, clusters, live).run();
}

}  // namespace shoal::schedule
