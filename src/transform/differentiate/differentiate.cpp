#include "transform/differentiate/differentiate.hpp"

#include <ranges>

#include "transform/differentiate/assembler.hpp"
#include "transform/differentiate/extract.hpp"
#include "transform/differentiate/residuals.hpp"
#include "transform/differentiate/reverse.hpp"

namespace shoal::transform {
namespace {

using ir::Op;
using ir::Value;
using Kind = Dataflow::Vertex::Kind;
using Part = Dataflow::Part;
using Role = DerivedStep::Operand::Role;

class Differentiation {
 public:
  Differentiation(Dataflow flow, const Activity& activity, int scalars)
      : flow_(std::move(flow)),
        program_(flow_.program),
        graph_(program_.graph),
        activity_(activity),
        scalars_(scalars) {
    for (int array = 0; array < flow_.arrays; ++array) operands_[array] = {Role::primal, array};
  }

  Derivative run() && {
    add_adjoint();
    Derivative result;
    if (activity_.rows > 0) add_tapes(result);
    std::vector<ir::Stage> stages = std::move(adjoint_).run();
    if (activity_.rows > 0) {
      const Value backwards = graph_.apply(Op::sub, {scalar(scalars_ + 1), graph_.variable(ir::step_variable)});
      const Value step = graph_.bound(Op::guard, backwards, ir::Box()[ir::step_variable].count());
      ir::Graph::Substitution reversed = ir::Graph::no_substitution();
      reversed[ir::step_variable] = step;
      for (ir::Stage& stage : stages)
        stage.change_roots([&](std::span<Value> roots) { graph_.substitute(roots, reversed); });
    }
    result.adjoint = as_step(std::move(stages));
    return result;
  }

 private:
  Value scalar(int number) {
    program_.arguments.push_back({number, DType::int64, DType::int64});
    return graph_.leaf(Op::argument, DType::int64, std::ssize(program_.arguments) - 1);
  }

  /// The element of a part's cotangent, in an array that is laid out as Shoal's own are.
  Value cotangent_of(const Part& part) {
    const bool is_array = part.variable < flow_.arrays;
    const ir::Field like = program_.field(is_array ? part.variable : part.initial);
    const auto [entry, is_new] = cotangents_.try_emplace(part.variable, program_.fields.size());
    if (is_new) {
      program_.add({.layout = ir::Layout::owned(like.layout.type, like.layout.shape), .name = "d_" + like.name});
      operands_[entry->second] = {Role::cotangent, part.variable};
    }
    return graph_.load(entry->second, like.layout.type, graph_[flow_[part.initial].value].operands());
  }

  void add_adjoint() {
    const ir::FieldSet varied = flow_.varied_vertices(activity_.varied);
    const auto gets_cotangent = [&](const Part& part) {
      return activity_.varied[part.variable] && wanted_[part.variable];
    };
    Dataflow::Flags seeded = activity_.useful;
    for (std::size_t variable = 0; variable < seeded.size(); ++variable)
      seeded[variable] = seeded[variable] && flow_.writes[variable];
    wanted_ = flow_.useful_before(seeded);

    // What is only read keeps its cotangent, and so gathers that of every step.
    std::vector<std::pair<int, int>> seeds;
    for (const Part& part : flow_.parts) {
      if (part.last == part.initial ? !gets_cotangent(part) : !seeded[part.variable] || !varied.contains(part.last))
        continue;
      const ir::Layout layout = program_.field(part.initial).layout;
      const int seed = program_.add_temporary(ir::Layout::owned(layout.type, layout.shape), "adjoint");
      seeds.emplace_back(part.last, flow_.add(seed, {.kind = Kind::input, .value = cotangent_of(part)}));
      seeds_.insert(seed);
    }
    const std::map<int, int> results = reverse(flow_, varied, seeds, activity_.has_finite_scalars);
    for (const Part& part : flow_.parts) {
      const bool is_spent = part.last != part.initial && activity_.varied[part.variable] &&
                            (seeded[part.variable] || wanted_[part.variable]);
      if (!results.contains(part.initial) && !is_spent) continue;
      const ir::Layout layout = program_.field(part.initial).layout;
      const int result = results.contains(part.initial)
                             ? results.at(part.initial)
                             : graph_[flow_.add_array(layout.shape, graph_.constant({}, layout.type))].id();
      adjoint_.yield(result, cotangent_of(part));
      outputs_[result] = {program_.field(result).extent()};
    }
  }

  /// The vertices that depend on any of `sources`, and those.
  [[nodiscard]] ir::FieldSet downstream(ir::FieldSet sources) const {
    for (const int vertex : flow_.order) {
      if (std::ranges::any_of(flow_.operands(vertex), [&](int operand) { return sources.contains(operand); }))
        sources.insert(vertex);
    }
    return sources;
  }

  /// The residuals, and the cells of each that the adjoint needs.
  Demands find_residuals() {
    ir::FieldSet changing, whole_stages;
    for (const Part& part : flow_.parts) {
      if (part.last != part.initial) changing.insert(part.initial);
    }
    changing = downstream(changing);
    for (const int vertex : downstream(seeds_)) changing.erase(vertex);
    for (const int vertex : changing) {
      if (flow_[vertex].kind != Kind::formula) whole_stages.insert(vertex);
    }
    const ir::FieldSet residuals =
        choose_residuals(flow_, changing, with_operands(flow_, outputs_, whole_stages, Form::factored));
    Demands demands = with_operands(flow_, outputs_, residuals, Form::factored);
    std::erase_if(demands, [&](const auto& demand) { return !residuals.contains(demand.first); });
    return demands;
  }

  void add_tapes(Derivative& result) {
    Demands residuals = find_residuals();
    if (residuals.empty()) return;

    // After `old = u`, the u of one step is the old of the next, which the adjoint has just had. So it keeps that.
    ir::FieldSet kept;
    for (const Part& part : flow_.parts) {
      if (part.last == part.initial || !residuals.contains(part.initial) || !residuals.contains(part.last) ||
          kept.contains(part.last) || kept.contains(part.initial)) {
        continue;
      }
      adjoint_.give(part.last, flow_[part.initial].value);
      adjoint_.yield(part.initial, flow_[part.initial].value);
      residuals.erase(part.last);
      residuals.at(part.initial).cells = program_.field(part.initial).extent();
      kept.insert(part.initial);
    }

    Assembler taping(flow_, Form::as_written);
    const Value since_first = graph_.apply(Op::sub, {graph_.variable(ir::step_variable), scalar(scalars_)});
    const Value row = graph_.bound(Op::guard, since_first, activity_.rows);
    for (const auto& [vertex, demand] : residuals) {
      const Value element = room_for(flow_, vertex, demand.cells, row, activity_.rows);
      operands_[graph_[element].id()] = {Role::tape, static_cast<int>(result.tapes.size())};
      result.tapes.push_back(program_.field_of(element).layout);
      taping.record(vertex, demand.cells, element);
      adjoint_.give(vertex, element);
    }
    for (const Part& part : parts_behind(residuals)) taping.yield(part.last, flow_[part.initial].value);
    result.taping = as_step(std::move(taping).run());
  }

  /// The changing parts on which some vertices depend, in this step or through earlier ones.
  std::vector<Part> parts_behind(Demands demands) {
    std::vector<Part> found, others = flow_.parts;
    std::size_t before = 0;
    do {
      before = found.size();
      demands = with_operands(flow_, std::move(demands), {}, Form::as_written);
      std::erase_if(others, [&](const Part& part) {
        if (part.last == part.initial || !demands.contains(part.initial)) return false;
        demands[part.last] = {program_.field(found.emplace_back(part).last).extent()};
        return true;
      });
    } while (before != found.size());
    return found;
  }

  DerivedStep as_step(std::vector<ir::Stage> stages) {
    DerivedStep step;
    std::vector<int> arrays;
    for (const int field : program_.named(stages)) {
      if (!operands_.contains(field)) continue;
      arrays.push_back(field);
      step.operands.push_back(operands_.at(field));
    }
    step.program = extract(program_, std::move(stages), arrays);
    return step;
  }

  Dataflow flow_;
  ir::Program& program_;
  ir::Graph& graph_;
  const Activity& activity_;
  int scalars_;
  Assembler adjoint_{flow_, Form::factored};
  Dataflow::Flags wanted_;  // The variables that the useful results depend on.
  ir::FieldSet seeds_;
  Demands outputs_;
  std::map<int, int> cotangents_;                 // The array for each variable.
  std::map<int, DerivedStep::Operand> operands_;  // By field.
};

}  // namespace

Derivative differentiate(Dataflow flow, const Activity& activity, int scalars) {
  return Differentiation(std::move(flow), activity, scalars).run();
}

}  // namespace shoal::transform
