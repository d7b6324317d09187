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
    Assembler whole = from_tapes();
    for (const Yields* yields : {&of_state_, &of_constants_}) add_yields(whole, *yields);
    result.adjoint = backwards(std::move(whole));
    if (!result.tapes.empty()) split_in_two(result);
    return result;
  }

 private:
  /// Vertices, each with the element of an array.
  using Yields = std::vector<std::pair<int, Value>>;

  static void add_yields(Assembler& assembler, const Yields& yields) {
    for (const auto& [vertex, element] : yields) assembler.yield(vertex, element);
  }

  [[nodiscard]] Demands demands_of(const Yields& yields) const {
    Demands demands;
    for (const int vertex : yields | std::views::keys) demands[vertex] = {program_.field(vertex).extent()};
    return demands;
  }

  Assembler from_tapes() {
    Assembler assembler(flow_, Form::factored);
    for (const auto& [vertex, element] : taped_) assembler.give(vertex, element);
    add_yields(assembler, kept_);
    return assembler;
  }

  DerivedStep backwards(Assembler assembler) {
    std::vector<ir::Stage> stages = std::move(assembler).run();
    if (activity_.rows == 0) return as_step(std::move(stages));
    const Value original = graph_.apply(Op::sub, {scalar(scalars_ + 1), graph_.variable(ir::step_variable)});
    ir::Graph::Substitution reversed = ir::Graph::no_substitution();
    reversed[ir::step_variable] = graph_.bound(Op::guard, original, ir::Box()[ir::step_variable].count());
    for (ir::Stage& stage : stages)
      stage.change_roots([&](std::span<Value> roots) { graph_.substitute(roots, reversed); });
    return as_step(std::move(stages));
  }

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
      (part.last == part.initial ? sums_ : seeds_).insert(seed);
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
      (part.last == part.initial ? of_constants_ : of_state_).emplace_back(result, cotangent_of(part));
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

  /// What a tape keeps of the `changing` vertices for the `outputs`, and the cells of each that are needed.
  Demands find_residuals(const ir::FieldSet& changing, const Demands& outputs) {
    ir::FieldSet given;
    for (const int vertex : taped_ | std::views::keys) given.insert(vertex);
    ir::FieldSet whole_stages = given;
    for (const int vertex : changing) {
      if (flow_[vertex].kind != Kind::formula) whole_stages.insert(vertex);
    }
    const ir::FieldSet residuals =
        choose_residuals(flow_, changing, with_operands(flow_, outputs, whole_stages, Form::factored));
    given.insert(residuals.begin(), residuals.end());
    Demands demands = with_operands(flow_, outputs, given, Form::factored);
    std::erase_if(demands, [&](const auto& demand) { return !residuals.contains(demand.first); });
    return demands;
  }

  /// Has `writer` keep them on new tapes, which count on from `first`. Returns their elements.
  Yields add_records(Assembler& writer, const Demands& residuals, std::vector<ir::Layout>& tapes, std::size_t first) {
    const Value since_first = graph_.apply(Op::sub, {graph_.variable(ir::step_variable), scalar(scalars_)});
    const Value row = graph_.bound(Op::guard, since_first, activity_.rows);
    Yields elements;
    for (const auto& [vertex, demand] : residuals) {
      const Value element = room_for(flow_, vertex, demand.cells, row, activity_.rows);
      operands_[graph_[element].id()] = {Role::tape, static_cast<int>(first + tapes.size())};
      tapes.push_back(program_.field_of(element).layout);
      writer.record(vertex, demand.cells, element);
      elements.emplace_back(vertex, element);
    }
    return elements;
  }

  void split_in_two(Derivative& result) {
    const Demands for_state = with_operands(flow_, demands_of(of_state_), {}, Form::factored);
    const auto is_needed = [&](const auto& taped) { return for_state.contains(taped.first); };
    if (of_state_.empty() || of_constants_.empty() || std::ranges::any_of(taped_, is_needed)) return;
    ir::FieldSet changing = downstream(seeds_);
    // The first step has nothing from the tapes.
    ir::FieldSet later = sums_;
    for (const int vertex : taped_ | std::views::keys) later.insert(vertex);
    for (const int vertex : downstream(later)) changing.erase(vertex);

    Assembler first(flow_, Form::factored), second = from_tapes();
    add_yields(first, of_state_);
    add_yields(second, of_constants_);
    const Demands between = find_residuals(changing, demands_of(of_constants_));
    for (const auto& [vertex, element] : add_records(first, between, result.tapes_between, result.tapes.size()))
      second.give(vertex, element);
    result.in_two = {backwards(std::move(first)), backwards(std::move(second))};
  }

  void add_tapes(Derivative& result) {
    ir::FieldSet changing;
    for (const Part& part : flow_.parts) {
      if (part.last != part.initial) changing.insert(part.initial);
    }
    changing = downstream(changing);
    for (const ir::FieldSet* cotangents : {&seeds_, &sums_}) {
      for (const int vertex : downstream(*cotangents)) changing.erase(vertex);
    }
    Demands outputs = demands_of(of_state_);
    outputs.merge(demands_of(of_constants_));
    Demands residuals = find_residuals(changing, outputs);
    if (residuals.empty()) return;

    // After `old = u`, the u of one step is the old of the next, which the adjoint has just had. So it keeps that.
    ir::FieldSet kept;
    for (const Part& part : flow_.parts) {
      if (part.last == part.initial || !residuals.contains(part.initial) || !residuals.contains(part.last) ||
          kept.contains(part.last) || kept.contains(part.initial)) {
        continue;
      }
      taped_.emplace_back(part.last, flow_[part.initial].value);
      kept_.emplace_back(part.initial, flow_[part.initial].value);
      residuals.erase(part.last);
      residuals.at(part.initial).cells = program_.field(part.initial).extent();
      kept.insert(part.initial);
    }

    Assembler taping(flow_, Form::as_written);
    std::ranges::copy(add_records(taping, residuals, result.tapes, 0), std::back_inserter(taped_));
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
  Dataflow::Flags wanted_;          // The variables that the useful results depend on.
  ir::FieldSet seeds_, sums_;       // The cotangents that a step starts from: of what it writes, and of its constants.
  Yields of_state_, of_constants_;  // And those that it ends with.
  Yields taped_, kept_;             // Where the adjoint finds the residuals, and those that it hands to its next step.
  std::map<int, int> cotangents_;   // The array for each variable.
  std::map<int, DerivedStep::Operand> operands_;  // By field.
};

}  // namespace

Derivative differentiate(Dataflow flow, const Activity& activity, int scalars) {
  return Differentiation(std::move(flow), activity, scalars).run();
}

}  // namespace shoal::transform
