// The file is in a classic NetCDF format, not NetCDF-4, because HDF5 can't be read after a kill. A classic file is a
// fixed header, then the maps, then the records one after another; only the header's count of records ever changes,
// and the library writes it after the data that it counts.

#include "io/output/fields_file.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <set>

#include "io/date.hpp"
#include "io/file.hpp"
#include "io/netcdf.hpp"
#include "io/netcdf_library.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace fs = std::filesystem;
namespace {

constexpr int format_version = 1;

void check_write(int status, const fs::path& file) {
  if (status > 0) fail_to_write(file, status);  // The library passes on `errno`.
  if (status < 0 && status != NC_ERANGE)
    throw WriteError(fmt::format("can't write {}: {}", file.string(), NETCDF(nc_strerror)(status)));
}

const Coordinate& coordinate_named(const FieldsLayout& layout, const std::string& name) {
  const auto found = std::ranges::find(layout.coordinates, name, &Coordinate::name);
  if (found == layout.coordinates.end()) internal_error("a variable of the fields file has an unknown dimension");
  return *found;
}

/// Without the dimension of time.
std::vector<std::size_t> shape_of(const FieldsLayout& layout, const Variable& variable) {
  std::vector<std::size_t> shape;
  shape.reserve(variable.dimensions.size());
  for (const std::string& name : variable.dimensions) shape.push_back(coordinate_named(layout, name).values.size());
  return shape;
}

std::size_t product(const std::vector<std::size_t>& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

std::vector<double> positions_of(const std::vector<Site>& gauges, char axis) {
  std::vector<double> positions(gauges.size());
  std::ranges::transform(gauges, positions.begin(), axis == 'X' ? &Site::x : &Site::y);
  return positions;
}

const char* gauge_variable(char axis) { return axis == 'X' ? "gauge_x" : "gauge_y"; }

/// The 64-bit offset format, which every reader knows, holds 4 GiB in a variable or in its record.
bool needs_cdf5(const FieldsLayout& layout) {
  return std::ranges::any_of(layout.variables, [&](const Variable& variable) {
    return product(shape_of(layout, variable)) * (variable.double_precision ? 8 : 4) > UINT32_MAX - 4;
  });
}

/// Writes a file without records.
class Definition {
 public:
  Definition(const fs::path& partial, fs::path file, const FieldsLayout& layout)
      : file_(std::move(file)), layout_(layout) {
    std::size_t buffer = 1 << 17;
    check(NETCDF(nc__create)(local_name(partial).c_str(), needs_cdf5(layout) ? NC_64BIT_DATA : NC_64BIT_OFFSET, 0,
                             &buffer, &id_));
  }
  Definition(const Definition&) = delete;
  Definition& operator=(const Definition&) = delete;
  ~Definition() {
    if (id_ >= 0) NETCDF(nc_abort)(id_);
  }

  void write() {
    text(NC_GLOBAL, "Conventions", "CF-1.8");
    text(NC_GLOBAL, "source", "Shoal");
    check(NETCDF(nc_put_att_int)(id_, NC_GLOBAL, "shoal_format_version", NC_INT, 1, &format_version));
    for (const auto& [name, value] : layout_.attributes) text(NC_GLOBAL, name.c_str(), value);
    define_time();
    for (const Coordinate& coordinate : layout_.coordinates) define(coordinate);
    if (is_placed()) define_crs();
    if (!layout_.gauges.empty()) define_gauges();
    for (const Variable& variable : layout_.variables) define(variable);
    check(NETCDF(nc_enddef)(id_));
    for (const auto& put : pending_) check(put());
    check(NETCDF(nc_sync)(id_));
    check(NETCDF(nc_close)(std::exchange(id_, -1)));
  }

 private:
  void check(int status) const { check_write(status, file_); }

  void text(int variable, const char* name, const std::string& value) const {
    if (!value.empty()) check(NETCDF(nc_put_att_text)(id_, variable, name, value.size(), value.data()));
  }

  int dimension(const std::string& name, std::size_t length) const {
    int id = 0;
    check(NETCDF(nc_def_dim)(id_, name.c_str(), length, &id));
    return id;
  }

  int variable(const std::string& name, nc_type type, const std::vector<int>& dimensions, const std::string& units,
               const std::string& long_name) const {
    int id = 0;
    check(NETCDF(nc_def_var)(id_, name.c_str(), type, static_cast<int>(dimensions.size()), dimensions.data(), &id));
    text(id, "units", units);
    text(id, "long_name", long_name);
    return id;
  }

  void put_later(int id, std::vector<double> values) {
    pending_.emplace_back(
        [this, id, values = std::move(values)] { return NETCDF(nc_put_var_double)(id_, id, values.data()); });
  }

  void define_time() {
    time_ = dimension("time", NC_UNLIMITED);
    const int id =
        variable("time", NC_DOUBLE, {time_}, "seconds since " + date_text(layout_.start.value_or(0)), "time");
    text(id, "standard_name", "time");
    text(id, "calendar", "proleptic_gregorian");
    text(id, "axis", "T");
  }

  void define(const Coordinate& coordinate) {
    const int id = variable(coordinate.name, NC_DOUBLE, {dimension(coordinate.name, coordinate.values.size())},
                            coordinate.units, coordinate.long_name);
    text(id, "axis", std::string(1, coordinate.axis));
    if (coordinate.units == "degrees_east") text(id, "standard_name", "longitude");
    if (coordinate.units == "degrees_north") text(id, "standard_name", "latitude");
    if (coordinate.axis == 'Z') text(id, "positive", "up");
    if (coordinate.axis != 'Z' && layout_.crs.kind == Crs::Kind::projected)
      text(id, "standard_name", coordinate.axis == 'X' ? "projection_x_coordinate" : "projection_y_coordinate");
    put_later(id, coordinate.values);
  }

  [[nodiscard]] bool is_placed() const { return !layout_.crs.wkt.empty(); }

  void define_crs() {
    const GridMapping mapping = grid_mapping(layout_.crs);
    const int id = variable("crs", NC_INT, {}, "", "coordinate reference system");
    text(id, "grid_mapping_name", mapping.name);
    for (const auto& [name, values] : mapping.numbers)
      check(NETCDF(nc_put_att_double)(id_, id, name.c_str(), NC_DOUBLE, values.size(), values.data()));
    text(id, "crs_wkt", mapping.wkt);
    put_later(id, {0});
  }

  void define_gauges() {
    std::size_t longest = 1;
    for (const Site& gauge : layout_.gauges) longest = std::max(longest, gauge.name.size());
    const int gauges = dimension("gauge", layout_.gauges.size());
    const int id = variable("gauge_name", NC_CHAR, {gauges, dimension("name_length", longest)}, "", "gauge name");
    text(id, "_Encoding", "utf-8");
    std::string names;
    for (const Site& gauge : layout_.gauges) names += gauge.name + std::string(longest - gauge.name.size(), '\0');
    pending_.emplace_back([this, id, names] { return NETCDF(nc_put_var_text)(id_, id, names.data()); });
    for (const char axis : {'X', 'Y'}) {
      const auto along = std::ranges::find(layout_.coordinates, axis, &Coordinate::axis);
      if (along == layout_.coordinates.end()) continue;
      put_later(variable(gauge_variable(axis), NC_DOUBLE, {gauges}, along->units, "gauge " + along->name),
                positions_of(layout_.gauges, axis));
    }
  }

  void define(const Variable& field) {
    std::vector<int> dimensions;
    if (field.over_time) dimensions.push_back(time_);
    for (const std::string& name : field.dimensions)
      check(NETCDF(nc_inq_dimid)(id_, name.c_str(), &dimensions.emplace_back()));
    const nc_type type = field.double_precision ? NC_DOUBLE : NC_FLOAT;
    const int id = variable(field.name, type, dimensions, field.units, field.long_name);
    text(id, "standard_name", field.standard_name);
    if (is_placed() && !field.dimensions.empty()) text(id, "grid_mapping", "crs");
    const double missing = NAN;
    check(NETCDF(nc_put_att_double)(id_, id, "_FillValue", type, 1, &missing));
  }

  fs::path file_;
  const FieldsLayout& layout_;
  int id_ = -1, time_ = -1;
  std::vector<std::function<int()>> pending_;  ///< Values can be written only once all is defined.
};

/// The library can't drop records, but their count is just a big-endian number after the four bytes of the magic.
void set_record_count(const fs::path& file, std::int64_t records) {
  std::string count(read_start(file, 4) == "CDF\5" ? 8 : 4, '\0');
  for (auto byte = count.rbegin(); byte != count.rend(); ++byte, records >>= 8)
    *byte = static_cast<char>(records & 0xFF);
  OutputFile(file).write_at(4, count);
}

}  // namespace

void FieldsFile::check_resumable(const fs::path& path, const FieldsLayout& layout, std::int64_t records) {
  require_readable(path);
  const Netcdf file(path);
  if (file.number(Netcdf::global, "shoal_format_version") != format_version || file.classic_size(0) == 0) {
    fail("{}: it is not a fields file of version {} as Shoal wrote it; start the run again", file.name(),
         format_version);
  }
  const auto refuse = [&](const std::string& name) {
    fail("{}: its {} is not that of this case; resume with the case as it was, or start again", file.name(),
         quote(name));
  };
  for (const Coordinate& coordinate : layout.coordinates) {
    const NetcdfVariable* stored = file.find(coordinate.name);
    if (!stored || file.read(*stored) != coordinate.values) refuse(coordinate.name);
    if (layout.gauges.empty() || coordinate.axis == 'Z') continue;
    stored = file.find(gauge_variable(coordinate.axis));
    if (!stored || file.read(*stored) != positions_of(layout.gauges, coordinate.axis))
      refuse(gauge_variable(coordinate.axis));
  }
  for (const Variable& variable : layout.variables) {
    std::vector<std::size_t> shape = shape_of(layout, variable);
    if (variable.over_time) shape.insert(shape.begin(), file.records());
    const NetcdfVariable* stored = file.find(variable.name);
    if (!stored || stored->shape != shape || (stored->type == NC_DOUBLE) != variable.double_precision)
      refuse(variable.name);
  }
  const NetcdfVariable* time = file.find("time");
  if (!time) refuse("time");
  for (const NetcdfVariable& stored : file.variables()) {
    const bool is_field = stored.dimensions.size() > 1 && time->dimensions == std::vector{stored.dimensions[0]};
    if (is_field && std::ranges::count(layout.variables, stored.name, &Variable::name) == 0) refuse(stored.name);
  }
  if (std::cmp_less(file.records(), records)) {
    fail("{}: it has {} records and the checkpoint counts {}; start the run again", file.name(), file.records(),
         records);
  }
}

struct FieldsFile::State {
  State(fs::path file, FieldsLayout fields)
      : path(std::move(file)),
        layout(std::move(fields)),
        disk(path),
        netcdf(std::in_place, path, Netcdf::Mode::write),
        records(static_cast<std::int64_t>(netcdf->records())) {
    const auto lock = lock_netcdf();
    int previous = 0;
    check_write(NETCDF(nc_set_fill)(netcdf->id(), NC_NOFILL, &previous), path);
  }

  ~State() {
    if (!staged.empty()) abandon_record();
  }

  /// Closing would count the unfinished record, so the count is set back.
  void abandon_record() noexcept {
    netcdf.reset();
    staged.clear();
    try {
      set_record_count(path, records);
    } catch (const std::exception&) {  // The failure that led here is the one to report.
    }
  }

  /// Has `write` add to the next record, once the disk has room for all of it.
  void extend(const std::function<void()>& write) {
    const auto lock = lock_netcdf();
    disk.reserve(open().classic_size(records + 1));
    try {
      write();
    } catch (const WriteError&) {
      abandon_record();
      throw;
    }
  }

  Netcdf& open() {
    if (!netcdf) throw WriteError(fmt::format("can't write {} after an earlier failure", path.string()));
    return *netcdf;
  }

  const Variable& variable(const std::string& name, bool over_time) const {
    const auto found = std::ranges::find(layout.variables, name, &Variable::name);
    if (found == layout.variables.end() || found->over_time != over_time)
      internal_error("the fields file has no such variable");
    return *found;
  }

  void put(const Variable& variable, const Values& values, std::optional<std::int64_t> first_row) {
    std::vector<std::size_t> count = shape_of(layout, variable), start(count.size(), 0);
    const std::size_t size = std::visit([](auto span) { return span.size(); }, values);
    if (first_row && !count.empty()) {
      start[0] = static_cast<std::size_t>(*first_row);
      count[0] = size / (product(count) / count[0]);
    }
    if (size != product(count)) internal_error("values for the fields file have the wrong size");
    if (variable.over_time) {
      start.insert(start.begin(), records);
      count.insert(count.begin(), 1);
    }
    const int file = open().id(), id = open().find(variable.name)->id;
    const auto* floats = std::get_if<std::span<const float>>(&values);
    check_write(floats ? NETCDF(nc_put_vara_float)(file, id, start.data(), count.data(), floats->data())
                       : NETCDF(nc_put_vara_double)(file, id, start.data(), count.data(), std::get<1>(values).data()),
                path);
    if (constexpr std::size_t worth_a_write = 1 << 18; product(count) >= worth_a_write) disk.start_sync();
  }

  fs::path path;
  FieldsLayout layout;
  OutputFile disk;  ///< The same file, for what the library can't do: reserve space and wait for the disk.
  std::optional<Netcdf> netcdf;
  std::int64_t records;
  std::set<std::string> staged;
};

FieldsFile::FieldsFile(std::unique_ptr<State> state) : state_(std::move(state)) {}
FieldsFile::FieldsFile(FieldsFile&&) noexcept = default;
FieldsFile& FieldsFile::operator=(FieldsFile&&) noexcept = default;
FieldsFile::~FieldsFile() = default;

FieldsFile FieldsFile::create(const fs::path& file, const FieldsLayout& layout) {
  replace_file(file, [&](const fs::path& partial) {
    const auto lock = lock_netcdf();
    Definition(partial, file, layout).write();
  });
  return FieldsFile(std::make_unique<State>(file, layout));
}

FieldsFile FieldsFile::resume(const fs::path& file, const FieldsLayout& layout, std::int64_t records) {
  check_resumable(file, layout, records);
  set_record_count(file, records);
  return FieldsFile(std::make_unique<State>(file, layout));
}

void FieldsFile::stage(const std::string& name, Values values, std::optional<std::int64_t> first_row) {
  const Variable& variable = state_->variable(name, true);
  state_->extend([&] { state_->put(variable, values, first_row); });
  state_->staged.insert(name);
}

void FieldsFile::commit(double time) {
  State& state = *state_;
  const Netcdf& file = state.open();
  if (std::ranges::count(state.layout.variables, true, &Variable::over_time) != std::ssize(state.staged)) {
    internal_error("a record of the fields file lacks a variable");
  }
  state.extend([&] {
    const auto index = static_cast<std::size_t>(state.records);
    check_write(NETCDF(nc_put_var1_double)(file.id(), file.find("time")->id, &index, &time), state.path);
    check_write(NETCDF(nc_sync)(file.id()), state.path);
  });
  state.staged.clear();
  ++state.records;
}

void FieldsFile::write(const std::string& name, Values values, std::optional<std::int64_t> first_row) {
  if (!state_->staged.empty()) internal_error("a map was written in the middle of a record");
  const auto lock = lock_netcdf();
  state_->put(state_->variable(name, false), values, first_row);
  check_write(NETCDF(nc_sync)(state_->open().id()), state_->path);
}

void FieldsFile::clear(const std::string& name) {
  const std::vector<std::size_t> shape = shape_of(state_->layout, state_->variable(name, false));
  const std::size_t rows = shape.empty() ? 1 : shape[0], row_size = product(shape) / rows;
  const std::size_t slab_rows = std::min(rows, (1 << 20) / row_size + 1);
  const std::vector<float> missing(slab_rows * row_size, NAN);
  for (std::size_t row = 0; row < rows; row += slab_rows)
    write(name, std::span(missing).first(std::min(slab_rows, rows - row) * row_size), row);
}

void FieldsFile::sync() { state_->disk.sync(); }

std::int64_t FieldsFile::records() const { return state_->records; }

}  // namespace shoal::io
