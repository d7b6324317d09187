#include "ir/verify.hpp"

#include <fmt/core.h>

namespace shoal::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Program& program) : program_(program), graph_(program.graph) {}

  std::string run() && {
    // A temporary that nothing makes has any values, and may be read anywhere.
    for (int field = 0; field < std::ssize(program_.fields); ++field) visible_.insert(field);
    for_each_stage(program_.has_versions ? std::span(program_.stages) : std::span<const Stage>(),
                   [&](const Stage& stage) {
                     for (const int field : program_.outputs(stage)) visible_.erase(field);
                     for (const Carry& carry : stage.carried) visible_.erase(carry.argument);
                   });
    check_block(program_.stages, bit(step_variable), !program_.has_versions);
    for (const auto [array, field] : program_.results) check_same_kind(array, field);
    for (const auto [array, field] : program_.results) check_read(field);
    return flaw_;
  }

 private:
  void require(bool holds, int field, std::string_view otherwise) {
    if (!holds && flaw_.empty()) flaw_ = fmt::format("{}.{} {}", program_.field(field).name, field, otherwise);
  }

  void check_read(int field) { require(visible_.contains(field), field, "is read where it does not exist"); }

  void define(int field) {
    require(program_.field(field).temporary && defined_.insert(field).second, field, "is made twice");
    visible_.insert(field);
  }

  void check_same_kind(int field, int other) {
    const Layout &a = program_.field(field).layout, &b = program_.field(other).layout;
    require(a.shape == b.shape && a.type == b.type, field, "takes the place of a field of another shape or type");
  }

  void check_block(std::span<const Stage> stages, Uses counters, bool is_in_place) {
    for (const Stage& stage : stages) {
      if (stage.stores()) {
        check_store(stage, counters, is_in_place);
      } else if (stage.kind == Stage::Kind::swap || stage.kind == Stage::Kind::external) {
        for (const int field : program_.named({&stage, 1})) require(is_in_place, field, "changes in place");
      } else {
        check_region(stage, counters, is_in_place);
      }
    }
  }

  void check_store(const Stage& stage, Uses counters, bool is_in_place) {
    const int target = program_.target_of(stage);
    for (const Value load : graph_.loads({{stage.target, stage.value}})) {
      const Field& field = program_.field_of(load);
      const bool fits = graph_[load].arity == field.rank() && graph_[load].type == field.layout.type;
      require(fits, graph_[load].id(), "is indexed with another rank or type");
    }
    for (const Value load : program_.reads(stage)) check_read(graph_[load].id());
    require((program_.uses(stage) & uses_counters & ~counters) == 0, target, "uses a counter outside its loop");
    require(stage.kind == Stage::Kind::reduce || graph_[stage.value].type == graph_[stage.target].type, target,
            "is given a value of another type");
    require(stage.box.points() > 0, target, "has an empty box");
    if (is_in_place) return check_read(target);
    if (stage.base != no_field) {
      check_read(stage.base);
      check_same_kind(target, stage.base);
    }
    define(target);
  }

  void check_region(const Stage& region, Uses counters, bool is_in_place) {
    const FieldSet outside = visible_;
    for (const Carry& carry : region.carried) check_read(carry.initial);
    for (const Carry& carry : region.carried) define(carry.argument);
    if (region.limit != no_field) check_read(region.limit);
    if (region.kind == Stage::Kind::repeat) counters |= bit(region.counter);
    check_block(region.body, counters, is_in_place || region.kind == Stage::Kind::in_place);
    for (const Carry& carry : region.carried) {
      check_read(carry.next);
      for (const int field : {carry.initial, carry.next, carry.result}) check_same_kind(carry.argument, field);
    }
    visible_ = outside;
    for (const Carry& carry : region.carried) {
      if (carry.result != carry.argument) define(carry.result);
      visible_.insert(carry.result);
    }
  }

  const Program& program_;
  const Graph& graph_;
  FieldSet visible_;
  FieldSet defined_;
  std::string flaw_;
};

}  // namespace

std::string first_flaw(const Program& program) { return Verifier(program).run(); }

}  // namespace shoal::ir
