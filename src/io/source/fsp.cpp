// Remarks after "%" give the whole model, then perhaps each segment, as "KEY = value"; the rows lie below them.

#include <algorithm>
#include <cmath>
#include <map>
#include <span>

#include "io/source/finite_fault.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

using Header = std::map<std::string_view, double>;

/// SRCMOD's marks for what a model doesn't say.
bool is_unknown(double value) { return std::abs(value) == 999 || value == -99; }

void note(Header& header, std::string_view remark, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (const auto value = value_of(remark, key); value && (key == "nsbfs" || !is_unknown(*value)))
      header.emplace(key, *value);
  }
}

class FspReader {
 public:
  explicit FspReader(const std::string& name) : name_(name) {}

  std::vector<FaultRecord> read(std::string_view text) {
    for (std::string remark; !text.empty();) {
      const std::string_view line = trim(take_line(text));
      ++line_;
      if (line.starts_with('%')) {
        remark = lower_case(trim(line.substr(1)));
        read_remark(remark);
      } else if (remark.starts_with("rmin")) {
        continue;  // Some of SRCMOD's files run that remark over a second line.
      } else if (!model_.empty() && !words_of(line).empty() && !line.starts_with("```")) {
        read_row(numbers_of(line, name_, line_));
      }
    }
    end_segment();
    if (model_.contains("nsg") && model_["nsg"] > std::max(segments_, 1))
      fail("{}: it has {} of its {:g} segments; was the download cut short?", name_, segments_, model_["nsg"]);
    if (moments_.empty() && model_.contains("mo")) share_moment(model_["mo"]);
    take_moments(faults_, moments_, name_);
    return std::move(faults_);
  }

 private:
  void read_remark(const std::string& remark) {
    const auto has = [&](std::string_view part) { return remark.find(part) != std::string::npos; };
    if (remark.starts_with("segment") && has("strike")) {
      if (segments_ > 0 || !faults_.empty()) end_segment();
      ++segments_;
      segment_.clear();
      first_ = faults_.size();
    }
    if (has("coordinates are given for")) reference_ = has("top") ? "top center" : "centroid";
    if (has("slip in cm")) slip_unit_ = 0.01;
    if (remark.starts_with("lat") && has("slip")) {
      headings_ = words_of(remark);
    } else if (segments_ > 0) {
      note(segment_, remark, {"strike", "dip", "len", "wid", "dx", "dz", "nsbfs"});
    } else {
      note(model_, remark, {"strk", "dip", "rake", "mo", "nx", "nz", "dx", "dz", "nsg", "nsbfs"});
    }
  }

  /// From the segment's remarks, or else the model's.
  [[nodiscard]] double stated(std::string_view key, std::string_view of_model) const {
    if (segment_.contains(key)) return segment_.at(key);
    if (model_.contains(of_model)) return model_.at(of_model);
    fail("{}, line {}: neither the row nor the header above it gives the {}", name_, line_, key);
  }

  void read_row(const std::vector<double>& row) {
    if (headings_.empty()) fail("{}, line {}: a row comes before the line \"% LAT LON ... SLIP\"", name_, line_);
    // The slips of each window of time may follow, under fewer headings than they need.
    const auto windows =
        std::ranges::find_if(headings_, [](const std::string& each) { return each.starts_with("tw"); });
    const auto named = static_cast<std::size_t>(windows - headings_.begin());
    if (windows == headings_.end() ? row.size() != named : row.size() < named)
      fail("{}, line {}: it has {} values under {} headings", name_, line_, row.size(), headings_.size());
    const auto find = [&](std::string_view keys) -> std::optional<double> {
      for (std::size_t k = 0; k < named; ++k) {
        if (is_among(headings_[k], keys) && !is_unknown(row[k])) return row[k];
      }
      return std::nullopt;
    };
    const auto need = [&](std::string_view key) {
      const auto found = std::find(headings_.begin(), windows, key);
      if (found == windows) fail("{}, line {}: its headings lack {}", name_, line_, quote(key));
      return *(row.begin() + (found - headings_.begin()));
    };
    const auto strike = find("|strike|strk|"), dip = find("|dip|"), rake = find("|rake|");
    faults_.push_back({.x = need("lon"),
                       .y = need("lat"),
                       .depth = 1e3 * need("z"),
                       .strike = strike ? *strike : stated("strike", "strk"),
                       .dip = dip ? *dip : stated("dip", "dip"),
                       .rake = rake ? *rake : stated("rake", "rake"),
                       .slip = slip_unit_ * need("slip"),
                       .length = 1e3 * stated("dx", "dx"),
                       .width = 1e3 * stated("dz", "dz"),
                       .rupture_time = find("|trup|").value_or(0),
                       .rise_time = find("|rise|").value_or(0),
                       .reference = reference_,
                       .line = line_});
    if (const auto moment = find("|sf_moment|")) moments_.push_back(*moment);
  }

  void end_segment() {
    const std::span<FaultRecord> rows = std::span(faults_).subspan(first_);
    Header& header = segments_ > 0 ? segment_ : model_;
    const double cells = header.contains("nsbfs") ? header["nsbfs"] : header["nx"] * header["nz"];
    if (rows.empty() || (cells > 0 && static_cast<double>(rows.size()) != cells)) {
      fail("{}: segment {} has {} rows for its {:g} subfaults; was the download cut short?", name_,
           std::max(segments_, 1), rows.size(), cells);
    }
    if (segment_.contains("len") && segment_.contains("wid") && !segment_.contains("dx")) fit_cells(rows);
  }

  /// The model's Dx and Dz may be those of its first segment alone.
  void fit_cells(std::span<FaultRecord> rows) const {
    const double length = 1e3 * segment_.at("len"), width = 1e3 * segment_.at("wid");
    const auto count = static_cast<double>(rows.size());
    const auto along = static_cast<double>(std::ranges::count(rows, rows.front().depth, &FaultRecord::depth));
    const double covered = count * rows.front().length * rows.front().width / (length * width);
    if (std::abs(covered - 1) < 0.02 || std::fmod(count, along) != 0) return;
    for (FaultRecord& row : rows) row.length = length / along, row.width = width * along / count;
  }

  void share_moment(double moment) {
    double potency = 0;
    for (const FaultRecord& fault : faults_) potency += moments_.emplace_back(fault.slip * fault.length * fault.width);
    for (double& share : moments_) share *= moment / potency;
  }

  const std::string& name_;
  int line_ = 0, segments_ = 0;
  Header model_, segment_;
  std::string reference_ = "centroid";
  double slip_unit_ = 1;
  std::vector<std::string> headings_;
  std::size_t first_ = 0;  // Of the segment's rows.
  std::vector<FaultRecord> faults_;
  std::vector<double> moments_;
};

}  // namespace

std::vector<FaultRecord> parse_fsp(std::string_view text, const std::string& name) {
  return FspReader(name).read(text);
}

}  // namespace shoal::io
