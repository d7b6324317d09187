#pragma once

#include <optional>
#include <vector>

#include "array/queue/instruction.hpp"

namespace shoal::queue {

/// The form of a turn of a loop, or of a block that runs once: its instructions with variables in place of the stores,
/// and with holes for the numbers. In
///
///     new = 2 * u - old;  old, u = u, new
///
/// `u` and `old` are inputs. In the next turn the source of `old` is `u`, and that of `u` is `new`.
struct Piece {
  static constexpr int none = -1;

  struct Place {
    std::size_t instruction;
    std::size_t slot;
  };

  struct Variable {
    DType type;
    Frame frame;
    Place first;
    bool is_input;  ///< Its store was there before.
    bool is_pinned;
    int writes = 0;
    bool is_kept = false;       ///< It outlives a block, or is the source of an input.
    bool is_collected = false;  ///< It is small, and each turn leaves it behind, as in `trace.append(u[5])`.
    int source = none;
  };

  /// An operand that is a number, or else the position on an axis that an operand does not run along.
  struct Number {
    Place place;
    int axis;
    DType type;
  };

  struct Slot {
    int variable = none;
    int first_number = none;
    std::uint8_t fixed_axes = 0;  ///< A bit for each axis of the variable whose position is a Number.
  };

  /// `position` is that of the first instruction in the queue.
  static Piece block(Instructions instructions, std::size_t position);
  /// Nothing unless `next` is a turn like `turn`, which takes its inputs from that.
  static std::optional<Piece> loop(Instructions turn, Instructions next);
  /// Marks the variables that can be collected, as this turn leaves them. `end` is its end in the queue.
  void collect(Instructions turn, std::size_t end);

  [[nodiscard]] std::size_t period() const { return body.size(); }
  /// The instructions that these take start with a turn.
  [[nodiscard]] bool matches(Instructions turn) const;
  /// Whether the turn after the first takes its inputs from their sources.
  [[nodiscard]] bool links(Instructions turns) const;
  /// Whether nothing looks again at the variables that a turn does not hand on. Those that the first turn of a run only
  /// reads can be copied for it. `end` is the turn's end in the queue.
  [[nodiscard]] bool leaves_nothing(Instructions turn, std::size_t end, bool is_first) const;
  [[nodiscard]] Store& store_of(Instructions turn, int variable) const;
  [[nodiscard]] ir::Scalar value_of(Instructions turn, const Number& number) const;
  /// Whether a number picks along a short axis, such as that of a vector's components or of the levels in time. Loops
  /// are blocked only where those stay the same from turn to turn.
  [[nodiscard]] bool picks_component(const Number& number) const;
  /// After how many of these turns the same components are picked again; 0 if they are not.
  [[nodiscard]] std::size_t cycle_of_components(Instructions turns) const;
  /// Equal for pieces that can share their code.
  [[nodiscard]] std::vector<std::int64_t> key() const;

  std::vector<Instruction> body;  ///< With no stores, and with 0 for each Number.
  std::vector<std::array<Slot, 4>> slots;
  std::vector<Variable> variables;
  std::vector<Number> numbers;
  bool is_loop = false;
};

/// Equal for instructions that may be the same one in two turns.
std::uint64_t hash_of_form(const Instruction& instruction);

/// How a Number varies over the turns, from the cheapest way to the most general.
struct Variation {
  enum class Kind : std::uint8_t { fixed, argument, ramp, table };

  Kind kind = Kind::fixed;
  std::int64_t value = 0;  ///< The bits of a fixed one; what a ramp adds in a turn.

  friend bool operator==(const Variation&, const Variation&) = default;
};

/// For each of the piece's numbers. None is an argument.
std::vector<Variation> variations_in(const Piece& piece, Instructions turns);

}  // namespace shoal::queue
