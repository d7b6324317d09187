#include "runtime/reference/interpreter.hpp"

#include <ranges>

#include "support/counters.hpp"
#include "support/fail.hpp"

namespace shoal::runtime {
namespace {

using ir::Op;
using ir::Scalar;
using ir::Statement;
using ir::Value;

class Interpreter {
 public:
  Interpreter(const ir::Program& program, const InterpreterState& state)
      : program_(program), graph_(program.graph), state_(state) {
    variables_[ir::step_variable] = state.step;
  }

  void run(const std::vector<Statement>& statements) {
    for (const Statement& statement : statements) {
      if (statement.kind == Statement::Kind::swap) {
        std::swap(memory(statement.swapped[0]), memory(statement.swapped[1]));
      } else if (statement.kind == Statement::Kind::repeat) {
        for_each_point(statement.box, {statement.counter}, [&] { run(statement.body); });
      } else if (statement.kind == Statement::Kind::opaque) {
        statement.call.run(state_.memories);
      } else {
        store(statement);
      }
    }
  }

 private:
  Memory& memory(int buffer) { return state_.memories[static_cast<std::size_t>(buffer)]; }
  Scalar& value(Value which) { return values_[static_cast<std::size_t>(which)]; }
  std::int64_t& variable(int which) { return variables_[static_cast<std::size_t>(which)]; }

  template <class Visit>
  void for_each_point(const ir::Box& box, const std::vector<int>& axes, Visit visit) {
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

  void store(const Statement& statement) {
    ++counters.launches;
    const ir::Node& target = graph_[statement.target];
    const std::vector<Value> for_value = graph_.walk({&statement.value, 1});
    const std::vector<Value> for_target = graph_.walk(target.operands());
    values_.resize(std::max(values_.size(), static_cast<std::size_t>(std::max(statement.target, statement.value)) + 1));

    // A statement reads all that it needs before it writes.
    std::vector<std::pair<void*, Scalar>> writes;
    for_each_point(statement.box, ir::variables_in(ir::uses_coordinates & ~statement.folded), [&] {
      if (statement.kind != Statement::Kind::reduce) compute(for_value);
      const Scalar result =
          statement.kind == Statement::Kind::reduce ? reduce(statement, for_value) : value(statement.value);
      if (compute(for_target)) writes.emplace_back(address(target), result);
    });
    const bool adds = statement.kind == Statement::Kind::scatter && statement.combine;
    for (const auto& [element, result] : writes) {
      ir::write_scalar(
          element, target.type,
          adds ? ir::evaluate(Op::add, target.type, ir::read_scalar(element, target.type), result) : result);
    }
  }

  Scalar reduce(const Statement& statement, const std::vector<Value>& order) {
    const DType type = graph_[statement.value].type;
    const Op combine = statement.combine.value_or(Op::add);
    Scalar total = ir::identity(combine, type);
    long double precise = 0;
    for_each_point(statement.box, ir::variables_in(statement.folded), [&] {
      compute(order);
      total = ir::evaluate(combine, type, total, value(statement.value));
      if (type == DType::float64) precise += value(statement.value).float64();
    });
    if (combine == Op::add && type == DType::float64) total = Scalar::of(static_cast<double>(precise));
    const DType result = graph_[statement.target].type;
    if (statement.divisor == 1) return ir::convert(total, type, result);
    const double mean = ir::convert(total, type, DType::float64).float64() / static_cast<double>(statement.divisor);
    return ir::convert(Scalar::of(mean), DType::float64, result);
  }

  void* address(const ir::Node& load) {
    const ir::Layout& layout = program_.buffer(load.id()).layout;
    std::int64_t offset = layout.origin;
    for (std::size_t axis = 0; axis < load.arity; ++axis) {
      const std::int64_t index = value(load.in[axis]).integer();
      if (index < 0 || index >= layout.shape[axis]) internal_error("an unchecked index lies outside its array");
      offset += index * layout.strides[axis];
    }
    return static_cast<std::byte*>(memory(load.id()).handle) + offset * ir::size_of(layout.type);
  }

  /// Returns whether every check passed.
  bool compute(const std::vector<Value>& order) {
    passed_ = true;
    for (const Value next : order) value(next) = evaluate(graph_[next]);
    return passed_;
  }

  Scalar evaluate(const ir::Node& node) {
    const auto in = [&](std::size_t operand) { return operand < node.arity ? value(node.in[operand]) : Scalar{}; };
    const std::int64_t index = in(0).integer();
    switch (node.op) {
      case Op::constant: return Scalar::of(node.a);
      case Op::argument: return state_.arguments[static_cast<std::size_t>(node.a)];
      case Op::variable: return Scalar::of(variable(node.id()));
      case Op::load: return ir::read_scalar(address(node), node.type);
      case Op::checked: return check(node, index);
      case Op::guard: return Scalar::of(std::clamp<std::int64_t>(index, 0, node.a - 1));
      case Op::within: return Scalar::of(index >= node.a && index < node.b);
      case Op::cast: return ir::convert(in(0), graph_[node.in[0]].type, node.type);
      default: return ir::evaluate(node.op, graph_[node.in[0]].type, in(0), in(1), in(2));
    }
  }

  Scalar check(const ir::Node& node, std::int64_t index) {
    if (index >= 0 && index < node.a) return Scalar::of(index);
    passed_ = false;
    if (state_.fault[0] == 0)
      std::ranges::copy(std::array{state_.first_site + node.b + 1, index, node.a}, state_.fault);
    return {};
  }

  const ir::Program& program_;
  const ir::Graph& graph_;
  const InterpreterState& state_;
  std::array<std::int64_t, ir::variable_count> variables_{};
  std::vector<Scalar> values_;
  bool passed_ = true;
};

}  // namespace

void interpret(const ir::Program& program, const InterpreterState& state) {
  Interpreter(program, state).run(program.statements);
}

}  // namespace shoal::runtime
