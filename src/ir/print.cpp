#include "ir/print.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace shoal::ir {
namespace {

/// A longer expression gets a line and a name of its own.
constexpr std::size_t longest_inline = 80;

class Printer {
 public:
  explicit Printer(const Program& program) : program_(program), graph_(program.graph) {}

  std::string print() {
    for (const Buffer& buffer : program_.buffers) {
      text_ += fmt::format("{} {}: {} {}\n", buffer.temporary ? "temporary" : "array", buffer.name,
                           name(buffer.layout.type), to_string(buffer.layout.shape));
    }
    print(program_.statements, "");
    return text_;
  }

 private:
  void print(const std::vector<Statement>& statements, const std::string& indent) {
    for (const Statement& statement : statements) {
      if (statement.kind == Statement::Kind::swap) {
        text_ += fmt::format("{}swap {}, {}\n", indent, program_.buffer(statement.swapped[0]).name,
                             program_.buffer(statement.swapped[1]).name);
      } else if (statement.kind == Statement::Kind::repeat) {
        text_ += fmt::format("{}serial {}:\n", indent, range(statement.box, statement.counter));
        print(statement.body, indent + "  ");
      } else if (statement.kind == Statement::Kind::opaque) {
        std::vector<std::string> arrays;
        for (const int buffer : statement.call.buffers) arrays.push_back(program_.buffer(buffer).name);
        text_ += fmt::format("{}{}: {}\n", indent, statement.call.work->name(), fmt::join(arrays, ", "));
      } else {
        print_store(statement, indent);
      }
    }
  }

  static std::string range(const Box& box, int variable) {
    return fmt::format("{} in [{}, {})", variable_name(variable), box[variable].first, box[variable].end());
  }

  void print_store(const Statement& statement, const std::string& indent) {
    std::vector<std::string> ranges;
    const Uses used = graph_[statement.target].uses | graph_[statement.value].uses | statement.folded;
    for (const int axis : variables_in(used & uses_coordinates)) ranges.push_back(range(statement.box, axis));
    text_ += fmt::format("{}parallel {}:\n", indent, fmt::join(ranges, ", "));

    const std::vector<Value> order = graph_.walk({{statement.value, statement.target}});
    std::unordered_map<Value, int> users;
    for (const Value value : order) {
      for (const Value operand : graph_[value].operands()) ++users[operand];
    }
    for (const Value value : order) {
      std::string& text = names_[value] = expression(graph_[value]);
      const bool is_shared = users[value] > 1 && graph_[value].op != Op::load && text.size() > 16;
      if (value == statement.target || (!is_shared && text.size() <= longest_inline)) continue;
      text_ += fmt::format("{}  v{} = {}\n", indent, value, text);
      text = fmt::format("v{}", value);
    }
    text_ += fmt::format("{}  {} {}= {}{}\n", indent, names_[statement.target],
                         statement.combine ? name(*statement.combine) : "", names_[statement.value],
                         statement.divisor == 1 ? "" : fmt::format(", over {}", statement.divisor));
  }

  std::string expression(const Node& node) {
    std::vector<std::string> in;
    for (const Value operand : node.operands()) in.push_back(names_[operand]);
    const Scalar bits = Scalar::of(node.a);
    switch (node.op) {
      case Op::constant:
        if (node.type == DType::float32) return fmt::format("{}f", bits.float32());
        return node.type == DType::float64 ? fmt::format("{}", bits.float64()) : fmt::format("{}", node.a);
      case Op::argument: return fmt::format("param{}", node.a);
      case Op::variable: return variable_name(node.id());
      case Op::load: return fmt::format("{}[{}]", program_.buffer(node.id()).name, fmt::join(in, ", "));
      case Op::cast: return fmt::format("{}({})", name(node.type), in[0]);
      case Op::within: return fmt::format("({} in [{}, {}))", in[0], node.a, node.b);
      case Op::checked:
      case Op::guard: return fmt::format("{}({}, {})", name(node.op), in[0], node.a);
      default: break;
    }
    if (!symbol(node.op).empty()) return fmt::format("({} {} {})", in[0], symbol(node.op), in[1]);
    return fmt::format("{}({})", name(node.op), fmt::join(in, ", "));
  }

  const Program& program_;
  const Graph& graph_;
  std::unordered_map<Value, std::string> names_;
  std::string text_;
};

}  // namespace

std::string to_string(const Shape& shape) { return fmt::format("({})", fmt::join(shape.begin(), shape.end(), ", ")); }

std::string variable_name(int variable) {
  if (variable == step_variable) return "step";
  return variable < first_counter ? fmt::format("i{}", variable) : fmt::format("k{}", variable - first_counter);
}

std::string to_string(const Program& program) { return Printer(program).print(); }

}  // namespace shoal::ir
