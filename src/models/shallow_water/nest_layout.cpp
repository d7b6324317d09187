// Where nests lie, and the levels between them and their parents.
//
// Positions are counted in cells of the outermost grid from its south-west corner. Every grid's faces are then whole
// multiples of its own step.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "grid/places.hpp"
#include "io/text.hpp"
#include "models/shallow_water/solver.hpp"
#include "support/fail.hpp"

namespace shoal {
namespace {

using Nest = ShallowWater::Nest;
using NestedGrid = ShallowWater::NestedGrid;

constexpr std::int64_t largest_factor = 5, largest_ratio = 1'000'000;
constexpr double wide_margin = 50, least_margin = 1;  // In cells of an added level, round its child.
constexpr double slack = 1e-6;                        // Of a cell.
constexpr std::size_t most_nests = 256;
constexpr std::array<std::size_t, 2> both_axes = {0, 1};

using Ratio = std::array<std::int64_t, 2>;
using Step = std::array<double, 2>;

Step operator/(const Step& step, const Ratio& ratio) {
  return {step[0] / static_cast<double>(ratio[0]), step[1] / static_cast<double>(ratio[1])};
}

struct Box {
  std::array<double, 2> lower, upper;

  [[nodiscard]] Box grown(double cells, const Step& step) const {
    return {{lower[0] - cells * step[0], lower[1] - cells * step[1]},
            {upper[0] + cells * step[0], upper[1] + cells * step[1]}};
  }
  [[nodiscard]] Box snapped(const Step& step) const {
    Box box{};
    for (const std::size_t k : both_axes) {
      box.lower[k] = std::floor(lower[k] / step[k] + slack) * step[k];
      box.upper[k] = std::max(std::ceil(upper[k] / step[k] - slack) * step[k], box.lower[k] + step[k]);
    }
    return box;
  }
  [[nodiscard]] Box joined(const Box& other) const {
    return {{std::min(lower[0], other.lower[0]), std::min(lower[1], other.lower[1])},
            {std::max(upper[0], other.upper[0]), std::max(upper[1], other.upper[1])}};
  }
  [[nodiscard]] Box within(const Box& other) const {
    return {{std::max(lower[0], other.lower[0]), std::max(lower[1], other.lower[1])},
            {std::min(upper[0], other.upper[0]), std::min(upper[1], other.upper[1])}};
  }
  [[nodiscard]] bool holds(const Box& other, const Step& step, double tolerance = slack) const {
    const Box room = grown(tolerance, step);
    return std::ranges::all_of(
        both_axes, [&](std::size_t k) { return room.lower[k] <= other.lower[k] && other.upper[k] <= room.upper[k]; });
  }
  /// The cells between two boxes along an axis; negative if they overlap along it.
  [[nodiscard]] double gap(const Box& other, std::size_t k, const Step& step) const {
    return std::max(other.lower[k] - upper[k], lower[k] - other.upper[k]) / step[k];
  }
  [[nodiscard]] bool touches(const Box& other, const Step& step) const {
    return gap(other, 0, step) < 0.5 && gap(other, 1, step) < 0.5;
  }
};

/// The fewest numbers from 2 to 5 whose product is `ratio`, or nothing.
std::optional<int> levels_of(std::int64_t ratio) {
  int levels = 0;
  for (const std::int64_t factor : {5, 4, 3, 2}) {
    for (; ratio % factor == 0; ratio /= factor) ++levels;
  }
  return ratio == 1 ? std::optional(levels) : std::nullopt;
}

std::int64_t nearest_ratio(double wanted) {
  auto below = std::max<std::int64_t>(std::llround(std::floor(wanted)), 1), above = below + 1;
  while (!levels_of(below)) --below;
  while (!levels_of(above)) ++above;
  return wanted * wanted < static_cast<double>(below * above) ? below : above;
}

/// A nest that is yet to be placed.
struct Wish {
  const Nest* nest;
  Box box;
  Step step;
  Ratio ratio;  ///< To the grid that it is being placed in.
  std::vector<Wish> inner;

  [[nodiscard]] bool is_direct() const { return std::max(ratio[0], ratio[1]) <= largest_factor; }
};

/// One nest that lies directly in a grid, or those that share the next level.
using Group = std::vector<Wish>;

bool is_direct(const Group& group) { return group.size() == 1 && group[0].is_direct(); }

/// The refinement of a level for them all that leaves the fewest more. Among equals it is the least, since that makes
/// all later levels the coarsest.
std::optional<Ratio> shared_factors(const Group& group) {
  std::optional<Ratio> best;
  int fewest = std::numeric_limits<int>::max();
  for (std::int64_t x = 1; x <= largest_factor; ++x) {
    for (std::int64_t y = x == 1 ? 2 : 1; y <= largest_factor; ++y) {
      const auto divides = [&](const Wish& wish) {
        return wish.ratio[0] % x == 0 && wish.ratio[1] % y == 0 && wish.ratio != Ratio{x, y};
      };
      if (!std::ranges::all_of(group, divides)) continue;
      int levels = 0;
      for (const Wish& wish : group)
        levels += std::max(levels_of(wish.ratio[0] / x).value(), levels_of(wish.ratio[1] / y).value());
      if (levels < fewest) fewest = levels, best = {x, y};
    }
  }
  return best;
}

Group refined(Group group, const Ratio& factors) {
  for (Wish& wish : group) wish.ratio = {wish.ratio[0] / factors[0], wish.ratio[1] / factors[1]};
  return group;
}

/// The cells that a group takes in a grid of this step, if each added level has this margin.
Box reach(const Group& group, const Step& step, double margin) {
  if (is_direct(group)) return group[0].box.snapped(step);
  const Ratio factors = shared_factors(group).value();
  const Step finer = step / factors;
  std::optional<Box> all;
  for (const Wish& wish : refined(group, factors)) {
    const Box own = reach({wish}, finer, margin);
    all = all.value_or(own).joined(own);
  }
  return all.value().grown(margin, finer).snapped(step);
}

std::string name_of(const Wish& wish) { return io::quote(wish.nest->name); }

class Layout {
 public:
  Layout(const Grid& grid, const ShallowWater::Setup& setup)
      : axes_{grid[Axis::x], grid[Axis::y]},
        domain_{{0, 0}, {static_cast<double>(axes_[0].cells()), static_cast<double>(axes_[1].cells())}},
        grids_{{"", grid, setup.equations, 0}} {
    std::vector<Wish> wishes, outermost;
    for (const Nest& nest : setup.nests) wishes.push_back(wish_of(nest));
    std::ranges::stable_sort(wishes, std::greater(), [](const Wish& wish) { return wish.step[0] * wish.step[1]; });
    for (Wish& wish : wishes) adopt(std::move(wish), outermost, {1, 1}, "the grid");
    for (Wish& wish : outermost) make_room(wish);
    place(outermost, 0, domain_, {1, 1});
  }

  std::vector<NestedGrid> finish() && { return std::move(grids_); }

 private:
  [[nodiscard]] bool is_flat(std::size_t k) const { return axes_[k].topology() == Topology::flat; }
  [[nodiscard]] double position(std::size_t k, double cells) const {
    return axes_[k].face(0) + cells * axes_[k].width(0);
  }

  [[nodiscard]] std::string extent_text(const Box& box) const {
    const auto text = [&](std::size_t k) {
      return fmt::format("{:.8g} to {:.8g}", position(k, box.lower[k]), position(k, box.upper[k]));
    };
    return is_flat(1) ? text(0) : text(0) + " by " + text(1);
  }

  [[nodiscard]] Wish wish_of(const Nest& nest) const {
    Wish wish{.nest = &nest, .box = domain_, .step = {1, 1}};
    std::array edges = {nest.x, nest.y};
    if (grids_[0].grid.geometry().radius > 0) {
      auto& [west, east] = edges[0];
      if (east < west && west - east > 180) east += 360;
      const double turns = std::round(((west + east) / 2 - position(0, domain_.upper[0] / 2)) / 360);
      edges[0] = {west - 360 * turns, east - 360 * turns};
    }
    const Step size = {nest.resolution.x, nest.resolution.y != 0 ? nest.resolution.y : nest.resolution.x};
    for (const std::size_t k : both_axes) {
      if (is_flat(k)) continue;
      if (!(edges[k][0] < edges[k][1])) fail("the nest {} must give its lower edge first", name_of(wish));
      wish.box.lower[k] = (edges[k][0] - axes_[k].face(0)) / axes_[k].width(0);
      wish.box.upper[k] = (edges[k][1] - axes_[k].face(0)) / axes_[k].width(0);
      wish.step[k] = size[k] / axes_[k].width(0);
      if (!(wish.step[k] > 0 && std::isfinite(size[k]))) fail("the nest {} needs a resolution", name_of(wish));
      if (wish.step[k] * largest_ratio < 1)
        fail("the nest {} is over {} times finer than the grid, which is too large for memory", name_of(wish),
             largest_ratio);
    }
    constexpr double typed_slack = 0.01;  // People round the edges that they copy.
    const Box inside = wish.box.within(domain_);
    if (!domain_.holds(wish.box, {1, 1}, typed_slack) || inside.lower[0] >= inside.upper[0] ||
        inside.lower[1] >= inside.upper[1]) {
      fail("the nest {} spans {}, which reaches outside the grid, {}", name_of(wish), extent_text(wish.box),
           extent_text(domain_));
    }
    wish.box = inside;
    return wish;
  }

  /// Puts a nest in the finest of those so far that holds it.
  void adopt(Wish wish, std::vector<Wish>& siblings, const Step& step, const std::string& parent) const {
    for (Wish& other : siblings) {
      const Box room = other.is_direct() ? other.box.snapped(step) : other.box;
      if (room.holds(wish.box, step)) return adopt(std::move(wish), other.inner, other.step, name_of(other));
    }
    for (const Wish& other : siblings) {
      if (wish.box.gap(other.box, 0, step) > -slack || wish.box.gap(other.box, 1, step) > -slack) continue;
      fail("the nests {} and {} overlap; move them apart, or put the finer wholly inside the coarser", name_of(other),
           name_of(wish));
    }
    for (const std::size_t k : both_axes) wish.ratio[k] = nearest_ratio(step[k] / wish.step[k]);
    if (wish.ratio == Ratio{1, 1}) {
      fail("the nest {} has cells of {:.4g}, and must be at least twice as fine as {}, which holds it and has {:.4g}",
           name_of(wish), wish.step[0] * axes_[0].width(0), parent, step[0] * axes_[0].width(0));
    }
    wish.step = step / wish.ratio;
    siblings.push_back(std::move(wish));
  }

  /// A nest keeps one of its own cells round those in it, with which they trade water.
  void make_room(Wish& wish) const {
    for (Wish& inner : wish.inner) {
      make_room(inner);
      wish.box = wish.box.joined(reach({inner}, wish.step, least_margin).grown(1, wish.step).within(domain_));
    }
  }

  /// The part of a grid that a child may take: up to the sides of the domain, but not to a side where it goes on.
  [[nodiscard]] Box room_in(std::size_t parent, const Box& box, const Step& step, const Box& child) const {
    Box room = box;
    for (const std::size_t k : both_axes) {
      const auto reaches_start = [&](const Box& each) { return each.lower[k] < step[k] / 2; };
      const auto reaches_end = [&](const Box& each) { return each.upper[k] > domain_.upper[k] - step[k] / 2; };
      const bool wraps = axes_[k].topology() == Topology::periodic;
      const bool goes_round = grids_[parent].grid[every_axis[k]].topology() == Topology::periodic &&
                              reaches_start(child) && reaches_end(child);
      if (wraps ? !goes_round : !reaches_start(box)) room.lower[k] += step[k];
      if (wraps ? !goes_round : !reaches_end(box)) room.upper[k] -= step[k];
    }
    return room;
  }

  /// Nests whose added levels would meet share them, if their ratios allow.
  static std::vector<Group> grouped(const std::vector<Wish>& wishes, const Step& step) {
    std::vector<Group> groups;
    for (const Wish& wish : wishes) {
      Group group = {wish};
      for (std::size_t k = 0; k < groups.size();) {
        Group both = groups[k];
        both.insert(both.end(), group.begin(), group.end());
        if (is_direct(group) || is_direct(groups[k]) || !shared_factors(both) ||
            !reach(group, step, wide_margin).touches(reach(groups[k], step, wide_margin), step)) {
          ++k;
          continue;
        }
        group = std::move(both);
        groups.erase(groups.begin() + static_cast<std::ptrdiff_t>(std::exchange(k, 0)));
      }
      groups.push_back(std::move(group));
    }
    return groups;
  }

  struct Claim {
    Group group;
    Box least, box;
  };

  /// Cuts back the margins of two claims until a cell lies between them.
  static void part(Claim& a, Claim& b, const Step& step) {
    if (!a.box.touches(b.box, step)) return;
    if (a.least.touches(b.least, step)) {
      fail(
          "the nests {} and {} touch or overlap once their edges have moved out to the cells of their parent; move "
          "them apart, or make one nest of both",
          name_of(a.group[0]), name_of(b.group[0]));
    }
    const std::size_t k = a.least.gap(b.least, 0, step) >= a.least.gap(b.least, 1, step) ? 0 : 1;
    const double gap = std::round(a.least.gap(b.least, k, step));
    auto [low, high] = a.least.lower[k] < b.least.lower[k] ? std::tie(a, b) : std::tie(b, a);
    const double share = is_direct(high.group) ? gap - 1 : std::floor((gap - 1) / 2);
    low.box.upper[k] = std::min(low.box.upper[k], low.least.upper[k] + share * step[k]);
    high.box.lower[k] = std::max(high.box.lower[k], low.box.upper[k] + step[k]);
  }

  void place(const std::vector<Wish>& wishes, std::size_t parent, const Box& box, const Step& step) {
    std::vector<Claim> claims;
    for (Group& group : grouped(wishes, step)) {
      const Box least = reach(group, step, least_margin).within(domain_), room = room_in(parent, box, step, least);
      if (!room.holds(least, step)) {
        fail("the nest {} lies at a periodic side, or too near the edge of its parent; it must lie within {}",
             name_of(group[0]), extent_text(room));
      }
      const Box wanted = reach(group, step, wide_margin).within(room);
      claims.push_back({std::move(group), least, wanted});
      for (std::size_t k = 0; k + 1 < claims.size(); ++k) part(claims[k], claims.back(), step);
    }
    for (const Claim& claim : claims) {
      const Wish& first = claim.group[0];
      if (is_direct(claim.group)) {
        add(first, {first.nest->name, grids_[0].grid, first.nest->equations, parent}, claim.box, first.step);
        place(first.inner, grids_.size() - 1, claim.box, first.step);
        continue;
      }
      const Ratio factors = shared_factors(claim.group).value();
      int level = 1;
      for (std::size_t above = parent; above != 0; above = grids_[above].parent) ++level;
      const std::string name = fmt::format("{}-level{}", first.nest->name, level);
      add(first, {name, grids_[0].grid, ShallowWater::Equations::nonlinear, parent}, claim.box, step / factors);
      place(refined(claim.group, factors), grids_.size() - 1, claim.box, step / factors);
    }
  }

  void add(const Wish& reason, NestedGrid nest, const Box& box, const Step& step) {
    const auto cells = [&](std::size_t k) { return std::round((box.upper[k] - box.lower[k]) / step[k]); };
    // A level that is added for a nest has fewer cells than that nest, which is the one to name.
    const auto wished = [&](std::size_t k) { return (reason.box.upper[k] - reason.box.lower[k]) / reason.step[k]; };
    require_memory(reason, std::max(cells(0) * cells(1), wished(0) * wished(1)));
    const auto axis = [&](std::size_t k) {
      const bool is_whole = (cells(k) + 0.5) * step[k] > domain_.upper[k];
      const double upper = std::min(position(k, box.upper[k]), axes_[k].face(axes_[k].cells()));
      return GridAxis(position(k, box.lower[k]), upper, std::llround(cells(k)),
                      is_whole ? axes_[k].topology() : Topology::bounded);
    };
    const Grid& outermost = grids_[0].grid;
    nest.grid = Grid({.x = axis(0), .y = axis(1), .radius = outermost.geometry().radius}, outermost.precision(),
                     outermost.device());
    grids_.push_back(std::move(nest));
  }

  void require_memory(const Wish& reason, double cells) const {
    constexpr double values_per_cell = 24;  // What a step changes is held twice, and output takes three more.
    const Grid& grid = grids_[0].grid;
    double all = cells;
    for (const NestedGrid& each : grids_) all += static_cast<double>(each.grid.shape().count());
    const double needed = all * values_per_cell * (grid.precision() == DType::float32 ? 4 : 8);
    const double memory = static_cast<double>(grid.device().memory_bytes()) * grid.device().ranks();
    if (needed <= memory) return;
    fail(
        "the nest {} takes {:.4g} cells, and with it the model needs {:.1f} GB of memory, but {} has {:.1f} GB; make "
        "it smaller or coarser",
        name_of(reason), cells, needed / 1e9, grid.device().name(), memory / 1e9);
  }

  std::array<GridAxis, 2> axes_;
  Box domain_;
  std::vector<NestedGrid> grids_;
};

}  // namespace

std::vector<NestedGrid> ShallowWater::lay_out(const Grid& grid, const Setup& setup) {
  if (setup.nests.size() > most_nests) fail("a model has at most {} nests", most_nests);
  if (std::ranges::any_of(setup.nests, &std::string::empty, &Nest::name)) fail("a nest needs a name");
  std::vector<NestedGrid> grids = Layout(grid, setup).finish();
  std::set<std::string> names;
  for (const NestedGrid& each : grids) {
    // Some file systems take names that differ in case for the same folder.
    if (!names.insert(io::lower_case(each.name)).second) fail("two nests are called {}", io::quote(each.name));
  }
  return grids;
}

}  // namespace shoal
