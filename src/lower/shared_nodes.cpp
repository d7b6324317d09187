#include "lower/shared_nodes.hpp"

#include <ranges>
#include <set>
#include <unordered_map>

namespace shoal::detail {
namespace {

using Offset = std::array<std::int64_t, max_rank>;

// Below these, writing it all out compiles quickly, and leaves the planner the most freedom.
constexpr std::size_t tolerable_operations = 600;
constexpr std::size_t tolerable_growth = 3;

Offset broadcast_offset(const Offset& offset, const Shape& from, const Shape& to) {
  Offset result{};
  for (std::size_t axis = 0; axis < to.size(); ++axis) {
    if (axis + from.size() >= to.size() && from[axis + from.size() - to.size()] == to[axis])
      result[axis] = offset[axis + from.size() - to.size()];
  }
  return result;
}

class StageFinder {
 public:
  explicit StageFinder(bool contract) : contract_(contract) {}

  void add_root(const Node& root, std::size_t position) {
    roots_.push_back(&root);
    for (std::vector<std::pair<const Node*, bool>> pending{{&root, false}}; !pending.empty();) {
      const auto [node, has_operands] = pending.back();
      pending.pop_back();
      if (has_operands) {
        finish(*node, position);
      } else if (facts_.try_emplace(node).second) {
        pending.emplace_back(node, true);
        if (node->kind == Node::Kind::reduce && node->operands[0]->shape.count() > 0) {
          roots_.push_back(node->operands[0].get());
          pending.emplace_back(node->operands[0].get(), false);
        }
        for_each_read(*node, {}, [&](const Node& operand, const Offset&) { pending.emplace_back(&operand, false); });
      }
    }
  }

  std::vector<SharedNode> stages() {
    const auto operations = static_cast<std::size_t>(
        std::ranges::count(order_, Node::Kind::apply, [](const SharedNode& stage) { return stage.node->kind; }));
    if (spread(false, std::max(tolerable_operations, tolerable_growth * operations))) return {};
    spread(true, std::numeric_limits<std::size_t>::max());
    std::erase_if(order_, [&](const SharedNode& stage) { return !facts_.at(stage.node).is_stage; });
    return order_;
  }

 private:
  struct Facts {
    std::set<std::pair<const Node*, Offset>> uses;  ///< By which stage or statement, and where.
    int depth = 0;                                  ///< Of its operations, one upon another.
    bool gathers = false;                           ///< An element that nobody asks for might have a bad index.
    bool is_stage = false;
  };

  /// Calls `visit` with each node that an element of `node` is made from, and where that is read.
  template <class Visit>
  void for_each_read(const Node& node, Offset offset, Visit visit) const {
    const auto axis = static_cast<std::size_t>(node.axis);
    const auto alongside = [&](const NodePtr& operand) {
      if (operand) visit(*operand, broadcast_offset(offset, node.shape, operand->shape));
    };
    switch (node.kind) {
      case Node::Kind::select: {
        Offset inner{};
        for (std::size_t at = 0; at < node.operands[0]->shape.size(); ++at) {
          const Pick& pick = as_select(node).selection.picks[at];
          inner[at] = pick.start + (pick.axis >= 0 ? pick.step * offset[static_cast<std::size_t>(pick.axis)] : 0);
        }
        return visit(*node.operands[0], inner);
      }
      case Node::Kind::shift: offset[axis] += node.distance; [[fallthrough]];
      case Node::Kind::reshape:
      case Node::Kind::boundary: return visit(*node.operands[0], offset);
      case Node::Kind::concatenate:
        visit(*node.operands[0], offset);
        offset[axis] -= node.operands[0]->shape[axis];
        return visit(*node.operands[1], offset);
      case Node::Kind::apply:
        if (node.fused_operand >= 0 && contract_) {
          // The product is never a value of its own, so it can't be a stage.
          const auto product = static_cast<std::size_t>(node.fused_operand);
          std::ranges::for_each(node.operands[product]->operands, alongside);
          return alongside(node.operands[1 - product]);
        }
        std::ranges::for_each(node.operands, alongside);
        return;
      default: return;
    }
  }

  void finish(const Node& node, std::size_t position) {
    Facts& facts = facts_.at(&node);
    facts.gathers = node.selects() && node.shape.count() > 1 &&
                    std::ranges::any_of(as_select(node).selection.picks,
                                        [](const Pick& pick) { return pick.subscript != nullptr; });
    for_each_read(node, {}, [&](const Node& operand, const Offset&) {
      facts.gathers = facts.gathers || facts_.at(&operand).gathers;
      if (2 * operand.shape.count() >= node.shape.count())
        facts.depth = std::max(facts.depth, facts_.at(&operand).depth);
    });
    facts.depth += node.kind == Node::Kind::apply ? 1 : 0;
    order_.push_back({&node, position});
  }

  [[nodiscard]] bool is_worth_a_stage(const Node& node, const Facts& facts) const {
    const auto is_comparable = [&](const Node* root) {
      const std::int64_t other = root->shape.count();
      return root->shape.size() == node.shape.size() && 4 * node.shape.count() >= other &&
             node.shape.count() <= 4 * other;
    };
    return node.kind == Node::Kind::apply && facts.uses.size() > 1 && facts.depth > 1 && !facts.gathers && !node.weak &&
           node.open_axes == 0 && node.shape.count() > 1 && std::ranges::any_of(roots_, is_comparable);
  }

  /// Finds the offsets at which each node is read. Gives up, and returns false, past `most` operations.
  bool spread(bool makes_stages, std::size_t most) {
    for (Facts& facts : facts_ | std::views::values) facts.uses.clear();
    for (const Node* root : roots_) facts_.at(root).uses.insert({makes_stages ? root : nullptr, {}});
    std::size_t operations = 0;
    for (const SharedNode& stage : order_ | std::views::reverse) {
      Facts& facts = facts_.at(stage.node);
      facts.is_stage = makes_stages && is_worth_a_stage(*stage.node, facts);
      if (facts.is_stage) facts.uses = {{stage.node, {}}};
      if (stage.node->kind == Node::Kind::apply && (operations += facts.uses.size()) > most) return false;
      for (const auto& use : facts.uses) {
        for_each_read(*stage.node, use.second, [&](const Node& operand, const Offset& there) {
          facts_.at(&operand).uses.insert({use.first, there});
        });
      }
    }
    return true;
  }

  bool contract_;
  std::vector<const Node*> roots_;
  std::vector<SharedNode> order_;  // Every node, after its operands.
  std::unordered_map<const Node*, Facts> facts_;
};

}  // namespace

std::vector<SharedNode> choose_shared_nodes(std::span<const Event> events, std::span<const std::size_t> positions,
                                            bool contract) {
  StageFinder finder(contract);
  for (const std::size_t position : positions) finder.add_root(*events[position].value, position);
  return finder.stages();
}

}  // namespace shoal::detail
