// Components along the last axis lie interleaved, which no vector can load. A long run copies them to
// fields of their own first, and back at its end.
#include <utility>

#include "transform/passes.hpp"

namespace shoal::transform {

void repack_components(ir::Program& program) {
  const auto loop = std::ranges::find(program.stages, ir::step_variable, &ir::Stage::counter);
  if (loop == program.stages.end()) return;
  std::vector<ir::Stage> before, after;
  for (ir::Carry& carry : loop->carried) {
    const ir::Field array = program.field(carry.argument);
    if (array.component_of == ir::no_field || std::abs(array.layout.strides[array.layout.shape.size() - 1]) == 1)
      continue;
    const ir::Field packed{
        .layout = ir::Layout::owned(array.layout.type, array.layout.shape), .name = array.name, .temporary = true};
    for (ir::Field& field : program.fields) {
      if (field.temporary && field.version_of == array.version_of) field = packed;
    }
    const int first = program.add(packed), last = program.add(array);
    before.push_back(program.copy(first, std::exchange(carry.initial, first)));
    after.push_back(program.copy(last, carry.result));
    std::ranges::find(program.results, carry.result, &ir::Program::Result::field)->field = last;
  }
  program.stages.insert(loop, before.begin(), before.end());
  program.stages.insert(program.stages.end(), after.begin(), after.end());
}

}  // namespace shoal::transform
