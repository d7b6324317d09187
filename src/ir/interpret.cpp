#include "ir/interpret.hpp"

#include <ranges>

#include "support/counters.hpp"
#include "support/fail.hpp"

namespace shoal::ir {
namespace {

class Interpreter {
 public:
  Interpreter(const Program& program, const Interpretation& state)
      : program_(program), graph_(program.graph), state_(state), handles_(program.fields.size()) {
    for (int id = 0; id < std::ssize(program.fields); ++id) {
      const Field& field = program.field(id);
      const int array = field.component_of == no_field ? id : field.component_of;
      if (!field.temporary) handles_[static_cast<std::size_t>(id)] = state.arrays[static_cast<std::size_t>(array)];
    }
  }

  void run() {
    if (program_.has_versions) {
      variable(step_variable) = state_.first_step;
      run(program_.stages);
      return copy_all(program_.results, &Program::Result::array, &Program::Result::field);
    }
    for (std::int64_t step = 0; step < state_.steps; ++step) {
      variable(step_variable) = state_.first_step + step;
      run(program_.stages);
    }
  }

 private:
  /// A value to compute, looked up once for all the points of a stage.
  struct Operation {
    Value value;
    Node node;
    DType operand_type;
  };
  using Operations = std::vector<Operation>;

  [[nodiscard]] Operations operations_for(std::span<const Value> roots) const {
    Operations order;
    for (const Value each : graph_.walk(roots)) order.push_back({each, graph_[each], graph_[graph_[each].in[0]].type});
    return order;
  }

  void run(std::span<const Stage> stages) {
    for (const Stage& stage : stages) {
      if (stage.stores()) {
        if (stage.base != no_field) write(program_.target_of(stage), elements(stage.base));
        store(stage);
      } else if (stage.kind == Stage::Kind::swap) {
        const std::vector<Scalar> first = elements(stage.swapped[0]);
        write(stage.swapped[0], elements(stage.swapped[1]));
        write(stage.swapped[1], first);
      } else if (stage.kind == Stage::Kind::external) {
        stage.call.run([this](int field) { return handle(field); });
      } else {
        run_region(stage);
      }
    }
  }

  void run_region(const Stage& region) {
    copy_all(region.carried, &Carry::argument, &Carry::initial);
    if (region.kind == Stage::Kind::repeat) {
      run_turns(region);
    } else if (region.kind == Stage::Kind::in_place || variable(step_variable) % region.period == 0) {
      run(region.body);
      copy_all(region.carried, &Carry::argument, &Carry::next);
    }
    copy_all(region.carried, &Carry::result, &Carry::argument);
  }

  void run_turns(const Stage& loop) {
    const Interval turns = loop.counter == step_variable ? Interval::below(state_.steps).shifted(state_.first_step)
                                                         : loop.box[loop.counter];
    std::vector<Carry> always;
    FieldSet needed;
    for (const Carry& carry : loop.carried) {
      if (!carry.is_pruned) needed.insert(always.emplace_back(carry).next);
    }
    const bool prunes = loop.last_turns > 0 && loop.limit == no_field;
    const std::vector<Stage> pruned = prunes ? program_.slice(loop.body, needed) : std::vector<Stage>();
    for (std::int64_t turn = turns.first; turn <= turns.last; ++turn) {
      if (loop.limit != no_field && turn >= elements(loop.limit)[0].integer()) break;
      variable(loop.counter) = turn;
      const bool is_pruned = prunes && turn <= turns.last - loop.last_turns;
      run(is_pruned ? pruned : loop.body);
      copy_all(is_pruned ? always : loop.carried, &Carry::argument, &Carry::next);
    }
  }

  /// Memory is made at first use. Arrays that may overlap are only ever written in place, so their versions need none.
  void* handle(int id) {
    void*& known = handles_[static_cast<std::size_t>(id)];
    const Field& field = program_.field(id);
    if (known != nullptr) return known;
    if (field.alias_group >= 0 && field.version_of != no_field) return known = handle(field.version_of);
    known = memories_.emplace_back(field.layout.bytes() / sizeof(CacheLine) + 1).data();
    if (field.table) write(id, *field.table);
    return known;
  }

  /// Calls `visit` with the address of each element, in row-major order.
  template <class Visit>
  void for_each_element(int id, Visit visit) {
    const Layout& layout = program_.field(id).layout;
    auto* const start = static_cast<std::byte*>(handle(id));
    for (std::int64_t number = 0, count = layout.shape.count(); number < count; ++number) {
      std::int64_t offset = layout.origin, rest = number;
      for (std::size_t axis = layout.shape.size(); axis-- > 0; rest /= layout.shape[axis])
        offset += rest % layout.shape[axis] * layout.strides[axis];
      visit(start + offset * size_of(layout.type), layout.type);
    }
  }

  std::vector<Scalar> elements(int field) {
    std::vector<Scalar> values;
    for_each_element(field, [&](const void* element, DType type) { values.push_back(read_scalar(element, type)); });
    return values;
  }

  void write(int field, std::span<const Scalar> values) {
    auto next = values.begin();
    for_each_element(field, [&](void* element, DType type) { write_scalar(element, type, *next++); });
  }

  /// All at once.
  template <class Pair>
  void copy_all(const std::vector<Pair>& pairs, int Pair::*to, int Pair::*from) {
    std::vector<std::pair<int, std::vector<Scalar>>> copies;
    for (const Pair& pair : pairs) {
      const bool is_there = handle(pair.*to) == handle(pair.*from) &&
                            program_.field(pair.*to).layout == program_.field(pair.*from).layout;
      if (!is_there) copies.emplace_back(pair.*to, elements(pair.*from));
    }
    for (const auto& [field, values] : copies) write(field, values);
  }

  Scalar& value(Value which) { return values_[static_cast<std::size_t>(which)]; }
  std::int64_t& variable(int which) { return variables_[static_cast<std::size_t>(which)]; }

  template <class Visit>
  void for_each_point(const Box& box, const std::vector<int>& axes, Visit visit) {
    for (const int axis : axes) variable(axis) = box[axis].first;
    for (bool more = true; more;) {
      visit();
      more = std::ranges::any_of(axes | std::views::reverse, [&](int axis) {
        if (++variable(axis) <= box[axis].last) return true;
        variable(axis) = box[axis].first;
        return false;
      });
    }
  }

  void store(const Stage& stage) {
    ++counters.launches;
    const Node& target = graph_[stage.target];
    const Operations for_value = operations_for({&stage.value, 1}), for_target = operations_for(target.operands());
    values_.resize(std::max(values_.size(), static_cast<std::size_t>(std::max(stage.target, stage.value)) + 1));

    // A stage reads all that it needs before it writes.
    std::vector<std::pair<void*, Scalar>> writes;
    for_each_point(stage.box, variables_in(uses_coordinates & ~stage.folded), [&] {
      if (stage.kind != Stage::Kind::reduce) compute(for_value);
      const Scalar result = stage.kind == Stage::Kind::reduce ? reduce(stage, for_value) : value(stage.value);
      if (compute(for_target)) writes.emplace_back(address(target), result);
    });
    const bool adds = stage.kind == Stage::Kind::scatter && stage.combine;
    for (const auto& [element, result] : writes) {
      write_scalar(element, target.type,
                   adds ? ir::evaluate(Op::add, target.type, read_scalar(element, target.type), result) : result);
    }
  }

  Scalar reduce(const Stage& stage, const Operations& order) {
    const DType type = graph_[stage.value].type;
    const Op combine = stage.combine.value_or(Op::add);
    Scalar total = identity(combine, type);
    long double precise = 0;
    for_each_point(stage.box, variables_in(stage.folded), [&] {
      compute(order);
      total = ir::evaluate(combine, type, total, value(stage.value));
      if (type == DType::float64) precise += value(stage.value).float64();
    });
    if (combine == Op::add && type == DType::float64) total = Scalar::of(static_cast<double>(precise));
    const DType result = graph_[stage.target].type;
    if (stage.divisor == 1) return convert(total, type, result);
    const double mean = convert(total, type, DType::float64).float64() / static_cast<double>(stage.divisor);
    return convert(Scalar::of(mean), DType::float64, result);
  }

  void* address(const Node& load) {
    const Layout& layout = program_.field(load.id()).layout;
    std::int64_t offset = layout.origin;
    for (std::size_t axis = 0; axis < load.arity; ++axis) {
      const std::int64_t index = value(load.in[axis]).integer();
      if (index < 0 || index >= layout.shape[axis]) internal_error("an unchecked index lies outside its array");
      offset += index * layout.strides[axis];
    }
    return static_cast<std::byte*>(handle(load.id())) + offset * size_of(layout.type);
  }

  /// Returns whether every check passed.
  bool compute(const Operations& order) {
    passed_ = true;
    for (const Operation& next : order) value(next.value) = evaluate(next.node, next.operand_type);
    return passed_;
  }

  Scalar evaluate(const Node& node, DType operand_type) {
    const auto in = [&](std::size_t operand) { return operand < node.arity ? value(node.in[operand]) : Scalar{}; };
    const std::int64_t index = in(0).integer();
    switch (node.op) {
      case Op::constant: return Scalar::of(node.a);
      case Op::argument: return state_.arguments[static_cast<std::size_t>(node.a)];
      case Op::variable: return Scalar::of(variable(node.id()));
      case Op::load: return read_scalar(address(node), node.type);
      case Op::checked: return check(node, index);
      case Op::guard: return Scalar::of(std::clamp<std::int64_t>(index, 0, node.a - 1));
      case Op::within: return Scalar::of(index >= node.a && index < node.b);
      case Op::cast: return convert(in(0), operand_type, node.type);
      default: return ir::evaluate(node.op, operand_type, in(0), in(1), in(2));
    }
  }

  Scalar check(const Node& node, std::int64_t index) {
    if (index >= 0 && index < node.a) return Scalar::of(index);
    passed_ = false;
    if (state_.fault[0] == 0)
      std::ranges::copy(std::array{state_.first_site + node.b + 1, index, node.a}, state_.fault);
    return {};
  }

  struct alignas(64) CacheLine {
    std::array<std::byte, 64> bytes;
  };

  const Program& program_;
  const Graph& graph_;
  const Interpretation& state_;
  std::vector<void*> handles_;
  std::deque<std::vector<CacheLine>> memories_;
  std::array<std::int64_t, variable_count> variables_{};
  std::vector<Scalar> values_;
  bool passed_ = true;
};

}  // namespace

void interpret(const Program& program, const Interpretation& state) { Interpreter(program, state).run(); }

}  // namespace shoal::ir
