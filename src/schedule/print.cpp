#include <fmt/ranges.h>

#include "schedule/plan.hpp"

namespace shoal::schedule {
namespace {

class Printer {
 public:
  std::string text;

  void print(const std::vector<Action>& actions, const std::string& indent) {
    for (const Action& action : actions) std::visit([&](const auto& what) { print(what, indent); }, action.what);
  }

 private:
  template <class... Args>
  void line(const std::string& indent, fmt::format_string<Args...> words, Args&&... args) {
    text += "// " + indent + fmt::format(words, std::forward<Args>(args)...) + "\n";
  }

  void print(const Launch& launch, const std::string& indent) {
    const Kernel& kernel = *launch.kernel;
    std::vector<std::string> targets;
    for (const Kernel::Source& source : kernel.sources) {
      if (std::ranges::count(targets, source.target) == 0) targets.push_back(source.target);
    }
    // Names are the user's text, and must not end the comment.
    std::string said = fmt::format(
        "{} for {}{}{}", std::holds_alternative<TiledKernel>(kernel.body) ? kernel.choice.option : kernel.name,
        fmt::join(targets, ", "), kernel.why_it_ends.empty() ? "" : "; ends as ", kernel.why_it_ends);
    std::ranges::replace(said, '\n', ' ');
    line(indent, "{}", said);
  }

  void print(const Loop& loop, const std::string& indent) {
    line(indent, "{}",
         loop.counter == ir::step_variable ? "steps"
         : loop.turns ? fmt::format("{}{} turns", loop.limit == ir::no_field ? "" : "up to ", *loop.turns)
                      : "the turns of the pass");
    for (const Way& way : loop.ways) {
      line(indent + "  ", "{}{}:", way.is_pass ? fmt::format("up to {} at a time", way.depth) : "one at a time",
           way.is_pruned ? ", but for the last" : "");
      print(way.block.actions, indent + "    ");
    }
    for (const Loop::Event& event : loop.events) {
      line(indent + "  ", "{} one in {}:", event.comes_after ? "after" : "before", event.period);
      print(event.block.actions, indent + "    ");
    }
  }

  void print(const Every& every, const std::string& indent) {
    line(indent, "in one step of {}:", every.period);
    print(every.block.actions, indent + "  ");
  }

  void print(const Call& call, const std::string& indent) { line(indent, "{}", call.call.work->name()); }
  void print(const Swap& /*swap*/, const std::string& /*indent*/) {}
  void print(const StopTest& /*test*/, const std::string& indent) { line(indent, "see whether the loop has ended"); }
  void print(const IndexPoints& index, const std::string& indent) {
    line(indent, "index {} points", index.layout.points());
  }
  void print(const Settle& settle, const std::string& indent) {
    line(indent, "bring array {} home from its spare", settle.array);
  }
};

}  // namespace

std::string to_string(const Plan& plan) {
  Printer printer;
  printer.print(plan.actions, "");
  return printer.text;
}

}  // namespace shoal::schedule
