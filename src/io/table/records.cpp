#include "io/table/records.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "io/file.hpp"
#include "io/source/finite_fault.hpp"
#include "io/table/table.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

constexpr Meaning site_name{"|name|gauge|gage|station|site|id|label|gauge name|station name|site name|", Measure::none};
constexpr Meaning site_number{"|gauge id|station id|site id|gauge no|gaugeno|number|no|", Measure::none};
constexpr Meaning reference_point{"|reference|reference point|ref|coordinate specification|", Measure::none};
constexpr Meaning fall_time{"|fall time|fall|t fal|t fall|tfal|tfall|falltime|", Measure::time};
constexpr Meaning places[] = {meanings::longitude, meanings::latitude, meanings::x, meanings::y};

Table::Column required_column(const Table& table, const Meaning& meaning) {
  return table.measured(table.require(meaning), meaning.measure);
}

[[noreturn]] void refuse_degrees(const std::string& name, std::string_view fix) {
  fail("{}: it gives longitude and latitude, but the grid is a plane; {}, or place the plane with grid.crs", name, fix);
}

/// The columns of a position. On a sphere, x and y may stand for longitude and latitude.
class Position {
 public:
  Position(const Table& table, bool geographic, bool needs_y, const Projection& project) : geographic_(geographic) {
    const bool named_in_degrees = table.find(meanings::longitude) || table.find(meanings::latitude);
    needs_projecting = !geographic && named_in_degrees && !table.find(meanings::x);
    if (needs_projecting && !project) refuse_degrees(table.name(), "give columns x and y");
    if (needs_projecting || (geographic && (named_in_degrees || !table.find(meanings::x)))) {
      geographic_ = true;
      x_ = required_column(table, meanings::longitude);
      y_ = required_column(table, meanings::latitude);
      return;
    }
    x_ = plain_column(table, meanings::x);
    if (needs_y || geographic || table.find(meanings::y)) y_ = plain_column(table, meanings::y);
  }

  std::pair<double, double> read(Table& table) const {
    const double x = table.number(x_), y = y_ ? table.number(*y_) : 0;
    if (geographic_ && std::abs(x) > 720) table.refuse(x_.index, fmt::format("{} is no longitude in degrees", x));
    if (geographic_ && std::abs(y) > 90) {
      table.refuse(y_->index, fmt::format("{} is no latitude in degrees; are the columns swapped?", y));
    }
    return {x, y};
  }

  bool needs_projecting = false;

 private:
  Table::Column plain_column(const Table& table, const Meaning& meaning) const {
    const std::size_t index = table.require(meaning);
    if (geographic_ && unit_factor(table.unit(index, Measure::length), Measure::length)) {
      fail("{}: the column {} is a length, but the grid is a sphere; give longitude and latitude", table.name(),
           quote(table.names()[index]));
    }
    return table.measured(index, geographic_ ? Measure::angle : Measure::length);
  }

  bool geographic_;
  Table::Column x_;
  std::optional<Table::Column> y_;
};

std::size_t name_column(const Table& table) {
  // A table may have both a name and a number for each place; the name is the better label.
  if (const auto name = table.find({"|name|gauge name|station name|site name|", Measure::none})) return *name;
  if (const auto number = table.find(site_number); number && !table.find(site_name)) return *number;
  return table.require(site_name);
}

/// Whether this row is of one of NOAA's unit sources: by a heading of their tables, or by a name such as "acsza31".
bool is_sift(const Table& table) {
  const auto is_unit_source = [](std::string_view name) {
    return name.size() > 5 && name.substr(2, 2) == "sz" && name.find_first_not_of("0123456789", 5) == std::string::npos;
  };
  for (std::size_t i = 0; i < table.width(); ++i) {
    if (is_unit_source(lower_case(table.text(i)))) return true;
  }
  return table.find({"|unit src|unitsrc|unit source|filename url|", Measure::none}).has_value();
}

/// SIFT's sizes and depths are in kilometres, whether it says so or not.
void take_as_sift(FaultRecord& fault) {
  if (fault.bare.size && fault.length < 1500) fault.length *= 1e3, fault.width *= 1e3;
  if (fault.bare.depth && fault.depth < 500) fault.depth *= 1e3;
  fault.bare = {.slip = fault.bare.slip};
  fault.reference = "noaa sift";
}

}  // namespace

void project_fault(FaultRecord& fault, const Projection& project) {
  const MapPoint at = project({fault.x, fault.y}), north = project({fault.x, fault.y + 1e-4});
  fault.x = at.x;
  fault.y = at.y;
  fault.strike += std::atan2(north.x - at.x, north.y - at.y) * 180 / std::numbers::pi;
}

std::vector<Site> parse_sites(std::string bytes, const TextFile& file, bool geographic, const Projection& project) {
  const std::string text = decode_text(std::move(bytes), file);
  Table table(text, file.path.string(), places);
  const Position position(table, geographic, false, project);
  const std::size_t name = name_column(table);
  std::vector<Site> sites;
  std::map<std::string, std::int64_t> lines;
  while (table.next()) {
    Site site{std::string(table.text(name))};
    if (site.name.empty()) table.refuse(name, "a name is needed");
    if (!sites.empty() && is_among(lower_case(site.name), "|total|totals|sum|grand total|")) {
      table.refuse(name, "this is a row of totals, not a place; remove it");
    }
    if (const auto [earlier, fresh] = lines.emplace(site.name, table.line()); !fresh) {
      table.refuse(name, fmt::format("{} is also the name on line {}; rename one", quote(site.name), earlier->second));
    }
    std::tie(site.x, site.y) = position.read(table);
    if (position.needs_projecting) {
      const MapPoint at = project({site.x, site.y});
      site = {site.name, at.x, at.y};
    }
    sites.push_back(std::move(site));
  }
  return sites;
}

std::string reference_spelling(std::string_view cell) {
  std::string words = parse_label(cell, Measure::none).key;
  if (words.ends_with("centre")) words.replace(words.size() - 2, 2, "er");
  return words;
}

std::vector<FaultRecord> parse_faults(std::string bytes, const TextFile& file, bool geographic,
                                      const Projection& project) {
  struct Field {
    double FaultRecord::*member;
    Meaning meaning;
    bool required = true;
  };
  static constexpr Field fields[] = {
      {&FaultRecord::depth, {"|depth|", Measure::length}},
      {&FaultRecord::strike, {"|strike|", Measure::angle}},
      {&FaultRecord::dip, {"|dip|", Measure::angle}},
      {&FaultRecord::rake, {"|rake|", Measure::angle}},
      {&FaultRecord::slip, {"|slip|", Measure::length}},
      {&FaultRecord::length, {"|length|len|", Measure::length}},
      {&FaultRecord::width, {"|width|wid|", Measure::length}},
      {&FaultRecord::rupture_time,
       {"|rupture time|rupture|t rup|trup|rupt time|onset|onset time|", Measure::time},
       false},
      {&FaultRecord::rise_time, {"|rise time|rise|t ris|t rise|tris|trise|risetime|", Measure::time}, false},
  };
  const std::string text = decode_text(std::move(bytes), file);
  if (auto published = parse_finite_fault(text, file.path.string())) {
    if (geographic) return *std::move(published);
    if (!project) refuse_degrees(file.path.string(), "give the grid by lon and lat");
    for (FaultRecord& fault : *published) project_fault(fault, project);
    return *std::move(published);
  }
  Table table(text, file.path.string(), places);
  const Position position(table, geographic, true, project);
  const auto rigidity = table.find({"|rigidity gpa|", Measure::none});
  const auto reference = table.find(reference_point);
  std::vector<std::pair<double FaultRecord::*, Table::Column>> columns;
  for (const Field& field : fields) {
    if (field.required || table.find(field.meaning))
      columns.emplace_back(field.member, required_column(table, field.meaning));
  }
  // The USGS gives apart the times for which the rate of slip rises and falls.
  const auto fall = table.find(fall_time) ? std::optional(required_column(table, fall_time)) : std::nullopt;
  const auto is_bare = [&](double FaultRecord::*member) {
    const auto column = std::ranges::find(columns, member, [](const auto& pair) { return pair.first; });
    return table.unit(column->second.index, Measure::length).empty();
  };
  const FaultRecord::Bare bare{.depth = is_bare(&FaultRecord::depth),
                               .slip = is_bare(&FaultRecord::slip),
                               .size = is_bare(&FaultRecord::length) || is_bare(&FaultRecord::width)};
  std::vector<FaultRecord> faults;
  while (table.next()) {
    FaultRecord& fault = faults.emplace_back(FaultRecord{.bare = bare});
    fault.line = static_cast<int>(table.line());
    std::tie(fault.x, fault.y) = position.read(table);
    for (const auto& [member, column] : columns) fault.*member = table.number(column);
    if (fall) fault.rise_time += table.number(*fall);
    if (rigidity) fault.rigidity = 1e9 * table.number({*rigidity});
    if (position.needs_projecting) project_fault(fault, project);
    if (is_sift(table)) take_as_sift(fault);
    if (!reference) continue;
    fault.reference = reference_spelling(table.text(*reference));
    if (fault.reference.empty())
      table.refuse(*reference, "it is empty; say which point of the fault the position gives");
  }
  return faults;
}

std::vector<Site> read_sites(const TextFile& file, bool geographic, const Projection& project) {
  return parse_sites(read_file(file.path, max_table_bytes, "a table"), file, geographic, project);
}

std::vector<FaultRecord> read_faults(const TextFile& file, bool geographic, const Projection& project) {
  return parse_faults(read_file(file.path, max_table_bytes, "a table"), file, geographic, project);
}

}  // namespace shoal::io
