#include "measure/explain/footprint.hpp"

#include <cmath>
#include <optional>
#include <ranges>

namespace shoal::measure {
namespace {

using ir::Op;
using ir::Scalar;
using Point = std::array<std::int64_t, ir::variable_count>;

/// An index at a point. An array of indices is taken to hold its own positions, and an argument to be 0.
double index_at(const ir::Graph& graph, std::span<const ir::Value> steps, const Point& point) {
  std::unordered_map<ir::Value, Scalar> values;
  Scalar result;
  for (const ir::Value value : steps) {
    const ir::Node& node = graph[value];
    const auto in = [&](std::size_t which) { return which < node.arity ? values[node.in[which]] : Scalar{}; };
    switch (node.op) {
      case Op::constant: result = Scalar::of(node.a); break;
      case Op::variable: result = Scalar::of(point[static_cast<std::size_t>(node.a)]); break;
      case Op::argument:
      case Op::total: result = {}; break;
      case Op::load: result = ir::convert(in(0), DType::int64, node.type); break;
      case Op::checked:
      case Op::guard: result = in(0); break;
      case Op::within: result = Scalar::of(node.a <= in(0).integer() && in(0).integer() < node.b); break;
      case Op::cast: result = ir::convert(in(0), graph[node.in[0]].type, node.type); break;
      default: result = ir::evaluate(node.op, graph[node.in[0]].type, in(0), in(1), in(2));
    }
    values[value] = result;
  }
  return static_cast<double>(result.integer());
}

/// The smallest lattice that holds both, if they have the same strides.
std::optional<Lattice> hull(const Lattice& a, const Lattice& b) {
  if (!std::ranges::equal(a.axes, b.axes, {}, &Lattice::Axis::stride, &Lattice::Axis::stride)) return {};
  Lattice both = a;
  double shift = b.first - a.first;
  for (std::size_t at = a.axes.size(); at-- > 0;) {
    const auto [stride, count] = a.axes[at];
    // The offset that brings the middles of the remaining axes closest.
    double slack = 0;
    for (std::size_t inner = 0; inner < at; ++inner)
      slack += a.axes[inner].stride * (b.axes[inner].count - a.axes[inner].count) / 2;
    const double offset = std::round((shift + slack) / stride);
    shift -= offset * stride;
    both.first += std::min(offset, 0.0) * stride;
    both.axes[at].count = std::max(count, offset + b.axes[at].count) - std::min(offset, 0.0);
  }
  return both;
}

}  // namespace

double Lattice::bytes(double grain) const {
  grain = std::max(grain, element);
  double run = element, runs = 1;
  for (const auto& [stride, count] : axes) {
    if (stride - run < grain) {
      run += stride * (count - 1);
    } else {
      runs *= count;
    }
  }
  return runs * std::ceil(run / grain) * grain;
}

double Lattice::end() const {
  double last = first;
  for (const auto& [stride, count] : axes) last += stride * (count - 1);
  return last + element;
}

Access access_of(const ir::Graph& graph, ir::Value load, const ir::Box& box, int lane_axis) {
  const ir::Value address = graph[load].in[0];
  const std::vector<ir::Value> steps = graph.walk({&address, 1});
  const double element = ir::size_of(graph[load].type);
  Point middle{};
  for (int variable = 0; variable < ir::depth_variable; ++variable)
    middle[static_cast<std::size_t>(variable)] = box[variable].middle();
  const double centre = index_at(graph, steps, middle);

  // Every lattice has an axis along the row, so that an edge's can join the interior's.
  Access access{.lattice = {element, centre * element, {{element, 1}}}};
  Lattice& lattice = access.lattice;
  for (const int variable : ir::variables_in(graph[address].uses & (ir::uses_coordinates | ir::uses_counters))) {
    const ir::Interval range = box[variable];
    if (range.count() < 2) continue;
    const std::int64_t reach = std::min<std::int64_t>(range.last - range.middle(), 4);
    Point further = middle;
    further[static_cast<std::size_t>(variable)] += reach;
    const double stride = (index_at(graph, steps, further) - centre) * element / static_cast<double>(reach);
    if (variable == lane_axis) access.lane_stride = std::abs(stride);
    lattice.first += stride * static_cast<double>((stride > 0 ? range.first : range.last) - range.middle());
    if (std::abs(stride) == element) {
      lattice.axes[0].count += static_cast<double>(range.count() - 1);
    } else if (stride != 0) {
      lattice.axes.push_back({std::abs(stride), static_cast<double>(range.count())});
    }
  }
  std::ranges::sort(lattice.axes, {}, &Lattice::Axis::stride);
  access.gathers = std::ranges::any_of(
      steps, [&](ir::Value value) { return graph[value].op == Op::load && graph[value].varies_with(lane_axis); });
  return access;
}

void Footprint::add(const Lattice& lattice) {
  for (Lattice& piece : pieces_) {
    const std::optional<Lattice> both = hull(piece, lattice);
    if (!both || both->bytes(1) > piece.bytes(1) + lattice.bytes(1)) continue;
    piece = *both;
    return;
  }
  pieces_.push_back(lattice);
}

double Footprint::bytes(double grain) const {
  if (pieces_.empty()) return 0;
  double sum = 0, first = pieces_[0].first, end = first;
  for (const Lattice& piece : pieces_) {
    sum += piece.bytes(grain);
    first = std::min(first, piece.first);
    end = std::max(end, piece.end());
  }
  return std::min(sum, std::ceil((end - first) / grain) * grain);
}

}  // namespace shoal::measure
