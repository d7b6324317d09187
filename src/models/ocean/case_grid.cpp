// The [grid] table of an ocean case.
#include <fmt/core.h>

#include <algorithm>

#include "models/case/formula.hpp"
#include "models/ocean/case.hpp"

namespace shoal::models {
namespace {

constexpr std::array<std::string_view, 3> axis_keys = {"x", "y", "z"};
constexpr std::int64_t most_cells = 1 << 24;

/// An axis that has no ends given is flat.
std::array<Topology, 3> read_topologies(const Entry& table) {
  std::array<Topology, 3> topologies{};
  std::vector<std::size_t> given;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const bool has_ends = table.find(axis_keys[axis]) || (axis == 2 && table.find("z_faces"));
    topologies[axis] = !has_ends ? Topology::flat : axis == 2 ? Topology::bounded : Topology::periodic;
    if (has_ends) given.push_back(axis);
  }
  const auto entry = table.find("topology");
  if (!entry) return topologies;
  const std::vector<Entry> items = entry->items();
  if (items.size() != 3 && items.size() != given.size()) entry->refuse("needs one word for each of x, y and z");
  for (std::size_t k = 0; k < items.size(); ++k) {
    topologies[items.size() == 3 ? k : given[k]] =
        static_cast<Topology>(items[k].choice({"bounded", "periodic", "flat"}));
  }
  return topologies;
}

std::array<std::int64_t, 3> read_cells(const Entry& entry, const std::array<Topology, 3>& topologies) {
  const std::vector<Entry> items = entry.items();
  const auto varying = static_cast<std::size_t>(3 - std::ranges::count(topologies, Topology::flat));
  if (entry.is(Value::Kind::list) && items.size() != 3 && items.size() != varying) {
    entry.refuse(fmt::format("needs a number for each of the {} axes that are not flat", varying));
  }
  std::array<std::int64_t, 3> cells{1, 1, 1};
  for (std::size_t axis = 0, next = 0; axis < 3; ++axis) {
    if (topologies[axis] != Topology::flat) {
      cells[axis] = items[items.size() == 3 ? axis : std::min(next++, items.size() - 1)].whole(1, most_cells);
    } else if (items.size() == 3 && items[axis].number() != 1) {
      items[axis].refuse(fmt::format("must be 1, since {0} is flat or grid.{0} is left out", axis_keys[axis]));
    }
  }
  return cells;
}

/// An end may be a formula, such as "2 * pi".
double read_position(const Entry& entry) {
  if (const auto quantity = entry.constant(io::Measure::length)) return *quantity;
  double position = 0;
  entry.blame([&] { Formula(entry.text(), {}).evaluate({}, {&position, 1}); });
  return position;
}

GridAxis read_even(const Entry& entry, std::int64_t cells, Topology topology) {
  const std::vector<Entry> ends = entry.items();
  if (ends.size() != 2) entry.refuse("must be the two ends of the axis, as in [0, 100]");
  const double lower = read_position(ends[0]), upper = read_position(ends[1]);
  return entry.blame([&] { return GridAxis(lower, upper, cells, topology); });
}

GridAxis read_stretched(const Entry& entry, std::int64_t cells) {
  std::vector<double> faces;
  if (entry.is(Value::Kind::list)) {
    for (const Entry& face : entry.items()) faces.push_back(read_position(face));
    if (std::ssize(faces) != cells + 1) {
      entry.refuse(fmt::format("has {} faces, but {} cells need {}", faces.size(), cells, cells + 1));
    }
  } else {
    const auto count = static_cast<double>(cells);
    std::vector<double> numbers, shares;
    for (std::int64_t k = 0; k <= cells; ++k) shares.push_back(numbers.emplace_back(static_cast<double>(k)) / count);
    faces.resize(numbers.size());
    const std::string& text = entry.text();
    const std::array<std::span<const double>, 3> variables{numbers, {&count, 1}, shares};
    entry.blame([&] { Formula(text, Words{"k", "nz", "s"}).evaluate(variables, faces); });
  }
  return entry.blame([&] { return GridAxis::stretched(faces); });
}

void check_same_ends(const Entry& entry, const GridAxis& stretched) {
  const GridAxis whole = read_even(entry, 1, Topology::bounded);
  const double bottom = stretched.face(0), top = stretched.face(stretched.cells());
  if (std::abs(whole.face(0) - bottom) + std::abs(whole.face(1) - top) > 1e-6 * whole.width(0)) {
    entry.refuse(fmt::format("differs from z_faces, which run from {:g} to {:g}; leave it out", bottom, top));
  }
}

}  // namespace

Geometry read_ocean_geometry(const Entry& root) {
  const Entry table = root.at("grid");
  table.allow({"x", "y", "z", "z_faces", "cells", "topology"});
  const std::array<Topology, 3> topologies = read_topologies(table);
  if (std::ranges::count(topologies, Topology::flat) == 3) table.refuse("needs an axis, as in x = [0, 100]");
  const std::array<std::int64_t, 3> cells = read_cells(table.at("cells"), topologies);

  const auto faces = table.find("z_faces");
  if (faces && topologies[2] != Topology::bounded) faces->refuse("needs a bounded z");
  std::array<GridAxis, 3> axes;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (topologies[axis] == Topology::flat) continue;
    axes[axis] = axis == 2 && faces ? read_stretched(*faces, cells[2])
                                    : read_even(table.at(axis_keys[axis]), cells[axis], topologies[axis]);
  }
  if (const auto ends = table.find("z"); ends && faces) check_same_ends(*ends, axes[2]);
  return {axes[0], axes[1], axes[2]};
}

}  // namespace shoal::models
