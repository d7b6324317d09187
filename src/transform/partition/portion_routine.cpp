// Restates stages on the windows of one portion.
#include "transform/partition/portion.hpp"
#include "transform/partition/routine_builder.hpp"

namespace shoal::partition {
namespace {

using ir::Interval;
using ir::Op;
using ir::Stage;
using ir::Value;

class PortionRoutine {
 public:
  PortionRoutine(const Context& context, const Halos& halos, const Portion& portion)
      : context_(context), global_(context.program), halos_(halos), portion_(portion), builder_(global_) {}

  Routine make(const Places& places) && {
    add_fields(places);
    for (std::size_t at = 0; at < halos_.stages.size(); ++at) {
      const DividedStage& stage = halos_.stages[at];
      const ir::Box range = range_of(halos_, portion_, at);
      if (stage.role == Role::swap) {
        add_swap(stage);
        continue;
      }
      if (stage.role == Role::partial) start_partial(stage, range);
      if (range.points() > 0) add_store(stage, coordinates_over(stage, range));
    }
    return std::move(builder_.routine);
  }

 private:
  /// A stage's coordinates in terms of the routine's, which start at 0.
  struct Coordinates {
    ir::Box box;
    PerCut<Value> cell{};                ///< Along a periodic cut it may lie beyond the ends,
    ir::Graph::Substitution position{};  ///< and this is where that really is.
    Value is_written = ir::no_value;     ///< If the way around a periodic cut crosses cells that the stage leaves out.
  };

  ir::Program& program() { return builder_.routine.program; }
  ir::Graph& graph() { return program().graph; }
  Value both(Value a, Value b) { return a == ir::no_value ? b : graph().apply(Op::bit_and, {a, b}); }

  void add_fields(const Places& places) {
    std::map<int, Local> in_memory;
    for (const auto& [load, placed] : places.copies) {
      if (!in_memory.contains(placed.memory))
        in_memory[placed.memory] = builder_.add_field(placed, "copy_" + global_.field_of(load).name);
      copies_[load] = in_memory[placed.memory];
    }
    for (const auto& [array, log] : places.logs) {
      const ir::Field& field = global_.field(array);
      const Shape& shape = field.layout.shape;
      locals_[array] = builder_.add_field({log.entries, Log::patch(field.layout.type, shape)}, field.name);
      marks_[array] = builder_.add_field({log.marks, Log::patch(DType::boolean, shape)}, "marks_" + field.name);
    }
    for (const bool is_scratch : {false, true}) {
      for (const auto& [array, placed] : places.arrays) {
        if ((placed.memory == Placed::scratch) == is_scratch)
          locals_[array] = builder_.add_field(placed, global_.field(array).name);
      }
    }
  }

  void add_swap(Stage swap) {
    for (int& array : swap.swapped) array = locals_.at(array).field;
    program().stages.push_back(swap);
  }

  /// The results that this portion has no terms for must not disturb those of the others.
  void start_partial(const DividedStage& stage, const ir::Box& range) {
    const auto is_folded = [&](int variable) { return (stage.folded & ir::bit(variable)) != 0; };
    if (range.points() > 0 && std::ranges::all_of(stage.variables, is_folded)) return;
    const ir::Node& target = global_.graph[stage.target];
    add_fill(program(), locals_.at(target.id()).field, ir::identity(stage.combine.value(), target.type));
  }

  Coordinates coordinates_over(const DividedStage& stage, const ir::Box& range) {
    Coordinates at{.box = range, .position = ir::Graph::no_substitution()};
    for (std::size_t cut = 0; cut < stage.variables.size(); ++cut) {
      const int variable = stage.variables[cut];
      const Interval all = stage.box[variable];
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

  /// An index along a periodic cut: the stage's own cell, and the offset that holds at `position`.
  Value periodic_index(std::span<const ir::Piece> offsets, Value cell, Value position) {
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
      const Interval held = copy.patch.box[axis++];
      if (held.last < length) continue;
      const Value from_first = graph().apply(Op::mod, {graph().affine(index, 1, -held.first), graph().integer(length)});
      index = graph().affine(from_first, 1, held.first);
      may_miss = true;
    }
    return builder_.element(copy, indices, may_miss ? &at.box : nullptr);
  }

  Value load(const DividedStage& stage, const Coordinates& at, Value global, std::span<Value> indices) {
    const ir::Node& node = global_.graph[global];
    const auto near = stage.near.find(global);
    if (indices.empty()) return builder_.element(locals_.at(node.id()), indices);
    if (near == stage.near.end()) return far_load(at, global, indices);
    for (std::size_t cut = 0; cut < stage.variables.size(); ++cut) {
      const std::vector<ir::Piece>& offsets = near->second.offsets[cut];
      if (offsets.empty()) return graph().constant({}, node.type);
      if (!halos_.is_periodic[cut]) continue;
      indices[static_cast<std::size_t>(halos_.fields.at(node.id())[cut].axis)] =
          periodic_index(offsets, at.cell[cut], at.position[static_cast<std::size_t>(stage.variables[cut])]);
    }
    return builder_.element(locals_.at(node.id()), indices, &at.box);
  }

  Value translate(const DividedStage& stage, const Coordinates& at, Value root) {
    return builder_.translate(root, at.position,
                              [&](Value global, std::span<Value> indices) { return load(stage, at, global, indices); });
  }

  Value target_in(const DividedStage& stage, const Coordinates& at, const Local& local) {
    std::vector<Value> indices;
    for (const Value index : global_.graph[stage.target].operands()) indices.push_back(translate(stage, at, index));
    for (std::size_t cut = 0; cut < stage.cuts.size() && stage.role == Role::cells; ++cut)
      indices[static_cast<std::size_t>(stage.cuts[cut].axis)] = at.cell[cut];
    if (stage.role == Role::partial) indices[0] = graph().integer(context_.ranks.mine);
    return builder_.element(local, indices);
  }

  /// Whether this portion has the cell that a log entry reads. The first rank's interior keeps those that read none.
  Value owns_probe(const DividedStage& stage, const Coordinates& at) {
    if (stage.probed.empty()) return graph().truth(context_.ranks.mine == 0 && !portion_.is_boundary);
    Value owns = ir::no_value;
    for (std::size_t cut = 0; cut < stage.probed.size(); ++cut) {
      const Interval mine = portion_.territory[cut];
      owns = both(owns, graph().within(translate(stage, at, stage.probed[cut]), mine.first, mine.end()));
    }
    return owns;
  }

  void add_store(const DividedStage& stage, const Coordinates& at) {
    const int target = global_.graph[stage.target].id();
    Stage local = stage;
    local.box = at.box;
    local.target = target_in(stage, at, locals_.at(target));
    local.value = translate(stage, at, stage.value);
    if (at.is_written != ir::no_value)
      local.value = graph().apply(Op::select, {at.is_written, local.value, local.target});
    program().stages.push_back(local);

    if (stage.role != Role::log) return;
    local.target = target_in(stage, at, marks_.at(target));
    local.value = owns_probe(stage, at);
    program().stages.push_back(local);
  }

  const Context& context_;
  const ir::Program& global_;
  const Halos& halos_;
  const Portion& portion_;
  RoutineBuilder builder_;
  std::map<int, Local> locals_, marks_;
  std::map<Value, Local> copies_;
};

}  // namespace

Routine make_routine(const Context& context, const Halos& halos, const Portion& portion, const Places& places) {
  return PortionRoutine(context, halos, portion).make(places);
}

}  // namespace shoal::partition
