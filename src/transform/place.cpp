// Gives each field the layout of the array that it will become, so that it can be computed straight into that array's
// memory or its spare. Where that can't be had, storage makes a copy.
#include <map>

#include "transform/passes.hpp"

namespace shoal::transform {
namespace {

using ir::Carry;
using ir::Stage;

class Placer {
 public:
  Placer(ir::Program& program, std::vector<Stage>& stages) : program_(program), stages_(stages) {
    for (const Stage& stage : stages) {
      for (const int field : program.outputs(stage)) makers_[field] = &stage;
    }
  }

  /// Each pair is a field, and the one whose place it takes when the block ends.
  void run(std::vector<std::pair<int, int>> wishes) {
    for (const auto& [field, like] : wishes) {
      if (program_.field(field).version_of == program_.field(like).version_of) place(field, like);
    }
    for (const auto& [field, like] : wishes) place(field, like);
    for (Stage& stage : stages_) {
      for (const Carry& carry : stage.carried) place(carry.initial, carry.argument);
      if (stage.stores() || stage.kind == Stage::Kind::in_place) continue;
      wishes.clear();
      for (const Carry& carry : stage.carried) wishes.emplace_back(carry.next, carry.argument);
      Placer(program_, stage.body).run(wishes);
    }
  }

 private:
  /// With the earlier versions that it overwrites in place.
  void place(int field, int like) {
    while (makers_.contains(field) && makers_.at(field)->kind != Stage::Kind::in_place &&
           settled_.insert(field).second) {
      const Stage& maker = *makers_.at(field);
      const auto carry = std::ranges::find(maker.carried, field, &Carry::result);
      adopt(field, like);
      if (!maker.stores()) adopt(carry->argument, like);
      field = maker.stores() ? maker.base : carry->initial;
    }
  }

  void adopt(int id, int like) {
    ir::Field& field = program_.field(id);
    if (field.alias_group >= 0 || (field.version_of != ir::no_field && field.can_trade_with(program_.field(like))))
      return;
    const std::string name = program_.field(like).version_of == ir::no_field ? field.name : program_.field(like).name;
    field = program_.field(like);
    field.name = name;
    field.temporary = true;
  }

  ir::Program& program_;
  std::vector<Stage>& stages_;
  std::map<int, const Stage*> makers_;
  ir::FieldSet settled_;
};

}  // namespace

void place_fields(ir::Program& program) {
  std::vector<std::pair<int, int>> wishes;
  for (const auto& [array, field] : program.results) wishes.emplace_back(field, array);
  Placer(program, program.stages).run(wishes);
}

}  // namespace shoal::transform
