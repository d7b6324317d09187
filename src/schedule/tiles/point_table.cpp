#include "schedule/tiles/point_table.hpp"

#include <numeric>

namespace shoal::schedule {
namespace {

std::int64_t coordinate(const Frame& frame, std::int64_t cell, int axis) {
  for (int later = frame.rank - 1; later > axis; --later) cell /= frame.extent[later];
  return cell % frame.extent[axis];
}

std::vector<std::int64_t> tiles_at(const Frame& frame, const PointTable::Columns& columns, std::int64_t cell) {
  const std::int64_t position = coordinate(frame, cell, columns.axis);
  std::vector<std::int64_t> tiles;
  for (std::int64_t tile = 0; tile < columns.count; ++tile) {
    std::int64_t inside = position - columns.first - tile * columns.stride;
    if (frame.wraps[columns.axis]) inside = ir::floor_mod(inside, frame.extent[columns.axis]);
    if (inside >= 0 && inside < columns.width) tiles.push_back(tile);
  }
  return tiles;
}

/// Turns marks of 0 at the rows that have points into distances to the next of those.
void count_clear_rows(std::span<std::int32_t> rows, bool wraps) {
  auto distance = static_cast<std::int32_t>(beyond_any_axis);
  for (int lap = wraps ? 2 : 1; lap > 0; --lap) {
    for (auto row = rows.rbegin(); row != rows.rend(); ++row)
      *row = distance = *row == 0 ? 0 : std::min(distance + 1, static_cast<std::int32_t>(beyond_any_axis));
  }
}

}  // namespace

std::int64_t PointTable::points() const {
  return std::transform_reduce(sites.begin(), sites.end(), std::int64_t{0}, std::plus(), std::mem_fn(&Site::count));
}

PointTable::Contents PointTable::build(std::span<const std::int64_t> cells) const {
  Contents built{std::vector<std::int32_t>(static_cast<std::size_t>(words())), std::vector<std::int32_t>(cells.size())};
  const auto word = [&](std::int64_t at) -> std::int32_t& { return built.table[static_cast<std::size_t>(at)]; };
  const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
  std::vector<const Site*> site_of;
  for (const Site& site : sites) site_of.insert(site_of.end(), static_cast<std::size_t>(site.count), &site);
  std::vector<std::size_t> order(cells.size());
  std::iota(order.begin(), order.end(), 0);
  built.has_strays =
      std::erase_if(order, [&](std::size_t point) { return cells[point] < 0 || cells[point] >= frame.cells(); }) > 0;
  std::ranges::stable_sort(order, {}, [&](std::size_t point) { return cells[point]; });

  const std::int64_t width = frame.extent[across.axis], height = frame.extent[march_axis];
  std::fill(&word(0), &word(clear_start()), narrow(pages_start()));
  std::fill(&word(clear_start()), &word(starts_start()), 1);
  std::int64_t number = -1, entry = starts_start() + points() + 1, last_row = pages_start();
  for (std::size_t at = 0; at < order.size(); ++at) {
    const std::size_t point = order[at];
    const std::int64_t cell = cells[point];
    if (at == 0 || cell != cells[order[at - 1]]) {
      word(starts_start() + ++number) = narrow(entry);
      if (word(cell / width) == pages_start()) word(cell / width) = narrow(last_row += words_in_row());
      const std::int64_t page = last_row + 2 * (cell % width / page_cells);
      if (word(page) == 0) word(page + 1) = narrow(number);
      word(page) |= static_cast<std::int32_t>(1U << static_cast<unsigned>(cell % width % page_cells));
      for (const std::int64_t row : tiles_at(frame, down, cell)) {
        for (const std::int64_t column : tiles_at(frame, across, cell))
          word(clear_start() + (row * across.count + column) * height + coordinate(frame, cell, march_axis)) = 0;
      }
    }
    const bool is_overwritten = site_of[point]->use == Site::Use::overwrite && at + 1 < order.size() &&
                                cells[order[at + 1]] == cell && site_of[order[at + 1]] == site_of[point];
    if (site_of[point]->use != Site::Use::sample && !is_overwritten)
      word(entry++) = narrow(static_cast<std::int64_t>(point));
    word(starts_start() + number + 1) = narrow(entry);
    built.numbers[point] = narrow(number);
  }
  for (std::int64_t column = 0; column < down.count * across.count; ++column)
    count_clear_rows({&word(clear_start() + column * height), static_cast<std::size_t>(height)},
                     frame.wraps[march_axis]);
  return built;
}

}  // namespace shoal::schedule
