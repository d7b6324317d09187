#include "emit/cpu/sinks.hpp"

#include "schedule/tiles/cpu/layout.hpp"

namespace shoal::emit {

CpuSinks::CpuSinks(Tiles& tiles, Vectors& vectors)
    : tiles_(tiles), unit_(tiles.unit), code_(unit_.code), vectors_(vectors), sinks_(tiles.chain.sinks) {
  if (tiles.tiling.depth > 1) return;
  for (const schedule::Chain::Output& output : tiles.chain.outputs)
    sinks_.push_back(
        {.kind = Sink::Kind::tape, .field = output.field, .element = output.element, .cells = output.cells});
}

/// What was just loaded from the same place is in the cache already.
bool CpuSinks::bypasses_cache(const Sink& sink) const {
  const schedule::Chain& chain = tiles_.chain;
  const double bytes = std::max(schedule::cell_bytes(unit_.program, chain).over(chain.frame),
                                static_cast<double>(unit_.program.field_of(sink.element).layout.bytes()));
  return bytes > static_cast<double>(unit_.target.last_cache_bytes()) &&
         std::ranges::count(chain.fields, sink.element, &schedule::Chain::Field::element) == 0;
}

std::string CpuSinks::totals_of(const Sink& sink, const std::string& turn) {
  const int partials = unit_.graph[sink.element].id();
  return fmt::format("({} + (i64){} * {} + task * {})", unit_.pointer(partials, true), turn,
                     unit_.program.field(partials).layout.strides[0], schedule::cpu_tile_multiple);
}

void CpuSinks::print_start() {
  for (const Sink& sink : sinks_) {
    if (sink.kind != Sink::Kind::totals) continue;
    const DType type = tiles_.chain[sink.field].type;
    code_.line("for (int step = 0; step < depth; ++step) for (int l = 0; l < {}; ++l) {}[l] = {};",
               schedule::cpu_tile_multiple, totals_of(sink, "step"),
               unit_.literal(ir::identity(sink.combine, type), type));
  }
}

/// Each row gets the run of cells that it gives, from `_first` to `_end`, which is empty unless the tile owns it.
void CpuSinks::open_rows(const Values& values, std::span<const int> stages) {
  const schedule::Tiling& tiling = tiles_.tiling;
  for (const Sink& sink : sinks_) {
    if (sink.kind == Sink::Kind::samples || std::ranges::count(stages, sink.field) == 0) continue;
    const std::string name = name_of(sink);
    const ir::Interval across = sink.cells[tiling.lane_axis];
    const bool is_total = sink.kind == Sink::Kind::totals;
    const auto [offset, is_wanted] =
        is_total ? std::pair<std::string, std::string>("0", "true") : tiles_.sink_offset(values, sink, "step");
    if (is_total)
      code_.line("auto {} = {};", name, vectors_.load(tiles_.chain[sink.field].type, totals_of(sink, "step")));
    code_.line("const int {}_first = greater(first_x, {});", name, across.first);
    for (int row = 0; row < tiling.rows; ++row) {
      const std::string z = plus("at", row - tiles_.kernel.lags.lag[sink.field]);
      Cell cell = tiles_.owned_cell(z, "y", "0");
      std::vector<std::string> tests{is_wanted};
      for (const int axis : tiles_.chain.frame.axes()) {
        if (axis == tiling.lane_axis) continue;
        tests.push_back(fmt::format("{0} >= greater(first_{1}, {2}) && {0} < lesser(end_{1}, {3})", cell[axis],
                                    tiles_.name(axis), sink.cells[axis].first, sink.cells[axis].end()));
      }
      code_.line("const int {}_{}_end = {} ? lesser(end_x, {}) : {};", name, row, all_of(tests), across.end(),
                 -schedule::beyond_any_axis);
      if (is_total) continue;
      if (sink.kind == Sink::Kind::column_sums) {
        cell[0] = fmt::format("((u32){} / {})", z, sink.segment);
        code_.line("const bool {}_{}_starts = (u32){} % {} == 0;", name, row, z, sink.segment);
      }
      const Placement array(unit_.program, sink.element, sink.cells);
      code_.line("auto* const {}_{} = {} + ({} + {});", name, row, unit_.pointer(array.field, true), array.offset(cell),
                 offset);
    }
  }
}

void CpuSinks::close_rows(std::span<const int> stages) {
  for (const Sink& sink : sinks_) {
    if (sink.kind == Sink::Kind::totals && std::ranges::count(stages, sink.field) > 0)
      code_.line("{}", vectors_.store(tiles_.chain[sink.field].type, totals_of(sink, "step"), name_of(sink)));
  }
}

std::string CpuSinks::gathered(const Sink& sink, const std::string& vector) {
  const DType type = tiles_.chain[sink.field].type;
  const ir::Graph& graph = unit_.graph;
  const ir::Node& term = graph[tiles_.chain[sink.field].value];
  const bool has_edge = term.op == ir::Op::select && graph[term.in[2]].op == ir::Op::constant &&
                        graph[term.in[2]].a == ir::identity(sink.combine, type).integer();
  const bool is_size = (has_edge ? graph[term.in[1]] : term).op == ir::Op::abs;
  if (sink.combine != ir::Op::max || !ir::is_float(type) || !is_size)
    return vectors_.operation(sink.combine, type, {name_of(sink), vector});
  // Sizes are in the order of their bits, with NaN above them all, and the identity below.
  const DType bits = type == DType::float32 ? DType::int32 : DType::int64;
  const auto as_bits = [&](const std::string& value) { return fmt::format("({}){}", vectors_.type(bits), value); };
  return fmt::format("({})({})", vectors_.type(type),
                     vectors_.operation(ir::Op::max, bits, {as_bits(name_of(sink)), as_bits(vector)}));
}

void CpuSinks::print_vector(int stage, int row, const std::string& vector) {
  const int lanes = vectors_.lanes();
  for (const Sink& sink : sinks_) {
    if (sink.kind == Sink::Kind::samples || sink.field != stage) continue;
    const DType type = tiles_.chain[stage].type;
    const std::string name = name_of(sink), line = fmt::format("{}_{}", name, row);
    if (sink.kind == Sink::Kind::column_sums) {
      // The rows of the sums are padded, so a last vector may run over.
      code_.open("if (x >= {}_first && x < {}_end)", name, line);
      const std::string before = fmt::format("({}_starts ? {}{{}} : {})", line, vectors_.type(DType::float64),
                                             vectors_.load(DType::float64, line + " + x"));
      code_.line("{}", vectors_.store(DType::float64, line + " + x",
                                      before + " + " + vectors_.cast(type, DType::float64, vector)));
      code_.close();
      continue;
    }
    const std::int64_t stride = sink.kind == Sink::Kind::tape
                                    ? Placement(unit_.program, sink.element, sink.cells).stride[tiles_.tiling.lane_axis]
                                    : 1;
    code_.open("if ({} && x >= {}_first && x + {} <= {}_end)", stride == 1, name, lanes, line);
    if (sink.kind == Sink::Kind::totals) {
      code_.line("{} = {};", name, gathered(sink, vector));
    } else {
      code_.line("{}", bypasses_cache(sink) ? vectors_.store_past_cache(type, line + " + x", vector)
                                            : vectors_.store(type, line + " + x", vector));
    }
    code_.otherwise(fmt::format("__builtin_expect(x + {} > {}_first && x < {}_end, 0)", lanes, name, line));
    if (sink.kind == Sink::Kind::totals) {
      const DType mask = vectors_.mask_type();
      const std::string is_owned =
          vectors_.operation(ir::Op::less, mask, {vectors_.ramp(mask, "x"), vectors_.splat(mask, line + "_end")});
      code_.line("const auto all = {};", gathered(sink, vector));
      code_.line("{} = {};", name, vectors_.operation(ir::Op::select, type, {is_owned, "all", name}));
    } else {
      code_.line("const auto cells = {};", vector);
      code_.line(
          "for (int l = 0; l < {0}; ++l) if (x + l >= {1}_first && x + l < {2}_end) {2}[(x + l) * {3}] = cells[l]{4};",
          lanes, name, line, stride, type == DType::boolean ? " != 0" : "");
    }
    code_.close();
  }
}

}  // namespace shoal::emit
