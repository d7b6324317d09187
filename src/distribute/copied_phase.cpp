#include "distribute/copied_phase.hpp"

#include "plan/normalize.hpp"

namespace shoal::distribute {
namespace {

using ir::Interval;
using ir::Statement;
using ir::Value;

/// The range of one coordinate that each rank takes, and the boxes of each array that it then touches.
struct Division {
  struct Footprint {
    Boxes touched, written;
  };

  int variable = 0;
  std::vector<Interval> ranges;
  std::map<int, Footprint> footprints;
};

/// Those that store, swap or call, at any depth.
std::vector<Statement> leaves_of(std::span<const Task> tasks) {
  std::vector<Statement> leaves;
  for (const Task& task : tasks) {
    ir::for_each_statement({task.statement}, [&](const Statement& statement) {
      if (statement.kind != Statement::Kind::repeat) leaves.push_back(statement);
    });
  }
  return leaves;
}

Division divide(ir::Program& program, const std::vector<Statement>& leaves, int variable,
                std::vector<Interval> ranges) {
  Division division{variable, std::move(ranges)};
  for (std::size_t rank = 0; rank < division.ranges.size(); ++rank) {
    std::map<int, std::optional<ir::Box>> touched, written;
    for (const Statement& statement : leaves) {
      if (statement.kind == Statement::Kind::swap) {
        for (const int array : statement.swapped)
          touched[array] = written[array] = plan::extent_of(program.buffer(array));
      }
      ir::Box box = statement.box;
      box[variable] = box[variable] & division.ranges[rank];
      if (!statement.stores() || box[variable].empty()) continue;
      ir::Bounds bounds(program.graph, box);
      for (const Value load : program.graph.loads({{statement.target, statement.value}}))
        include_load(touched[program.graph[load].id()], program, load, bounds);
      include_load(written[program.graph[statement.target].id()], program, statement.target, bounds);
    }
    for (const auto& [array, box] : touched) {
      const Boxes none(division.ranges.size(), nowhere());
      Division::Footprint& footprint =
          division.footprints.try_emplace(array, Division::Footprint{none, none}).first->second;
      footprint.touched[rank] = box.value();
      footprint.written[rank] = written[array].value_or(nowhere());
    }
  }
  return division;
}

/// Whether no rank touches what another writes. A lone statement reads before it writes, so only its writes count.
bool is_independent(const Division& division, bool is_lone_statement) {
  for (const auto& [array, footprint] : division.footprints) {
    const Boxes& used = is_lone_statement ? footprint.written : footprint.touched;
    for (std::size_t writer = 0; writer < used.size(); ++writer) {
      for (std::size_t other = 0; other < used.size() && footprint.written[writer].points() > 0; ++other) {
        if (other != writer && intersection(footprint.written[writer], used[other], max_rank).points() > 0)
          return false;
      }
    }
  }
  return true;
}

/// They follow the shares of an array whose row the coordinate is, so that it need not move; else they are even.
std::vector<Interval> ranges_of(const ir::Program& program, const std::vector<Statement>& leaves, int variable,
                                int ranks) {
  Interval all = ir::nothing;
  for (const Statement& statement : leaves) all = all | statement.box[variable];
  Interval divided = all;
  for (const Statement& statement : leaves) {
    const Value row = program.graph[statement.target].in[0];
    if (program.graph[row].uses != ir::bit(variable) || program.graph.stride(row, variable) != 1) continue;
    divided = plan::extent_of(program.buffer_of(statement.target))[0].shifted(-program.graph.linear(row).constant);
  }
  std::vector<Interval> ranges;
  for (int rank = 0; rank < ranks; ++rank)
    ranges.push_back(share_of(divided.count(), rank, ranks).shifted(divided.first));
  ranges.front().first = std::min(divided.first, all.first);
  ranges.back().last = std::max(divided.last, all.last);
  return ranges;
}

std::optional<Division> find_division(ir::Program& program, std::span<const Task> tasks, int ranks) {
  const std::vector<Statement> leaves = leaves_of(tasks);
  ir::Uses candidates = 0, of_rows = 0, folded = 0;
  for (const Statement& statement : leaves) {
    if (!statement.stores() || program.graph[statement.target].arity == 0) return {};
    const ir::Node& target = program.graph[statement.target];
    of_rows |= program.graph[target.in[0]].uses;
    folded |= statement.folded;
    for (const int variable : ir::variables_in(target.uses & ir::uses_coordinates)) {
      if (!statement.box[variable].is_point()) candidates |= ir::bit(variable);
    }
  }
  for (const ir::Uses preferred : {of_rows, ~of_rows}) {
    for (const int variable : ir::variables_in(candidates & preferred & ~folded)) {
      Division division = divide(program, leaves, variable, ranges_of(program, leaves, variable, ranks));
      if (is_independent(division, tasks.size() == 1 && tasks[0].statement.stores())) return division;
    }
  }
  return {};
}

class CopiedPhase {
 public:
  explicit CopiedPhase(Context& context) : context_(context), program_(context.program), builder_(context) {}

  Phase make(std::span<const Task> tasks) && {
    const std::vector<Statement> leaves = leaves_of(tasks);
    const std::optional<Division> divided = find_division(program_, tasks, context_.ranks.count);
    const std::vector everything(static_cast<std::size_t>(context_.ranks.count), Interval::everything());
    const Division division = divided ? *divided : divide(program_, leaves, 0, everything);
    variable_ = division.variable;
    range_ = division.ranges[static_cast<std::size_t>(context_.ranks.mine)];
    for (const auto& [array, footprint] : division.footprints)
      add_array(array, footprint, divided.has_value(), leaves[0].origin);
    // Opaque work is made for the rows that this rank stores.
    for (const int array : tasks[0].statement.call.buffers)
      locals_[array] = builder_.in_place(array, stored_part(program_.buffer(array).layout, context_.ranks).box[0]);

    std::vector<Statement> statements;
    for (const Task& task : tasks) statements.push_back(task.statement);
    builder_.phase.program.statements = translate(statements);
    return std::move(builder_.phase);
  }

 private:
  void add_array(int array, Division::Footprint footprint, bool is_divided, ir::Origin origin) {
    const Shape& shape = program_.buffer(array).layout.shape;
    bool stays = true;
    for (int rank = 0; rank < context_.ranks.count; ++rank) {
      const auto at = static_cast<std::size_t>(rank);
      const ir::Box owned = owned_by(shape, rank, context_.ranks.count);
      stays = stays && (footprint.touched[at].points() == 0 || owned[0].contains(footprint.touched[at][0]));
      if (!is_divided) footprint.written[at] = intersection(footprint.written[at], owned, shape.rank());
    }
    if (stays) {
      locals_[array] = builder_.in_place(array, owned_by(shape, context_.ranks.mine, context_.ranks.count)[0]);
    } else {
      locals_[array] = builder_.copy(array, footprint.touched, origin);
      builder_.send_back(array, locals_[array], footprint.written);
    }
  }

  std::vector<Statement> translate(const std::vector<Statement>& statements) {
    ir::Graph& graph = builder_.phase.program.graph;
    std::vector<Statement> result;
    for (Statement statement : statements) {
      const Interval mine = statement.box[variable_] & range_;
      statement.box[variable_] = Interval::below(std::max<std::int64_t>(mine.count(), 1));
      statement.body = translate(statement.body);
      if (statement.kind == Statement::Kind::repeat ? statement.body.empty() : mine.empty()) continue;
      for (int& array : statement.call.buffers) array = locals_.at(array).buffer;
      if (statement.kind == Statement::Kind::swap) {
        for (int& array : statement.swapped) array = locals_.at(array).buffer;
      }
      if (statement.stores()) {
        const Value position = graph.affine(graph.variable(variable_), 1, mine.first);
        for (Value* root : {&statement.target, &statement.value}) {
          *root = builder_.translate(*root, variable_, position, [&](Value load, std::span<Value> indices) {
            return builder_.element(locals_.at(program_.graph[load].id()), indices);
          });
        }
      }
      result.push_back(std::move(statement));
    }
    return result;
  }

  Context& context_;
  ir::Program& program_;
  PhaseBuilder builder_;
  int variable_ = 0;
  Interval range_;
  std::map<int, Local> locals_;
};

}  // namespace

Phase make_copied_phase(Context& context, std::span<const Task> tasks) { return CopiedPhase(context).make(tasks); }

bool can_divide(ir::Program& program, std::span<const Task> tasks, int ranks) {
  return find_division(program, tasks, ranks).has_value();
}

}  // namespace shoal::distribute
