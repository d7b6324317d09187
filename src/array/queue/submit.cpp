#include "array/queue/submit.hpp"

#include "array/queue/host_access.hpp"
#include "array/queue/kernels.hpp"
#include "array/queue/queue.hpp"
#include "array/recording.hpp"

namespace shoal::queue {
namespace {

Strided elements_of(const Instruction& instruction, std::size_t slot) {
  const Operand& operand = instruction.slots[slot];
  Strided elements{StoreRef(operand.store), operand.offset, instruction.shape_of(slot), operand.steps};
  for (std::size_t axis = 0; axis < elements.shape.size(); ++axis) {
    if (operand.steps[axis] == 0) elements.shape[axis] = 1;
  }
  return elements;
}

bool is_overwritten(const Instruction& instruction, std::size_t slot) {
  const Operand &target = instruction.slots[0], &source = instruction.slots[slot];
  if (source.store != target.store) return false;
  if (instruction.kind != Instruction::Kind::map) return true;
  if (source.lies_as(target)) return false;
  const auto [low, high] = elements_of(instruction, 0).reach();
  const auto [first, last] = elements_of(instruction, slot).reach();
  return low <= last && first <= high;
}

/// Equal for maps that give the same values.
using Recipe = std::tuple<ir::Op, Shape, std::array<std::tuple<std::uint64_t, std::int64_t, Steps, DType>, 3>>;

std::optional<Recipe> recipe_of(const Instruction& map) {
  Recipe recipe{map.op, map.shape, {}};
  for (std::size_t slot = 1; slot < map.operands().size(); ++slot) {
    const Operand& operand = map.slots[slot];
    const std::uint64_t version = operand.store != nullptr ? operand.store->version() : 0;
    if (operand.store != nullptr && version == 0) return {};
    std::get<2>(recipe)[slot - 1] = {version, operand.offset, operand.steps, operand.type};
  }
  return recipe;
}

/// Gives a new mask the version of a recent one that was made alike. Then `u[u > 0] = f(u[u > 0])` is known to have one
/// mask, with no wait to compare two.
void submit_mask(Instruction& map) {
  using Entry = std::pair<Recipe, std::uint64_t>;
  static std::array<Entry, 8> recent;
  static std::size_t oldest = 0;
  const std::optional<Recipe> recipe = recipe_of(map);
  submit(map);
  if (!recipe) return;
  Store& mask = *map.slots[0].store;
  const auto* const found = std::ranges::find(recent, *recipe, &Entry::first);
  if (found != recent.end()) return mask.set_version(found->second);
  recent[oldest++ % recent.size()] = {*recipe, mask.version()};
}

bool is_at_hand(const Term& term) { return !term.is_array() || can_touch(*term.array.store, false); }

}  // namespace

Operand operand_of(const Strided& array, const Shape& shape) {
  Operand operand{array.store.get(), array.offset, {}, array.type()};
  for (std::size_t back = 1; back <= std::min(shape.size(), array.shape.size()); ++back) {
    const std::size_t own = array.shape.size() - back;
    if (array.shape[own] != 1) operand.steps[shape.size() - back] = array.steps[own];
  }
  return operand;
}

Operand operand_of(const Term& term, const Shape& shape) {
  return term.is_array() ? operand_of(term.array, shape) : Operand{nullptr, term.number.integer(), {}, term.type};
}

void submit(Instruction& instruction) {
  instruction.cells = cells_of(instruction.shape);
  if (instruction.cells == 0) return;
  std::array<StoreRef, 4> copies;
  Store& target = *instruction.slots[0].store;
  bool is_urgent = target.is_visible();
  for (std::size_t slot = 1; slot < instruction.operands().size(); ++slot) {
    Operand& operand = instruction.slots[slot];
    if (operand.store == nullptr) continue;
    is_urgent = is_urgent || operand.store->is_lent_on_device();
    const bool may_change = operand.store->is_visible() && operand.store != &target &&
                            !operand.store->is_lent_on_device() && !detail::is_recording();
    if (!may_change && !is_overwritten(instruction, slot)) continue;
    const Strided source = elements_of(instruction, slot);
    if (may_change && 2 * source.cells() > operand.store->cells) {
      // The taps of a stencil then share one copy.
      copies[slot] = snapshot(on_host(Strided::of(operand.store), false)).store;
      operand.store = copies[slot].get();
      continue;
    }
    const Strided copy = may_change ? snapshot(on_host(source, false)) : copy_as(source, source.type());
    operand = operand_of(copy, copy.shape);
    copies[slot] = copy.store;
  }
  push(instruction);
  if (!is_urgent || detail::is_recording()) return;
  flush("memory that another library can see");
  if (target.is_visible() && !target.is_lent_on_device()) target.on_host(false);
}

Term map(ir::Op op, DType result, std::initializer_list<const Term*> terms, const Strided* out) {
  Shape shape = out != nullptr ? out->shape : Shape();
  for (const Term* term : terms) {
    if (out == nullptr) broadcast(shape, term->array.shape);
  }
  if (shape.empty() && std::ranges::all_of(terms, [](const Term* term) { return is_at_hand(*term); })) {
    std::array<ir::Scalar, 3> values;
    std::ranges::transform(terms, values.begin(),
                           [](const Term* term) { return term->is_array() ? value_of(term->array) : term->number; });
    const Term value(evaluate(op, (*std::rbegin(terms))->type, result, values), result);
    if (out != nullptr) assign(*out, value);
    return value;
  }
  Term target = out != nullptr ? *out : Strided::empty(result, shape);
  Instruction instruction{.op = op, .count = 1, .shape = shape};
  instruction.slots[0] = operand_of(target.array, shape);
  for (const Term* term : terms) instruction.slots[instruction.count++] = operand_of(*term, shape);
  const bool makes_mask = out == nullptr && !shape.empty() && (result == DType::boolean || op == ir::Op::abs);
  makes_mask ? submit_mask(instruction) : submit(instruction);
  return target;
}

Term cast(const Term& term, DType type) {
  if (!term.is_array()) return {ir::convert(term.number, term.type, type), type};
  return term.type == type ? term : map(ir::Op::cast, type, {&term});
}

}  // namespace shoal::queue
