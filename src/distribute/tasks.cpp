#include "distribute/tasks.hpp"

#include <ranges>

#include "distribute/halos.hpp"
#include "plan/normalize.hpp"

namespace shoal::distribute {
namespace {

using ir::Interval;
using ir::Op;
using ir::Statement;
using ir::Value;

/// Arrays whose lengths differ by no more are staggered on one grid, and their shares all but coincide.
constexpr std::int64_t most_stagger = 2;
/// A large array is no log if its rows have more elements than this.
constexpr std::int64_t longest_record = 1 << 16;

class Classifier {
 public:
  Classifier(ir::Program& program, int ranks)
      : program_(program), graph_(program.graph), ranks_(ranks), is_written_(program.written()) {}

  std::vector<Task> run() && {
    find_logs();
    for (Statement statement : std::vector(program_.statements)) {
      if (statement.kind == Statement::Kind::assign) plan::normalize(program_, statement);
      if (statement.kind == Statement::Kind::reduce) add_fold(statement);
      tasks_.push_back(classify(statement));
    }
    return std::move(tasks_);
  }

 private:
  [[nodiscard]] const Shape& shape(Value load) const { return program_.buffer_of(load).layout.shape; }
  [[nodiscard]] Value row_of(Value load) const { return graph_[load].in[0]; }

  /// Those of arrays with axes, the largest first.
  [[nodiscard]] std::vector<Value> loads_of(const Statement& statement) const {
    std::vector<Value> loads = program_.reads(statement);
    std::erase_if(loads, [&](Value load) { return graph_[load].arity == 0; });
    std::ranges::stable_sort(loads, std::greater(), [&](Value load) { return shape(load).count(); });
    return loads;
  }

  /// The coordinate that an index depends on, if there is one and nothing else.
  [[nodiscard]] std::optional<int> coordinate_of(Value index) const {
    const ir::Uses uses = graph_[index].uses;
    if (!std::has_single_bit(uses) || (uses & ir::uses_coordinates) == 0) return {};
    return std::countr_zero(uses);
  }

  /// A log is an array that is never read, and is written at the step's row or from cells that data picks.
  void find_logs() {
    std::set<int> barred;
    ir::for_each_statement(program_.statements, [&](const Statement& statement) {
      barred.insert(statement.call.buffers.begin(), statement.call.buffers.end());
      if (statement.kind == Statement::Kind::swap) barred.insert(statement.swapped.begin(), statement.swapped.end());
      for (const Statement& inner : statement.body) {
        if (inner.stores()) barred.insert(graph_[inner.target].id());
      }
      if (!statement.stores() || graph_[statement.target].arity == 0) return;
      const int target = graph_[statement.target].id();
      const std::int64_t size = shape(statement.target).count();
      const bool holds_fields = size > most_copied_elements && size > longest_record * shape(statement.target)[0];
      if (statement.combine || holds_fields) barred.insert(target);
      if ((graph_[row_of(statement.target)].uses & ir::bit(ir::step_variable)) != 0) logs_.insert(target);
      for (const Value load : loads_of(statement)) {
        if ((graph_[row_of(load)].uses & ir::uses_memory) != 0 && shape(load).count() > size &&
            size <= most_copied_elements)
          logs_.insert(target);
      }
    });
    ir::for_each_statement(program_.statements, [&](const Statement& statement) {
      if (!statement.stores()) return;
      for (const Value load : program_.reads(statement)) barred.insert(graph_[load].id());
    });
    std::erase_if(logs_, [&](int buffer) { return barred.contains(buffer) || program_.buffer(buffer).temporary; });
  }

  Task classify(const Statement& statement) {
    Task task{.statement = statement};
    if (statement.kind == Statement::Kind::swap) {
      const Shape& swapped = program_.buffer(statement.swapped[0]).layout.shape;
      task.kind = Task::Kind::swap;
      task.rows = swapped.rank() > 0 ? swapped[0] : 0;
    } else if (!statement.stores()) {
      return task;
    } else if (graph_[statement.target].arity == 0) {
      task.kind = Task::Kind::scalar;
      task.far = loads_of(statement);
    } else if (logs_.contains(graph_[statement.target].id())) {
      make_record(task);
    } else if (const Value row = row_of(statement.target);
               coordinate_of(row) && graph_.stride(row, *coordinate_of(row)) == 1) {
      task.kind = Task::Kind::rows;
      task.rows = shape(statement.target)[0];
      align(task, row);
      sort_loads(task);
    }
    return task;
  }

  /// Where a reduction folds the rows of its largest array, adds the task that folds each rank's own. What is then
  /// left to `reduction` is to combine their results.
  void add_fold(Statement& reduction) {
    const std::vector<Value> loads = loads_of(reduction);
    const auto along_rows = std::ranges::find_if(loads, [&](Value load) {
      return 2 * shape(load).count() >= shape(loads[0]).count() && coordinate_of(row_of(load)) &&
             (graph_[row_of(load)].uses & reduction.folded) != 0;
    });
    if (along_rows == loads.end()) return;
    Task task{.kind = Task::Kind::fold, .statement = reduction, .rows = shape(*along_rows)[0]};
    align(task, row_of(*along_rows));
    sort_loads(task);

    std::vector<int> axes = ir::variables_in(ir::uses_coordinates & ~reduction.folded);
    axes.insert(axes.begin(), task.variable);
    for (const int axis : ir::variables_in(reduction.folded)) reduction.box[axis] = {};
    reduction.box[task.variable] = Interval::below(ranks_);
    reduction.value = program_.temporary_over(reduction.box, axes, graph_[reduction.value].type, "share");
    task.statement.target = reduction.value;
    task.statement.divisor = 1;
    tasks_.push_back(std::move(task));
  }

  void make_record(Task& task) {
    const Statement& statement = task.statement;
    task.kind = Task::Kind::record;
    task.far = loads_of(statement);
    const auto probe = std::ranges::find_if(task.far, [&](Value load) {
      return is_written(load) || shape(load).count() > shape(statement.target).count();
    });
    if (probe == task.far.end()) return;
    const Value row = row_of(*probe);
    const std::int64_t rows = shape(*probe)[0];

    // Every rank works out the indices, so what they are made from can't be left to one.
    std::vector<Value> indices;
    for (const Value value : graph_.walk({{statement.target, statement.value}})) {
      const ir::Node& node = graph_[value];
      if (node.op == Op::load || node.op == Op::checked)
        indices.insert(indices.end(), node.operands().begin(), node.operands().end());
    }
    const std::vector<Value> in_indices = graph_.loads(indices);
    std::erase_if(task.far, [&](Value load) {
      if (row_of(load) != row || std::abs(shape(load)[0] - rows) > most_stagger ||
          std::ranges::count(in_indices, load) > 0)
        return false;
      task.near[load] = {};
      task.rows = rows;
      task.probed_row = row;
      return true;
    });
  }

  [[nodiscard]] bool is_written(Value load) const {
    const auto buffer = static_cast<std::size_t>(graph_[load].id());
    return buffer >= is_written_.size() || is_written_[buffer];
  }

  /// Shifts the coordinate that `row` depends on, so that in the middle of its range it is that row.
  void align(Task& task, Value row) {
    Statement& statement = task.statement;
    const int variable = task.variable = coordinate_of(row).value();
    const std::int64_t middle = statement.box[variable].middle();
    const std::int64_t shift =
        graph_.as_integer(graph_.substitute(row, variable, graph_.integer(middle))).value_or(middle) - middle;
    const Value before = graph_.affine(graph_.variable(variable), 1, -shift);
    statement.target = graph_.substitute(statement.target, variable, before);
    statement.value = graph_.substitute(statement.value, variable, before);
    statement.box[variable] = statement.box[variable].shifted(shift);
  }

  /// Halos serve all the loads that they can, or failing that only those that need no halo.
  void sort_loads(Task& task) {
    for (const Value value : graph_.walk({{task.statement.target, task.statement.value}})) {
      const ir::Node& node = graph_[value];
      task.checks_rows |= node.op == Op::checked && (node.uses & (ir::bit(task.variable) | ir::uses_memory)) != 0;
    }
    const std::unordered_map<Value, Interval> used = rows_of_use(task);
    for (const auto [reach, stagger] : {std::array<std::int64_t, 2>{plan::longest_offset, most_stagger},
                                        {plan::longest_offset, 0},
                                        {most_stagger, 0},
                                        {0, 0},
                                        {0, -1}}) {
      task.near.clear();
      task.far.clear();
      task.wraps = false;
      for (const Value load : loads_of(task.statement)) {
        if (std::abs(shape(load)[0] - task.rows) > stagger || !add_near(task, load, used.at(load), reach))
          task.far.push_back(load);
      }
      if (Halos(program_, {&task, 1}, ranks_).fit()) return;
    }
  }

  bool add_near(Task& task, Value load, Interval used, std::int64_t reach) {
    if ((graph_[row_of(load)].uses & ~ir::bit(task.variable)) != 0) return false;
    std::vector<plan::Piece> offsets = used.empty() ? std::vector<plan::Piece>() : pieces(row_of(load), task, used);
    if (offsets.empty() && !used.empty()) return false;
    const std::int64_t rows = shape(load)[0];
    bool wraps = false;
    for (plan::Piece& piece : offsets) {
      const std::int64_t shortest = ir::floor_mod(piece.value + rows / 2, rows) - rows / 2;
      if (shortest != piece.value && rows >= shortest_ring) {
        piece.value = shortest;
        wraps = true;
      }
      if (std::abs(piece.value) > reach) return false;
    }
    task.wraps |= wraps;
    task.near[load] = {std::move(offsets)};
    return true;
  }

  const std::vector<plan::Piece>& pieces(Value value, const Task& task, Interval rows) {
    const auto [entry, is_new] = pieces_.try_emplace({value, task.variable, rows.first, rows.last});
    if (is_new) entry->second = plan::pieces_of(graph_, value, task.variable, rows);
    return entry->second;
  }

  /// For each value, the rows on which the result may depend on it: what stands beyond a wall is used only there.
  std::unordered_map<Value, Interval> rows_of_use(const Task& task) {
    const std::array roots{task.statement.target, task.statement.value};
    std::unordered_map<Value, Interval> used;
    for (const Value root : roots) used[root] = task.statement.box[task.variable];
    const std::vector<Value> order = graph_.walk(roots);
    for (const Value value : order | std::views::reverse) {
      const ir::Node& node = graph_[value];
      const Interval own = used.at(value);
      for (std::size_t at = 0; at < node.arity; ++at) {
        const bool is_branch = node.op == Op::select && at > 0 && !task.checks_rows;
        Interval& rows = used.try_emplace(node.in[at], ir::nothing).first->second;
        rows = rows | (is_branch ? narrowed(task, own, node.in[0], at == 1) : own);
      }
    }
    return used;
  }

  /// Those of `rows` where `test` may come out as `outcome`.
  Interval narrowed(const Task& task, Interval rows, Value test, bool outcome) {
    const ir::Node& node = graph_[test];
    if (rows.empty() || (node.uses & ir::bit(task.variable)) == 0) return rows;
    if (node.uses != ir::bit(task.variable)) {
      if (node.op != (outcome ? Op::bit_and : Op::bit_or) || (node.uses & ir::uses_memory) != 0) return rows;
      return narrowed(task, narrowed(task, rows, node.in[0], outcome), node.in[1], outcome);
    }
    const std::vector<plan::Piece>& runs = pieces(test, task, rows);
    Interval found = runs.empty() ? rows : ir::nothing;
    for (const plan::Piece& run : runs) {
      if ((run.value != 0) == outcome) found = found | run.range;
    }
    return found;
  }

  ir::Program& program_;
  ir::Graph& graph_;
  int ranks_;
  std::vector<bool> is_written_;
  std::set<int> logs_;
  std::vector<Task> tasks_;
  std::map<std::tuple<Value, int, std::int64_t, std::int64_t>, std::vector<plan::Piece>> pieces_;
};

}  // namespace

std::vector<Task> make_tasks(ir::Program& program, int ranks) { return Classifier(program, ranks).run(); }

std::vector<int> written_by(const ir::Graph& graph, const Task& task) {
  std::vector<int> written;
  ir::for_each_statement({task.statement}, [&](const Statement& statement) {
    written.insert(written.end(), statement.call.buffers.begin(), statement.call.buffers.end());
    if (statement.stores()) written.push_back(graph[statement.target].id());
    if (statement.kind == Statement::Kind::swap)
      written.insert(written.end(), statement.swapped.begin(), statement.swapped.end());
  });
  return written;
}

std::set<int> touched_by(const ir::Program& program, const Task& task) {
  const std::vector<int> written = written_by(program.graph, task);
  std::set<int> touched(written.begin(), written.end());
  ir::for_each_statement({task.statement}, [&](const Statement& statement) {
    if (!statement.stores()) return;
    for (const Value load : program.reads(statement)) touched.insert(program.graph[load].id());
  });
  return touched;
}

}  // namespace shoal::distribute
