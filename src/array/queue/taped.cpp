#include "array/queue/taped.hpp"

#include <shoal/param.hpp>

#include "array/gradient/hooks.hpp"
#include "array/gradient/routine.hpp"
#include "array/queue/compiled.hpp"
#include "array/queue/submit.hpp"
#include "array/recording.hpp"
#include "array/selection.hpp"

namespace shoal::queue {
namespace {

using detail::Buffer;
using detail::Tape;
using BufferPtr = std::shared_ptr<Buffer>;

/// Their kernels stay loaded, so a full cache is simply emptied.
constexpr std::size_t most_forms = 512;

struct Lowered {
  std::vector<Variation> variations;
  Signature signature;
  std::shared_ptr<detail::Routine> routine;
};

/// Which numbers are constants can change a gradient's last bits. So each tape starts from what the first turns of the
/// earlier ones showed, and a function that is called again as before gets the same routines.
struct Form {
  std::vector<Variation> at_first, by_now;
  std::uint64_t tape = 0;
  std::vector<Lowered> known;
};

Lowered lowered_for(const Piece& piece, Instructions turns, const Tape& tape) {
  static auto& forms = *new std::map<std::vector<std::int64_t>, Form>;
  if (forms.size() >= most_forms) forms.clear();
  const std::vector<Variation> seen = variations_in(piece, turns);
  Form& form = forms.try_emplace(piece.key(), Form{seen}).first->second;
  if (std::exchange(form.tape, tape.number) != tape.number) {
    widen(form.at_first, seen);
    form.by_now = form.at_first;
  }
  widen(form.by_now, seen);
  const auto found = std::ranges::find(form.known, form.by_now, &Lowered::variations);
  if (found != form.known.end()) return *found;
  auto [program, signature] = lower_piece(piece, form.by_now);
  const auto routine =
      std::make_shared<detail::Routine>(std::move(program), device(), static_cast<int>(signature.scalars.size()));
  return form.known.emplace_back(Lowered{form.by_now, std::move(signature), routine});
}

std::vector<Buffer*> buffers_in(Instructions instructions) {
  std::vector<Buffer*> buffers;
  for (const Instruction& instruction : instructions) {
    for (const Operand& operand : instruction.operands()) {
      if (operand.store != nullptr && operand.store->has_buffer()) buffers.push_back(operand.store->buffer().get());
    }
  }
  return buffers;
}

/// By a statement, so that the tape sees it.
BufferPtr copy_of(const BufferPtr& original) {
  auto copy = std::make_shared<Buffer>(device(), original->layout, detail::Moment());
  const detail::Selection all = detail::select_all(copy->layout.shape);
  detail::submit({.target = detail::make_read(copy, all), .value = detail::make_read(original, all)});
  return copy;
}

BufferPtr table_of(const Piece& piece, const Signature::Table& table, Instructions turns) {
  const auto layout = ir::Layout::dense(table.type, {table_rows, table.numbers.size()});
  auto buffer = std::make_shared<Buffer>(device(), layout, detail::Moment());
  upload(buffer->memory(), piece, table, turns);
  return buffer;
}

/// Gives each input's memory and version to what its source was in the last turn.
void hand_on(const Piece& piece, Instructions last_turn, const std::map<int, BufferPtr>& moving, Tape& tape) {
  std::vector<std::tuple<Store*, runtime::Memory, detail::VersionPtr>> moved;
  for (const auto& [variable, buffer] : moving) {
    moved.emplace_back(&piece.store_of(last_turn, piece.variables[variable].source),
                       std::exchange(buffer->memory(), {}), tape.take_version(*buffer));
  }
  for (auto& [store, memory, version] : moved) {
    store->receive(memory);
    tape.enter(store->buffer(), std::move(version));
  }
}

/// Gives each turn its row of what a run has collected, by statements, so that the tape sees them.
void hand_out(const Piece& piece, Instructions turns, std::size_t end, int variable, const BufferPtr& collected) {
  const detail::Selection rows = detail::select_all(collected->layout.shape);
  Param<std::int64_t> turn = 0;  // So that one routine serves all.
  for (std::size_t first = 0; first < turns.size(); first += piece.period()) {
    Store& store = piece.store_of(turns.subspan(first), variable);
    if (is_dead_at(store, end)) continue;
    turn = static_cast<std::int64_t>(first / piece.period());
    const detail::Subscript row{Expr(turn)};
    store.on_device(true);
    detail::submit({.target = detail::make_read(store.buffer(), detail::select_all(store.frame.shape)),
                    .value = detail::make_read(collected, detail::subscripted(rows, {&row, 1}, nullptr))});
  }
}

}  // namespace

// Asking for a buffer that exists changes nothing.
bool is_varied(const Store& store) {
  return store.has_buffer() && detail::is_varied(*const_cast<Store&>(store).buffer());
}

void refuse_if_varied(const Store& store) {
  if (store.has_buffer()) detail::refuse_if_varied(*const_cast<Store&>(store).buffer());
}

bool claim_for_tape(Instructions instructions) {
  if (!detail::is_taping()) return false;
  if (Tape::of_any(buffers_in(instructions)) != nullptr) return true;
  for (const Instruction& instruction : instructions) {
    if (Store& target = *instruction.slots[0].store; target.has_buffer()) Tape::forget(*target.buffer());
  }
  return false;
}

std::size_t run_taped(const Piece& piece, Instructions turns, std::size_t position) {
  const std::size_t count = std::min<std::size_t>(turns.size() / piece.period(), table_rows);
  turns = turns.first(count * piece.period());
  Tape* const tape = Tape::of_any(buffers_in(turns.first(piece.period())));
  const auto [variations, signature, routine] = lowered_for(piece, turns, *tape);

  detail::Routine::Operands operands;
  std::map<int, BufferPtr> moving, collected;
  for (const int at : signature.arrays) {
    if (at >= std::ssize(piece.variables)) {
      operands.arrays.push_back(table_of(piece, signature.tables[at - piece.variables.size()], turns));
      continue;
    }
    const Piece::Variable& variable = piece.variables[at];
    if (variable.is_collected) {
      const auto layout = ir::Layout::dense(variable.type, rows_of(variable));
      operands.arrays.push_back(collected[at] = tape->scratch(device(), layout, at));
      continue;
    }
    Store& store = piece.store_of(turns, at);
    const bool moves = piece.is_loop && variable.source != at;
    const bool is_spared = moves && !variable.is_kept && !is_dead_at(store, position + piece.period());
    store.on_device(!is_spared && (moves || variable.writes > 0));
    operands.arrays.push_back(is_spared ? copy_of(store.buffer()) : store.buffer());
    if (moves) moving[at] = operands.arrays.back();
  }
  for (const int at : signature.scalars) {
    const Piece::Number& number = piece.numbers[at];
    operands.scalars.push_back(ir::convert(piece.value_of(turns, number), number.type, argument_type(number.type)));
  }
  routine->run(*tape, std::move(operands), 0, static_cast<std::int64_t>(count));
  hand_on(piece, turns.last(piece.period()), moving, *tape);
  for (const auto& [variable, rows] : collected) hand_out(piece, turns, position + turns.size(), variable, rows);
  return count;
}

Strided stop_gradient(const Strided& array) {
  Strided copy = Strided::empty(array.type(), array.shape);
  Instruction instruction{.count = 2, .axis = 1, .shape = array.shape};
  instruction.slots = {operand_of(copy, array.shape), operand_of(array, array.shape)};
  submit(instruction);
  return copy;
}

}  // namespace shoal::queue
