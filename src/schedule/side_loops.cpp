#include "schedule/side_loops.hpp"

#include <utility>

#include "schedule/builder.hpp"

namespace shoal::schedule {
namespace {

using ir::Stage;
using ir::Value;

constexpr std::size_t most_stages = 256;
constexpr std::int64_t largest_table = 1 << 24;

/// Numbers the coordinates that move from 0 on, so that stages on as many cells have the same columns.
void close_up_coordinates(ir::Graph& graph, Stage& stage) {
  ir::Graph::Substitution renaming = ir::Graph::no_substitution();
  const ir::Box box = stage.box;
  int next = 0;
  for (int axis = 0; axis < ir::max_coordinates; ++axis) {
    stage.box[axis] = {};
    Value& position = renaming[static_cast<std::size_t>(axis)] = graph.integer(box[axis].first);
    if (box[axis].is_point()) continue;
    stage.box[next] = ir::Interval::below(box[axis].count());
    position = graph.affine(graph.variable(next++), 1, box[axis].first);
  }
  stage.change_roots([&](std::span<Value> roots) { graph.substitute(roots, renaming); });
}

}  // namespace

SideLoops::SideLoops(ir::Program& program, std::vector<Stage> stages, std::vector<ir::Carry> carried, int counter,
                     std::int64_t rows)
    : program_(program),
      stages_(std::move(stages)),
      carried_(std::move(carried)),
      counter_(counter),
      rows_(rows),
      versions_(program, true) {
  if (stages_.size() > most_stages) throw NoTile{"it has too many small statements that are not alike"};
  for (const Stage& stage : stages_) {
    if (!stage.stores()) throw NoTile{describe(program, stage) + " runs in every turn"};
    makers_.emplace(program.target_of(stage), makers_.size());
  }
  for (const ir::Carry& carry : carried_) makers_.emplace(carry.argument, makers_.size());
  std::vector<ir::FieldSet> needs;
  for (std::size_t node = 0; node < makers_.size(); ++node) needs.push_back(needs_of(node));
  for (std::size_t node = 0; node < makers_.size(); ++node) {
    Nodes& found = ancestors_.emplace_back(Nodes{node});
    for (std::vector pending{node}; !pending.empty();) {
      const std::size_t next = pending.back();
      pending.pop_back();
      for (const int field : needs[next]) {
        if (makers_.contains(field) && found.insert(makers_.at(field)).second) pending.push_back(makers_.at(field));
      }
    }
  }
}

ir::FieldSet SideLoops::needs_of(std::size_t node) const {
  return node < stages_.size() ? program_.inputs(stages_[node]) : ir::FieldSet{carried_[node - stages_.size()].next};
}

std::vector<Stage> SideLoops::take(const ir::FieldSet& fields) {
  Nodes wanted;
  for (const int field : fields) {
    if (!makers_.contains(field) || (taken_.contains(makers_.at(field)) && !tables_.contains(field)))
      throw NoTile{program_.field(field).name + " can't be computed ahead of the turns"};
    wanted.insert(ancestors_[makers_.at(field)].begin(), ancestors_[makers_.at(field)].end());
  }
  return take_nodes(wanted, fields);
}

std::vector<Stage> SideLoops::take_rest() {
  Nodes all;
  for (std::size_t node = 0; node < makers_.size(); ++node) all.insert(node);
  return take_nodes(all, {});
}

std::vector<Stage> SideLoops::take_nodes(const Nodes& wanted, const ir::FieldSet& shown) {
  // Nodes of one cycle have the same ancestors, and more of them than any node that they need.
  std::map<std::pair<std::size_t, Nodes>, Nodes> cycles;
  for (const std::size_t node : wanted) {
    if (!taken_.contains(node)) cycles[{ancestors_[node].size(), ancestors_[node]}].insert(node);
  }
  const auto points_of = [&](std::size_t node) {
    return node < stages_.size() ? stages_[node].box.points()
                                 : program_.field(carried_[node - stages_.size()].next).cells();
  };
  std::vector<Nodes> loops;
  for (const auto& [key, cycle] : cycles) {
    const auto is_scalar = [&](std::size_t node) { return points_of(node) == 1; };
    const bool are_scalars =
        !loops.empty() && std::ranges::all_of(loops.back(), is_scalar) && std::ranges::all_of(cycle, is_scalar);
    // A value too large for a table stays in the loop that made it.
    const bool needs_large = !loops.empty() && std::ranges::any_of(cycle, [&](std::size_t node) {
      return std::ranges::any_of(needs_of(node), [&](int field) {
        return makers_.contains(field) && loops.back().contains(makers_.at(field)) &&
               rows_ * program_.field(field).cells() > largest_table;
      });
    });
    if (!are_scalars && !needs_large) loops.emplace_back();
    loops.back().insert(cycle.begin(), cycle.end());
  }
  std::vector<Stage> result;
  for (const Nodes& nodes : loops) {
    taken_.insert(nodes.begin(), nodes.end());
    ir::FieldSet needed = shown;
    for (std::size_t node = 0; node < makers_.size(); ++node) {
      if (!taken_.contains(node)) needed.merge(needs_of(node));
    }
    const Stage loop = make_loop(nodes, needed);
    std::ranges::move(versions_.convert({&loop, 1}), std::back_inserter(result));
  }
  return result;
}

Stage SideLoops::row_of_table(int field, int holder) {
  const ir::Field value = program_.field(field);
  if (value.rank() == max_rank || rows_ * value.cells() > largest_table)
    throw NoTile{value.name + " changes in every turn, and is not on the grid"};
  Shape shape{rows_};
  std::vector<Value> indices{program_.graph.variable(ir::turn_in_pass)};
  for (const std::int64_t length : value.layout.shape) {
    indices.push_back(program_.graph.variable(shape.rank() - 1));
    shape.push_back(length);
  }
  tables_[field] = program_.add_temporary(ir::Layout::dense(value.layout.type, shape), "each_" + value.name);
  return {.box = value.extent(),
          .target = program_.graph.load(tables_[field], value.layout.type, indices),
          .value = program_.own_cell(holder)};
}

void SideLoops::read_tables(Stage& stage, Value row) {
  ir::Graph& graph = program_.graph;
  if (tables_.contains(stage.base)) throw NoTile{describe(program_, stage) + " starts from what another loop makes"};
  stage.change_roots([&](std::span<Value> roots) {
    graph.rewrite(roots, [&](Value old, Value rebuilt) {
      const ir::Node& load = graph[rebuilt];
      if (graph[old].op != ir::Op::load || !tables_.contains(load.id())) return rebuilt;
      std::vector<Value> indices{row};
      indices.insert(indices.end(), load.operands().begin(), load.operands().end());
      return graph.load(table_of(load.id()), load.type, indices);
    });
  });
}

/// It is stated in place, so that it becomes a scan if it can.
Stage SideLoops::make_loop(const Nodes& nodes, const ir::FieldSet& shown) {
  ir::Graph& graph = program_.graph;
  const Value turn = graph.variable(ir::turn_in_pass);
  std::vector<Stage> stages, ends;
  std::vector<ir::Carry> carries;
  for (const std::size_t node : nodes) {
    if (node < stages_.size()) stages.push_back(stages_[node]);
    if (node >= stages_.size()) carries.push_back(carried_[node - stages_.size()]);
  }
  for (const ir::Carry& carry : carries)
    ends.push_back(program_.copy(program_.add_version(carry.argument), carry.next));
  for (std::vector<Stage>* list : {&stages, &ends}) {
    for (Stage& stage : *list) read_tables(stage, turn);
  }

  Stage loop{.kind = Stage::Kind::repeat, .counter = ir::turn_in_pass};
  std::map<int, int> holders;
  const auto holder_of = [&](int field) { return holders.contains(field) ? holders.at(field) : field; };
  const auto show = [&](int field) {
    if (shown.contains(field)) loop.body.push_back(row_of_table(field, holder_of(field)));
  };
  for (const ir::Carry& carry : carries) {
    versions_.set_current(holders[carry.argument] = states_[carry.argument] = program_.add_version(carry.argument),
                          carry.argument);
    show(carry.argument);
  }
  for (auto stage = stages.begin(); stage != stages.end(); ++stage) {
    const int field = program_.target_of(*stage), base = std::exchange(stage->base, ir::no_field);
    const auto needs_base = [&](const Stage& later) { return program_.inputs(later).contains(base); };
    const bool is_in_place = holders.contains(base) && std::none_of(stage + 1, stages.end(), needs_base) &&
                             std::ranges::none_of(ends, needs_base);
    holders[field] = is_in_place ? holders.at(base) : program_.add_version(field);
    if (base != ir::no_field && !is_in_place) loop.body.push_back(program_.copy(holders[field], holder_of(base)));
    program_.rename(loop.body.emplace_back(*stage), holder_of);
    show(field);
  }
  // All carries change at once.
  std::vector<Stage> moves;
  for (std::size_t at = 0; at < carries.size(); ++at) {
    const int state = states_.at(carries[at].argument);
    if (holder_of(carries[at].next) == state) continue;
    moves.push_back(program_.copy(state, program_.target_of(ends[at])));
    program_.rename(loop.body.emplace_back(ends[at]), holder_of);
  }
  std::ranges::move(moves, std::back_inserter(loop.body));

  const Value now = graph.apply(ir::Op::add, {graph.variable(ir::pass_variable), turn});
  loop.box[ir::turn_in_pass] = ir::Interval::below(rows_);
  for (Stage& stage : loop.body) {
    if (stage.kind == Stage::Kind::assign) close_up_coordinates(graph, stage);
    stage.target = graph.substitute(stage.target, counter_, now);
    stage.value = graph.substitute(stage.value, counter_, now);
    stage.box[ir::turn_in_pass] = loop.box[ir::turn_in_pass];
  }
  return loop;
}

int SideLoops::yield_of(const ir::Carry& carry) const {
  return states_.contains(carry.argument) ? versions_.current(states_.at(carry.argument)) : carry.next;
}

}  // namespace shoal::schedule
