#include "schedule/cluster.hpp"

#include <fmt/core.h>

#include <numeric>
#include <ranges>

#include "ir/dependence.hpp"
#include "ir/taps.hpp"
#include "schedule/frames.hpp"
#include "schedule/loops/reduce.hpp"
#include "schedule/recompute.hpp"

namespace shoal::schedule {
namespace {

using ir::Reach;
using ir::Stage;
using ir::Value;

// These bound the time that a kernel takes to plan and to compile, and its arguments.
constexpr std::size_t most_stages = 128, most_fields = 144, most_values = 8000;
/// On a grid this small a launch costs more than the memory, so stages join that share nothing.
constexpr std::int64_t launch_bound_cells = 1 << 18;
/// How far back a stage looks for a cluster that reads what it does.
constexpr std::size_t most_looked_at = 24;

bool are_alike(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](std::int64_t one, std::int64_t other) {
    const auto [shorter, longer] = std::minmax(one, other);
    return longer - shorter <= std::min<std::int64_t>(2 * ir::longest_offset, shorter / 2 + 2);
  });
}

class Clustering {
 public:
  Clustering(const Builder& builder, std::vector<Stage> stages)
      : builder_(builder), program_(builder.program), taps_(program_), stages_(std::move(stages)) {
    for (std::size_t at = 0; at < stages_.size(); ++at) add(at);
  }

  std::vector<Cluster> in_order() && {
    std::vector<std::size_t> roots;
    for (std::size_t at = 0; at < nodes_.size(); ++at) {
      if (!nodes_[at].members.empty()) roots.push_back(at);
    }
    std::ranges::sort(roots, {}, [&](std::size_t root) { return *nodes_[root].members.rbegin(); });
    std::vector<Cluster> clusters;
    std::set<std::size_t> done;
    const auto visit = [&](const auto& self, std::size_t node) -> void {
      if (!done.insert(node).second) return;
      for (const std::size_t earlier : nodes_[node].after | std::views::keys) self(self, earlier);
      clusters.push_back(by_levels(nodes_[node]));
    };
    for (const std::size_t root : roots) visit(visit, root);
    return clusters;
  }

 private:
  /// A cluster in the making. It has the number of one of its stages.
  struct Node {
    std::set<std::size_t> members;
    std::map<std::size_t, bool> after;  ///< The nodes that it must not precede, and whether it may join them.
    std::optional<Shape> grid;
    ir::FieldSet fields;
    ir::FieldSet arrays;  ///< The same, with a component counted as its array.
    std::size_t values = 0;
    std::string why_it_ends;
  };

  [[nodiscard]] std::optional<Shape> grid_of(const Stage& stage) const {
    if (!is_on_grid(builder_, stage)) return {};
    if (stage.kind == Stage::Kind::assign)
      return frame_of(program_, stage).value_or(program_.field_of(stage.target).layout.shape);
    Shape shape;
    for (const int axis : ir::variables_in(stage.folded)) shape.push_back(stage.box[axis].end());
    return shape;
  }

  Reach reach_of(const Stage& reader, int field) {
    Reach furthest = Reach::own_cell;
    for (const Value load : program_.reads(reader)) {
      if (program_.graph[load].id() == field)
        furthest = std::max(furthest, taps_.reach(load, reader.box, grid_of(reader).value().rank()));
    }
    return furthest;
  }

  /// Why a stage can't share a kernel with an earlier one whose result it reads; empty if it can.
  std::string obstacle(std::size_t earlier, std::size_t later) {
    const Stage &first = stages_[earlier], &second = stages_[later];
    const auto name = [&](const Stage& stage) { return describe(program_, stage); };
    const std::optional<Shape> grid = grid_of(first), other = grid_of(second);
    if (first.kind == Stage::Kind::reduce)
      return fmt::format("{} waits for {}, which needs every cell", name(second), name(first));
    if (!grid || !other) return why_it_stands_alone(program_, grid ? second : first);
    if (frame_of(program_, first)) return fmt::format("{} needs all the frames of {}", name(second), name(first));
    if (!are_alike(*grid, *other)) return name(second) + " is on another grid";
    if (reach_of(second, program_.target_of(first)) != Reach::anywhere) return {};
    return fmt::format("{} reads {} more than {} cells away, or at a distance that varies", name(second),
                       program_.field_of(first.target).name, ir::longest_offset);
  }

  void add(std::size_t at) {
    const Stage& stage = stages_[at];
    const ir::FieldSet inputs = program_.inputs(stage);
    Node& node =
        nodes_.emplace_back(Node{.members = {at}, .grid = grid_of(stage), .fields = program_.named({&stage, 1})});
    node_of_.push_back(at);
    if (node.grid) node.values = program_.graph.walk({&stage.value, 1}).size();
    for (const int field : node.fields) {
      const ir::Field& named = program_.field(field);
      if (named.cells() > 1) node.arrays.insert(named.component_of != ir::no_field ? named.component_of : field);
    }
    const auto follow = [&](std::size_t earlier, bool may_join) {
      node.after.try_emplace(node_of_[earlier], true).first->second &= may_join;
    };
    for (const int field : inputs) {
      if (!makers_.contains(field)) continue;
      const std::string why = obstacle(makers_.at(field), at);
      follow(makers_.at(field), why.empty());
      if (std::string& reason = nodes_[node_of_[makers_.at(field)]].why_it_ends; reason.empty()) reason = why;
    }
    // What a stage overwrites in place must have been read by then, or it would have to be copied.
    std::vector<int> overwritten{stage.base};
    for (const ir::Carry& carry : stage.carried) overwritten.push_back(carry.initial);
    for (const int field : overwritten) {
      for (const std::size_t reader : readers_[field]) follow(reader, !frame_of(program_, stage));
    }
    for (const int field : inputs) readers_[field].push_back(at);
    for (const int field : program_.outputs(stage)) makers_[field] = at;
    if (node.grid) join_others(at);
  }

  void join_others(std::size_t at) {
    for (const auto& [earlier, may_join] : std::map(nodes_[at].after) | std::views::reverse) try_to_join(at, earlier);
    std::size_t looked_at = 0;
    for (std::size_t other = at; other-- > 0 && looked_at < most_looked_at;) {
      if (nodes_[other].members.empty() || !nodes_[other].grid) continue;
      ++looked_at;
      const auto is_shared = [&](int array) { return nodes_[other].arrays.contains(array); };
      if (nodes_[at].grid->count() <= launch_bound_cells || std::ranges::any_of(nodes_[at].arrays, is_shared))
        try_to_join(at, other);
    }
  }

  /// Whether `later` must wait for `earlier` in a way that one kernel can't: directly, or through a third.
  [[nodiscard]] bool is_held_apart(std::size_t earlier, std::size_t later) const {
    std::vector<std::size_t> pending;
    for (const auto& [node, may_join] : nodes_[later].after) {
      if (node == earlier && !may_join) return true;
      if (node != earlier) pending.push_back(node);
    }
    for (std::set<std::size_t> seen; !pending.empty();) {
      const std::size_t node = pending.back();
      pending.pop_back();
      if (node == earlier) return true;
      if (seen.insert(node).second)
        std::ranges::copy(nodes_[node].after | std::views::keys, std::back_inserter(pending));
    }
    return false;
  }

  void try_to_join(std::size_t at, std::size_t other) {
    Node &node = nodes_[at], &joining = nodes_[other];
    if (joining.members.empty() || !joining.grid || !are_alike(*node.grid, *joining.grid) || is_held_apart(other, at) ||
        is_held_apart(at, other)) {
      return;
    }
    ir::FieldSet fields = node.fields;
    fields.insert(joining.fields.begin(), joining.fields.end());
    if (node.members.size() + joining.members.size() > most_stages || fields.size() > most_fields ||
        node.values + joining.values > most_values) {
      joining.why_it_ends = "the group is as large as one kernel may be";
      return;
    }
    for (const std::size_t member : joining.members) node_of_[member] = at;
    node.fields = std::move(fields);
    node.members.merge(joining.members);
    node.arrays.merge(joining.arrays);
    node.values += joining.values;
    if (node.why_it_ends.empty()) node.why_it_ends = joining.why_it_ends;
    for (const auto& [earlier, may_join] : joining.after)
      node.after.try_emplace(earlier, true).first->second &= may_join;
    joining = {};
    for (Node& each : nodes_) {
      if (const auto edge = each.after.extract(other)) each.after.try_emplace(at, true).first->second &= edge.mapped();
    }
    node.after.erase(at);
  }

  /// The level that a load asks of its reader. It passes through the versions whose cells it does not touch.
  int level_for(const Stage& reader, Value load, const std::map<std::size_t, int>& levels) {
    const ir::Node node = program_.graph[load];
    if (taps_.reach(load, reader.box, node.arity) == Reach::own_cell) return 0;
    for (int field = node.id(); makers_.contains(field) && levels.contains(makers_.at(field));) {
      const Stage& maker = stages_[makers_.at(field)];
      const Value there = program_.graph.load(field, node.type, node.operands());
      if (ir::may_overlap(program_, {maker.target, maker.box}, {there, reader.box}, 0))
        return levels.at(makers_.at(field)) + 1;
      field = maker.base;
    }
    return 0;
  }

  Cluster by_levels(const Node& node) {
    std::map<std::size_t, int> levels;
    for (const std::size_t member : node.members) {
      const Stage& stage = stages_[member];
      int level = 0;
      const auto not_below = [&](std::size_t other) {
        level = std::max(level, levels.contains(other) ? levels.at(other) : 0);
      };
      for (const int field : program_.inputs(stage)) {
        if (makers_.contains(field)) not_below(makers_.at(field));
      }
      std::ranges::for_each(readers_[stage.base], not_below);
      for (const Value load : levels.empty() ? std::vector<Value>() : program_.reads(stage))
        level = std::max(level, level_for(stage, load, levels));
      levels[member] = level;
    }
    std::vector<std::size_t> order(node.members.begin(), node.members.end());
    std::ranges::stable_sort(order, {}, [&](std::size_t member) { return levels.at(member); });

    Cluster cluster{.why_it_ends = node.why_it_ends};
    for (std::size_t at = 0; at < order.size(); ++at) {
      const Stage& stage = stages_[order[at]];
      if (at == 0 || levels.at(order[at]) != levels.at(order[at - 1]) || !always_fuse(cluster.stages.back(), stage))
        cluster.cuts.push_back(at);
      cluster.stages.push_back(stage);
    }
    cluster.cuts.push_back(order.size());
    return cluster;
  }

  /// Of two stages of one level.
  bool always_fuse(const Stage& first, const Stage& second) {
    if (first.kind != Stage::Kind::assign || second.kind != Stage::Kind::assign) return false;
    if (!is_thin(program_, first) && !is_thin(program_, second)) return true;
    const auto reads_neighbours = [&](const Stage& stage) { return reach_of(stage, stage.base) != Reach::own_cell; };
    return first.box == second.box && !reads_neighbours(first) && !reads_neighbours(second);
  }

  const Builder& builder_;
  ir::Program& program_;
  ir::Taps taps_;
  std::vector<Stage> stages_;
  std::deque<Node> nodes_;
  std::vector<std::size_t> node_of_;
  std::map<int, std::size_t> makers_;
  std::map<int, std::vector<std::size_t>> readers_;
};

}  // namespace

bool is_on_grid(const Builder& builder, const Stage& stage) {
  if (stage.kind == Stage::Kind::reduce) return can_be_fed(builder, stage);
  return builder.program.writes_own_cell(stage) || frame_of(builder.program, stage);
}

bool is_thin(const ir::Program& program, const Stage& stage) {
  if (stage.kind != Stage::Kind::assign) return false;
  return 2 * stage.box.points() <
         frame_of(program, stage).value_or(program.field_of(stage.target).layout.shape).count();
}

std::vector<Cluster> make_clusters(const Builder& builder, std::vector<Stage> stages, const ir::FieldSet& live) {
  for (Stage& stage : stages) stage = as_frame_store(builder.program, std::move(stage));
  std::vector<Cluster> clusters = Clustering(builder, std::move(stages)).in_order();
  if (!recompute_where_cheaper(builder, clusters, live)) return clusters;
  stages.clear();
  for (Cluster& cluster : clusters) std::ranges::move(cluster.stages, std::back_inserter(stages));
  ir::FieldSet needed = live;
  return Clustering(builder, builder.program.slice(stages, needed)).in_order();
}

}  // namespace shoal::schedule
