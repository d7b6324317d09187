#include "emit/gpu/shared_tiles.hpp"

#include "emit/gpu/arrays.hpp"
#include "emit/gpu/syntax.hpp"

namespace shoal::emit {

SharedTiles::SharedTiles(Tiles& tiles, GpuCells& cells)
    : tiles_(tiles), cells_(cells), unit_(tiles.unit), code_(unit_.code), tiling_(tiles.tiling) {}

/// In bytes. `cell` counts through the tile, row by row.
std::string SharedTiles::place_in_field(DType type, const std::string& cell) const {
  return fmt::format("({0} + (u32){0} / {1} * {2}) * {3}", cell, schedule::cells_between_gaps(type, tiling_.cells),
                     schedule::vector_cells(type, tiling_.cells), ir::size_of(type));
}

bool SharedTiles::splits_vectors(const Copy& copy, bool stores) const {
  const schedule::Frame& frame = tiles_.chain.frame;
  return !stores && frame.wraps[tiling_.lane_axis] && frame.extent[tiling_.lane_axis] % copy.count != 0;
}

std::vector<SharedTiles::Copy> SharedTiles::assign_copies(const std::vector<Route>& routes, bool stores) {
  // Routes with one kind of vector are laid end to end over the threads. Each time round the block is a copy.
  std::map<std::pair<DType, int>, std::vector<std::vector<Share>>> by_vector;
  for (const Route& route : routes) {
    const int count = cells_moved_together(tiles_, route.array, stores, tiling_.cells);
    std::vector<std::vector<Share>>& rounds = by_vector[{route.array.type, count}];
    for (int done = 0, vectors = tiling_.width() * tiling_.height() / count; done < vectors;) {
      const int busy = rounds.empty() ? 0 : rounds.back().back().first_thread + rounds.back().back().threads;
      const int first = busy % tiling_.threads();
      if (first == 0) rounds.emplace_back();
      rounds.back().push_back({&route, first, std::min(tiling_.threads() - first, vectors - done), done});
      done += rounds.back().back().threads;
    }
  }

  std::vector<Copy> copies;
  for (const auto& [vector, rounds] : by_vector) {
    for (const std::vector<Share>& shares : rounds) {
      const Copy& copy = copies.emplace_back(
          Copy{fmt::format("{}{}", stores ? "out" : "in", copies.size()), vector.first, vector.second});
      const bool is_wide = std::ranges::any_of(shares, [&](const Share& share) {
        return std::abs(share.route->array.stride[tiling_.march_axis]) >= schedule::beyond_any_axis;
      });
      code_.line("{} {};", unit_.pointer_type(unit_.stored_type(copy.type), stores), copy.name);
      code_.line("{} {}_pitch;", is_wide ? "i64" : "int", copy.name);
      code_.line("int {0}_place, {0}_front, {0}_rows, {0}_z, {0}_height, {0}_x, {0}_width;", copy.name);
      for (const Share& share : shares) {
        const std::string test = fmt::format("thread < {}", share.first_thread + share.threads);
        if (&share != shares.data()) {
          code_.otherwise(&share == &shares.back() ? "" : test);
        } else {
          code_.open("{}", shares.size() == 1 ? "" : "if (" + test + ")");
        }
        print_share(copy, share, stores);
      }
      code_.close();
    }
  }
  return copies;
}

/// Sets a thread's variables for a copy: it moves `_rows` rows from row `_z` on, the first at front `_front`,
/// between the pointer, whose rows are `_pitch` apart, and `_place` in a shared-memory tile.
void SharedTiles::print_share(const Copy& copy, const Share& share, bool stores) {
  const Route& route = *share.route;
  const Placement& array = route.array;
  const int march = tiling_.march_axis;
  const int lanes = tiling_.lane_axis;
  code_.line("const u32 cell = {} * {};", plus("thread", share.first_vector - share.first_thread), copy.count);
  code_.line("const int at_y = origin_y + {}, at_x = origin_x + {};",
             tiling_.height() > 1 ? fmt::format("cell / {}", tiling_.width()) : "0",
             tiling_.height() > 1 ? fmt::format("cell % {}", tiling_.width()) : "cell");

  // What wraps along the march, or splits along the lanes, is left to each turn.
  const bool wraps = !stores && tiles_.chain.frame.wraps[march];
  const bool splits = splits_vectors(copy, stores);
  auto [first, end] = route.range[march];
  if (!wraps) {
    first = fmt::format("greater({}, {})", first, array.cells[march].first);
    end = fmt::format("lesser({}, {})", end, array.cells[march].end());
  }
  Cell at = stores ? tiles_.owned_cell("", "at_y", "at_x") : tiles_.cell("", "at_y", "at_x");
  at[march] = wraps ? "0" : copy.name + "_z";
  if (splits) at[lanes] = "0";

  std::vector<std::string> tests = tiles_.exists(array, at, ~(ir::bit(march) | (splits ? ir::bit(lanes) : 0)));
  tests.push_back(fmt::format("thread < {}", share.first_thread + share.threads));
  tests.push_back(
      fmt::format("at_x + {} > {} && at_x < {}", copy.count, route.range[lanes].first, route.range[lanes].second));
  if (tiling_.row_axis != schedule::no_row_axis) {
    const auto& [top, bottom] = route.range[tiling_.row_axis];
    tests.push_back(fmt::format("at_y >= {} && at_y < {}", top, bottom));
  }

  const std::string& name = copy.name;
  code_.line("{0}_z = {1}, {0}_front = {0}_z + {2};", name, first, route.first_front);
  code_.line("{0}_rows = {1} ? greater({2} - {0}_z, 0) : 0;", name, all_of(tests), end);
  code_.line("{} = {} + ({});", name, unit_.pointer(array.field, stores), array.offset(at));
  code_.line("{0}_pitch = {1}, {0}_height = {2}, {0}_x = at_x, {0}_width = {3};", name, array.stride[march],
             array.cells[march].end(), array.cells[lanes].end());
  code_.line("{}_place = {} + {};", name, cells_.layout.start_in_tile[route.input], place_in_field(copy.type, "cell"));
}

void SharedTiles::open_row(const Copy& copy, bool stores) {
  const std::string& name = copy.name;
  std::string row = fmt::format("(front - {}_front)", name);
  std::string test = fmt::format("(u32){} < (u32){}_rows", row, name);
  if (!stores && tiles_.chain.frame.wraps[tiling_.march_axis]) {
    row = tiles_.wrapped(tiling_.march_axis, fmt::format("{} + {}_z", row, name));
    test += fmt::format(" && {} < {}_height", row, name);
  }
  code_.open("if ({})", test);
  code_.line("{0} const row = {1} + (i64){2} * {1}_pitch;", unit_.pointer_type(unit_.stored_type(copy.type), stores),
             name, row);
}

void SharedTiles::print_fetch(const std::string& tile) {
  for (const Copy& copy : fetches_) {
    const std::string place = fmt::format("({} + {}_place)", tile, copy.name);
    open_row(copy, false);
    if (splits_vectors(copy, false)) {
      const std::int64_t whole = ir::round_down(tiles_.chain.frame.extent[tiling_.lane_axis], copy.count);
      code_.open("if ((u32){0}_x < (u32)lesser({0}_width, {1}))", copy.name, whole);
      print_copy_to_shared(unit_, copy.type, copy.count, place, fmt::format("row + {}_x", copy.name));
      code_.otherwise();
      for (int one = 0; one < copy.count; ++one) {
        const std::string x = tiles_.wrapped(tiling_.lane_axis, plus(copy.name + "_x", one));
        code_.open("if ({} < {}_width)", x, copy.name);
        print_copy_to_shared(unit_, copy.type, 1, plus(place, one * ir::size_of(copy.type)), "row + " + x);
        code_.close();
      }
      code_.close();
    } else {
      print_copy_to_shared(unit_, copy.type, copy.count, place, "row");
    }
    code_.close();
  }
  print_end_of_copies(unit_);
}

void SharedTiles::print_stores(const std::string& tile) {
  for (const Copy& copy : stores_) {
    open_row(copy, true);
    code_.line("*({})row = {};", unit_.pointer_type(vector_type(unit_, copy.type, copy.count), true),
               shared_vector(unit_, copy.type, copy.count, fmt::format("({} + {}_place)", tile, copy.name)));
    code_.close();
  }
}

/// The vector that starts with the thread's cell number `at`. All that differs between them is a constant offset.
std::string SharedTiles::own_vector(int input, const std::string& tile, int at) {
  const DType type = tiles_.chain[input].type;
  const std::string first =
      place_in_field(type, fmt::format("(band * {} + lane * {})", tiling_.rows * tiling_.width(), tiling_.cells));
  const int pitch = schedule::with_gaps(type, tiling_.cells, tiling_.width());
  const int cells = at / tiling_.cells * pitch + at % tiling_.cells;
  return shared_vector(
      unit_, type, schedule::vector_cells(type, tiling_.cells),
      fmt::format("(int)({} + {}) + {}", tile, first, cells_.layout.start_in_tile[input] + cells * ir::size_of(type)));
}

GpuCells::Names SharedTiles::take(int input, const std::string& tile) {
  const DType type = tiles_.chain[input].type;
  const int count = schedule::vector_cells(type, tiling_.cells);
  GpuCells::Names names;
  for (int at = 0; at < tiling_.rows * tiling_.cells; at += count)
    std::ranges::copy(cells_.unpack(type, count, own_vector(input, tile, at)), std::back_inserter(names));
  return names;
}

void SharedTiles::give(int input, const std::string& tile, const GpuCells::Names& names) {
  const DType type = tiles_.chain[input].type;
  const int count = schedule::vector_cells(type, tiling_.cells);
  for (int at = 0; at < std::ssize(names); at += count) {
    code_.line("{} = {};", own_vector(input, tile, at),
               make_vector(unit_, type, {names.begin() + at, names.begin() + at + count}));
  }
}

}  // namespace shoal::emit
