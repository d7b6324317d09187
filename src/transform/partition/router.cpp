#include "transform/partition/router.hpp"

#include <utility>

#include "ir/boxes.hpp"
#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::partition {

using ir::Interval;

namespace {

/// A rank may copy all of an array that is small, or small beside another.
void refuse_if_too_much(const ir::Program& program, const ir::Field& array, const Boxes& wanted, ir::Origin origin) {
  const std::int64_t elements = array.layout.shape.count();
  const auto is_nearly_all = [&](const ir::Box& box) { return box.points() > elements - elements / small_ratio; };
  const auto dwarfs_it = [&](const ir::Field& other) { return other.layout.shape.count() >= small_ratio * elements; };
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

using Shift = std::array<std::int64_t, max_rank>;

/// How far each periodic image that `box` reaches into lies from the array itself.
std::vector<Shift> images_of(const ir::Box& box, const Cuts& periodic) {
  std::vector<Shift> images(1);
  for (const Cut& cut : periodic) {
    const Interval wanted = box[cut.axis];
    for (Shift image : std::exchange(images, {})) {
      std::int64_t& shift = image[static_cast<std::size_t>(cut.axis)];
      for (shift = ir::round_down(wanted.first, cut.length); shift <= wanted.last; shift += cut.length)
        images.push_back(image);
    }
  }
  return images;
}

}  // namespace

int Context::add_memory(std::size_t bytes) {
  result.memory_bytes.push_back(bytes);
  return static_cast<int>(result.memory_bytes.size()) - 1;
}

Placed Context::add_memory(int array, const ir::Box& box) {
  const Patch patch = Patch::alone(layout(array).type, box, layout(array).shape.rank());
  return {add_memory(patch.layout.bytes()), patch};
}

Log Context::add_log(int array) {
  const auto dense_memory = [&](DType type) {
    return add_memory(Log::patch(type, layout(array).shape).layout.bytes());
  };
  return {array, dense_memory(layout(array).type), dense_memory(DType::boolean)};
}

Placed Context::stored(int array) {
  const Patch patch = stored_patch(layout(array), ranks);
  if (program.field(array).temporary) result.memory_bytes[static_cast<std::size_t>(array)] = patch.layout.bytes();
  return {array, patch};
}

Boxes Router::subdomains(int array) const {
  Boxes boxes;
  for (int rank = 0; rank < context_.ranks.count; ++rank)
    boxes.push_back(owned_by(context_.layout(array), rank, context_.ranks.count));
  return boxes;
}

Messages& Router::hoisted(int array) {
  const auto writes_it = [&](std::size_t loop) { return context_.written_in[loop].contains(array); };
  return phase_.hoisted[*std::ranges::find_if_not(context_.loops, writes_it)];
}

void Router::route(Messages& messages, const End& from, const End& to, const Cuts& periodic) const {
  const int axes = from.placed.patch.layout.shape.rank(), me = context_.ranks.mine;
  const auto between = [&](int sender, int receiver, const auto& add) {
    const ir::Box& wanted = to.boxes[static_cast<std::size_t>(receiver)];
    for (const auto& image : images_of(wanted, periodic)) {
      const auto moved = [&](ir::Box box, std::int64_t way) {
        for (int axis = 0; axis < axes; ++axis)
          box[axis] = box[axis].shifted(way * image[static_cast<std::size_t>(axis)]);
        return box;
      };
      const ir::Box source = ir::common(moved(wanted, -1), from.boxes[static_cast<std::size_t>(sender)], axes);
      const ir::Box destination = moved(source, 1);
      const bool is_there = sender == receiver && from.placed.memory == to.placed.memory && source == destination;
      if (source.points() > 0 && !is_there) add(source, destination);
    }
  };
  for (int peer = 0; peer < context_.ranks.count; ++peer) {
    between(me, peer, [&](const ir::Box& source, const ir::Box&) {
      messages.sent.push_back({peer, {from.placed.memory, from.placed.patch.within(source)}});
    });
    between(peer, me, [&](const ir::Box&, const ir::Box& destination) {
      messages.received.push_back({peer, {to.placed.memory, to.placed.patch.within(destination)}});
    });
  }
}

void Router::fill_halo(int array, const Boxes& wanted, const PerCut<bool>& is_periodic) {
  Cuts periodic;
  for (std::size_t at = 0; const Cut& cut : cuts_of(context_.layout(array), context_.ranks.count)) {
    if (is_periodic[at++]) periodic.push_back(cut);
  }
  const Placed stored = context_.stored(array);
  route(context_.changes(array) ? phase_.halos : hoisted(array), {subdomains(array), stored}, {wanted, stored},
        periodic);
}

Placed Router::copy(int array, const Boxes& wanted, ir::Origin origin) {
  const ir::Field& field = context_.program.field(array);
  refuse_if_too_much(context_.program, field, wanted, origin);
  const Patch patch =
      Patch::alone(field.layout.type, wanted[static_cast<std::size_t>(context_.ranks.mine)], field.layout.shape.rank());
  const std::size_t bytes = patch.layout.bytes();
  const bool changes = context_.changes(array);
  int memory = 0;
  if (changes) {
    std::vector<int>& memories = context_.reusable[bytes];
    const std::size_t which = reused_[bytes]++;
    if (which == memories.size()) memories.push_back(context_.add_memory(bytes));
    memory = memories[which];
  } else {
    memory = context_.add_memory(bytes);
  }
  const Placed copy{memory, patch};
  Cuts periodic;
  for (int axis = 0; const std::int64_t length : field.layout.shape) {
    if (length > 0) periodic.push_back({.axis = axis, .length = length});
    ++axis;
  }
  route(changes ? phase_.copies : hoisted(array), {subdomains(array), context_.stored(array)}, {wanted, copy},
        periodic);
  return copy;
}

void Router::send_back(int array, const Placed& copy, const Boxes& written) {
  route(phase_.after, {written, copy}, {subdomains(array), context_.stored(array)});
}

ir::Box nowhere() {
  ir::Box box;
  box[0] = ir::nothing;
  return box;
}

}  // namespace shoal::partition
