#include "array/queue/piece.hpp"

#include <algorithm>
#include <bit>

#include "array/queue/placement.hpp"

namespace shoal::queue {
namespace {

constexpr std::size_t most_components = 32;
/// Each takes a row of a table for every turn of a run.
constexpr std::int64_t most_collected_cells = 2048;

/// Whether it runs along fewer axes than its store has, as a row or an element does.
bool is_thin(const Operand& operand) {
  return std::ranges::count_if(operand.steps, std::identity()) <
         std::ranges::count_if(
             operand.store->frame.shape, [](std::int64_t length) { return length > 1; });
}

std::uint8_t fixed_axes_of(const Instruction& instruction, std::size_t slot) {
  const Operand& operand = instruction.slots[slot];
  const Frame& whole = operand.store->frame;
  if (!is_thin(operand) || (instruction.kind == Instruction::Kind::put && slot == 0)) return 0;
  const auto slices = Placement{whole, operand.offset, instruction.shape_of(slot), operand.steps}.as_slices();
  std::uint8_t axes = 0;
  for (std::size_t axis = 0; slices && axis < whole.shape.size(); ++axis) {
    if (whole.shape[axis] > 1 && slices->picks[axis].axis < 0) axes |= 1U << axis;
  }
  return axes;
}

/// With 0 as the position on each of those axes.
std::int64_t offset_without(const Operand& operand, std::uint8_t axes) {
  if (axes == 0) return operand.offset;
  std::int64_t offset = operand.offset, stride = 1;
  const Shape whole = operand.store->frame.padded();
  for (std::size_t axis = whole.size(); axis-- > 0; stride *= whole[axis]) {
    if (((axes >> axis) & 1U) != 0) offset -= operand.offset / stride % whole[axis] * stride;
  }
  return offset;
}

std::int64_t heading_of(const Instruction& instruction) {
  std::int64_t word = 0;
  const auto pack = [&](auto... fields) { ((word = word * 256 + static_cast<std::uint8_t>(fields)), ...); };
  pack(instruction.kind, instruction.op, instruction.outside, instruction.creates, instruction.count, instruction.axis,
       instruction.shape.rank());
  return word;
}

Piece form_of(Instructions turn) {
  Piece piece{.body = {turn.begin(), turn.end()}};
  piece.slots.resize(turn.size());
  const std::uint64_t stamp = fresh_stamp();
  for (std::size_t at = 0; at < turn.size(); ++at) {
    for (std::size_t slot = 0; slot < turn[at].operands().size(); ++slot) {
      Operand& operand = piece.body[at].slots[slot];
      Piece::Slot& filled = piece.slots[at][slot];
      filled.first_number = static_cast<int>(piece.numbers.size());
      if (operand.store == nullptr) {
        piece.numbers.push_back({{at, slot}, Piece::none, operand.type});
        operand.offset = 0;
        continue;
      }
      Store& store = *operand.store;
      if (std::exchange(store.notes.stamp, stamp) != stamp) {
        store.notes.number = static_cast<int>(piece.variables.size());
        piece.variables.push_back(
            {store.type, store.frame, {at, slot}, slot > 0 || !turn[at].creates, store.is_pinned()});
      }
      filled.variable = store.notes.number;
      piece.variables[filled.variable].writes += slot == 0 ? 1 : 0;
      filled.fixed_axes = fixed_axes_of(turn[at], slot);
      for (unsigned axes = filled.fixed_axes; axes != 0; axes &= axes - 1)
        piece.numbers.push_back({{at, slot}, std::countr_zero(axes), DType::int64});
      operand.offset = offset_without(operand, filled.fixed_axes);
      operand.store = nullptr;
    }
  }
  return piece;
}

}  // namespace

Piece Piece::block(Instructions instructions, std::size_t position) {
  Piece piece = form_of(instructions);
  for (int at = 0; at < std::ssize(piece.variables); ++at) {
    Variable& variable = piece.variables[at];
    variable.is_kept = !variable.is_input && !is_dead_at(piece.store_of(instructions, at), position + piece.period());
  }
  return piece;
}

std::optional<Piece> Piece::loop(Instructions turn, Instructions next) {
  Piece piece = form_of(turn);
  const std::uint64_t stamp = turn[0].slots[0].store->notes.stamp;
  piece.is_loop = true;
  for (int at = 0; at < std::ssize(piece.variables); ++at) {
    Variable& variable = piece.variables[at];
    if (!variable.is_input) continue;
    const Store* const store = next[variable.first.instruction].slots[variable.first.slot].store;
    if (store == nullptr || store->notes.stamp != stamp) return {};
    variable.source = store->notes.number;
    piece.variables[variable.source].is_kept = true;
  }
  for (int at = 0; at < std::ssize(piece.variables); ++at) {
    if (piece.variables[at].source != at)
      piece.variables[at].is_pinned = false;  // So no turn with such a store matches.
  }
  return piece.matches(next) ? std::optional(std::move(piece)) : std::nullopt;
}

void Piece::collect(Instructions turn, std::size_t end) {
  for (int at = 0; at < std::ssize(variables); ++at) {
    Variable& variable = variables[at];
    const Store& store = store_of(turn, at);
    variable.is_collected = store.cells > 0 && store.cells <= most_collected_cells &&
                            variable.frame.shape.rank() < max_rank && !variable.is_input && !variable.is_kept &&
                            !store.has_buffer() && !is_dead_at(store, end);
  }
}

bool Piece::matches(Instructions turn) const {
  const std::uint64_t stamp = fresh_stamp();
  int seen = 0;
  for (std::size_t at = 0; at < body.size(); ++at) {
    const Instruction &ours = body[at], &theirs = turn[at];
    if (heading_of(ours) != heading_of(theirs) || ours.first != theirs.first || ours.length != theirs.length ||
        ours.shape != theirs.shape) {
      return false;
    }
    for (std::size_t slot = 0; slot < ours.operands().size(); ++slot) {
      const Operand &form = ours.slots[slot], &operand = theirs.slots[slot];
      const Slot& filled = slots[at][slot];
      if (form.type != operand.type || (filled.variable == none) != (operand.store == nullptr)) return false;
      if (operand.store == nullptr) continue;
      Store& store = *operand.store;
      if (std::exchange(store.notes.stamp, stamp) != stamp) {
        store.notes.number = seen++;
        const Variable& variable = variables[filled.variable];
        if (store.frame != variable.frame || store.is_pinned() != variable.is_pinned) return false;
      }
      if (store.notes.number != filled.variable || form.steps != operand.steps ||
          form.offset != offset_without(operand, filled.fixed_axes)) {
        return false;
      }
    }
  }
  return true;
}

bool Piece::links(Instructions turns) const {
  for (int at = 0; at < std::ssize(variables); ++at) {
    const int source = variables[at].source;
    if (source != none && &store_of(turns.subspan(period()), at) != &store_of(turns, source)) return false;
  }
  return true;
}

bool Piece::leaves_nothing(Instructions turn, std::size_t end, bool is_first) const {
  for (int at = 0; at < std::ssize(variables); ++at) {
    const Variable& variable = variables[at];
    const bool can_be_copied = is_first && variable.is_input && variable.writes == 0;
    if (!variable.is_kept && !variable.is_collected && !can_be_copied && !is_dead_at(store_of(turn, at), end))
      return false;
  }
  return true;
}

Store& Piece::store_of(Instructions turn, int variable) const {
  const Place& place = variables[variable].first;
  return *turn[place.instruction].slots[place.slot].store;
}

ir::Scalar Piece::value_of(Instructions turn, const Number& number) const {
  const Operand& operand = turn[number.place.instruction].slots[number.place.slot];
  if (number.axis == none) return ir::Scalar::of(operand.offset);
  return ir::Scalar::of(operand.store->frame.position_of(operand.offset, static_cast<std::size_t>(number.axis)));
}

bool Piece::picks_component(const Number& number) const {
  if (number.axis == none) return false;
  const Variable& variable = variables[slots[number.place.instruction][number.place.slot].variable];
  return std::cmp_less_equal(variable.frame.shape[static_cast<std::size_t>(number.axis)], most_components);
}

std::size_t Piece::cycle_of_components(Instructions turns) const {
  if (std::ranges::none_of(numbers, [&](const Number& number) { return picks_component(number); })) return 1;
  std::vector<std::vector<std::uint64_t>> picks;
  for (; turns.size() >= period() && picks.size() < 2 * most_components && matches(turns);
       turns = turns.subspan(period())) {
    picks.emplace_back();
    for (const Number& number : numbers) {
      if (picks_component(number)) picks.back().push_back(value_of(turns, number).bits);
    }
  }
  for (std::ptrdiff_t cycle = 1; 2 * cycle <= std::ssize(picks); ++cycle) {
    if (std::equal(picks.begin() + cycle, picks.end(), picks.begin())) return static_cast<std::size_t>(cycle);
  }
  return 0;
}

std::vector<std::int64_t> Piece::key() const {
  std::vector<std::int64_t> words{is_loop, std::ssize(body)};
  words.reserve(32 * body.size());
  for (std::size_t at = 0; at < body.size(); ++at) {
    const Instruction& instruction = body[at];
    words.insert(words.end(), {heading_of(instruction), instruction.first, instruction.length});
    words.insert(words.end(), instruction.shape.begin(), instruction.shape.end());
    for (std::size_t slot = 0; slot < instruction.operands().size(); ++slot) {
      const Operand& operand = instruction.slots[slot];
      words.insert(words.end(), {slots[at][slot].variable, slots[at][slot].fixed_axes, static_cast<int>(operand.type),
                                 operand.offset});
      words.insert(words.end(), operand.steps.begin(), operand.steps.end());
    }
  }
  for (const Variable& variable : variables) {
    words.insert(words.end(), {variable.is_pinned, variable.is_kept, variable.is_collected, variable.source,
                               variable.frame.padding, variable.frame.shape.rank()});
    words.insert(words.end(), variable.frame.shape.begin(), variable.frame.shape.end());
  }
  return words;
}

std::uint64_t hash_of_form(const Instruction& instruction) {
  std::uint64_t hash = 0;
  const auto mix = [&](std::int64_t word) {
    hash = (std::rotl(hash, 23) ^ static_cast<std::uint64_t>(word)) * 0x9e3779b97f4a7c15U;
  };
  mix(heading_of(instruction));
  mix(instruction.first);
  mix(instruction.cells);
  for (const Operand& operand : instruction.operands()) {
    const std::int64_t offset = operand.store == nullptr ? -1 : is_thin(operand) ? -2 : operand.offset;
    mix(offset * 8 + static_cast<int>(operand.type));
    mix(operand.steps[0] + 3 * operand.steps[1] + 5 * operand.steps[2]);
  }
  return hash;
}

std::vector<Variation> variations_in(const Piece& piece, Instructions turns) {
  std::vector<Variation> found;
  const std::size_t count = turns.size() / piece.period();
  for (const Piece::Number& number : piece.numbers) {
    const auto at = [&](std::size_t turn) { return piece.value_of(turns.subspan(turn * piece.period()), number).bits; };
    const std::uint64_t first = at(0), slope = count > 1 && number.axis != Piece::none ? at(1) - first : 0;
    std::size_t turn = 1;
    while (turn < count && at(turn) == first + slope * turn) ++turn;
    using Kind = Variation::Kind;
    found.push_back(turn < count ? Variation{Kind::table}
                                 : Variation{slope == 0 ? Kind::fixed : Kind::ramp,
                                             static_cast<std::int64_t>(slope == 0 ? first : slope)});
  }
  return found;
}

}  // namespace shoal::queue
