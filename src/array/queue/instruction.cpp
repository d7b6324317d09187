#include "array/queue/instruction.hpp"

namespace shoal::queue {

Shape Instruction::shape_of(std::size_t operand) const {
  const auto along = static_cast<std::size_t>(axis);
  Shape result;
  switch (kind) {
    case Kind::map:
    case Kind::scan: return shape;
    case Kind::reduce:
      if (operand == 1) return shape;
      for (std::size_t at = 0; at < shape.size() && axis >= 0; ++at) {
        if (at != along) result.push_back(shape[at]);
      }
      return result;
    case Kind::window:
      result = shape;
      if (operand == 1) result[along] = length;
      return result;
    case Kind::take:
    case Kind::put:
      if (operand == (kind == Kind::take ? 0 : 1)) return shape;
      if (operand != 2) result.push_back(length);
      for (std::size_t at = 0; at < shape.size(); ++at) {
        if ((at < along) == (operand == 2)) result.push_back(shape[at]);
      }
  }
  return result;
}

bool Instruction::is_exact() const {
  const bool adds_floats = op == ir::Op::add && ir::is_float(slots[0].type);
  return !ir::is_library_call(op) && !(adds_floats && (kind == Kind::reduce || kind == Kind::put));
}

double prebuilt_seconds(Instructions instructions) {
  constexpr double each_instruction = 80e-9, each_cell = 0.5e-9;
  double seconds = 0;
  for (const Instruction& instruction : instructions)
    seconds += each_instruction + each_cell * static_cast<double>(instruction.cells);
  return seconds;
}

double numpy_seconds(Instructions instructions) {
  constexpr double cached_bytes = 4e6, each_cached_byte = 0.03e-9, each_byte = 0.1e-9;
  double seconds = 0;
  for (const Instruction& instruction : instructions) {
    const auto bytes = static_cast<double>(instruction.cells * ir::size_of(instruction.slots[1].type));
    seconds += bytes * (bytes < cached_bytes ? each_cached_byte : each_byte);
  }
  return seconds;
}

}  // namespace shoal::queue
