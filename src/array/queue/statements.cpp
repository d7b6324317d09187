#include "array/queue/statements.hpp"

#include <bit>
#include <shoal/adjoint.hpp>

#include "array/queue/placement.hpp"
#include "array/queue/taped.hpp"
#include "array/recording.hpp"
#include "array/selection.hpp"
#include "array/transfer.hpp"

namespace shoal::queue {
namespace {

using detail::Access;
using detail::Buffer;
using detail::Event;
using detail::make_node;
using detail::make_read;
using detail::make_select;
using detail::Node;
using detail::NodePtr;
using detail::select_all;
using detail::Selection;
using Kind = Instruction::Kind;

NodePtr all_of(const std::shared_ptr<Buffer>& buffer) { return make_read(buffer, select_all(buffer->layout.shape)); }

NodePtr in_shape(const NodePtr& node, const Shape& shape) {
  return node->shape == shape ? node : Access::node(reshape(Access::expr(node), shape));
}

NodePtr spread(const NodePtr& node, const Shape& shape) {
  return node->shape == shape ? node : Access::node(broadcast_to(Access::expr(node), shape));
}

/// Submits what `body` makes as the turns of a loop.
void in_loop(Event::Kind kind, std::int64_t turns, const std::function<void()>& body) {
  detail::open_loop({.kind = kind, .count = turns});
  try {
    body();
  } catch (...) {
    detail::abandon_loops(1);
    throw;
  }
  detail::close_loops(1);
}

bool keeps_order(const Selection& selection) {
  int last = -1;
  return std::ranges::all_of(selection.picks, [&](const detail::Pick& pick) {
    return pick.axis < 0 || std::exchange(last, pick.axis) < pick.axis;
  });
}

class Translation {
 public:
  Translation(const Piece& piece, Buffers& buffers, std::span<const NodePtr> numbers, bool fills)
      : piece_(piece), buffers_(buffers), numbers_(numbers), fills_(fills), values_(piece.variables.size()) {
    count_taps();
  }

  void run() {
    for (at_ = 0; at_ < piece_.period(); ++at_) {
      read_ = {};
      translate(piece_.body[at_]);
    }
    std::vector<Event> handed_on;
    for (int at = 0; at < std::ssize(piece_.variables); ++at) {
      const int source = piece_.variables[at].source;
      if (source == Piece::none || source == at) continue;
      handed_on.push_back({.target = all_of(buffers_[at]), .value = all_of(buffers_[source]), .origin = origin_});
    }
    for (Event& event : handed_on) detail::submit(std::move(event));
  }

 private:
  /// What is known of a variable, or of an expression.
  struct Value {
    NodePtr node;               ///< Of a variable that has no buffer.
    int taps = 0;               ///< In how many ways the variable is read.
    bool is_stencil = false;    ///< It combines an array's neighbouring cells.
    bool is_tap = false;        ///< It is an array's neighbouring cell.
    bool is_irregular = false;  ///< It reads across the order of some array.
  };

  void count_taps() {
    using Way = std::tuple<int, std::int64_t, Steps, int, std::int64_t>;
    std::vector<Way> ways;
    for (std::size_t at = 0; at < piece_.period(); ++at) {
      const Instruction& instruction = piece_.body[at];
      const bool shifts = instruction.kind == Kind::window;
      for (std::size_t slot = 1; slot < instruction.operands().size(); ++slot) {
        const Operand& operand = instruction.slots[slot];
        ways.emplace_back(piece_.slots[at][slot].variable, operand.offset, operand.steps,
                          shifts ? instruction.axis : -1,
                          instruction.first + (shifts ? instruction.shape[instruction.axis] : 0));
      }
    }
    std::ranges::sort(ways);
    for (const Way& way : std::ranges::subrange(ways.begin(), std::unique(ways.begin(), ways.end()))) {
      if (std::get<0>(way) != Piece::none) ++values_[std::get<0>(way)].taps;
    }
  }

  [[nodiscard]] int variable_in(std::size_t slot) const { return piece_.slots[at_][slot].variable; }

  [[nodiscard]] Placement placement_of(std::size_t slot) const {
    const Operand& operand = piece_.body[at_].slots[slot];
    return {piece_.variables[variable_in(slot)].frame, operand.offset, piece_.body[at_].shape_of(slot), operand.steps};
  }

  [[nodiscard]] std::optional<Selection> slices_of(std::size_t slot) const {
    const Placement placement = placement_of(slot);
    std::optional<Selection> slices = placement.as_slices();
    int number = piece_.slots[at_][slot].first_number;
    for (unsigned axes = piece_.slots[at_][slot].fixed_axes; axes != 0; axes &= axes - 1) {
      const int axis = std::countr_zero(axes);
      const NodePtr& position = numbers_[number++];
      slices->picks[axis] = position->kind == Node::Kind::number
                                ? detail::Pick{.start = position->bits.integer()}
                                : detail::Pick{.step = 1, .length = placement.whole.shape[axis], .subscript = position};
    }
    return slices;
  }

  NodePtr read(std::size_t slot) {
    const int variable = variable_in(slot);
    if (variable == Piece::none) return numbers_[piece_.slots[at_][slot].first_number];
    const Value& value = values_[variable];
    const Placement placement = placement_of(slot);
    const std::optional<Selection> slices = slices_of(slot);
    read_.is_irregular = read_.is_irregular || value.is_irregular || !slices || !keeps_order(*slices);
    read_.is_stencil = read_.is_stencil || value.is_stencil;
    read_.is_tap = read_.is_tap || value.is_tap || value.taps > 1;
    if (slices && !value.node) return make_read(buffers_[variable], *slices);
    NodePtr whole = value.node ? value.node : all_of(buffers_[variable]);
    if (placement.is_everything()) return in_shape(whole, placement.shape);
    return make_select(whole, slices ? *slices : placement.selection());
  }

  const std::shared_ptr<Buffer>& target_buffer(bool is_filled) {
    std::shared_ptr<Buffer>& buffer = buffers_[variable_in(0)];
    const Piece::Variable& variable = piece_.variables[variable_in(0)];
    if (!buffer) buffer = recorded_buffer(variable.type, variable.frame);
    if (fills_ && !is_filled && piece_.body[at_].creates)
      store(all_of(buffer), detail::make_number({}, variable.type, false));
    return buffer;
  }

  void store(NodePtr target, NodePtr value, Event::Kind kind = Event::Kind::assign) {
    detail::submit({.kind = kind, .target = std::move(target), .value = std::move(value), .origin = origin_});
  }

  void write(const NodePtr& result, bool may_stay_lazy) {
    const Piece::Variable& variable = piece_.variables[variable_in(0)];
    const Placement placement = placement_of(0);
    if (!placement.is_everything()) {
      const std::optional<Selection> slices = slices_of(0);
      return store(make_read(target_buffer(false), slices ? *slices : placement.selection()), result);
    }
    const NodePtr whole = in_shape(spread(result, placement.shape), variable.frame.shape);
    Value& value = values_[variable_in(0)];
    // A stencil of a stencil would be computed again for each tap.
    const bool is_stage = variable.is_input || variable.is_kept || variable.is_collected || variable.writes > 1 ||
                          (value.taps > 1 && read_.is_stencil);
    if (is_stage || !may_stay_lazy) return store(all_of(target_buffer(true)), whole);
    value = {whole, value.taps, read_.is_stencil, read_.is_tap,
             read_.is_irregular || placement.shape != variable.frame.shape};
  }

  void translate(const Instruction& instruction) {
    origin_ = {instruction.line.file, instruction.line.number};
    switch (instruction.kind) {
      case Kind::map: return write(mapped(instruction), true);
      case Kind::window: return write(window(instruction), true);
      case Kind::reduce: return write(reduction(instruction), false);
      case Kind::take: return write(Access::node(Access::expr(read(1))(positions(instruction))), false);
      case Kind::scan: return scan(instruction);
      case Kind::put: return put(instruction);
    }
  }

  NodePtr mapped(const Instruction& map) {
    const DType type = map.slots[0].type;
    if (stops_gradient(map)) return Access::node(shoal::stop_gradient(Access::expr(read(1))));
    if (map.op == ir::Op::cast) return detail::make_cast(read(1), type);
    std::array<NodePtr, 3> operands;
    for (std::size_t slot = 1; slot < map.operands().size(); ++slot) operands[slot - 1] = read(slot);
    const auto is_array = [](const NodePtr& operand) { return operand && !operand->shape.empty(); };
    read_.is_stencil = read_.is_stencil || (read_.is_tap && std::ranges::count_if(operands, is_array) > 1);
    auto node = make_node(Node::Kind::apply, type, map.shape, std::move(operands));
    node->op = map.op;
    return node;
  }

  NodePtr window(const Instruction& window) {
    const Expr source = Access::expr(read(1));
    const Expr endless = window.outside == Outside::wrap        ? periodic(source, window.axis)
                         : window.outside == Outside::edge      ? clamped(source, window.axis)
                         : window.outside == Outside::symmetric ? mirrored(source, window.axis)
                                                                : padded(source, Access::expr(read(2)), window.axis);
    Selection selection = select_all(window.shape);
    selection.picks[window.axis].start = window.first;
    return make_select(Access::node(endless), selection);
  }

  NodePtr reduction(const Instruction& reduction) {
    NodePtr terms = read(1);
    if (read_.is_irregular && !reduction.is_exact()) {
      // The order of a sum follows its loads.
      buffers_.push_back(recorded_buffer(terms->type, {terms->shape}));
      store(all_of(buffers_.back()), terms);
      terms = all_of(buffers_.back());
    }
    const Expr a = Access::expr(terms);
    const int axis = reduction.axis;
    if (reduction.op == ir::Op::add) return Access::node(axis < 0 ? sum(a) : sum(a, axis));
    if (reduction.op == ir::Op::min) return Access::node(axis < 0 ? amin(a) : amin(a, axis));
    return Access::node(axis < 0 ? amax(a) : amax(a, axis));
  }

  Expr positions(const Instruction& instruction) {
    const Expr given = Access::expr(read(2));
    return where(given < 0, given + instruction.length, given);
  }

  void scan(const Instruction& scan) {
    write(read(1), false);
    const std::shared_ptr<Buffer>& buffer = buffers_[variable_in(0)];
    std::shared_ptr<Buffer> sums = buffer;
    if (buffer->layout.shape != scan.shape) {
      sums = recorded_buffer(buffer->layout.type, {scan.shape});
      store(all_of(sums), in_shape(all_of(buffer), scan.shape));
    }
    in_loop(Event::Kind::open_serial, scan.shape[scan.axis] - 1, [&] {
      const auto layer = [&](std::int64_t first) {
        return make_read(
            sums, detail::subscripted_along(select_all(scan.shape), scan.axis, detail::loop_index(first, 1), nullptr));
      };
      store(layer(1), Access::node(Access::expr(layer(0)) + Access::expr(layer(1))));
    });
    if (sums != buffer) store(all_of(buffer), in_shape(all_of(sums), buffer->layout.shape));
  }

  void put(const Instruction& put) {
    const Placement placement = placement_of(0);
    const std::optional<Selection> slices = placement.as_slices();
    const detail::Subscript at(positions(put));
    const Selection target = slices && put.length > 1 ? detail::subscripted(*slices, {&at, 1}, nullptr)
                                                      : selection_at(placement.whole, placement.offsets()(*at.symbol));
    store(make_read(target_buffer(false), target), read(1),
          put.op == ir::Op::add ? Event::Kind::accumulate : Event::Kind::assign);
  }

  const Piece& piece_;
  Buffers& buffers_;
  std::span<const NodePtr> numbers_;
  bool fills_;
  std::vector<Value> values_;
  std::size_t at_ = 0;
  Value read_;  // Of the operands of that instruction.
  ir::Origin origin_;
};

/// For the body of a repeat.
NodePtr recorded_number(const Piece& piece, Instructions turns, const Piece::Number& number,
                        const Variation& variation) {
  const ir::Scalar first = piece.value_of(turns, number);
  if (variation.kind == Variation::Kind::fixed) return detail::make_number(first, number.type, false);
  if (variation.kind == Variation::Kind::ramp)
    return Access::node(detail::loop_index(first.integer(), variation.value));
  const std::size_t count = turns.size() / piece.period(), size = ir::size_of(number.type);
  std::vector<std::byte> bytes(count * size);
  for (std::size_t turn = 0; turn < count; ++turn)
    ir::write_scalar(&bytes[turn * size], number.type, piece.value_of(turns.subspan(turn * piece.period()), number));
  const Expr table = detail::uploaded(bytes.data(), number.type, {count}, Access::device(device()));
  return Access::node(table(detail::loop_index(0, 1)));
}

}  // namespace

std::shared_ptr<Buffer> recorded_buffer(DType type, const Frame& frame) {
  const auto layout = frame.padding != 0 ? ir::Layout::owned(type, frame.shape) : ir::Layout::dense(type, frame.shape);
  return std::make_shared<Buffer>(device(), layout, detail::now());
}

void submit_turn(const Piece& piece, Buffers& buffers, std::span<const NodePtr> numbers, bool fills) {
  Translation(piece, buffers, numbers, fills).run();
}

void record_piece(const Piece& piece, Instructions turns) {
  const auto moves = [&](int at) {
    return piece.variables[at].source != Piece::none && piece.variables[at].source != at;
  };
  const auto copy = [](const std::shared_ptr<Buffer>& to, const std::shared_ptr<Buffer>& from) {
    detail::submit({.target = all_of(to), .value = all_of(from)});
  };
  Buffers buffers(piece.variables.size());
  for (int at = 0; at < std::ssize(piece.variables); ++at) {
    const Piece::Variable& variable = piece.variables[at];
    if (variable.is_input || (variable.is_kept && !piece.is_loop)) buffers[at] = piece.store_of(turns, at).buffer();
    if (moves(at))
      copy(buffers[at] = recorded_buffer(variable.type, variable.frame), piece.store_of(turns, at).buffer());
  }
  const auto body = [&] {
    const std::vector<Variation> variations = variations_in(piece, turns);
    std::vector<NodePtr> numbers;
    for (std::size_t at = 0; at < variations.size(); ++at)
      numbers.push_back(recorded_number(piece, turns, piece.numbers[at], variations[at]));
    submit_turn(piece, buffers, numbers, true);
  };
  if (!piece.is_loop) return body();
  in_loop(Event::Kind::open_repeat, static_cast<std::int64_t>(turns.size() / piece.period()), body);
  for (int at = 0; at < std::ssize(piece.variables); ++at) {
    if (moves(at)) copy(piece.store_of(turns.last(piece.period()), piece.variables[at].source).buffer(), buffers[at]);
  }
}

}  // namespace shoal::queue
