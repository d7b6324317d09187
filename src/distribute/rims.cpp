#include "distribute/rims.hpp"

#include "distribute/routine_builder.hpp"

namespace shoal::distribute {
namespace {

using ir::Interval;

/// A floating sum depends on how its terms are grouped, and a log's entry must have one last writer.
bool can_be_split(const Context& context, const Task& task) {
  if (task.kind != Task::Kind::fold && task.kind != Task::Kind::record) return true;
  const ir::Node& target = context.program.graph[task.stage.target];
  if (task.kind == Task::Kind::record) return context.writers.at(target.id()) == 1;
  return task.stage.combine != ir::Op::add || !ir::is_float(target.type);
}

/// The cells of the block that need nothing from another rank but what never changes.
Region::Ranges core_of(const Context& context, const Halos& halos, Region::Ranges cells) {
  const int me = context.ranks.mine;
  for (const auto& [array, halo] : halos.needed) {
    for (std::size_t at = 0; at < halos.cuts.size() && context.writers.contains(array); ++at) {
      const Cut& cut = halos.fields.at(array)[at];
      if (halos.is_ring[at] || cut.part_of(me) > 0)
        cells[at].first = std::max(cells[at].first, cut.share(me).first - halo[at].first);
      if (halos.is_ring[at] || cut.part_of(me) < cut.parts - 1)
        cells[at].last = std::min(cells[at].last, cut.share(me).last - halo[at].last);
    }
  }
  return cells;
}

/// The rest of the block. The rims of an earlier cut take the corners.
std::vector<Region::Ranges> rims_around(const Region::Ranges& core, Region::Ranges rest) {
  std::vector<Region::Ranges> rims;
  for (std::size_t cut = 0; cut < core.size(); ++cut) {
    const Interval all = rest[cut];
    for (const Interval side : {Interval{all.first, core[cut].first - 1}, Interval{core[cut].end(), all.last}}) {
      rest[cut] = side;
      if (!side.empty()) rims.push_back(rest);
    }
    rest[cut] = core[cut];
  }
  return rims;
}

/// Lays messages one after another in a new store.
Overlap::Mailbox put_in_mailbox(Context& context, std::vector<Message>& messages) {
  std::size_t bytes = 0;
  for (Message& message : messages) {
    ir::Layout& layout = message.elements.part.layout;
    layout = ir::Layout::dense(layout.type, layout.shape);
    layout.origin = static_cast<std::int64_t>(bytes) / ir::size_of(layout.type);
    layout.elements += layout.origin;
    bytes = layout.bytes();
  }
  bytes = std::max<std::size_t>(bytes, 1);
  const int store = context.add_store(bytes);
  for (Message& message : messages) message.elements.store = store;
  return {store, bytes};
}

class Splitter {
 public:
  Splitter(Context& context, const Halos& halos, const Places& places, const Messages& messages)
      : context_(context),
        halos_(halos),
        places_(places),
        messages_(messages),
        block_(Region::block_of(halos, context.ranks.mine)) {}

  std::optional<Overlap> split() && {
    const Region core = block_.piece(core_of(context_, halos_, block_.cells));
    if (std::ranges::any_of(core.cells, &Interval::empty)) return {};
    add_messages();
    overlap_.core =
        make_routine(context_, halos_, core, {windows_in_place(context_, halos_, core), places_.copies, places_.logs});
    double work = work_in(core);
    for (const Region::Ranges& cells : rims_around(core.cells, block_.cells)) {
      Region rim = block_.piece(cells);
      rim.is_rim = true;
      add_rim(rim);
      work += work_in(rim);
    }
    overlap_.extra_work = work / work_in(block_) - 1;
    return std::move(overlap_);
  }

 private:
  [[nodiscard]] double work_in(const Region& region) const {
    double cells = 1;
    for (std::size_t cut = 0; cut < halos_.cuts.size(); ++cut)
      cells *= static_cast<double>(region.widened(cut, halos_.window).count());
    return cells;
  }

  /// An array that this phase only reads stays in place for the rims too, so its halos go to its margins.
  void add_messages() {
    overlap_.halos = messages_;
    overlap_.outbox = put_in_mailbox(context_, overlap_.halos.sent);
    overlap_.inbox = put_in_mailbox(context_, overlap_.halos.received);
    for (std::size_t at = 0; at < messages_.sent.size(); ++at)
      add_copy(overlap_.pack, overlap_.halos.sent[at].elements, messages_.sent[at].elements);
    for (std::size_t at = 0; at < messages_.received.size(); ++at) {
      const Placed& margin = messages_.received[at].elements;
      if (!halos_.results.contains(margin.store))
        add_copy(overlap_.unpack, margin, overlap_.halos.received[at].elements);
    }
  }

  /// Whatever the tasks write, a rim has a copy of its own.
  void add_rim(const Region& rim) {
    Places places{windows_in_place(context_, halos_, rim), places_.copies};
    for (const auto& log : places_.logs)
      places.logs[log.first] = overlap_.logs.emplace_back(context_.add_log(log.first));
    for (const Task& task : halos_.tasks) {
      for (const int array : written_by(context_.program.graph, task)) {
        if (task.kind == Task::Kind::record || places.arrays.at(array).store != array) continue;
        const Placed original = places.arrays[array];
        const Placed& copy = places.arrays[array] = context_.add_store(array, original.part.box);
        if (task.kind == Task::Kind::fold) {
          add_copy(overlap_.mend, original, copy, task.stage.combine);
        } else if (halos_.results.contains(array)) {
          fill_window(rim, array, copy);
          add_copy(overlap_.mend, within(original, cells_of(rim, array)), copy);
        } else {
          add_copy(overlap_.pack, copy, original);  // It has no axes, and the core computes the same.
        }
      }
    }
    overlap_.rims.push_back(make_routine(context_, halos_, rim, places));
  }

  void fill_window(const Region& rim, int array, const Placed& window) {
    const auto needed = halos_.needed.find(array);
    if (needed == halos_.needed.end()) return;
    const Placed to = within(window, box_of(context_.layout(array), halos_.fields.at(array), rim, needed->second));
    add_copy(overlap_.pack, to, within(context_.stored(array), context_.owned(array)));
    for (std::size_t at = 0; at < messages_.received.size(); ++at) {
      if (messages_.received[at].elements.store == array)
        add_copy(overlap_.unpack, to, overlap_.halos.received[at].elements);
    }
  }

  /// The elements of an array that a rim answers for. Those of a staggered array may lie just outside the block.
  [[nodiscard]] ir::Box cells_of(const Region& rim, int array) const {
    ir::Box box = context_.owned(array);
    for (std::size_t cut = 0; cut < halos_.cuts.size(); ++cut) {
      Interval& range = box[halos_.fields.at(array)[cut].axis];
      if (rim.cells[cut].first > block_.cells[cut].first) range.first = std::max(range.first, rim.cells[cut].first);
      if (rim.cells[cut].last < block_.cells[cut].last) range.last = std::min(range.last, rim.cells[cut].last);
    }
    return box;
  }

  /// The cells that `placed` has of a box, which may be none.
  static Placed within(const Placed& placed, const ir::Box& box) {
    const ir::Box common = intersection(placed.part.box, box, placed.part.layout.shape.rank());
    return {placed.store, {common, placed.part.layout_of(common)}};
  }

  Context& context_;
  const Halos& halos_;
  const Places& places_;
  const Messages& messages_;
  Region block_;
  Overlap overlap_;
};

}  // namespace

std::optional<Overlap> make_overlap(Context& context, const Halos& halos, const Places& places,
                                    const Messages& messages) {
  const auto splits = [&](const Task& task) { return can_be_split(context, task); };
  if (messages.received.empty() || !std::ranges::all_of(halos.tasks, splits)) return {};
  return Splitter(context, halos, places, messages).split();
}

}  // namespace shoal::distribute
