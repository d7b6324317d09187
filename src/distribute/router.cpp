#include "distribute/router.hpp"

#include <utility>

#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::distribute {

using ir::Interval;

namespace {

/// A rank may copy all of an array that is small, or small beside another, as a plane is beside a volume.
void refuse_if_too_much(const ir::Program& program, const ir::Field& array, const Boxes& wanted, ir::Origin origin) {
  const std::int64_t elements = array.layout.shape.count();
  const auto is_nearly_all = [&](const ir::Box& box) { return box.points() > elements / 8 * 7; };
  const auto dwarfs_it = [&](const ir::Field& other) { return other.layout.shape.count() >= 8 * elements; };
  if (elements <= most_copied_elements || std::ranges::none_of(wanted, is_nearly_all) ||
      std::ranges::any_of(program.fields, dwarfs_it)) {
    return;
  }
  fail(
      "{} can't be distributed: one rank would need all of {}, of shape {}, which has more than {} elements. Ranks "
      "can share an array that is read near the cell that is written, but not one that is read all over",
      origin.file == nullptr ? "a statement" : fmt::format("the statement at {}:{}", origin.file, origin.line),
      array.name, ir::to_string(array.layout.shape), most_copied_elements);
}

/// How far each lap of the rings that `box` reaches into lies from the array itself.
std::vector<schedule::PerAxis<std::int64_t>> laps_of(const ir::Box& box, const Cuts& rings) {
  std::vector<schedule::PerAxis<std::int64_t>> laps(1);
  for (const Cut& ring : rings) {
    const Interval wanted = box[ring.axis];
    for (auto lap : std::exchange(laps, {})) {
      for (lap[ring.axis] = ir::round_down(wanted.first, ring.length); lap[ring.axis] <= wanted.last;
           lap[ring.axis] += ring.length)
        laps.push_back(lap);
    }
  }
  return laps;
}

}  // namespace

int Context::add_store(std::size_t bytes) {
  result.store_bytes.push_back(bytes);
  return static_cast<int>(result.store_bytes.size()) - 1;
}

Placed Context::add_store(int array, const ir::Box& box) {
  const Part part = Part::alone(layout(array).type, box, layout(array).shape.rank());
  return {add_store(part.layout.bytes()), part};
}

Log Context::add_log(int array) {
  const auto dense_store = [&](DType type) { return add_store(Log::part(type, layout(array).shape).layout.bytes()); };
  return {array, dense_store(layout(array).type), dense_store(DType::boolean)};
}

Placed Context::stored(int array) {
  const Part part = stored_part(layout(array), ranks);
  if (program.field(array).temporary) result.store_bytes[static_cast<std::size_t>(array)] = part.layout.bytes();
  return {array, part};
}

Boxes Router::blocks(int array) const {
  Boxes boxes;
  for (int rank = 0; rank < context_.ranks.count; ++rank)
    boxes.push_back(owned_by(context_.layout(array), rank, context_.ranks.count));
  return boxes;
}

void Router::route(Messages& messages, const End& from, const End& to, const Cuts& rings) const {
  const int axes = from.placed.part.layout.shape.rank(), me = context_.ranks.mine;
  const auto between = [&](int sender, int receiver, const auto& add) {
    const ir::Box& wanted = to.boxes[static_cast<std::size_t>(receiver)];
    for (const auto& lap : laps_of(wanted, rings)) {
      const auto moved = [&](ir::Box box, std::int64_t way) {
        for (int axis = 0; axis < axes; ++axis) box[axis] = box[axis].shifted(way * lap[axis]);
        return box;
      };
      const ir::Box source = intersection(moved(wanted, -1), from.boxes[static_cast<std::size_t>(sender)], axes);
      const ir::Box destination = moved(source, 1);
      const bool is_there = sender == receiver && from.placed.store == to.placed.store && source == destination;
      if (source.points() > 0 && !is_there) add(source, destination);
    }
  };
  for (int peer = 0; peer < context_.ranks.count; ++peer) {
    between(me, peer, [&](const ir::Box& source, const ir::Box&) {
      messages.sent.push_back({peer, {from.placed.store, from.placed.part.within(source)}});
    });
    between(peer, me, [&](const ir::Box&, const ir::Box& destination) {
      messages.received.push_back({peer, {to.placed.store, to.placed.part.within(destination)}});
    });
  }
}

void Router::fill_halo(int array, const Boxes& wanted, const PerCut<bool>& is_ring) {
  Cuts rings;
  for (std::size_t at = 0; const Cut& cut : cuts_of(context_.layout(array), context_.ranks.count)) {
    if (is_ring[at++]) rings.push_back(cut);
  }
  const Placed stored = context_.stored(array);
  route(context_.writers.contains(array) ? phase_.halos : phase_.at_start, {blocks(array), stored}, {wanted, stored},
        rings);
}

Placed Router::copy(int array, const Boxes& wanted, ir::Origin origin) {
  const ir::Field& buffer = context_.program.field(array);
  refuse_if_too_much(context_.program, buffer, wanted, origin);
  const Part part = Part::alone(buffer.layout.type, wanted[static_cast<std::size_t>(context_.ranks.mine)],
                                buffer.layout.shape.rank());
  const std::size_t bytes = part.layout.bytes();
  const bool changes = context_.writers.contains(array);
  int store = 0;
  if (changes) {
    std::vector<int>& stores = context_.reusable[bytes];
    const std::size_t which = reused_[bytes]++;
    if (which == stores.size()) stores.push_back(context_.add_store(bytes));
    store = stores[which];
  } else {
    store = context_.add_store(bytes);
  }
  const Placed copy{store, part};
  Cuts rings;
  for (int axis = 0; const std::int64_t length : buffer.layout.shape) {
    if (length > 0) rings.push_back({.axis = axis, .length = length});
    ++axis;
  }
  route(changes ? phase_.copies : phase_.at_start, {blocks(array), context_.stored(array)}, {wanted, copy}, rings);
  return copy;
}

void Router::send_back(int array, const Placed& copy, const Boxes& written) {
  route(phase_.after, {written, copy}, {blocks(array), context_.stored(array)});
}

ir::Box nowhere() {
  ir::Box box;
  box[0] = ir::nothing;
  return box;
}

}  // namespace shoal::distribute
