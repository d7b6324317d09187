#include "distribute/halo_phase.hpp"

#include "plan/normalize.hpp"

namespace shoal::distribute {
namespace {

using ir::Interval;
using ir::Op;
using ir::Statement;
using ir::Value;

class HaloPhase {
 public:
  HaloPhase(Context& context, std::span<const Task> tasks, const Halos& halos)
      : context_(context), program_(context.program), tasks_(tasks), halos_(halos), builder_(context) {}

  Phase make(const std::set<int>& scratch) && {
    add_copies();
    for (const Task& task : tasks_) {
      const int target = task.statement.stores() ? program_.graph[task.statement.target].id() : -1;
      if (task.kind == Task::Kind::fold) locals_[target] = builder_.in_place(target, {me(), me()});
      if (task.kind == Task::Kind::record && !marks_.contains(target)) add_log(target);
    }
    add_windows(scratch);
    for (std::size_t at = 0; at < tasks_.size(); ++at) add_statement(tasks_[at], rows_of(at, me()));
    return std::move(builder_.phase);
  }

 private:
  [[nodiscard]] int me() const { return context_.ranks.mine; }
  ir::Graph& graph() { return builder_.phase.program.graph; }

  [[nodiscard]] Interval widened(int rank, Interval halo) const {
    const Interval share = share_of(halos_.rows, rank, context_.ranks.count);
    return {share.first + halo.first, share.last + halo.last};
  }

  /// Every row, even one beyond the ends, belongs to just one rank.
  [[nodiscard]] Interval territory(int rank) const {
    constexpr std::int64_t far_away = std::int64_t{1} << 59U;
    return widened(rank, {rank == 0 ? -far_away : 0, rank + 1 == context_.ranks.count ? far_away : 0});
  }

  /// The range of a task's variable on a rank. In a ring it may pass the ends.
  [[nodiscard]] Interval rows_of(std::size_t at, int rank) const {
    const Task& task = tasks_[at];
    const Interval all = task.statement.box[task.variable];
    if (task.kind == Task::Kind::fold) return territory(rank) & all;
    if (task.kind != Task::Kind::rows) return all;
    const Interval rows = widened(rank, halos_.computed[at]);
    if (!halos_.is_ring || rows.empty()) return rows & all;
    Interval hull = ir::nothing;
    for (std::int64_t lap = ir::round_down(rows.first, halos_.rows); lap <= rows.last; lap += halos_.rows)
      hull = hull | (rows & all.shifted(lap));
    return hull;
  }

  [[nodiscard]] static bool passes_ends(const Task& task, Interval rows) {
    return !task.statement.box[task.variable].contains(rows);
  }

  void add_copies() {
    std::map<int, std::vector<std::optional<ir::Box>>> read;
    std::map<int, ir::Origin> origins;
    for (std::size_t at = 0; at < tasks_.size(); ++at) {
      const Task& task = tasks_[at];
      for (int rank = 0; rank < context_.ranks.count && !task.far.empty(); ++rank) {
        ir::Box box = task.statement.box;
        const Interval rows = rows_of(at, rank);
        if (rows.empty()) continue;
        if (!passes_ends(task, rows)) box[task.variable] = rows;
        ir::Bounds bounds(program_.graph, box);
        for (const Value load : task.far) {
          const int array = program_.graph[load].id();
          read[array].resize(static_cast<std::size_t>(context_.ranks.count));
          include_load(read[array][static_cast<std::size_t>(rank)], program_, load, bounds);
          origins.try_emplace(array, task.statement.origin);
        }
      }
    }
    for (const auto& [array, boxes] : read) {
      Boxes wanted;
      for (const std::optional<ir::Box>& box : boxes) wanted.push_back(box.value_or(nowhere()));
      copies_[array] = builder_.copy(array, wanted, origins[array]);
    }
  }

  void add_log(int array) {
    const ir::Buffer& buffer = program_.buffer(array);
    const Part entries{plan::extent_of(buffer), ir::Layout::dense(buffer.layout.type, buffer.layout.shape)};
    const Part marks{entries.box, ir::Layout::dense(DType::boolean, buffer.layout.shape)};
    std::vector<Log>& logs = context_.result.logs;
    auto log = std::ranges::find(logs, array, &Log::array);
    if (log == logs.end())
      log = logs.insert(log, {array, context_.add_store(entries.layout), context_.add_store(marks.layout)});
    locals_[array] = builder_.add_buffer(log->entries, entries, buffer.name);
    marks_[array] = builder_.add_buffer(log->marks, marks, "marks_" + buffer.name);
  }

  void add_windows(const std::set<int>& scratch) {
    std::set<int> arrays = halos_.fields;
    for (const Task& task : tasks_) {
      for (const int array : touched_by(program_, task)) {
        if (program_.buffer(array).layout.shape.rank() == 0) arrays.insert(array);
      }
    }
    for (const bool is_scratch : {false, true}) {
      for (const int array : arrays) {
        if (scratch.contains(array) != is_scratch) continue;
        Interval rows = widened(me(), halos_.window);
        if (!halos_.is_ring) rows = rows & plan::extent_of(program_.buffer(array))[0];
        locals_[array] = builder_.in_place(array, rows, is_scratch);
      }
    }
    for (const auto& [array, halo] : halos_.needed) {
      Boxes wanted(static_cast<std::size_t>(context_.ranks.count), plan::extent_of(program_.buffer(array)));
      for (int rank = 0; ir::Box & box : wanted) box[0] = widened(rank++, halo);
      builder_.fill_halo(array, wanted, halos_.is_ring);
    }
  }

  /// A row of a ring: the task's own, and the offset that holds at `position`.
  Value row_in_ring(const Task::Near& read, Value row, Value position) {
    Value result = graph().affine(row, 1, read.offsets[0].value);
    for (const plan::Piece& piece : read.offsets) {
      if (piece.value == read.offsets[0].value) continue;
      result = graph().apply(Op::select, {graph().within(position, piece.range.first, piece.range.end()),
                                          graph().affine(row, 1, piece.value), result});
    }
    return result;
  }

  void add_statement(const Task& task, Interval rows) {
    Statement statement = task.statement;
    std::vector<Statement>& statements = builder_.phase.program.statements;
    if (task.kind == Task::Kind::swap) {
      for (int& array : statement.swapped) array = locals_.at(array).buffer;
      return statements.push_back(statement);
    }
    if (rows.empty() && task.kind != Task::Kind::fold) return;

    const int variable = task.variable;
    const Interval all = statement.box[variable];
    statement.box[variable] = Interval::below(std::max<std::int64_t>(rows.count(), 1));
    const Value row = graph().affine(graph().variable(variable), 1, rows.first);
    const bool laps = !rows.empty() && passes_ends(task, rows);
    const Value position = laps ? graph().apply(Op::mod, {row, graph().integer(halos_.rows)}) : row;
    const bool has_gaps = laps && all.count() < halos_.rows;

    const auto access = [&](Value load, std::span<Value> indices) {
      const ir::Node& node = program_.graph[load];
      const auto near = task.near.find(load);
      if (near == task.near.end()) {
        return builder_.element((indices.empty() ? locals_ : copies_).at(node.id()), indices,
                                has_gaps ? &statement.box : nullptr);
      }
      if (task.kind != Task::Kind::record && near->second.offsets.empty()) return graph().constant({}, node.type);
      if (task.kind != Task::Kind::record && halos_.is_ring) indices[0] = row_in_ring(near->second, row, position);
      return builder_.element(locals_.at(node.id()), indices, &statement.box);
    };
    const auto translate = [&](Value value) { return builder_.translate(value, variable, position, access); };
    const auto target_in = [&](const Local& local) {
      std::vector<Value> indices;
      for (const Value index : program_.graph[task.statement.target].operands()) indices.push_back(translate(index));
      if (task.kind == Task::Kind::rows) indices[0] = row;
      if (task.kind == Task::Kind::fold) indices[0] = graph().integer(me());
      return builder_.element(local, indices);
    };

    const int target = program_.graph[statement.target].id();
    const DType type = program_.graph[statement.value].type;
    statement.target = target_in(locals_.at(target));
    statement.value = rows.empty() ? graph().constant(ir::identity(statement.combine.value(), type), type)
                                   : translate(statement.value);
    if (has_gaps) {
      statement.value = graph().apply(
          Op::select, {graph().within(position, all.first, all.end()), statement.value, statement.target});
    }
    statements.push_back(statement);

    if (task.kind != Task::Kind::record) return;
    const Interval mine = territory(me());
    statement.target = target_in(marks_.at(target));
    statement.value = task.probed_row == ir::no_value
                          ? graph().truth(me() == 0)
                          : graph().within(translate(task.probed_row), mine.first, mine.end());
    statements.push_back(statement);
  }

  Context& context_;
  ir::Program& program_;
  std::span<const Task> tasks_;
  const Halos& halos_;
  PhaseBuilder builder_;
  std::map<int, Local> locals_, copies_, marks_;
};

}  // namespace

Phase make_halo_phase(Context& context, std::span<const Task> tasks, const Halos& halos, const std::set<int>& scratch) {
  return HaloPhase(context, tasks, halos).make(scratch);
}

}  // namespace shoal::distribute
