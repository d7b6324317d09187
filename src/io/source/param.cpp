// Each segment has a line with its cells, the corners of its boundary, a line of headings and a row for each cell.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "io/label.hpp"
#include "io/source/finite_fault.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

using Position = std::array<double, 3>;  // Longitude, latitude and depth.

Position position_of(const FaultRecord& fault) { return {fault.x, fault.y, fault.depth}; }

/// The mean of some positions, less `origin`.
Position mean_from(const Position& origin, std::span<const Position> positions) {
  Position mean{};
  for (const Position& at : positions) {
    const Position offset{std::remainder(at[0] - origin[0], 360), at[1] - origin[1], at[2] - origin[2]};
    for (std::size_t k = 0; k < mean.size(); ++k) mean[k] += offset[k] / static_cast<double>(positions.size());
  }
  return mean;
}

/// Rows are centroids, unless the first lies on a corner of the boundary. Then each gives the first point source of
/// its cell, as NEIC's newer programs write them, and belongs further along the strike and down the dip.
void centre_rows(std::span<FaultRecord> rows, std::span<const Position> corners) {
  const Position first = position_of(rows.front());
  const auto is_first_row = [&](const Position& corner) {
    const auto [east, north, down] = mean_from(first, {&corner, 1});
    return std::hypot(east * metres_per_degree, north * metres_per_degree, down) < 0.01 * rows.front().width;
  };
  if (corners.size() < 4 || std::ranges::none_of(corners, is_first_row)) return;
  std::vector<Position> given(rows.size());
  std::ranges::transform(rows, given.begin(), position_of);
  const Position middle = mean_from(first, corners.first(4)), mean = mean_from(first, given);
  for (FaultRecord& row : rows) {
    row.x += middle[0] - mean[0];
    row.y += middle[1] - mean[1];
    row.depth += middle[2] - mean[2];
  }
}

class ParamReader {
 public:
  explicit ParamReader(const std::string& name) : name_(name) {}

  std::vector<FaultRecord> read(std::string_view text) {
    while (!text.empty()) {
      const std::string_view line = trim(take_line(text));
      ++line_;
      if (line.starts_with('#')) {
        read_remark(lower_case(trim(line.substr(1))));
      } else if (segments_ > 0 && !words_of(line).empty() && !line.starts_with("```")) {
        read_row(numbers_of(line, name_, line_));
      }
    }
    end_segment();
    if (stated_segments_ && *stated_segments_ != segments_)
      fail("{}: it has {} of its {:g} segments; was the download cut short?", name_, segments_, *stated_segments_);
    take_moments(faults_, moments_, name_);
    return std::move(faults_);
  }

 private:
  void read_remark(const std::string& remark) {
    if (const auto count = value_of(remark, "fault_segments")) stated_segments_ = count;
    if (remark.starts_with("fault_segment") && remark.find("along-strike") != std::string::npos) {
      begin_segment(remark);
    } else if (remark.starts_with("lat") && remark.find("slip") != std::string::npos) {
      headings_.clear();
      for (const std::string& word : words_of(remark)) {
        if (word.starts_with('(') && !headings_.empty()) {
          headings_.back().unit = parse_label(word, Measure::length).unit;
        } else {
          headings_.push_back(parse_label(word, Measure::length));
        }
      }
    }
  }

  void begin_segment(const std::string& remark) {
    end_segment();
    const auto positive = [&](std::string_view key) {
      const double value = value_of(remark, key).value_or(0);
      if (!(value > 0 && value < 1e6)) fail("{}, line {}: the segment has no {} above zero", name_, line_, key);
      return value;
    };
    cells_ = positive("nx") * positive("ny");
    length_ = 1e3 * positive("dx");
    width_ = 1e3 * positive("dy");
    ++segments_;
    first_ = faults_.size();
    corners_.clear();
    headings_.clear();
  }

  void end_segment() {
    if (segments_ == 0) return;
    const std::span<FaultRecord> rows = std::span(faults_).subspan(first_);
    if (rows.empty() || static_cast<double>(rows.size()) != cells_) {
      fail("{}: segment {} has {} rows for its {:g} subfaults; was the download cut short?", name_, segments_,
           rows.size(), cells_);
    }
    if (corners_.size() >= 4) check_boundary(rows);
    centre_rows(rows, corners_);
  }

  void check_boundary(std::span<const FaultRecord> rows) const {
    const auto degrees_to = [&](const Position& at) {
      const Position offset = mean_from(at, corners_);
      return std::hypot(offset[0], offset[1]);
    };
    const double radius = degrees_to(std::ranges::max(corners_, {}, degrees_to));
    for (const FaultRecord& row : rows) {
      if (degrees_to(position_of(row)) > 2 * radius)
        fail("{}, line {}: it lies far outside its segment's boundary; download the file again", name_, row.line);
    }
  }

  void read_row(const std::vector<double>& row) {
    if (headings_.empty()) {
      if (row.size() != 3) fail("{}, line {}: a row comes before the line \"#Lat. Lon. depth slip\"", name_, line_);
      return corners_.push_back({row[0], row[1], 1e3 * row[2]});
    }
    if (row.size() != headings_.size())
      fail("{}, line {}: it has {} values under {} headings", name_, line_, row.size(), headings_.size());
    // `usual` takes a length with no unit of its own to metres.
    const auto find = [&](std::string_view keys, double usual = 1) -> std::optional<double> {
      const auto found = std::ranges::find_if(headings_, [&](const Label& each) { return is_among(each.key, keys); });
      if (found == headings_.end()) return std::nullopt;
      return *(row.begin() + (found - headings_.begin())) * unit_factor(found->unit, Measure::length).value_or(usual);
    };
    const auto need = [&](std::string_view keys, double usual = 1) {
      if (const auto value = find(keys, usual)) return *value;
      fail("{}, line {}: its headings lack the {}", name_, line_, Meaning{keys}.usual_name());
    };
    const FaultRecord& fault = faults_.emplace_back(
        FaultRecord{.x = need("|longitude|lon|"),
                    .y = need("|latitude|lat|"),
                    .depth = need("|depth|", 1e3),
                    .strike = need("|strike|"),
                    .dip = need("|dip|"),
                    .rake = need("|rake|"),
                    .slip = need("|slip|", 0.01),
                    .length = length_,
                    .width = width_,
                    .rupture_time = find("|t rup|trup|rupture initial time|rupture time|rupt time|").value_or(0),
                    .rise_time = find("|t ris|t rise|rise|rise time|rise time starting|").value_or(0) +
                                 find("|t fal|t fall|fall|fall time|rise time ending|").value_or(0),
                    .reference = "centroid",
                    .line = line_});
    // Both are in dynes and centimetres.
    if (const auto moment = find("|mo|moment|")) {
      moments_.push_back(1e-7 * *moment);
    } else if (const auto rigidity = find("|rigidity|mu|")) {
      moments_.push_back(0.1 * *rigidity * fault.slip * length_ * width_);
    }
  }

  const std::string& name_;
  int line_ = 0, segments_ = 0;
  std::optional<double> stated_segments_;
  std::vector<FaultRecord> faults_;
  std::vector<double> moments_;

  // Of the segment that is being read.
  double cells_ = 0, length_ = 0, width_ = 0;
  std::size_t first_ = 0;
  std::vector<Position> corners_;
  std::vector<Label> headings_;
};

}  // namespace

std::vector<FaultRecord> parse_param(std::string_view text, const std::string& name) {
  return ParamReader(name).read(text);
}

}  // namespace shoal::io
