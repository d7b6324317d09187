#include "emit/gpu/sinks.hpp"

#include <numeric>

#include "emit/common/scalar.hpp"
#include "emit/gpu/arrays.hpp"

namespace shoal::emit {

std::string GpuSinks::total_of(const Sink& sink) const {
  return fmt::format("total{}", &sink - tiles_.chain.sinks.data());
}

std::vector<std::string> GpuSinks::sums_of(const Sink& sink) const {
  std::vector<std::string> names;
  for (int at = 0; at < tiling_.rows * tiling_.cells; ++at) names.push_back(fmt::format("{}_{}", total_of(sink), at));
  return names;
}

std::string GpuSinks::identity_of(const Sink& sink) {
  const DType type = tiles_.chain[sink.field].type;
  return unit_.literal(ir::identity(sink.combine, type), type);
}

void GpuSinks::print_registers() {
  for (const Sink& sink : tiles_.chain.sinks) {
    if (sink.kind == Sink::Kind::column_sums)
      code_.line("{} {} = 0;", unit_.type(DType::float64), fmt::join(sums_of(sink), " = 0, "));
    if (sink.kind == Sink::Kind::totals)
      code_.line("{} {} = {};", unit_.type(tiles_.chain[sink.field].type), total_of(sink), identity_of(sink));
  }
}

/// Tiles own cells in whole vectors, so one test serves each.
void GpuSinks::gather(const Sink& sink, const std::vector<std::string>& cells, const std::string& z) {
  const DType type = tiles_.chain[sink.field].type;
  const auto vector = static_cast<int>(
      std::gcd<std::int64_t>(std::gcd(tiling_.cells, 4), tiles_.chain.frame.extent[tiling_.lane_axis]));
  for (int at = 0; at < std::ssize(cells); at += vector) {
    std::string total = total_of(sink);
    for (int cell = at; cell < at + vector; ++cell)
      total = scalar_operation(unit_, sink.combine, type, {total, cells[static_cast<std::size_t>(cell)]});
    code_.line(
        "if ({0} >= first_x && {0} < end_x && {1} >= first_y && {1} < end_y && {2} >= first_z && {2} < end_z) {3} = "
        "{4};",
        plus("x", at % tiling_.cells), plus("y", at / tiling_.cells), z, total_of(sink), total);
  }
}

void GpuSinks::print_stage(const Values& values, int stage, const std::vector<std::string>& cells, const std::string& z,
                           const std::string& turn) {
  for (const Sink& sink : tiles_.chain.sinks) {
    if (sink.field != stage || sink.kind == Sink::Kind::samples) continue;
    if (sink.kind == Sink::Kind::totals) {
      gather(sink, cells, z);
      continue;
    }
    code_.open("if ({0} >= first_z && {0} < end_z)", z);
    const auto [offset, is_wanted] = tiles_.sink_offset(values, sink, turn);
    if (sink.kind == Sink::Kind::tape) {
      code_.open("if ({})", is_wanted);
      print_own_stores(tiles_, {{{sink.element, sink.cells, cells, z, offset}}});
    } else {
      const std::vector<std::string> sums = sums_of(sink);
      for (std::size_t at = 0; at < sums.size(); ++at) code_.line("{0} = {0} + (f64){1};", sums[at], cells[at]);
      code_.open("if ({0} && ((u32){1} % {2} == {2} - 1 || {1} == {3}))", is_wanted, z, sink.segment,
                 sink.cells[0].last);
      print_own_stores(tiles_,
                       {{{sink.element, sink.cells, sums, z, offset, fmt::format("((u32){} / {})", z, sink.segment)}}});
      code_.line("{} = 0;", fmt::join(sums, " = "));
    }
    code_.close(2);
  }
}

void GpuSinks::print_totals(const std::string& turn) {
  for (const Sink& sink : tiles_.chain.sinks) {
    if (sink.kind != Sink::Kind::totals) continue;
    const int partials = unit_.graph[sink.element].id();
    const int threads = tiling_.marches() ? tiling_.bands * tiling_.lanes : tiling_.threads();
    const int together = tiling_.bands * tiling_.lanes / tiling_.totals(unit_.target);
    const DType type = tiles_.chain[sink.field].type;
    for (int distance = together / 2; distance > 0; distance /= 2) {
      const std::string other = unit_.new_name();
      code_.line("const {} {} = __shfl_down_sync(0xffffffffU, {}, {});", unit_.type(type), other, total_of(sink),
                 distance);
      code_.line("{} = {};", total_of(sink), scalar_operation(unit_, sink.combine, type, {total_of(sink), other}));
    }
    code_.line(
        "if ({0} < depth && thread % {6} == 0) {1}[(i64){2} * {3} + (i64)block * {4} + (u32)thread / {6} % {4}] = {5};",
        turn, unit_.pointer(partials, true), plus(turn, sink.level), unit_.program.field(partials).layout.strides[0],
        threads / together, total_of(sink), together);
    code_.line("{} = {};", total_of(sink), identity_of(sink));
  }
}

}  // namespace shoal::emit
