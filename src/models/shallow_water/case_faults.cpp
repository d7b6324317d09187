// Reads the earthquake of a case.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/text.hpp"
#include "models/case/cell_values.hpp"
#include "models/shallow_water/case.hpp"
#include "models/shallow_water/case_positions.hpp"
#include "models/shallow_water/quake.hpp"
#include "support/fail.hpp"

namespace shoal::models {
namespace {

using io::Measure;

std::string reference_of(const Entry& entry) {
  const Words spellings = {"top center", "centroid", "bottom center", "top centre", "bottom centre", "noaa sift"};
  return io::reference_spelling(spellings[entry.choice(spellings)]);
}

io::FaultRecord read_fault(const Entry& table, const Geometry& geometry, const io::Projection& project) {
  const auto [x, y] = read_position(
      table, geometry, project,
      {"depth", "reference", "strike", "dip", "rake", "slip", "length", "width", "rupture_time", "rise_time"});
  const auto time = [&](std::string_view key) { return table.find(key) ? table.at(key).number(Measure::time) : 0; };
  const auto is_bare = [&](std::string_view key) { return table.at(key).constant(Measure::none).has_value(); };
  io::FaultRecord record{.x = x,
                         .y = y,
                         .depth = table.at("depth").number(Measure::length),
                         .strike = table.at("strike").number(Measure::angle),
                         .dip = table.at("dip").number(Measure::angle),
                         .rake = table.at("rake").number(Measure::angle),
                         .slip = table.at("slip").number(Measure::length),
                         .length = table.at("length").positive(Measure::length),
                         .width = table.at("width").positive(Measure::length),
                         .rupture_time = time("rupture_time"),
                         .rise_time = time("rise_time"),
                         .reference = table.find("reference") ? reference_of(table.at("reference")) : "",
                         .bare = {is_bare("depth"), is_bare("slip"), is_bare("length") || is_bare("width")}};
  if (needs_projecting(table, project)) table.blame([&] { io::project_fault(record, project); });
  return record;
}

/// Gathers faults, and refuses those that as a whole are no earthquake on this grid.
class FaultList {
 public:
  explicit FaultList(const Geometry& geometry) : geometry_(geometry) {}

  /// `place` names the record in messages, and `fix` says where its reference would go.
  void add(const io::FaultRecord& record, const std::string& place, std::string_view fix) {
    if (record.reference.empty()) {
      fail(
          "{}: say which point of the fault its position and depth give: add {} "
          R"("top center", "centroid" or "bottom center")",
          place, fix);
    }
    try {
      faults_.emplace_back(record, geometry_.radius);
    } catch (const Error& error) {
      fail("{}: {}", place, error.what());
    }
    records_.push_back({record, place});
  }

  std::vector<Fault> finish() {
    if (faults_.empty()) return {};
    check_size();
    check_depth();
    check_slip();
    check_position();
    return std::move(faults_);
  }

 private:
  struct Placed : io::FaultRecord {
    std::string place;
  };

  [[nodiscard]] double metres_per_unit() const {
    return geometry_.radius > 0 ? geometry_.radius * std::numbers::pi / 180 : 1;
  }

  // Papers give sizes and depths in kilometres, and slip in centimetres, where a number alone means metres.
  void check_size() const {
    const Placed& longest = *std::ranges::max_element(records_, {}, &Placed::length);
    const double grid_width = (geometry_.x.face(geometry_.x.cells()) - geometry_.x.face(0)) * metres_per_unit();
    if (!longest.bare.size || longest.length >= 1500 || (geometry_.radius == 0 && grid_width < 100 * longest.length))
      return;
    fail(
        "{}: the longest fault is {:g} by {:g} m; if that means kilometres, say so, as in length = \"450 km\" or "
        "the heading length_km, and otherwise give the unit m",
        longest.place, longest.length, longest.width);
  }

  void check_depth() const {
    const Placed& deepest = *std::ranges::max_element(records_, {}, &Placed::depth);
    if (!deepest.bare.depth || deepest.depth <= 1 || deepest.depth >= 100 || deepest.width <= 5000) return;
    fail(
        "{}: the deepest fault lies at {:g} m; if that means kilometres, say so, as in depth = \"35 km\" or the "
        "heading depth_km, and otherwise give the unit m",
        deepest.place, deepest.depth);
  }

  void check_slip() const {
    const Placed& most =
        *std::ranges::max_element(records_, {}, [](const Placed& each) { return std::abs(each.slip); });
    double area = 0;
    for (const Placed& each : records_) area += each.length * each.width;
    const double slip = std::abs(most.slip), magnitude = moment_magnitude(faults_);
    // The greatest earthquakes known reached Mw 9.5 and some 60 m of slip, and few slip by a thousandth of their size.
    const bool impossible = slip > 200;
    const bool doubtful = slip > 100 || (slip > 10 && (magnitude > 10 || slip > 2e-3 * std::sqrt(area)));
    if (!impossible && !(doubtful && most.bare.slip)) return;
    fail(
        "{}: a slip of {:g} m makes an earthquake of Mw {:.1f} on {:.0f} km²; if that means centimetres, say so, "
        "as in slip = \"150 cm\" or the heading slip_cm{}",
        most.place, most.slip, magnitude, area / 1e6, impossible ? "" : ", and otherwise give the unit m");
  }

  void check_position() const {
    const auto nearest = [](const GridAxis& axis, double position) {
      return axis.topology() == Topology::flat ? 0 : std::clamp(position, axis.face(0), axis.face(axis.cells()));
    };
    for (std::size_t k = 0; k < faults_.size(); ++k) {
      const Placed& record = records_[k];
      const double x = nearest(geometry_.x, grid_longitude(record.x, geometry_)), y = nearest(geometry_.y, record.y);
      if (faults_[k].distance(x, y) * metres_per_unit() <= record.length + record.width + record.depth) return;
    }
    fail("{}: no fault lies within or near the grid, which spans {}; check the positions, or widen the grid",
         records_.front().place, extent_text(geometry_));
  }

  const Geometry& geometry_;
  std::vector<Placed> records_;
  std::vector<Fault> faults_;
};

}  // namespace

void read_source(const Entry& root, ShallowWaterCase& into) {
  const Geometry& geometry = into.grid.geometry();
  const io::Projection project = projection_of(into);
  FaultList list(geometry);
  if (const auto tables = root.find("fault")) {
    for (const Entry& table : tables->items())
      list.add(read_fault(table, geometry, project), table.place(), "the key reference =");
  }
  if (const auto entry = root.find("faults")) {
    const io::TextFile file = entry->text_file({"reference"});
    const auto reference = entry->find("reference");
    for (io::FaultRecord& record : entry->blame([&] { return io::read_faults(file, geometry.radius > 0, project); })) {
      if (reference) record.reference = reference_of(*reference);
      list.add(record, fmt::format("{}:{}", file.path.string(), record.line),
               "a column `reference`, or faults = { file = ..., reference = ... }, with");
    }
  }
  into.faults = list.finish();
  if (const auto entry = root.find("dtopo")) {
    const io::RasterSource source = read_raster_source(*entry);
    into.dtopo = entry->blame([&] { return io::read_dtopo(source, into.cells, into.crs); });
  }
}

}  // namespace shoal::models
