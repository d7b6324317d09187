// A floating-point sum must add its terms in the order that generated code does: see schedule/loops/reduce.hpp, and
// compute_reduction() in lower/lower.cpp. Sums whose order there depends on more than their shape are never compiled.
#include <algorithm>
#include <vector>

#include "array/queue/pass.hpp"
#include "array/queue/prebuilt.hpp"
#include "runtime/thread_pool.hpp"

namespace shoal::queue {
namespace {

using ir::Op;

constexpr std::int64_t longest_written_out = 32, smallest_grid = 4096, few_terms = 4096, terms_in_chunk = 32768;
constexpr std::int64_t row_multiple = 16;

std::int64_t segment_of(const Shape& shape) {
  constexpr std::int64_t fewest_points = 1024, longest_segment = 64, enough_segments = 8;
  if (shape.rank() < 2 || shape.rank() == max_rank || shape[0] < 2 || cells_of(shape) < fewest_points ||
      shape[shape.size() - 1] < row_multiple) {
    return 0;
  }
  const std::int64_t most = std::clamp<std::int64_t>(shape[0] / enough_segments, 1, longest_segment);
  return static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(most)));
}

/// With no axis of length 1, but at least one axis; and if it `merges`, with none that continues the next.
std::pair<Shape, Elements> squeezed(const Shape& shape, Elements terms, bool merges) {
  const Steps steps = std::exchange(terms.steps, {});
  Shape kept;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (merges && !kept.empty() && terms.steps[kept.size() - 1] == steps[axis] * shape[axis]) {
      kept[kept.size() - 1] *= shape[axis];
    } else {
      kept.push_back(shape[axis]);
    }
    terms.steps[kept.size() - 1] = steps[axis];
  }
  return {kept.empty() ? Shape{1} : kept, terms};
}

/// Calls `visit` with the address of each element, in row-major order.
template <class Visit>
void for_each_element(const Shape& shape, std::size_t rank, const Elements& elements, const Visit& visit) {
  Steps index{};
  for (std::byte* at = elements.data;;) {
    visit(at);
    std::size_t axis = rank;
    for (; axis > 0 && ++index[axis - 1] == shape[axis - 1]; index[--axis] = 0)
      at -= (shape[axis - 1] - 1) * elements.steps[axis - 1] * elements.size;
    if (axis == 0) return;
    at += elements.steps[axis - 1] * elements.size;
  }
}

/// How terms of one type are gathered into totals.
struct Fold {
  Fold(Op combine, DType term, bool widens)
      : op(combine),
        total(widens ? DType::float64 : term),
        is_ordered(combine == Op::add && ir::is_float(term)),
        kernel(total != term ? widening_sum_kernel() : map_kernel(combine, term, term)) {}

  /// The term at x of each row goes to lane x % lanes, and the lanes are gathered last.
  [[nodiscard]] ir::Scalar of_rows(const Shape& shape, const Elements& terms) const {
    constexpr std::int64_t most_lanes = 64;
    static const std::int64_t vector_lanes = std::max(host().target().vector_bytes / 8, 1);
    const std::size_t last = shape.size() - 1;
    const std::int64_t lanes = is_ordered ? vector_lanes : most_lanes, length = shape[last], step = terms.steps[last];
    std::array<double, most_lanes> storage{};
    auto* const totals = reinterpret_cast<std::byte*>(storage.data());
    Tile tile{.rows = 1, .columns = lanes, .lanes = {{{totals, 0, 1}, {terms.data, 0, 0}}}, .op = op};
    if (op != Op::add) map_kernel(Op::cast, total, total)(tile);
    tile.lanes[1] = tile.lanes[0];
    for_each_element(shape, last, terms, [&](std::byte* row) {
      tile.rows = length / lanes;
      tile.columns = lanes;
      tile.lanes[2] = {row, lanes * step, step};
      if (tile.rows > 0) kernel(tile);
      tile.lanes[2].data += tile.rows * lanes * step * terms.size;
      tile.rows = 1;
      tile.columns = length % lanes;
      if (tile.columns > 0) kernel(tile);
    });
    if (is_ordered) {
      double sum = 0;
      for (std::int64_t lane = 0; lane < lanes; ++lane) sum += storage[lane];
      return ir::Scalar::of(sum);
    }
    for (tile.columns = lanes / 2; tile.columns > 0; tile.columns /= 2) {
      tile.lanes[2] = {totals + tile.columns * terms.size, 0, 1};
      kernel(tile);
    }
    return ir::read_scalar(totals, total);
  }

  Op op;
  DType total;
  bool is_ordered;
  Kernel kernel;
};

template <class Task>
void share_out(std::int64_t tasks, std::int64_t terms, const Task& task) {
  const auto run = [&](std::int64_t first, std::int64_t end) {
    for (; first < end; ++first) task(first);
  };
  terms < 4 * terms_in_chunk ? run(0, tasks) : runtime::thread_pool().for_ranges(tasks, run);
}

/// Of a table of terms.
double sum_in_chunks(std::int64_t rows, std::int64_t columns, const Elements& terms, DType type) {
  const Fold fold(Op::add, type, true);
  const std::int64_t width = 2 * terms_in_chunk > columns ? columns : terms_in_chunk;
  const std::int64_t room = std::max<std::int64_t>(terms_in_chunk / width, 1), height = 2 * room > rows ? rows : room;
  const std::int64_t across = ir::ceil_div(columns, width), chunks = across * ir::ceil_div(rows, height);
  if (chunks == 1) return fold.of_rows({rows, columns}, terms).float64();
  std::vector<double> sums(static_cast<std::size_t>(chunks));
  share_out(chunks, rows * columns, [&](std::int64_t chunk) {
    const std::int64_t row = chunk / across * height, column = chunk % across * width;
    const Shape shape{std::min(height, rows - row), std::min(width, columns - column)};
    sums[chunk] = fold.of_rows(shape, terms.moved(0, row).moved(1, column)).float64();
  });
  return sum_in_chunks(1, chunks, Elements::at(sums.data(), DType::float64, {0, 1}), DType::float64);
}

double sum_by_columns(const Shape& shape, const Elements& terms, DType type, std::int64_t segment) {
  Shape columns = shape;
  columns[0] = ir::ceil_div(shape[0], segment);
  std::vector<double> sums(static_cast<std::size_t>(cells_of(columns)));
  const Elements all_sums = Elements::at(sums.data(), DType::float64, dense_steps(columns));
  const Kernel kernel = Fold(Op::add, type, true).kernel;
  share_out(columns[0], cells_of(shape), [&](std::int64_t at) {
    Elements totals = all_sums.moved(0, at);
    totals.steps[0] = 0;
    Shape part = shape;
    part[0] = std::min(segment, shape[0] - at * segment);
    const Call call{kernel, Op::add, 3, {totals, totals, terms.moved(0, at * segment)}};
    run_pass(part, {&call, 1}, Order::along_axes);
  });
  const std::int64_t last = shape[shape.size() - 1], count = std::ssize(sums);
  const std::int64_t row = last % row_multiple == 0 ? count : last;
  return sum_in_chunks(count / row, row, Elements::at(sums.data(), DType::float64, {row, 1}), DType::float64);
}

ir::Scalar reduce_all(const Instruction& reduction, const Elements& given) {
  const DType type = reduction.slots[1].type;
  const Fold fold(reduction.op, type, !reduction.is_exact());
  const auto [shape, terms] = squeezed(reduction.shape, given, !fold.is_ordered || reduction.cells > few_terms);
  if (!fold.is_ordered) return fold.of_rows(shape, terms);
  const std::int64_t segment = segment_of(reduction.shape);
  const double sum = segment > 0 ? sum_by_columns(reduction.shape, given, type, segment)
                     : shape.rank() == 1
                         ? sum_in_chunks(1, shape[0], Elements::at(terms.data, type, {0, terms.steps[0]}), type)
                         : fold.of_rows(shape, terms).float64();
  return ir::convert(ir::Scalar::of(sum), DType::float64, type);
}

void reduce_along(const Instruction& reduction, const Elements& out, const Elements& terms) {
  const auto axis = static_cast<std::size_t>(reduction.axis);
  const DType type = reduction.slots[1].type;
  const std::int64_t length = reduction.shape[axis], cells = reduction.cells / length;
  const bool is_short = length <= longest_written_out;
  const Fold fold(reduction.op, type, !reduction.is_exact() && !(is_short && cells >= smallest_grid));
  Shape shape = reduction.shape;
  shape[axis] = 1;
  std::vector<double> wide(fold.total != type ? static_cast<std::size_t>(cells) : 0);
  Elements totals =
      Elements::at(wide.empty() ? static_cast<void*>(out.data) : wide.data(), fold.total, dense_steps(shape));
  if (!is_short && terms.steps[axis] == 1) {
    std::byte* next = totals.data;
    for_each_element(shape, shape.size(), terms, [&](std::byte* row) {
      ir::write_scalar(next, fold.total, fold.of_rows({length}, Elements::at(row, type, {1})));
      next += totals.size;
    });
  } else {
    copy_elements(shape, totals, fold.total, terms, type);
    totals.steps[axis] = 0;
    shape[axis] = length - 1;
    const Call call{fold.kernel, fold.op, 3, {totals, totals, terms.moved(axis, 1)}};
    run_pass(shape, {&call, 1}, Order::along_axes);
  }
  if (!wide.empty())
    copy_elements({cells}, Elements::at(out.data, type, {1}), type, Elements::at(wide.data(), fold.total, {1}),
                  fold.total);
}

}  // namespace

void run_reduction(const Instruction& reduction) {
  const Elements out = Elements::of(reduction.slots[0], true), terms = Elements::of(reduction.slots[1], false);
  if (reduction.axis >= 0) return reduce_along(reduction, out, terms);
  ir::write_scalar(out.data, reduction.slots[0].type, reduce_all(reduction, terms));
}

bool compiles_alike(const Instruction& instruction) {
  if (instruction.is_exact() || instruction.kind == Instruction::Kind::map) return true;
  if (instruction.kind == Instruction::Kind::put) return false;
  const Shape& shape = instruction.shape;
  if (instruction.axis >= 0) return shape[static_cast<std::size_t>(instruction.axis)] <= longest_written_out;
  return segment_of(shape) > 0 || shape.rank() == 1 || instruction.cells <= few_terms;
}

}  // namespace shoal::queue
