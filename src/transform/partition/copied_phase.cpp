#include "transform/partition/copied_phase.hpp"

#include <ranges>

#include "ir/boxes.hpp"
#include "transform/partition/routine_builder.hpp"

namespace shoal::partition {
namespace {

using ir::Interval;
using ir::Stage;
using ir::Value;

/// A coordinate that the ranks divide as they would the axis of `cut`, whose first cell is at `start`.
struct CutCoordinate {
  int variable = 0;
  Cut cut;
  std::int64_t start = 0;
  bool follows_target = false;

  /// The first and the last share go on without end.
  [[nodiscard]] Interval range(int rank) const {
    const Interval share = cut.share(rank).shifted(start), everything = Interval::everything();
    return {cut.part_of(rank) == 0 ? everything.first : share.first,
            cut.part_of(rank) == cut.parts - 1 ? everything.last : share.last};
  }
};

/// How the ranks divide the work, and the boxes of each array that they then touch.
struct Division {
  struct Footprint {
    Boxes touched, written;
  };

  std::vector<CutCoordinate> coordinates;  ///< None if each rank does it all.
  std::map<int, Footprint> footprints;

  [[nodiscard]] ir::Box part_of(ir::Box box, int rank) const {
    for (const CutCoordinate& divided : coordinates)
      box[divided.variable] = box[divided.variable] & divided.range(rank);
    return box;
  }
};

/// Those that store, swap or call, at any depth.
std::vector<Stage> leaves_of(std::span<const DividedStage> stages) {
  std::vector<Stage> leaves;
  for (const DividedStage& stage : stages) {
    ir::for_each_stage(stage.alone(), [&](const Stage& inner) {
      if (inner.kind != Stage::Kind::repeat) leaves.push_back(inner);
    });
  }
  return leaves;
}

/// Widens `box` to hold what `load` names over `bounds`' box.
void include_load(std::optional<ir::Box>& box, ir::Program& program, Value load, ir::Bounds& bounds) {
  ir::Box named;
  int axis = 0;
  for (const std::int64_t length : program.field_of(load).layout.shape) {
    named[axis] = bounds.of(program.graph[load].in[static_cast<std::size_t>(axis)]) & Interval::below(length);
    ++axis;
  }
  box = box ? ir::hull(*box, named) : named;
}

Division divide(ir::Program& program, const std::vector<Stage>& leaves, std::vector<CutCoordinate> coordinates,
                int ranks) {
  Division division{std::move(coordinates)};
  for (int rank = 0; rank < ranks; ++rank) {
    std::map<int, std::optional<ir::Box>> touched, written;
    for (const Stage& stage : leaves) {
      if (stage.kind == Stage::Kind::swap) {
        for (const int array : stage.swapped) touched[array] = written[array] = program.field(array).extent();
      }
      const ir::Box box = division.part_of(stage.box, rank);
      if (!stage.stores() || box.points() == 0) continue;
      ir::Bounds bounds(program.graph, box);
      for (const Value load : program.graph.loads({{stage.target, stage.value}}))
        include_load(touched[program.graph[load].id()], program, load, bounds);
      include_load(written[program.graph[stage.target].id()], program, stage.target, bounds);
    }
    for (const auto& [array, box] : touched) {
      const Boxes none(static_cast<std::size_t>(ranks), nowhere());
      Division::Footprint& footprint =
          division.footprints.try_emplace(array, Division::Footprint{none, none}).first->second;
      footprint.touched[static_cast<std::size_t>(rank)] = box.value();
      footprint.written[static_cast<std::size_t>(rank)] = written[array].value_or(nowhere());
    }
  }
  return division;
}

/// Whether no rank touches what another writes. A lone stage reads before it writes, so only its writes count.
bool is_independent(const Division& division, bool is_lone_stage) {
  for (const auto& [array, footprint] : division.footprints) {
    const Boxes& used = is_lone_stage ? footprint.written : footprint.touched;
    for (std::size_t writer = 0; writer < used.size(); ++writer) {
      for (std::size_t other = 0; other < used.size() && footprint.written[writer].points() > 0; ++other) {
        if (other != writer && ir::common(footprint.written[writer], used[other], max_rank).points() > 0) return false;
      }
    }
  }
  return true;
}

/// The coordinates along the cuts of a stage's target, so that the target need not move. None if it has no such.
std::vector<CutCoordinate> along_subdomains(const ir::Program& program, const Stage& stage, int ranks) {
  const Cuts cuts = cuts_of(program.field_of(stage.target).layout, ranks);
  const std::vector<Value> indices = indices_along_cuts(program, stage.target, ranks);
  std::vector<CutCoordinate> coordinates;
  for (const int variable : unit_coordinates_of(program.graph, indices)) {
    const std::size_t cut = coordinates.size();
    coordinates.push_back({variable, cuts[cut], -program.graph.linear(indices[cut]).constant, true});
  }
  return coordinates;
}

CutCoordinate evenly(const std::vector<Stage>& leaves, int variable, int ranks) {
  Interval all = ir::nothing;
  for (const Stage& stage : leaves) {
    if (!stage.box[variable].is_point()) all = all | stage.box[variable];
  }
  return {variable, {.length = all.count(), .parts = ranks}, all.first};
}

/// The ways to divide the stages, the likeliest to move little first.
std::vector<std::vector<CutCoordinate>> candidates_for(const ir::Program& program, const std::vector<Stage>& leaves,
                                                       int ranks) {
  ir::Uses divisible = 0, of_cuts = 0, folded = 0;
  for (const Stage& stage : leaves) {
    if (!stage.stores() || program.graph[stage.target].arity == 0) return {};
    for (const Value index : indices_along_cuts(program, stage.target, ranks)) of_cuts |= program.graph[index].uses;
    folded |= stage.folded;
    for (const int variable : ir::variables_in(program.graph[stage.target].uses & ir::uses_coordinates)) {
      if (!stage.box[variable].is_point()) divisible |= ir::bit(variable);
    }
  }
  divisible &= ~folded;

  std::vector<std::vector<CutCoordinate>> candidates;
  const auto is_divisible = [&](const CutCoordinate& divided) { return (divisible & ir::bit(divided.variable)) != 0; };
  for (const Stage& stage : leaves | std::views::reverse) {
    std::vector<CutCoordinate> coordinates = along_subdomains(program, stage, ranks);
    if (coordinates.empty() || !std::ranges::all_of(coordinates, is_divisible)) continue;
    candidates.push_back(std::move(coordinates));
    break;
  }
  for (const ir::Uses preferred : {of_cuts, ~of_cuts}) {
    for (const int variable : ir::variables_in(divisible & preferred))
      candidates.push_back({evenly(leaves, variable, ranks)});
  }
  return candidates;
}

std::optional<Division> find_division(ir::Program& program, std::span<const DividedStage> stages, int ranks) {
  const std::vector<Stage> leaves = leaves_of(stages);
  for (std::vector<CutCoordinate>& coordinates : candidates_for(program, leaves, ranks)) {
    Division division = divide(program, leaves, std::move(coordinates), ranks);
    if (is_independent(division, stages.size() == 1 && stages[0].stores())) return division;
  }
  return {};
}

/// Whether a stage writes where data, the step or a turn says, and reads nothing else of that array.
bool is_aimed_by_data(const ir::Program& program, const Stage& stage, int ranks) {
  if (stage.kind != Stage::Kind::assign && stage.kind != Stage::Kind::scatter) return false;
  const ir::Graph& graph = program.graph;
  const auto is_data = [&](Value index) {
    return (graph[index].uses &
            (ir::uses_memory | ir::uses_arguments | ir::uses_counters | ir::bit(ir::step_variable))) != 0;
  };
  const auto is_other_cell = [&](Value load) {
    return load != stage.target && graph[load].id() == graph[stage.target].id();
  };
  return std::ranges::any_of(indices_along_cuts(program, stage.target, ranks), is_data) &&
         std::ranges::none_of(program.reads(stage), is_other_cell);
}

bool reads_little_beside(const Division& division, int array) {
  const std::int64_t target = division.footprints.at(array).touched[0].points();
  return std::ranges::all_of(division.footprints, [&](const auto& other) {
    return other.first == array || small_ratio * other.second.touched[0].points() <= target;
  });
}

class CopiedPhase {
 public:
  explicit CopiedPhase(Context& context)
      : context_(context), program_(context.program), router_(context, phase_), builder_(program_) {}

  Phase make(std::span<const DividedStage> stages) && {
    const std::vector<Stage> leaves = leaves_of(stages);
    std::optional<Division> divided = find_division(program_, stages, context_.ranks.count);
    division_ = divide(program_, leaves, {}, context_.ranks.count);
    if (stages.size() == 1 && !division_.footprints.empty() &&
        is_aimed_by_data(program_, stages[0], context_.ranks.count)) {
      const int target = program_.graph[leaves[0].target].id();
      if (!divided || reads_little_beside(division_, target)) fenced_ = target;
    }
    if (divided && !fenced_) division_ = std::move(*divided);
    for (const auto& [array, footprint] : division_.footprints)
      add_field(array, array == fenced_ ? fence(array) : place(array, footprint, leaves[0].origin));
    // Opaque work is made for all that this rank stores.
    for (const int array : stages[0].call.fields) add_field(array, context_.stored(array));

    builder_.routine.program.stages = translate({stages.begin(), stages.end()});
    phase_.work = std::move(builder_.routine);
    return std::move(phase_);
  }

 private:
  void add_field(int array, const Placed& placed) {
    locals_[array] = builder_.add_field(placed, (placed.memory == array ? "" : "copy_") + program_.field(array).name);
  }

  /// The subdomain, and a layer of its margins to catch the writes that are meant for other ranks.
  Placed fence(int array) {
    ir::Box box = context_.owned(array);
    for (const Cut& cut : cuts_of(context_.layout(array), context_.ranks.count))
      box[cut.axis] = Interval{box[cut.axis].first - 1, box[cut.axis].last + 1} & Interval::below(cut.length);
    return context_.in_place(array, box);
  }

  Value element(int array, std::span<Value> indices) {
    ir::Graph& graph = builder_.routine.program.graph;
    const Local& local = locals_.at(array);
    for (const Cut& cut : array == fenced_ ? cuts_of(context_.layout(array), context_.ranks.count) : Cuts()) {
      Value& index = indices[static_cast<std::size_t>(cut.axis)];
      index = graph.apply(ir::Op::max, {index, graph.integer(local.patch.box[cut.axis].first)});
      index = graph.apply(ir::Op::min, {index, graph.integer(local.patch.box[cut.axis].last)});
    }
    return builder_.element(local, indices);
  }

  /// In place if every rank touches only its own subdomain.
  Placed place(int array, Division::Footprint footprint, ir::Origin origin) {
    const int axes = context_.layout(array).shape.rank();
    bool stays = true;
    for (int rank = 0; rank < context_.ranks.count; ++rank) {
      const ir::Box owned = owned_by(context_.layout(array), rank, context_.ranks.count);
      const ir::Box& touched = footprint.touched[static_cast<std::size_t>(rank)];
      ir::Box& written = footprint.written[static_cast<std::size_t>(rank)];
      stays = stays && ir::common(touched, owned, axes).points() == touched.points();
      if (division_.coordinates.empty()) written = ir::common(written, owned, axes);
    }
    if (stays) return context_.in_place(array, context_.owned(array));
    const Placed copy = router_.copy(array, footprint.touched, origin);
    router_.send_back(array, copy, footprint.written);
    return copy;
  }

  std::vector<Stage> translate(const std::vector<Stage>& stages) {
    ir::Graph& graph = builder_.routine.program.graph;
    std::vector<Stage> result;
    for (Stage stage : stages) {
      const ir::Box mine = division_.part_of(stage.box, context_.ranks.mine);
      stage.body = translate(stage.body);
      if (stage.kind == Stage::Kind::repeat ? stage.body.empty() : mine.points() == 0) continue;
      ir::Graph::Substitution positions = ir::Graph::no_substitution();
      for (const CutCoordinate& divided : division_.coordinates) {
        const Interval range = mine[divided.variable];
        stage.box[divided.variable] = Interval::below(std::max<std::int64_t>(range.count(), 1));
        positions[static_cast<std::size_t>(divided.variable)] =
            graph.affine(graph.variable(divided.variable), 1, range.first);
      }
      for (int& array : stage.call.fields) array = locals_.at(array).field;
      if (stage.kind == Stage::Kind::swap) {
        for (int& array : stage.swapped) array = locals_.at(array).field;
      }
      if (stage.stores()) {
        for (Value* root : {&stage.target, &stage.value}) {
          *root = builder_.translate(*root, positions, [&](Value load, std::span<Value> indices) {
            return element(program_.graph[load].id(), indices);
          });
        }
      }
      result.push_back(std::move(stage));
    }
    return result;
  }

  Context& context_;
  ir::Program& program_;
  Phase phase_;
  Router router_;
  RoutineBuilder builder_;
  Division division_;
  std::optional<int> fenced_;  // A target that stays in place, while each rank makes all the writes.
  std::map<int, Local> locals_;
};

}  // namespace

Phase make_copied_phase(Context& context, std::span<const DividedStage> stages) {
  return CopiedPhase(context).make(stages);
}

Divisibility divisibility_of(ir::Program& program, std::span<const DividedStage> stages, int ranks) {
  const std::optional<Division> division = find_division(program, stages, ranks);
  if (!division) return Divisibility::none;
  return division->coordinates[0].follows_target ? Divisibility::along_cuts : Divisibility::transposed;
}

}  // namespace shoal::partition
