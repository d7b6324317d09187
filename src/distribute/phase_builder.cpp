#include "distribute/phase_builder.hpp"

#include "ir/print.hpp"
#include "support/fail.hpp"

namespace shoal::distribute {

using ir::Interval;
using ir::Value;

namespace {

/// A rank may copy all of an array that is small, or small beside another, as a plane is beside a volume.
void refuse_if_too_much(const ir::Program& program, const ir::Buffer& array, const Boxes& wanted, ir::Origin origin) {
  const std::int64_t elements = array.layout.shape.count();
  const auto is_nearly_all = [&](const ir::Box& box) { return box.points() > elements / 8 * 7; };
  const auto dwarfs_it = [&](const ir::Buffer& other) { return other.layout.shape.count() >= 8 * elements; };
  if (elements <= most_copied_elements || std::ranges::none_of(wanted, is_nearly_all) ||
      std::ranges::any_of(program.buffers, dwarfs_it)) {
    return;
  }
  fail(
      "{} can't be distributed: one rank would need all of {}, of shape {}, which has more than {} elements. Ranks "
      "divide the first axis, so index it near the cell that is written, and not by data",
      origin.file == nullptr ? "a statement" : fmt::format("the statement at {}:{}", origin.file, origin.line),
      array.name, ir::to_string(array.layout.shape), most_copied_elements);
}

}  // namespace

int Context::add_store(const ir::Layout& layout) {
  result.store_bytes.push_back(layout.bytes());
  return static_cast<int>(result.store_bytes.size()) - 1;
}

PhaseBuilder::PhaseBuilder(Context& context) : context_(context) {
  phase.program.arguments = context.program.arguments;
  phase.program.sites = context.program.sites;
}

Boxes PhaseBuilder::shares(int array) const {
  Boxes boxes;
  for (int rank = 0; rank < context_.ranks.count; ++rank)
    boxes.push_back(owned_by(context_.program.buffer(array).layout.shape, rank, context_.ranks.count));
  return boxes;
}

/// Sees to it that a temporary has a store.
Part PhaseBuilder::stored(int array) {
  const ir::Buffer& buffer = context_.program.buffer(array);
  const Part part = stored_part(buffer.layout, context_.ranks);
  if (buffer.temporary) context_.result.store_bytes[static_cast<std::size_t>(array)] = part.layout.bytes();
  return part;
}

Messages& PhaseBuilder::arrivals(int array) { return context_.written.contains(array) ? phase.before : phase.at_start; }

void PhaseBuilder::route(Messages& messages, const End& from, const End& to, std::int64_t period) const {
  const int axes = from.part.layout.shape.rank(), me = context_.ranks.mine;
  const auto between = [&](int sender, int receiver, const auto& add) {
    const ir::Box& wanted = to.boxes[static_cast<std::size_t>(receiver)];
    const auto lap_of = [&](std::int64_t row) { return period > 0 ? ir::floor_div(row, period) : 0; };
    for (std::int64_t lap = lap_of(wanted[0].first); lap <= lap_of(wanted[0].last); ++lap) {
      if (from.store == to.store && sender == receiver && lap == 0) continue;
      ir::Box source = wanted;
      source[0] = source[0].shifted(-lap * period);
      source = intersection(source, from.boxes[static_cast<std::size_t>(sender)], axes);
      ir::Box destination = source;
      destination[0] = source[0].shifted(lap * period);
      if (source.points() > 0) add(source, destination);
    }
  };
  for (int peer = 0; peer < context_.ranks.count; ++peer) {
    between(me, peer, [&](const ir::Box& source, const ir::Box&) {
      messages.sent.push_back({peer, from.store, from.part.layout_of(source)});
    });
    between(peer, me, [&](const ir::Box&, const ir::Box& destination) {
      messages.received.push_back({peer, to.store, to.part.layout_of(destination)});
    });
  }
}

Local PhaseBuilder::add_buffer(int store, const Part& part, std::string name, bool is_scratch) {
  if (!is_scratch) phase.stores.push_back(store);
  phase.program.buffers.push_back({.layout = part.layout, .name = std::move(name), .temporary = is_scratch});
  return {static_cast<int>(phase.program.buffers.size()) - 1, part};
}

Local PhaseBuilder::in_place(int array, Interval rows, bool is_scratch) {
  const ir::Buffer& buffer = context_.program.buffer(array);
  if (!is_scratch) static_cast<void>(stored(array));
  return add_buffer(array, stored_rows(buffer.layout, context_.ranks, rows), buffer.name, is_scratch);
}

void PhaseBuilder::fill_halo(int array, const Boxes& wanted, bool wraps) {
  const Part part = stored(array);
  route(arrivals(array), {shares(array), array, part}, {wanted, array, part},
        wraps ? context_.program.buffer(array).layout.shape[0] : 0);
}

Local PhaseBuilder::copy(int array, const Boxes& wanted, ir::Origin origin) {
  const ir::Buffer& buffer = context_.program.buffer(array);
  refuse_if_too_much(context_.program, buffer, wanted, origin);
  const ir::Box& mine = wanted[static_cast<std::size_t>(context_.ranks.mine)];
  const ir::Box box = mine.points() > 0 ? mine : ir::Box();
  const Part part{box, ir::Layout::owned(buffer.layout.type, shape_of(box, buffer.layout.shape.rank()))};
  int store = 0;
  if (context_.written.contains(array)) {
    std::vector<int>& stores = context_.reusable[part.layout.bytes()];
    const std::size_t which = reused_[part.layout.bytes()]++;
    if (which == stores.size()) stores.push_back(context_.add_store(part.layout));
    store = stores[which];
  } else {
    store = context_.add_store(part.layout);
  }
  route(arrivals(array), {shares(array), array, stored(array)}, {wanted, store, part});
  return add_buffer(store, part, "copy_" + buffer.name);
}

void PhaseBuilder::send_back(int array, const Local& copy, const Boxes& written) {
  route(phase.after, {written, phase.stores[static_cast<std::size_t>(copy.buffer)], copy.part},
        {shares(array), array, stored(array)});
}

Value PhaseBuilder::translate(Value root, int variable, Value position, const Access& access) {
  const ir::Graph& global = context_.program.graph;
  std::unordered_map<Value, Value> local;
  for (const Value value : global.walk({&root, 1})) {
    ir::Node node = global[value];
    const std::span operands = std::span(node.in).first(node.arity);
    for (Value& operand : operands) operand = local.at(operand);
    local[value] = node.op == ir::Op::load                                ? access(value, operands)
                   : node.op == ir::Op::variable && node.id() == variable ? position
                                                                          : phase.program.graph.make(node);
  }
  return local.at(root);
}

Value PhaseBuilder::element(const Local& local, std::span<Value> indices, const ir::Box* box) {
  ir::Graph& graph = phase.program.graph;
  int axis = 0;
  for (Value& index : indices) {
    const Interval held = local.part.box[axis++];
    if (held.first != 0) index = graph.affine(index, 1, -held.first);
    if (box != nullptr && !Interval::below(held.count()).contains(ir::Bounds(graph, *box).of(index)))
      index = graph.bound(ir::Op::guard, index, held.count());
  }
  return graph.load(local.buffer, local.part.layout.type, indices);
}

void include_load(std::optional<ir::Box>& box, ir::Program& program, Value load, ir::Bounds& bounds) {
  ir::Box named;
  int axis = 0;
  for (const std::int64_t length : program.buffer_of(load).layout.shape) {
    named[axis] = bounds.of(program.graph[load].in[static_cast<std::size_t>(axis)]) & Interval::below(length);
    ++axis;
  }
  box = box ? plan::hull(*box, named) : named;
}

ir::Box nowhere() {
  ir::Box box;
  box[0] = ir::nothing;
  return box;
}

}  // namespace shoal::distribute
