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
    const FieldSet named = program_.named(program_.stages);
    for (int id = 0; id < std::ssize(program_.fields); ++id) {
      const Field& field = program_.field(id);
      if (field.temporary && (!named.contains(id) || (program_.has_versions && !field.table))) continue;
      text_ += fmt::format("{} {}: {} {}\n",
                           field.table       ? "table"
                           : field.temporary ? "temporary"
                                             : "array",
                           name_of(id), name(field.layout.type), to_string(field.layout.shape));
    }
    print(program_.stages, "");
    for (const auto [array, field] : program_.results)
      text_ += fmt::format("{} = {}\n", name_of(array), name_of(field));
    return text_;
  }

 private:
  [[nodiscard]] std::string name_of(int id) const {
    const Field& field = program_.field(id);
    return field.temporary ? fmt::format("{}.{}", field.name, id) : field.name;
  }

  [[nodiscard]] std::string names_of(std::span<const int> fields) const {
    std::vector<std::string> names;
    for (const int field : fields) names.push_back(name_of(field));
    return fmt::format("{}", fmt::join(names, ", "));
  }

  void print(const std::vector<Stage>& stages, const std::string& indent) {
    for (const Stage& stage : stages) {
      if (stage.stores()) {
        print_store(stage, indent);
      } else if (stage.kind == Stage::Kind::swap) {
        text_ += fmt::format("{}swap {}\n", indent, names_of(stage.swapped));
      } else if (stage.kind == Stage::Kind::external) {
        text_ += fmt::format("{}{}: {}\n", indent, stage.call.work->name(), names_of(stage.call.fields));
      } else {
        print_region(stage, indent);
      }
    }
  }

  [[nodiscard]] std::string heading(const Stage& region) const {
    if (region.kind == Stage::Kind::in_place) return "in place";
    if (region.kind == Stage::Kind::every) return fmt::format("every {} steps", region.period);
    if (region.counter == step_variable) return "for each step";
    return "for " + range(region.box, region.counter) +
           (region.limit == no_field ? "" : " while below " + name_of(region.limit));
  }

  void print_region(const Stage& region, const std::string& indent) {
    text_ += fmt::format("{}{}:\n", indent, heading(region));
    for (const Carry& carry : region.carried) {
      text_ += fmt::format("{}  carry {} from {}", indent, name_of(carry.argument), name_of(carry.initial));
      if (carry.result != carry.argument)
        text_ += fmt::format(" by {} to {}", name_of(carry.next), name_of(carry.result));
      text_ += carry.is_pruned ? fmt::format(", in the last {} turns only\n", region.last_turns) : "\n";
    }
    print(region.body, indent + "  ");
  }

  static std::string range(const Box& box, int variable) {
    return fmt::format("{} in [{}, {})", variable_name(variable), box[variable].first, box[variable].end());
  }

  void print_store(const Stage& stage, const std::string& indent) {
    std::vector<std::string> ranges;
    const Uses used = graph_[stage.target].uses | graph_[stage.value].uses | stage.folded;
    for (const int axis : variables_in(used & uses_coordinates)) ranges.push_back(range(stage.box, axis));
    text_ += fmt::format("{}parallel {}{}:\n", indent, fmt::join(ranges, ", "),
                         stage.base == no_field ? "" : ", elsewhere " + name_of(stage.base));

    const std::vector<Value> order = graph_.walk({{stage.value, stage.target}});
    std::unordered_map<Value, int> users;
    for (const Value value : order) {
      for (const Value operand : graph_[value].operands()) ++users[operand];
    }
    for (const Value value : order) {
      std::string& text = names_[value] = expression(graph_[value]);
      const bool is_shared = users[value] > 1 && graph_[value].op != Op::load && text.size() > 16;
      if (value == stage.target || (!is_shared && text.size() <= longest_inline)) continue;
      text_ += fmt::format("{}  v{} = {}\n", indent, value, text);
      text = fmt::format("v{}", value);
    }
    text_ += fmt::format("{}  {} {}= {}{}\n", indent, names_[stage.target], stage.combine ? name(*stage.combine) : "",
                         names_[stage.value], stage.divisor == 1 ? "" : fmt::format(", over {}", stage.divisor));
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
      case Op::load: return fmt::format("{}[{}]", name_of(node.id()), fmt::join(in, ", "));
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
  if (variable >= depth_variable)
    return variable == step_variable ? "step" : variable == pass_variable ? "pass" : "depth";
  return variable < first_counter ? fmt::format("i{}", variable) : fmt::format("k{}", variable - first_counter);
}

std::string to_string(const Program& program) { return Printer(program).print(); }

}  // namespace shoal::ir
