#include "emit/common/values.hpp"

#include "emit/common/scalar.hpp"
#include "emit/gpu/division.hpp"

namespace shoal::emit {
namespace {

using ir::Op;

std::string checked(Unit& unit, const ir::Node& node, const std::string& index) {
  if (unit.lacks("checked")) {
    const std::string table = unit.pointer_type("i64", true);
    unit.define_function("i64", "checked",
                         fmt::format(R"((i64 index, i64 length, i64 site, {0} table, i64 code) {{
  if ((u64)index < (u64)length) return index;
  {0} row = table + code % {1} * {2};
  if (row[0] == 0) row[0] = code / {1} + site + 1, row[1] = index, row[2] = length;
  return 0;
}})",
                                     table, fault_rows, fault_row_words));
  }
  return fmt::format("checked({}, {}, {}, {})", index, unit.number(node.a), node.b, unit.fault_arguments());
}

}  // namespace

std::string Values::operator()(ir::Value value) {
  if (!knows(value)) {
    for (const ir::Value next : graph_.walk({&value, 1}, [this](ir::Value v) { return knows(v) || is_leaf(v); })) {
      if (!knows(next)) bind(next, print(next));
    }
  }
  return names_.at(value);
}

void Values::hoist(std::span<const ir::Value> roots, ir::Uses moving) {
  const auto is_steady = [&](ir::Value value) { return (graph_[value].uses & moving) == 0; };
  for (const ir::Value value :
       graph_.walk(roots, [&](ir::Value v) { return knows(v) || is_steady(v) || graph_[v].op == Op::load; })) {
    if (is_steady(value)) (*this)(value);
  }
}

std::string Values::declare(const std::string& type, const std::string& expression) {
  std::string name = unit_.new_name();
  unit_.code.line("const {} {} = {};", type, name, expression);
  return name;
}

std::string Values::sum(const ir::Linear& address) {
  std::vector<std::string> terms;
  for (const auto& [value, factor] : address.terms) {
    const std::string name = (*this)(value);
    terms.push_back(factor == 1 ? name : fmt::format("{} * {}", name, unit_.number(factor)));
  }
  if (terms.empty() || address.constant != 0 || unit_.is_generic()) terms.push_back(unit_.number(address.constant));
  return fmt::format("{}", fmt::join(terms, " + "));
}

std::string Values::element(ir::Value load, bool writes) {
  const std::string address = sum(graph_.linear(graph_[load].in[0]));
  return fmt::format("{}[{}]", unit_.pointer(graph_[load].id(), writes), address);
}

std::string Values::print(ir::Value value) {
  const ir::Node& node = graph_[value];
  if (node.op == Op::variable) return unit_.host_variable(node.id());
  if (node.op != Op::constant) return declare(unit_.type(node.type), scalar_expression(value));
  return node.type == DType::int64 && unit_.is_generic() ? unit_.number(node.a)
                                                         : unit_.literal(ir::Scalar::of(node.a), node.type);
}

std::string Values::scalar_expression(ir::Value value) {
  const ir::Node& node = graph_[value];
  if (node.op == Op::argument) return unit_.argument(node.id());
  if (node.op == Op::load) return element(value, false) + (node.type == DType::boolean ? " != 0" : "");
  std::vector<std::string> in;
  for (const ir::Value operand : node.operands()) in.push_back((*this)(operand));
  const DType type = graph_[node.operands().back()].type;
  switch (node.op) {
    case Op::cast: return scalar_cast(unit_, type, node.type, in[0]);
    case Op::checked: return checked(unit_, node, in[0]);
    case Op::guard:
      if (unit_.is_tiled && node.a < schedule::beyond_any_axis && (node.uses & ~ir::uses_coordinates) == 0)
        return fmt::format("lesser(greater((int){}, 0), {})", in[0], node.a - 1);
      return scalar_operation(unit_, Op::min, type,
                              {scalar_operation(unit_, Op::max, type, {in[0], "0"}), unit_.number(node.a - 1)});
    case Op::within: {
      const std::string first = unit_.number(node.a);
      return fmt::format("({0} >= {1}) & ({0} < {2})", in[0], first, unit_.number(node.b));
    }
    default:
      if (std::optional<std::string> branchless = branchless_operation(unit_, node, in)) return *branchless;
      return scalar_operation(unit_, node.op, type, in);
  }
}

}  // namespace shoal::emit
