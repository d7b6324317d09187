#include "transform/partition/overlap.hpp"

#include "ir/boxes.hpp"
#include "transform/partition/routine_builder.hpp"

namespace shoal::partition {
namespace {

using ir::Interval;

/// A floating sum depends on how its terms are grouped, and a log's entry must have one last writer.
bool can_be_split(const Context& context, const DividedStage& stage) {
  if (stage.role != Role::partial && stage.role != Role::log) return true;
  const ir::Node& target = context.program.graph[stage.target];
  if (stage.role == Role::log) return context.writers.at(target.id()) == 1;
  return stage.combine != ir::Op::add || !ir::is_float(target.type);
}

/// The cells of the subdomain that need nothing from another rank but what no turn changes.
Portion::Ranges interior_of(const Context& context, const Halos& halos, Portion::Ranges cells) {
  const int me = context.ranks.mine;
  for (const auto& [array, halo] : halos.needed) {
    for (std::size_t at = 0; at < halos.cuts.size() && context.changes(array); ++at) {
      const Cut& cut = halos.fields.at(array)[at];
      if (halos.is_periodic[at] || cut.part_of(me) > 0)
        cells[at].first = std::max(cells[at].first, cut.share(me).first - halo[at].first);
      if (halos.is_periodic[at] || cut.part_of(me) < cut.parts - 1)
        cells[at].last = std::min(cells[at].last, cut.share(me).last - halo[at].last);
    }
  }
  return cells;
}

/// The rest of the subdomain. The boundary regions of an earlier cut take the corners.
std::vector<Portion::Ranges> boundary_regions_around(const Portion::Ranges& interior, Portion::Ranges rest) {
  std::vector<Portion::Ranges> boundary_regions;
  for (std::size_t cut = 0; cut < interior.size(); ++cut) {
    const Interval all = rest[cut];
    for (const Interval side :
         {Interval{all.first, interior[cut].first - 1}, Interval{interior[cut].end(), all.last}}) {
      rest[cut] = side;
      if (!side.empty()) boundary_regions.push_back(rest);
    }
    rest[cut] = interior[cut];
  }
  return boundary_regions;
}

/// Lays messages one after another in a new memory.
Overlap::Packed pack_densely(Context& context, std::vector<Message>& messages) {
  std::size_t bytes = 0;
  for (Message& message : messages) {
    ir::Layout& layout = message.elements.patch.layout;
    layout = ir::Layout::dense(layout.type, layout.shape);
    layout.origin = static_cast<std::int64_t>(bytes) / ir::size_of(layout.type);
    layout.elements += layout.origin;
    bytes = layout.bytes();
  }
  bytes = std::max<std::size_t>(bytes, 1);
  const int memory = context.add_memory(bytes);
  for (Message& message : messages) message.elements.memory = memory;
  return {memory, bytes};
}

class Splitter {
 public:
  Splitter(Context& context, const Halos& halos, const Places& places, const Messages& messages)
      : context_(context),
        halos_(halos),
        places_(places),
        messages_(messages),
        subdomain_(Portion::subdomain_of(halos, context.ranks.mine)) {}

  std::optional<Overlap> split() && {
    const Portion interior = subdomain_.piece(interior_of(context_, halos_, subdomain_.cells));
    if (std::ranges::any_of(interior.cells, &Interval::empty)) return {};
    add_messages();
    overlap_.interior = make_routine(context_, halos_, interior,
                                     {windows_in_place(context_, halos_, interior), places_.copies, places_.logs});
    double work = work_in(interior);
    for (const Portion::Ranges& cells : boundary_regions_around(interior.cells, subdomain_.cells)) {
      Portion region = subdomain_.piece(cells);
      region.is_boundary = true;
      add_boundary_region(region);
      work += work_in(region);
    }
    overlap_.extra_work = work / work_in(subdomain_) - 1;
    return std::move(overlap_);
  }

 private:
  [[nodiscard]] double work_in(const Portion& portion) const {
    double cells = 1;
    for (std::size_t cut = 0; cut < halos_.cuts.size(); ++cut)
      cells *= static_cast<double>(portion.widened(cut, halos_.window).count());
    return cells;
  }

  /// An array that this phase only reads stays in place for the boundary regions too, so its halos go to its margins.
  void add_messages() {
    overlap_.halos = messages_;
    overlap_.outgoing = pack_densely(context_, overlap_.halos.sent);
    overlap_.incoming = pack_densely(context_, overlap_.halos.received);
    for (std::size_t at = 0; at < messages_.sent.size(); ++at)
      add_copy(overlap_.pack, overlap_.halos.sent[at].elements, messages_.sent[at].elements);
    for (std::size_t at = 0; at < messages_.received.size(); ++at) {
      const Placed& margin = messages_.received[at].elements;
      if (!halos_.results.contains(margin.memory))
        add_copy(overlap_.unpack, margin, overlap_.halos.received[at].elements);
    }
  }

  /// Whatever the stages write, a boundary region has a copy of its own.
  void add_boundary_region(const Portion& region) {
    Places places{windows_in_place(context_, halos_, region), places_.copies};
    for (const auto& log : places_.logs)
      places.logs[log.first] = overlap_.logs.emplace_back(context_.add_log(log.first));
    for (const DividedStage& stage : halos_.stages) {
      for (const int array : context_.program.written(stage.alone())) {
        if (stage.role == Role::log || places.arrays.at(array).memory != array) continue;
        const Placed original = places.arrays[array];
        const Placed& copy = places.arrays[array] = context_.add_memory(array, original.patch.box);
        if (stage.role == Role::partial) {
          add_copy(overlap_.merge, original, copy, stage.combine);
        } else if (halos_.results.contains(array)) {
          fill_window(region, array, copy);
          add_copy(overlap_.merge, within(original, cells_of(region, array)), copy);
        } else {
          add_copy(overlap_.pack, copy, original);  // It has no axes, and the interior computes the same.
        }
      }
    }
    overlap_.boundary_regions.push_back(make_routine(context_, halos_, region, places));
  }

  void fill_window(const Portion& region, int array, const Placed& window) {
    const auto needed = halos_.needed.find(array);
    if (needed == halos_.needed.end()) return;
    const Placed to = within(window, box_of(context_.layout(array), halos_.fields.at(array), region, needed->second));
    add_copy(overlap_.pack, to, within(context_.stored(array), context_.owned(array)));
    for (std::size_t at = 0; at < messages_.received.size(); ++at) {
      if (messages_.received[at].elements.memory == array)
        add_copy(overlap_.unpack, to, overlap_.halos.received[at].elements);
    }
  }

  /// The elements of an array that a boundary region answers for. Those of a staggered array may lie just outside the
  /// subdomain.
  [[nodiscard]] ir::Box cells_of(const Portion& region, int array) const {
    ir::Box box = context_.owned(array);
    for (std::size_t cut = 0; cut < halos_.cuts.size(); ++cut) {
      Interval& range = box[halos_.fields.at(array)[cut].axis];
      if (region.cells[cut].first > subdomain_.cells[cut].first)
        range.first = std::max(range.first, region.cells[cut].first);
      if (region.cells[cut].last < subdomain_.cells[cut].last)
        range.last = std::min(range.last, region.cells[cut].last);
    }
    return box;
  }

  /// The cells that `placed` has of a box, which may be none.
  static Placed within(const Placed& placed, const ir::Box& box) {
    const ir::Box common = ir::common(placed.patch.box, box, placed.patch.layout.shape.rank());
    return {placed.memory, {common, placed.patch.layout_of(common)}};
  }

  Context& context_;
  const Halos& halos_;
  const Places& places_;
  const Messages& messages_;
  Portion subdomain_;
  Overlap overlap_;
};

}  // namespace

std::optional<Overlap> make_overlap(Context& context, const Halos& halos, const Places& places,
                                    const Messages& messages) {
  const auto splits = [&](const DividedStage& stage) { return can_be_split(context, stage); };
  if (messages.received.empty() || !std::ranges::all_of(halos.stages, splits)) return {};
  return Splitter(context, halos, places, messages).split();
}

}  // namespace shoal::partition
