#include "plan/fuse.hpp"

#include <ranges>
#include <set>

#include "plan/flatten.hpp"
#include "plan/normalize.hpp"

namespace shoal::plan {
namespace {

using ir::Statement;
using ir::Value;

// These bound the time that a kernel takes to compile, and its arguments.
constexpr std::size_t most_statements = 32;
constexpr std::size_t most_buffers = 36;

void collect_swapped(const std::vector<Action>& actions, std::set<int>& buffers) {
  for (const Action& action : actions) {
    if (action.kind == Action::Kind::swap) buffers.insert(action.swapped.begin(), action.swapped.end());
    collect_swapped(action.body, buffers);
  }
}

}  // namespace

void Fuser::add(const Statement& statement) {
  if (statement.kind == Statement::Kind::swap) return swaps_.push_back(statement.swapped);
  if (const Statement renamed = before_swaps(statement); !group_.empty() && accepts(renamed))
    return group_.push_back(renamed);
  flush();
  group_.push_back(statement);
}

Statement Fuser::before_swaps(Statement statement) {
  if (swaps_.empty()) return statement;
  ir::Graph& graph = builder_.graph();
  const auto unswapped = [&](Value old, Value rebuilt) {
    if (graph[old].op != ir::Op::load) return rebuilt;
    ir::Node load = graph[rebuilt];
    for (const auto [a, b] : swaps_ | std::views::reverse) load.a = load.a == a ? b : load.a == b ? a : load.a;
    return graph.make(load);
  };
  statement.change_roots([&](std::span<Value> roots) { graph.rewrite(roots, unswapped); });
  return statement;
}

bool Fuser::accepts(const Statement& statement) {
  ir::Program& program = builder_.program();
  const ir::Graph& graph = program.graph;
  if (group_.size() >= most_statements || graph[statement.target].arity != graph[group_[0].target].arity) return false;

  // A kernel visits the hull of its boxes, which should hold little else.
  constexpr double most_hull_per_point = 1.5, free_points = 4096;
  double hull = 1;
  for (int axis = 0; axis < ir::max_coordinates; ++axis) {
    ir::Interval range = statement.box[axis];
    for (const Statement& member : group_) range = range | member.box[axis];
    hull *= static_cast<double>(range.count());
  }
  std::vector<Value> roots{statement.target, statement.value};
  auto points = static_cast<double>(statement.box.points());
  for (const Statement& member : group_) {
    roots.insert(roots.end(), {member.target, member.value});
    points += static_cast<double>(member.box.points());
  }
  std::set<int> buffers;
  for (const Value load : graph.loads(roots)) buffers.insert(graph[load].id());
  return hull <= most_hull_per_point * points + free_points && buffers.size() <= most_buffers &&
         std::ranges::all_of(group_,
                             [&](const Statement& member) { return meet_only_pointwise(program, member, statement); });
}

std::vector<Statement> Fuser::take_producers(const Statement& reduction) {
  // Only a least or greatest value is the same however its lanes fall. A larger kernel needs the tiles of a map.
  constexpr std::size_t most_values = 128;
  constexpr std::int64_t fewest_points = 4096;
  ir::Program& program = builder_.program();
  if (group_.empty() || !swaps_.empty() || reduction.combine == ir::Op::add || reduction.box.points() < fewest_points ||
      (program.graph[reduction.target].uses & ir::uses_coordinates) != 0) {
    return {};
  }
  std::vector<Statement> producers, rest;
  std::vector<Part> parts;
  for (const Statement& member : group_) {
    // An array on the faces of cells has one plane more.
    Statement& producer = producers.emplace_back(member);
    producer.box[0].last = std::min(member.box[0].last, reduction.box[0].last);
    if (producer.box != reduction.box || !writes_own_cell(program.graph, member) ||
        !meet_only_pointwise(program, member, reduction)) {
      return {};
    }
    add_statement(program, parts, producer, true);
    if (producer.box != member.box) rest.emplace_back(member).box[0].first = producer.box[0].end();
  }
  if (parts.size() > 1 || program.graph.walk(parts[0].roots()).size() > most_values) return {};
  group_ = std::move(rest);
  return producers;
}

void Fuser::flush() {
  if (!group_.empty()) {
    LoopKernel kernel;
    for (const Statement& statement : group_) add_statement(builder_.program(), kernel.parts, statement, true);
    flatten(builder_.program(), kernel);
    actions_.push_back(builder_.launch_loops("map", std::move(kernel), group_));
  }
  for (const auto& swapped : swaps_) actions_.push_back({.kind = Action::Kind::swap, .swapped = swapped});
  group_.clear();
  swaps_.clear();
}

void remove_dead_stores(Plan& plan) {
  const ir::Graph& graph = plan.program.graph;
  std::set<int> needed;
  collect_swapped(plan.step, needed);
  for (const Kernel& kernel : plan.kernels)
    std::ranges::copy(buffers_read(graph, kernel), std::inserter(needed, needed.end()));
  for (Kernel& kernel : plan.kernels) {
    auto* loops = std::get_if<LoopKernel>(&kernel.body);
    if (loops == nullptr || loops->fold) continue;
    for (Part& part : loops->parts) {
      std::erase_if(part.stores, [&](const Store& store) {
        return plan.program.buffer_of(store.element).temporary && !needed.contains(graph[store.element].id());
      });
    }
  }
}

}  // namespace shoal::plan
