#include "transform/partition/far_copies.hpp"

#include <utility>

namespace shoal::partition {
namespace {

using ir::Interval;
using ir::Value;
using Runs = std::vector<Interval>;
/// The indices that a rank reads along each axis of an array.
using Reach = std::array<Runs, max_rank>;

/// A copy that goes around an axis has slower indices, so it must be this much smaller than one that does not.
constexpr double wrapping_gain = 0.75;
/// One copy serves two loads if it has at most so many times the cells of two, and these few more.
constexpr double merging_waste = 1.25, not_worth_a_message = 64;

/// The hull of some runs, or if that is far longer, an interval that goes around the end of the axis.
Interval cover(Runs runs, std::int64_t length) {
  std::ranges::sort(runs, {}, &Interval::first);
  Interval hull = ir::nothing, around = Interval::below(length);
  for (const Interval run : runs) {
    const Interval without_gap{run.first, hull.last + length};
    if (!hull.empty() && without_gap.count() < around.count()) around = without_gap;
    hull = hull | run;
  }
  return static_cast<double>(around.count()) < wrapping_gain * static_cast<double>(hull.count()) ? around : hull;
}

/// Loads of one array, and what each rank reads through them.
struct Reading {
  int array = 0;
  ir::Origin origin;
  std::vector<Value> loads;
  std::vector<Reach> reaches;

  [[nodiscard]] Boxes boxes(const Shape& shape) const {
    Boxes result;
    for (const Reach& reach : reaches) {
      ir::Box box;
      for (std::size_t axis = 0; axis < shape.size(); ++axis)
        box[static_cast<int>(axis)] = cover(reach[axis], shape[axis]);
      result.push_back(box.points() > 0 ? box : nowhere());
    }
    return result;
  }

  [[nodiscard]] Reading with(const Reading& other) const {
    Reading both = *this;
    std::ranges::copy(other.loads, std::back_inserter(both.loads));
    for (std::size_t rank = 0; rank < reaches.size(); ++rank) {
      for (std::size_t axis = 0; axis < max_rank; ++axis)
        std::ranges::copy(other.reaches[rank][axis], std::back_inserter(both.reaches[rank][axis]));
    }
    return both;
  }
};

/// Whether one copy for both is hardly larger than two.
bool are_close(const Reading& a, const Reading& b, const Shape& shape) {
  const Boxes of_a = a.boxes(shape), of_b = b.boxes(shape), of_both = a.with(b).boxes(shape);
  for (std::size_t rank = 0; rank < of_both.size(); ++rank) {
    const auto apart = static_cast<double>(of_a[rank].points() + of_b[rank].points());
    if (static_cast<double>(of_both[rank].points()) > merging_waste * apart + not_worth_a_message) return false;
  }
  return true;
}

class FarLoads {
 public:
  FarLoads(Context& context, const Halos& halos) : context_(context), graph_(context.program.graph), halos_(halos) {}

  std::vector<Reading> readings() {
    std::map<Value, Reading> of_load;
    for (std::size_t stage = 0; stage < halos_.stages.size(); ++stage) {
      for (const Value load : halos_.stages[stage].far) {
        const Reading fresh{graph_[load].id(), halos_.stages[stage].origin, {load}, {}};
        std::vector<Reach>& reaches = of_load.try_emplace(load, fresh).first->second.reaches;
        reaches.resize(static_cast<std::size_t>(context_.ranks.count));
        for (int rank = 0; Reach & reach : reaches) extend(reach, load, stage, rank++);
      }
    }
    std::vector<Reading> merged;
    for (const auto& entry : of_load) {
      const Reading& reading = entry.second;
      const auto close = std::ranges::find_if(merged, [&](const Reading& other) {
        return other.array == reading.array && are_close(other, reading, context_.layout(reading.array).shape);
      });
      if (close == merged.end()) {
        merged.push_back(reading);
      } else {
        *close = close->with(reading);
      }
    }
    return merged;
  }

 private:
  /// The positions that a stage runs on in a rank's subdomain: along a periodic cut, a box for each image.
  [[nodiscard]] Boxes positions(std::size_t stage, int rank) const {
    const DividedStage& which = halos_.stages[stage];
    Boxes boxes{range_of(halos_, Portion::subdomain_of(halos_, rank), stage)};
    for (std::size_t cut = 0; cut < which.variables.size(); ++cut) {
      const int variable = which.variables[cut];
      const Interval all = which.box[variable], range = boxes.empty() ? all : boxes[0][variable];
      if (range.empty() || all.contains(range)) continue;
      const std::int64_t length = halos_.cuts[cut].length;
      for (ir::Box box : std::exchange(boxes, {})) {
        for (std::int64_t image = ir::round_down(range.first, length); image <= range.last; image += length) {
          box[variable] = range.shifted(-image) & all;
          boxes.push_back(box);
        }
      }
    }
    std::erase_if(boxes, [](const ir::Box& box) { return box.points() == 0; });
    return boxes;
  }

  /// The values of an index. One that wraps around, as that of a roll does, has a run on either side of the jump.
  Runs values_of(Value index, const ir::Box& box) {
    const Interval hull = ir::Bounds(graph_, box).of(index);
    const std::vector<int> sole = coordinates_of(graph_, {&index, 1});
    if (sole.empty() || graph_.stride(index, sole[0]) || hull.count() <= box[sole[0]].count()) return {hull};
    Runs runs;
    for (const ir::Piece& piece : ir::pieces_of(graph_, index, sole[0], box[sole[0]]))
      runs.push_back(piece.range.shifted(piece.value));
    return runs.empty() ? Runs{hull} : runs;
  }

  void extend(Reach& reach, Value load, std::size_t stage, int rank) {
    const Shape& shape = context_.program.field_of(load).layout.shape;
    for (const ir::Box& box : positions(stage, rank)) {
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        for (const Interval run : values_of(graph_[load].in[axis], box)) {
          if (const Interval inside = run & Interval::below(shape[axis]); !inside.empty())
            reach[axis].push_back(inside);
        }
      }
    }
  }

  Context& context_;
  ir::Graph& graph_;
  const Halos& halos_;
};

}  // namespace

std::map<Value, Placed> route_far_copies(Context& context, const Halos& halos, Router& router) {
  std::map<Value, Placed> copies;
  for (const Reading& reading : FarLoads(context, halos).readings()) {
    const Placed copy = router.copy(reading.array, reading.boxes(context.layout(reading.array).shape), reading.origin);
    for (const Value load : reading.loads) copies[load] = copy;
  }
  return copies;
}

}  // namespace shoal::partition
