#include "array/queue/prebuilt.hpp"

#include <algorithm>
#include <bit>

#include "array/queue/pass.hpp"
#include "support/counters.hpp"

namespace shoal::queue {
namespace {

using Kind = Instruction::Kind;

constexpr std::size_t longest_pass = 48;

/// Maps of one shape in which each store that is written is always taken alike, so that they can go tile by tile.
class Fusion {
 public:
  bool add(const Instruction& map) {
    for (const Operand& operand : map.operands()) {
      if (operand.store == nullptr) continue;
      Store::Notes& notes = operand.store->notes;
      if (notes.stamp != stamp_) {
        notes.stamp = stamp_;
        notes.number = stores_;
        seen_[stores_++] = {&operand, false, false, -1};
      }
      Seen& seen = seen_[notes.number];
      seen.is_written = seen.is_written || &operand == map.slots.data();
      seen.differs = seen.differs || !operand.lies_as(*seen.first);
      if (seen.is_written && seen.differs && &map != first_) return false;
    }
    return true;
  }

  explicit Fusion(const Instruction& first) : first_(&first) { add(first); }

  void run(Instructions maps, std::size_t position) {
    std::array<Call, longest_pass> calls;
    std::uint32_t idle = (1U << most_registers) - 1;
    for (std::size_t at = 0; at < maps.size(); ++at) {
      const Instruction& map = maps[at];
      const Store& target = *map.slots[0].store;
      if (map.creates && idle != 0 && maps.size() > 1 && is_dead_at(target, position + maps.size())) {
        seen_[target.notes.number].in_register = std::countr_zero(idle);
        idle &= idle - 1;
      }
      Call& call = calls[at];
      call.kernel = map_kernel(map.op, map.operands().back().type, target.type);
      call.op = map.op;
      call.count = map.count;
      call.length = call.stride = 0;
      for (int slot = 0; slot < map.count; ++slot) {
        const Operand& operand = map.slots[slot];
        const int held = operand.store != nullptr ? seen_[operand.store->notes.number].in_register : -1;
        if (held < 0) call.operands[slot] = Elements::of(operand, slot == 0);
        call.operands[slot].in_register = held;
        if (held >= 0 && operand.store->notes.last_use == position + at) idle |= 1U << held;
      }
    }
    run_pass(maps[0].shape, std::span(calls).first(maps.size()), Order::any);
  }

 private:
  struct Seen {
    const Operand* first;
    bool is_written;
    bool differs;
    int in_register;
  };

  const Instruction* first_;
  std::uint64_t stamp_ = fresh_stamp();
  int stores_ = 0;
  std::array<Seen, 4 * longest_pass> seen_;
};

std::size_t run_maps(Instructions instructions, std::size_t position) {
  const Instruction& first = instructions[0];
  Fusion fusion(first);
  std::size_t count = 1;
  while (count < std::min(instructions.size(), longest_pass) && instructions[count].kind == Kind::map &&
         instructions[count].shape == first.shape && fusion.add(instructions[count])) {
    ++count;
  }
  fusion.run(instructions.first(count), position);
  return count;
}

/// A run of a window's cells that come from equally spaced ones.
struct Run {
  std::int64_t source;
  std::int64_t step;
  std::int64_t count;
};

Run run_from(std::int64_t index, std::int64_t length, Outside outside, std::int64_t most) {
  if (outside == Outside::wrap || outside == Outside::symmetric) {
    const std::int64_t phase = ir::floor_mod(index, length);
    const bool is_mirrored = outside == Outside::symmetric && ir::floor_div(index, length) % 2 != 0;
    return {is_mirrored ? length - 1 - phase : phase, is_mirrored ? -1 : 1, std::min(length - phase, most)};
  }
  if (index < 0) return {0, 0, std::min(-index, most)};
  return index < length ? Run{index, 1, std::min(length - index, most)} : Run{length - 1, 0, most};
}

void run_window(const Instruction& window) {
  const auto axis = static_cast<std::size_t>(window.axis);
  const DType type = window.slots[0].type;
  const Elements out = Elements::of(window.slots[0], true), in = Elements::of(window.slots[1], false);
  Shape shape = window.shape;
  for (std::int64_t at = 0; at < window.shape[axis]; at += shape[axis]) {
    const Run run = run_from(window.first + at, window.length, window.outside, window.shape[axis] - at);
    Elements from = in.moved(axis, run.source);
    from.steps[axis] *= run.step;
    if (window.outside == Outside::constant && run.step == 0) from = Elements::of(window.slots[2], false);
    shape[axis] = run.count;
    copy_elements(shape, out.moved(axis, at), type, from, type);
  }
}

void run_scan(const Instruction& scan) {
  const auto axis = static_cast<std::size_t>(scan.axis);
  const DType type = scan.slots[0].type;
  const Elements out = Elements::of(scan.slots[0], true), in = Elements::of(scan.slots[1], false);
  Shape shape = scan.shape;
  shape[axis] = 1;
  copy_elements(shape, out, type, in, type);
  shape[axis] = scan.shape[axis] - 1;
  const Call call{running_sum_kernel(type), ir::Op::add, 3, {out.moved(axis, 1), out, in.moved(axis, 1)}};
  run_pass(shape, {&call, 1}, Order::along_axes);
}

void run_indexed(const Instruction& instruction) {
  const bool takes = instruction.kind == Kind::take;
  const DType type = instruction.slots[0].type;
  Call call{takes ? take_kernel(type) : put_kernel(type, instruction.op == ir::Op::add), instruction.op, 3};
  for (std::size_t slot = 0; slot < 3; ++slot) call.operands[slot] = Elements::of(instruction.slots[slot], slot == 0);
  Steps& steps = call.operands[takes ? 1 : 0].steps;
  const Steps own = std::exchange(steps, {});
  std::copy_n(own.begin() + 1, instruction.shape.rank() - instruction.axis, steps.begin() + instruction.axis);
  call.length = instruction.length;
  call.stride = own[0];
  run_pass(instruction.shape, {&call, 1}, takes ? Order::any : Order::row_major);
}

}  // namespace

std::size_t run_prebuilt(Instructions instructions, std::size_t position) {
  const Instruction& first = instructions[0];
  counters.launches.fetch_add(1, std::memory_order_relaxed);
  switch (first.kind) {
    case Kind::map: return run_maps(instructions, position);
    case Kind::reduce: run_reduction(first); break;
    case Kind::scan: run_scan(first); break;
    case Kind::window: run_window(first); break;
    case Kind::take:
    case Kind::put: run_indexed(first); break;
  }
  return 1;
}

}  // namespace shoal::queue
