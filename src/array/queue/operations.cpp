// The operations that are not element-wise functions.
#include <algorithm>

#include "array/make_node.hpp"
#include "array/queue/host_access.hpp"
#include "array/queue/queue.hpp"
#include "array/queue/submit.hpp"
#include "array/recording.hpp"

namespace shoal::queue {
namespace {

using Kind = Instruction::Kind;

/// Gives the instruction a new array to write, and one to read.
Strided submit_on(Instruction& instruction, const Strided& source) {
  Strided result = Strided::empty(source.type(), instruction.shape_of(0));
  instruction.slots[0] = operand_of(result, result.shape);
  instruction.slots[1] = operand_of(source, source.shape);
  submit(instruction);
  return result;
}

Strided as_type(const Strided& array, DType type) { return array.type() == type ? array : copy_as(array, type); }

/// A take or a put, but for the operands other than the positions.
std::optional<Instruction> indexed(Kind kind, const Strided& array, const Strided& positions) {
  if (array.shape.empty() || array.cells() == 0 || positions.shape.rank() + array.shape.rank() - 1 > max_rank)
    return {};
  Instruction instruction{
      .kind = kind, .count = 3, .axis = positions.shape.rank(), .length = array.shape[0], .shape = positions.shape};
  for (std::size_t axis = 1; axis < array.shape.size(); ++axis) instruction.shape.push_back(array.shape[axis]);
  instruction.slots[2] = operand_of(positions, positions.shape);
  return instruction;
}

}  // namespace

bool fits_in_memory(DType type, const Shape& shape) {
  static const auto room = static_cast<double>(device().target().memory_bytes);
  double bytes = ir::size_of(type);
  for (const std::int64_t length : shape) bytes *= static_cast<double>(std::max<std::int64_t>(length, 1));
  return bytes <= room;
}

bool assign(const Strided& to, const Term& value) {
  if (!detail::broadcasts_to(value.array.shape, to.shape)) return false;
  if (!value.is_array() && to.shape.empty() && prepare_element(*to.store, true)) {
    set_value(to, ir::convert(value.number, value.type, to.type()));
    return true;
  }
  Instruction instruction{.count = 2, .shape = to.shape};
  instruction.slots[0] = operand_of(to, to.shape);
  instruction.slots[1] = operand_of(value.is_array() ? value : cast(value, to.type()), to.shape);
  // `a[key] += b` ends by assigning the view to itself.
  if (instruction.slots[1].store != to.store.get() || !instruction.slots[1].lies_as(instruction.slots[0]))
    submit(instruction);
  return true;
}

Strided copy_as(const Strided& array, DType type) {
  Strided result = Strided::empty(type, array.shape);
  assign(result, array);
  return result;
}

Term element(const Strided& array) {
  if (prepare_element(*array.store, false)) return {value_of(array), array.type()};
  return copy_as(array, array.type());
}

std::optional<Term> reduce(ir::Op op, const Strided& array, std::optional<int> axis) {
  if (array.cells() == 0 || (axis && (*axis < 0 || *axis >= array.shape.rank()))) return {};
  const DType type = op == ir::Op::add && !ir::is_float(array.type()) ? DType::int64 : array.type();
  if (array.shape.empty()) return cast(element(array), type);
  Instruction instruction{.kind = Kind::reduce,
                          .op = op,
                          .count = 2,
                          .axis = array.shape.rank() > 1 ? axis.value_or(-1) : -1,
                          .shape = array.shape};
  const Strided result = submit_on(instruction, as_type(array, type));
  if (result.shape.empty() && prepare_element(*result.store, false)) return Term(value_of(result), type);
  return result;
}

Strided running_sums(const Strided& array, int axis) {
  Instruction instruction{.kind = Kind::scan, .op = ir::Op::add, .count = 2, .axis = axis, .shape = array.shape};
  return submit_on(instruction, array);
}

std::optional<Strided> window(const Strided& array, int axis, std::int64_t first, std::int64_t length, Outside outside,
                              const Term& padding) {
  constexpr std::int64_t farthest = std::int64_t{1} << 48U;
  if (axis < 0 || axis >= array.shape.rank() || array.cells() == 0 || length < 0 || !padding.array.shape.empty() ||
      first < -farthest || first > farthest) {
    return {};
  }
  Instruction instruction{.kind = Kind::window, .outside = outside, .count = 2, .axis = axis, .first = first};
  instruction.shape = array.shape;
  instruction.length = std::exchange(instruction.shape[static_cast<std::size_t>(axis)], length);
  if (!fits_in_memory(array.type(), instruction.shape)) return {};
  const Term value = cast(padding, array.type());
  if (outside == Outside::constant) instruction.slots[instruction.count++] = operand_of(value, {});
  return submit_on(instruction, array);
}

std::optional<std::int64_t> stray_position(const Strided& positions, std::int64_t length) {
  if (positions.cells() == 0 || detail::is_recording()) return {};  // There the kernels check.
  const auto [least, greatest] = extremes(positions);
  return least < -length ? least : greatest >= length ? greatest : std::optional<std::int64_t>();
}

std::optional<Strided> take(const Strided& array, const Strided& positions) {
  const Strided wide = as_type(positions, DType::int64);
  std::optional<Instruction> instruction = indexed(Kind::take, array, wide);
  if (!instruction || !fits_in_memory(array.type(), instruction->shape)) return {};
  return submit_on(*instruction, array);
}

bool put(const Strided& array, const Strided& positions, const Term& values, bool adds) {
  const Strided wide = as_type(positions, DType::int64);
  std::optional<Instruction> instruction = indexed(Kind::put, array, wide);
  if (!instruction || !detail::broadcasts_to(values.array.shape, instruction->shape)) return false;
  if (adds && array.type() == DType::boolean) return false;
  const Term converted = cast(values, array.type());
  instruction->op = adds ? ir::Op::add : ir::Op::cast;
  instruction->slots[0] = operand_of(array, array.shape);
  instruction->slots[1] = operand_of(converted, instruction->shape);
  submit(*instruction);
  return true;
}

std::optional<Strided> reshaped(const Strided& array, const Shape& shape) {
  Strided result{array.store, array.offset, shape, dense_steps(shape)};
  Store& store = *array.store;
  if (array.is_contiguous()) {
    const int rank = store.frame.shape.rank();
    const bool was_provisional = rank == 1 || rank > shape.rank();
    if (was_provisional && shape.rank() > 1 && array.cells() == store.cells && !store.has_been_read &&
        !store.has_buffer())
      store.frame.shape = shape;
    return result;
  }
  // From the last axis on, each takes its cells from a run of old axes that continue one another.
  std::size_t old = array.shape.size();
  std::int64_t step = 1, left = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    while (left % shape[axis] != 0) {
      if (array.shape[--old] == 1) continue;
      if (left == 1) step = array.steps[old];
      if (array.steps[old] != step * left) return {};
      left *= array.shape[old];
    }
    result.steps[axis] = step;
    step *= shape[axis];
    left /= shape[axis];
  }
  return result;
}

}  // namespace shoal::queue
