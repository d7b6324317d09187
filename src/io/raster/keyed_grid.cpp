#include <algorithm>
#include <cmath>
#include <utility>

#include "io/raster/text_grid.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

/// Each key, by the name that the code and messages use, with its spellings.
constexpr std::pair<std::string_view, std::string_view> keys[] = {
    {"ncols", "|ncols|mx|nx|"},
    {"nrows", "|nrows|my|ny|"},
    {"xllcorner", "|xllcorner|"},
    {"yllcorner", "|yllcorner|"},
    {"xllcenter", "|xllcenter|xllcentre|xlower|xlow|xll|"},
    {"yllcenter", "|yllcenter|yllcentre|ylower|ylow|yll|"},
    {"cellsize", "|cellsize|"},
    {"dx", "|dx|xdim|"},
    {"dy", "|dy|ydim|"},
    {"nodata_value", "|nodata_value|nodata|nodatavalue|no_data_value|nodata_val|"},
    {"mt", "|mt|"},
    {"t0", "|t0|"},
    {"dt", "|dt|"},
};

std::string key_for(std::string_view word) {
  if (word.ends_with(':') || word.ends_with('=')) word.remove_suffix(1);
  if (word.size() > 16) return "";
  const std::string spelling = lower_case(word);
  const auto* key = std::ranges::find_if(keys, [&](const auto& known) { return is_among(spelling, known.second); });
  return key == std::end(keys) ? "" : std::string(key->first);
}

bool is_remark(std::string_view line) {
  line = trim(line);
  return line.empty() || line.starts_with('#') || line.starts_with("```");
}

/// The marks of single precision, such as -3.4028235e38, are written with varying numbers of digits.
bool is_mark(double value, double mark) {
  return value == mark || (std::abs(mark) > 1e30 && std::abs(value / mark - 1) < 1e-5);
}

}  // namespace

std::optional<KeyedGrid> KeyedGrid::open(std::string_view text, const std::string& name) {
  KeyedGrid grid;
  grid.name_ = name;
  grid.rest_ = text;
  for (; !text.empty(); grid.rest_ = text, ++grid.line_) {
    const std::string_view line = take_line(text);
    if (!is_remark(line) && !grid.read_header_line(line)) break;
  }
  if (grid.header_.empty()) return std::nullopt;
  return grid;
}

bool KeyedGrid::read_header_line(std::string_view line) {
  std::string key;
  std::vector<std::string_view> numbers;
  for (int i = 0; i < 3; ++i) {
    const std::string_view word = take_word(line);
    if (parse_number(word)) {
      numbers.push_back(word);
    } else if (key.empty()) {
      key = key_for(word);
      if (key.empty() && word != "=") return false;
      keys_first_ = i == 0;
      if (!keys_first_) break;  // Whatever follows is a remark.
    }
  }
  if (key.empty() || (numbers.empty() && header_.empty())) return false;
  if (numbers.empty()) fail("{}, line {}: {} needs a number", name_, line_ + 1, key);
  const auto store = [&](const std::string& as, std::string_view number) {
    if (!header_.emplace(as, *parse_number(number)).second)
      fail("{}, line {}: {} is given twice", name_, line_ + 1, as);
    marks_.note(number, line_ + 1);
  };
  if (numbers.size() == 2 && (key == "cellsize" || key == "dx")) {
    store("dx", numbers[0]);
    store("dy", numbers[1]);
  } else {
    store(key, numbers[0]);
  }
  return true;
}

std::optional<double> KeyedGrid::find(const std::string& key) const {
  const auto entry = header_.find(key);
  return entry == header_.end() ? std::nullopt : std::optional(entry->second);
}

double KeyedGrid::number(const std::string& key) const {
  const auto value = find(key);
  if (value && !std::isnan(*value)) return *value;
  std::string_view rest = rest_;
  fail("{}: the header lacks a number for {}; it ends before line {}, {}", name_, key, line_ + 1,
       quote(take_line(rest)));
}

std::int64_t KeyedGrid::count(const std::string& key) const {
  const double value = number(key);
  if (value < 1 || value != std::floor(value) || value > max_text_grid_values) {
    fail("{}: {} is {}, and must be a whole number from 1 to {}", name_, key, value, max_text_grid_values);
  }
  return static_cast<std::int64_t>(value);
}

Axis KeyedGrid::axis(char letter) const {
  const std::string own_step = std::string("d") + letter, step_key = find(own_step) ? own_step : "cellsize";
  const std::string corner = letter + std::string("llcorner"), centre = letter + std::string("llcenter");
  if (find(corner) && find(centre)) fail("{}: the header has both {} and {}; keep one", name_, corner, centre);
  Axis axis{.count = count(letter == 'x' ? "ncols" : "nrows")};
  axis.first = number(find(centre) ? centre : corner);
  axis.step = number(step_key);
  if (!find(centre)) axis.first += axis.step / 2;
  if (axis.step <= 0 || !std::isfinite(axis.last())) {
    fail("{}: {} is {}, and must be positive and of a sensible size", name_, step_key, axis.step);
  }
  return axis;
}

Lattice KeyedGrid::lattice() const { return {axis('x'), axis('y')}; }

std::vector<double> KeyedGrid::read_values(std::int64_t wanted) {
  const Lattice grid = lattice();
  // ESRI's format has a default mark; GeoClaw's has none.
  const double missing = find("nodata_value").value_or(keys_first_ ? -9999 : NAN);
  std::vector<double> values;
  values.reserve(std::min(wanted, std::ssize(rest_) / 2 + 1));
  std::int64_t lines = 0, first_length = 0;
  while (!rest_.empty()) {
    std::string_view line = take_line(rest_);
    ++line_;
    if (is_remark(line)) continue;
    for (std::string_view word = take_word(line); !word.empty(); word = take_word(line)) {
      const auto value = parse_number(word);
      if (!value) fail("{}, line {}: {} is not a number; values are separated by spaces", name_, line_, quote(word));
      if (std::ssize(values) == wanted) {
        fail("{}, line {}: there are more values than the {} that the header promises", name_, line_, wanted);
      }
      marks_.note(word, line_);
      values.push_back(is_mark(*value, missing) ? NAN : *value);
    }
    if (lines++ == 0) first_length = std::ssize(values);
  }
  if (std::ssize(values) < wanted) {
    fail("{}: the header promises {} values and there are {}; was the file cut short?", name_, wanted, values.size());
  }
  if (grid.x.count != grid.y.count && lines == grid.x.count && first_length == grid.y.count && first_length > 1 &&
      lines > 1) {
    fail("{}: it has {} rows of {} values, but the header says the reverse; swap ncols and nrows", name_, lines,
         first_length);
  }
  marks_.check(name_, false);
  return values;
}

std::vector<std::vector<double>> KeyedGrid::read_frames(std::int64_t frames) {
  const Lattice grid = lattice();
  if (grid.size() > max_text_grid_values / frames) {
    fail("{}: the header promises more than the limit of {} values in a text file; cut it, or convert it to NetCDF",
         name_, max_text_grid_values);
  }
  std::vector<double> values = read_values(grid.size() * frames);
  std::vector<std::vector<double>> result(frames);
  for (std::int64_t k = frames - 1; k > 0; --k) {
    result[k].assign(values.end() - grid.size(), values.end());
    values.resize(k * grid.size());
  }
  result[0] = std::move(values);
  for (std::vector<double>& frame : result) flip_rows(frame, grid.x.count);
  return result;
}

std::unique_ptr<MemoryRaster> parse_text_raster(std::string bytes, const TextFile& file, const std::string& variable) {
  const std::string name = file.path.string(), text = decode_text(std::move(bytes), file);
  auto grid = KeyedGrid::open(text, name);
  if (!grid) return parse_xyz(text, name, variable);
  if (!variable.empty())
    fail("{}: it holds one unnamed grid, so there is no variable {} to choose", name, quote(variable));
  const bool moving = grid->find("mt").has_value();
  if (moving && grid->count("mt") > 1) {
    fail("{}: this is sea-floor motion at {} times, not one raster; use it as `dtopo`", name, grid->count("mt"));
  }
  RasterHeader header{.lattice = grid->lattice()};
  header.format = moving ? "GeoClaw dtopo" : grid->keys_come_first() ? "ESRI ASCII" : "GeoClaw topography";
  return std::make_unique<MemoryRaster>(std::move(header), std::move(grid->read_frames(1).front()));
}

}  // namespace shoal::io
