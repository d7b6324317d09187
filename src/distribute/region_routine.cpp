// Restates tasks on the windows of one region.
#include "distribute/region.hpp"
#include "distribute/routine_builder.hpp"

namespace shoal::distribute {
namespace {

using ir::Interval;
using ir::Op;
using ir::Stage;
using ir::Value;

class RegionRoutine {
 public:
  RegionRoutine(const Context& context, const Halos& halos, const Region& region)
      : context_(context), global_(context.program), halos_(halos), region_(region), builder_(global_) {}

  Routine make(const Places& places) && {
    add_buffers(places);
    for (std::size_t at = 0; at < halos_.tasks.size(); ++at) {
      const Task& task = halos_.tasks[at];
      const ir::Box range = range_of(halos_, region_, at);
      if (task.kind == Task::Kind::swap) {
        add_swap(task.stage);
        continue;
      }
      if (task.kind == Task::Kind::fold) start_fold(task, range);
      if (range.points() > 0) add_store(task, coordinates_over(task, range));
    }
    return std::move(builder_.routine);
  }

 private:
  /// A task's coordinates in terms of the routine's, which start at 0.
  struct Coordinates {
    ir::Box box;
    PerCut<Value> cell{};                ///< In a ring it may lie beyond the ends,
    ir::Graph::Substitution position{};  ///< and this is where that really is.
    Value is_written = ir::no_value;     ///< If a lap around a ring crosses cells that the task leaves out.
  };

  ir::Program& program() { return builder_.routine.program; }
  ir::Graph& graph() { return program().graph; }
  Value both(Value a, Value b) { return a == ir::no_value ? b : graph().apply(Op::bit_and, {a, b}); }

  void add_buffers(const Places& places) {
    std::map<int, Local> in_store;
    for (const auto& [load, placed] : places.copies) {
      if (!in_store.contains(placed.store))
        in_store[placed.store] = builder_.add_buffer(placed, "copy_" + global_.field_of(load).name);
      copies_[load] = in_store[placed.store];
    }
    for (const auto& [array, log] : places.logs) {
      const ir::Field& buffer = global_.field(array);
      const Shape& shape = buffer.layout.shape;
      locals_[array] = builder_.add_buffer({log.entries, Log::part(buffer.layout.type, shape)}, buffer.name);
      marks_[array] = builder_.add_buffer({log.marks, Log::part(DType::boolean, shape)}, "marks_" + buffer.name);
    }
    for (const bool is_scratch : {false, true}) {
      for (const auto& [array, placed] : places.arrays) {
        if ((placed.store == Placed::scratch) == is_scratch)
          locals_[array] = builder_.add_buffer(placed, global_.field(array).name);
      }
    }
  }

  void add_swap(Stage swap) {
    for (int& array : swap.swapped) array = locals_.at(array).buffer;
    program().stages.push_back(swap);
  }

  /// The results that this region has no terms for must not disturb those of the others.
  void start_fold(const Task& task, const ir::Box& range) {
    const Stage& fold = task.stage;
    const auto is_folded = [&](int variable) { return (fold.folded & ir::bit(variable)) != 0; };
    if (range.points() > 0 && std::ranges::all_of(task.variables, is_folded)) return;
    const ir::Node& target = global_.graph[fold.target];
    add_fill(program(), locals_.at(target.id()).buffer, ir::identity(fold.combine.value(), target.type));
  }

  Coordinates coordinates_over(const Task& task, const ir::Box& range) {
    Coordinates at{.box = range, .position = ir::Graph::no_substitution()};
    for (std::size_t cut = 0; cut < task.variables.size(); ++cut) {
      const int variable = task.variables[cut];
      const Interval all = task.stage.box[variable];
      at.box[variable] = Interval::below(range[variable].count());
      Value& position = at.position[static_cast<std::size_t>(variable)];
      position = at.cell[cut] = graph().affine(graph().variable(variable), 1, range[variable].first);
      if (all.contains(range[variable])) continue;
      position = graph().apply(Op::mod, {position, graph().integer(halos_.cuts[cut].length)});
      if (all.count() < halos_.cuts[cut].length)
        at.is_written = both(at.is_written, graph().within(position, all.first, all.end()));
    }
    return at;
  }

  /// An index along a ring: the task's own cell, and the offset that holds at `position`.
  Value index_in_ring(std::span<const ir::Piece> offsets, Value cell, Value position) {
    Value result = graph().affine(cell, 1, offsets[0].value);
    for (const ir::Piece& piece : offsets) {
      if (piece.value == offsets[0].value) continue;
      result = graph().apply(Op::select, {graph().within(position, piece.range.first, piece.range.end()),
                                          graph().affine(cell, 1, piece.value), result});
    }
    return result;
  }

  Value far_load(const Coordinates& at, Value global, std::span<Value> indices) {
    const Local& copy = copies_.at(global);
    bool may_miss = at.is_written != ir::no_value;
    for (int axis = 0; const std::int64_t length : global_.field_of(global).layout.shape) {
      Value& index = indices[static_cast<std::size_t>(axis)];
      const Interval held = copy.part.box[axis++];
      if (held.last < length) continue;
      const Value from_first = graph().apply(Op::mod, {graph().affine(index, 1, -held.first), graph().integer(length)});
      index = graph().affine(from_first, 1, held.first);
      may_miss = true;
    }
    return builder_.element(copy, indices, may_miss ? &at.box : nullptr);
  }

  Value load(const Task& task, const Coordinates& at, Value global, std::span<Value> indices) {
    const ir::Node& node = global_.graph[global];
    const auto near = task.near.find(global);
    if (indices.empty()) return builder_.element(locals_.at(node.id()), indices);
    if (near == task.near.end()) return far_load(at, global, indices);
    for (std::size_t cut = 0; cut < task.variables.size(); ++cut) {
      const std::vector<ir::Piece>& offsets = near->second.offsets[cut];
      if (offsets.empty()) return graph().constant({}, node.type);
      if (!halos_.is_ring[cut]) continue;
      indices[static_cast<std::size_t>(halos_.fields.at(node.id())[cut].axis)] =
          index_in_ring(offsets, at.cell[cut], at.position[static_cast<std::size_t>(task.variables[cut])]);
    }
    return builder_.element(locals_.at(node.id()), indices, &at.box);
  }

  Value translate(const Task& task, const Coordinates& at, Value root) {
    return builder_.translate(root, at.position,
                              [&](Value global, std::span<Value> indices) { return load(task, at, global, indices); });
  }

  Value target_in(const Task& task, const Coordinates& at, const Local& local) {
    std::vector<Value> indices;
    for (const Value index : global_.graph[task.stage.target].operands()) indices.push_back(translate(task, at, index));
    for (std::size_t cut = 0; cut < task.cuts.size() && task.kind == Task::Kind::cells; ++cut)
      indices[static_cast<std::size_t>(task.cuts[cut].axis)] = at.cell[cut];
    if (task.kind == Task::Kind::fold) indices[0] = graph().integer(context_.ranks.mine);
    return builder_.element(local, indices);
  }

  /// Whether this region has the cell that a record reads. The first rank's core keeps those that read none.
  Value owns_probe(const Task& task, const Coordinates& at) {
    if (task.probed.empty()) return graph().truth(context_.ranks.mine == 0 && !region_.is_rim);
    Value owns = ir::no_value;
    for (std::size_t cut = 0; cut < task.probed.size(); ++cut) {
      const Interval mine = region_.territory[cut];
      owns = both(owns, graph().within(translate(task, at, task.probed[cut]), mine.first, mine.end()));
    }
    return owns;
  }

  void add_store(const Task& task, const Coordinates& at) {
    const int target = global_.graph[task.stage.target].id();
    Stage stage = task.stage;
    stage.box = at.box;
    stage.target = target_in(task, at, locals_.at(target));
    stage.value = translate(task, at, stage.value);
    if (at.is_written != ir::no_value)
      stage.value = graph().apply(Op::select, {at.is_written, stage.value, stage.target});
    program().stages.push_back(stage);

    if (task.kind != Task::Kind::record) return;
    stage.target = target_in(task, at, marks_.at(target));
    stage.value = owns_probe(task, at);
    program().stages.push_back(stage);
  }

  const Context& context_;
  const ir::Program& global_;
  const Halos& halos_;
  const Region& region_;
  RoutineBuilder builder_;
  std::map<int, Local> locals_, marks_;
  std::map<Value, Local> copies_;
};

}  // namespace

Routine make_routine(const Context& context, const Halos& halos, const Region& region, const Places& places) {
  return RegionRoutine(context, halos, region).make(places);
}

}  // namespace shoal::distribute
