#include "transform/partition/divided_stage.hpp"

#include "transform/partition/halos.hpp"
#include "transform/partition/host_regions.hpp"

#include <utility>

#include "transform/normalize.hpp"

namespace shoal::partition {
namespace {

using ir::Interval;
using ir::Op;
using ir::Stage;
using ir::Value;

/// A large array is no log if its rows have more elements than this.
constexpr std::int64_t longest_record = 1 << 16;
/// How far from its first cell a log entry may read others.
constexpr std::int64_t widest_gauge = 4;

class Classifier {
 public:
  Classifier(ir::Program& program, int ranks)
      : program_(program),
        graph_(program.graph),
        ranks_(ranks),
        written_(program.written(program.stages)),
        original_fields_(program.fields.size()),
        taps_(program) {}

  std::vector<DividedStage> run() && {
    std::vector<DividedStage> stages = outline(program_.stages);
    find_logs();
    divide(stages);
    return stages;
  }

 private:
  /// Tells the regions of the host from those that stay whole, which can keep no log.
  std::vector<DividedStage> outline(std::span<const Stage> lowered) {
    std::vector<DividedStage> stages;
    for (const Stage& stage : lowered) {
      if (is_host_region(program_, stage, ranks_)) {
        stages.push_back({stage, Role::region});
        stages.back().inner = outline(stage.body);
      } else {
        stages.push_back({stage});
        if (!stage.stores()) no_logs_.merge(program_.written({&stage, 1}));
      }
    }
    return stages;
  }

  void divide(std::vector<DividedStage>& stages) {
    for (DividedStage& stage : std::exchange(stages, {})) {
      if (stage.kind == Stage::Kind::assign) transform::normalize(program_, stage);
      if (stage.kind == Stage::Kind::reduce) add_partial(stage, stages);
      if (stage.role == Role::region) {
        divide(stage.inner);
        stage.body.assign(stage.inner.begin(), stage.inner.end());
      } else {
        classify(stage);
      }
      stages.push_back(std::move(stage));
    }
  }

  [[nodiscard]] const Shape& shape(Value load) const { return program_.field_of(load).layout.shape; }
  [[nodiscard]] Cuts cuts(Value load) const { return cuts_of(program_.field_of(load).layout, ranks_); }
  [[nodiscard]] std::vector<Value> along_cuts(Value load) const { return indices_along_cuts(program_, load, ranks_); }

  [[nodiscard]] ir::Uses uses_of(std::span<const Value> values) const {
    ir::Uses uses = 0;
    for (const Value value : values) uses |= graph_[value].uses;
    return uses;
  }

  /// Those of arrays with axes, the largest first.
  [[nodiscard]] std::vector<Value> loads_of(const Stage& stage) const {
    std::vector<Value> loads = program_.reads(stage);
    std::erase_if(loads, [&](Value load) { return graph_[load].arity == 0; });
    std::ranges::stable_sort(loads, std::greater(), [&](Value load) { return shape(load).count(); });
    return loads;
  }

  /// A log is an array that is never read, and is written at the row of the step or of a turn, or from cells that data
  /// picks.
  void find_logs() {
    ir::for_each_stage(program_.stages, [&](const Stage& stage) {
      if (!stage.stores()) return;
      for (const Value load : program_.reads(stage)) no_logs_.insert(graph_[load].id());
      if (graph_[stage.target].arity == 0) return;
      const int target = graph_[stage.target].id();
      const std::int64_t size = shape(stage.target).count();
      const bool holds_fields = size > most_copied_elements && size > longest_record * shape(stage.target)[0];
      if (stage.combine || holds_fields) no_logs_.insert(target);
      if ((graph_[graph_[stage.target].in[0]].uses & (ir::uses_counters | ir::bit(ir::step_variable))) != 0)
        logs_.insert(target);
      for (const Value load : loads_of(stage)) {
        if ((uses_of(along_cuts(load)) & ir::uses_memory) != 0 && shape(load).count() > size &&
            size <= most_copied_elements)
          logs_.insert(target);
      }
    });

    std::erase_if(logs_, [&](int field) { return no_logs_.contains(field) || program_.field(field).temporary; });
  }

  void classify(DividedStage& stage) {
    if (stage.kind == Stage::Kind::swap) {
      stage.role = Role::swap;
      stage.cuts = cuts_of(program_.field(stage.swapped[0]).layout, ranks_);
    } else if (!stage.stores()) {
      return;
    } else if (graph_[stage.target].arity == 0) {
      stage.role = Role::scalar;
      stage.far = loads_of(stage);
    } else if (logs_.contains(graph_[stage.target].id())) {
      make_log_entry(stage);
    } else if (!unit_coordinates_of(graph_, along_cuts(stage.target)).empty()) {
      stage.role = Role::cells;
      follow(stage, stage.target);
    }
  }

  /// Where a reduction folds across a cut of its largest array, adds the stage that folds each rank's subdomain. What
  /// is then left to `reduction` is to combine their results.
  void add_partial(Stage& reduction, std::vector<DividedStage>& stages) {
    const std::vector<Value> loads = loads_of(reduction);
    const auto crossed = std::ranges::find_if(loads, [&](Value load) {
      const std::vector<Value> indices = along_cuts(load);
      return 2 * shape(load).count() >= shape(loads[0]).count() && !coordinates_of(graph_, indices).empty() &&
             (uses_of(indices) & reduction.folded) != 0;
    });
    if (crossed == loads.end()) return;
    DividedStage stage{reduction, Role::partial};

    const std::vector<int> folded = ir::variables_in(reduction.folded);
    std::vector<int> axes = ir::variables_in(ir::uses_coordinates & ~reduction.folded);
    axes.insert(axes.begin(), folded[0]);
    for (const int axis : folded) reduction.box[axis] = {};
    reduction.box[folded[0]] = Interval::below(ranks_);
    reduction.value = program_.temporary_over(reduction.box, axes, graph_[reduction.value].type, "share");
    stage.target = reduction.value;
    stage.divisor = 1;
    follow(stage, *crossed);
    stages.push_back(std::move(stage));
  }

  void make_log_entry(DividedStage& stage) {
    stage.role = Role::log;
    stage.far = loads_of(stage);
    const auto found = std::ranges::find_if(
        stage.far, [&](Value load) { return is_written(load) || shape(load).count() > shape(stage.target).count(); });
    if (found == stage.far.end()) return;
    const Value probe = *found;

    // Every rank works out the indices, so what they are made from can't be left to one.
    std::vector<Value> indices;
    for (const Value value : graph_.walk({{stage.target, stage.value}})) {
      const ir::Node& node = graph_[value];
      if (node.op == Op::load || node.op == Op::checked)
        indices.insert(indices.end(), node.operands().begin(), node.operands().end());
    }
    const std::vector<Value> in_indices = graph_.loads(indices);
    const auto is_in_index = [&](Value load) { return std::ranges::count(in_indices, load) > 0; };
    const std::vector<Value> loads = stage.far;
    for (const auto [reach, stagger] : {std::array<std::int64_t, 2>{widest_gauge, most_stagger}, {0, 0}}) {
      stage.near.clear();
      stage.far.clear();
      for (const Value load : loads) {
        const bool may_be_near = !is_in_index(load) && are_alike(cuts(load), cuts(probe), stagger);
        if (!may_be_near || !add_beside(stage, load, probe, reach)) stage.far.push_back(load);
      }
      stage.cuts = stage.near.empty() ? Cuts() : cuts(probe);
      stage.probed = stage.near.empty() ? std::vector<Value>() : along_cuts(probe);
      if (Halos(program_, {&stage, 1}, ranks_).fit()) return;
    }
  }

  /// A gauge may interpolate between the cells around its probe.
  bool add_beside(DividedStage& stage, Value load, Value probe, std::int64_t reach) {
    const std::vector<Value> indices = along_cuts(load), probed = along_cuts(probe);
    DividedStage::Near near;
    for (std::size_t cut = 0; cut < indices.size(); ++cut) {
      const std::optional<std::int64_t> offset = ir::distance(graph_, probed[cut], indices[cut]);
      if (!offset || std::abs(*offset) > reach) return false;
      near.offsets[cut] = {{.value = *offset}};
    }
    stage.near[load] = std::move(near);
    return true;
  }

  [[nodiscard]] bool is_written(Value load) const {
    const auto field = static_cast<std::size_t>(graph_[load].id());
    return field >= original_fields_ || written_.contains(static_cast<int>(field));
  }

  /// Has a stage follow the subdomains of the array that `element` is in.
  void follow(DividedStage& stage, Value element) {
    const std::vector<Value> indices = along_cuts(element);
    stage.cuts = cuts(element);
    stage.variables = coordinates_of(graph_, indices);
    for (std::size_t cut = 0; cut < indices.size(); ++cut) {
      const int variable = stage.variables[cut];
      if (graph_.stride(indices[cut], variable).value_or(1) == 1) {
        align(stage, variable, indices[cut]);
      } else {
        stage.cuts[cut].length = stage.box[variable].end();  // A strided fold divides its own terms.
      }
    }
    sort_loads(stage);
  }

  /// Shifts a coordinate so that in the middle of its range it is `index`.
  void align(Stage& stage, int variable, Value index) {
    const std::int64_t middle = stage.box[variable].middle();
    const std::int64_t shift =
        graph_.as_integer(graph_.substitute(index, variable, graph_.integer(middle))).value_or(middle) - middle;
    const Value before = graph_.affine(graph_.variable(variable), 1, -shift);
    stage.target = graph_.substitute(stage.target, variable, before);
    stage.value = graph_.substitute(stage.value, variable, before);
    stage.box[variable] = stage.box[variable].shifted(shift);
  }

  [[nodiscard]] bool differs_by_subdomain(const DividedStage& stage, Value value) const {
    return std::ranges::any_of(stage.variables, [&](int variable) { return graph_[value].varies_with(variable); }) ||
           std::ranges::any_of(graph_.loads({&value, 1}), [&](Value load) { return graph_[load].arity > 0; });
  }

  /// Halos serve all the loads that they can, or failing that only those that need no halo.
  void sort_loads(DividedStage& stage) {
    for (const Value value : graph_.walk({{stage.target, stage.value}}))
      stage.checks_cells |= graph_[value].op == Op::checked && differs_by_subdomain(stage, value);
    // A check is made even in a branch that is not taken.
    std::unordered_map<Value, ir::Box> used = taps_.boxes_of_use(stage);
    for (const Value load : stage.checks_cells ? loads_of(stage) : std::vector<Value>()) used[load] = stage.box;

    for (const auto [reach, stagger] : {std::array<std::int64_t, 2>{ir::longest_offset, most_stagger},
                                        {ir::longest_offset, 0},
                                        {most_stagger, 0},
                                        {0, 0},
                                        {0, -1}}) {
      stage.near.clear();
      stage.far.clear();
      stage.wraps = {};
      for (const Value load : loads_of(stage)) {
        if (!are_alike(cuts(load), stage.cuts, stagger) || !add_near(stage, load, used, reach))
          stage.far.push_back(load);
      }
      if (Halos(program_, {&stage, 1}, ranks_).fit()) return;
    }
  }

  bool add_near(DividedStage& stage, Value load, const std::unordered_map<Value, ir::Box>& used, std::int64_t reach) {
    const std::vector<Value> indices = along_cuts(load);

    DividedStage::Near near;
    PerCut<bool> wraps = stage.wraps;
    for (std::size_t cut = 0; cut < indices.size() && used.contains(load); ++cut) {
      const std::int64_t length = cuts(load)[cut].length;
      const int variable = stage.variables[cut];
      if ((graph_[indices[cut]].uses & ~ir::bit(variable)) != 0) return false;
      near.offsets[cut] = taps_.pieces(indices[cut], variable, used.at(load)[variable]);
      if (near.offsets[cut].empty()) return false;
      for (ir::Piece& piece : near.offsets[cut]) {
        const std::int64_t shortest = ir::floor_mod(piece.value + length / 2, length) - length / 2;
        if (shortest != piece.value && length >= shortest_periodic_axis) {
          piece.value = shortest;
          wraps[cut] = true;
        }
        if (std::abs(piece.value) > reach) return false;
      }
    }
    stage.wraps = wraps;
    stage.near[load] = std::move(near);
    return true;
  }

  ir::Program& program_;
  ir::Graph& graph_;
  int ranks_;
  ir::FieldSet written_;
  std::size_t original_fields_;
  ir::Taps taps_;
  ir::FieldSet logs_, no_logs_;
};

}  // namespace

std::vector<DividedStage> divide_stages(ir::Program& program, int ranks) { return Classifier(program, ranks).run(); }

std::vector<Value> indices_along_cuts(const ir::Program& program, Value load, int ranks) {
  std::vector<Value> indices;
  for (const Cut& cut : cuts_of(program.field_of(load).layout, ranks))
    indices.push_back(program.graph[load].in[static_cast<std::size_t>(cut.axis)]);
  return indices;
}

std::vector<int> coordinates_of(const ir::Graph& graph, std::span<const Value> indices) {
  std::vector<int> coordinates;
  ir::Uses left = ir::uses_coordinates;
  for (const Value index : indices) {
    const ir::Uses uses = graph[index].uses;
    if (!std::has_single_bit(uses) || (uses & left) == 0) return {};
    left &= ~uses;
    coordinates.push_back(std::countr_zero(uses));
  }
  return coordinates;
}

std::vector<int> unit_coordinates_of(const ir::Graph& graph, std::span<const Value> indices) {
  std::vector<int> coordinates = coordinates_of(graph, indices);
  for (std::size_t at = 0; at < coordinates.size(); ++at) {
    if (graph.stride(indices[at], coordinates[at]) != 1) return {};
  }
  return coordinates;
}

}  // namespace shoal::partition
