#include "io/netcdf.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "io/netcdf_library.hpp"
#include "io/text.hpp"
#include "support/fail.hpp"

namespace shoal::io {
namespace {

using Name = std::array<char, NC_MAX_NAME + 1>;

std::uint64_t padded(std::uint64_t bytes) { return (bytes + 3) / 4 * 4; }

std::size_t type_size(int file, nc_type type) {
  std::size_t bytes = 0;
  NETCDF(nc_inq_type)(file, type, nullptr, &bytes);
  return bytes;
}

bool is_real(nc_type type) { return type == NC_FLOAT || type == NC_DOUBLE; }

nc_type attribute_type(int file, int variable, const char* name) {
  nc_type type = NC_NAT;
  NETCDF(nc_inq_atttype)(file, variable, name, &type);
  return type;
}

/// What the library leaves where nothing was written. Bytes have no such mark.
std::optional<double> default_fill(nc_type type) {
  switch (type) {
    case NC_SHORT: return NC_FILL_SHORT;
    case NC_USHORT: return NC_FILL_USHORT;
    case NC_INT: return NC_FILL_INT;
    case NC_UINT: return NC_FILL_UINT;
    case NC_INT64: return static_cast<double>(NC_FILL_INT64);
    case NC_UINT64: return static_cast<double>(NC_FILL_UINT64);
    case NC_FLOAT: return NC_FILL_FLOAT;
    case NC_DOUBLE: return NC_FILL_DOUBLE;
    default: return std::nullopt;
  }
}

/// The bytes of a list of attributes in a classic header, whose counts take `word` bytes.
std::uint64_t attribute_bytes(int file, int variable, std::uint64_t word) {
  int count = 0;
  NETCDF(nc_inq_varnatts)(file, variable, &count);
  std::uint64_t bytes = 4 + word;
  for (int i = 0; i < count; ++i) {
    Name name{};
    nc_type type = NC_CHAR;
    std::size_t length = 0;
    NETCDF(nc_inq_attname)(file, variable, i, name.data());
    NETCDF(nc_inq_att)(file, variable, name.data(), &type, &length);
    bytes += word + padded(std::string_view(name.data()).size()) + 4 + word + padded(length * type_size(file, type));
  }
  return bytes;
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_netcdf() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  // HDF5 prints the failures that netCDF expects, and netCDF silences that only on the first thread that calls it.
  if (thread_local bool is_silent = false; !std::exchange(is_silent, true)) {
    using SetPrinter = int (*)(std::int64_t stack, void* printer, void* data);
    if (void* const set = ::dlsym(RTLD_DEFAULT, "H5Eset_auto2")) reinterpret_cast<SetPrinter>(set)(0, nullptr, nullptr);
  }
  return lock;
}

bool is_netcdf(std::string_view start) {
  return start.starts_with("CDF\1") || start.starts_with("CDF\2") || start.starts_with("CDF\5") ||
         start.starts_with("\x89HDF");
}

std::string local_name(const std::filesystem::path& file) {
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(std::filesystem::absolute(file), error);
  if (error) fail("{}: {}", file.string(), error.message());
  return resolved.string();
}

Netcdf::Netcdf(const std::filesystem::path& file, Mode mode) : name_(file.string()) {
  const auto lock = lock_netcdf();
  // The default buffer of one disk block makes writing several times slower.
  std::size_t buffer = mode == Mode::write ? 1 << 17 : NC_SIZEHINT_DEFAULT;
  check(NETCDF(nc__open)(local_name(file).c_str(), mode == Mode::write ? NC_WRITE : NC_NOWRITE, &buffer, &id_));
  try {
    list_variables();
    // The library would make up zeros for the part that is lacking.
    const std::uint64_t size = std::filesystem::file_size(file), needed = classic_size(records());
    if (size + 3 < needed) {
      fail("{}: it has {} bytes of at least {}, so it was cut short; download or copy it again", name_, size, needed);
    }
  } catch (...) {
    NETCDF(nc_close)(id_);
    throw;
  }
}

Netcdf::~Netcdf() {
  const auto lock = lock_netcdf();
  NETCDF(nc_close)(id_);
}

void Netcdf::check(int status) const {
  if (status != NC_NOERR)
    fail("{}: can't read it ({}); is it damaged or cut short?", name_, NETCDF(nc_strerror)(status));
}

void Netcdf::list_variables() {
  int count = 0;
  check(NETCDF(nc_inq_nvars)(id_, &count));
  for (int id = 0; id < count; ++id) {
    NetcdfVariable& variable = variables_.emplace_back(NetcdfVariable{.id = id});
    Name name{};
    int rank = 0;
    check(NETCDF(nc_inq_var)(id_, id, name.data(), &variable.type, &rank, nullptr, nullptr));
    variable.name = name.data();
    variable.dimensions.resize(rank);
    variable.shape.resize(rank);
    check(NETCDF(nc_inq_vardimid)(id_, id, variable.dimensions.data()));
    for (int k = 0; k < rank; ++k) check(NETCDF(nc_inq_dimlen)(id_, variable.dimensions[k], &variable.shape[k]));
  }
}

const NetcdfVariable* Netcdf::find(const std::string& name) const {
  const auto found = std::ranges::find(variables_, name, &NetcdfVariable::name);
  return found == variables_.end() ? nullptr : &*found;
}

std::string Netcdf::dimension_name(int dimension) const {
  const auto lock = lock_netcdf();
  Name name{};
  check(NETCDF(nc_inq_dimname)(id_, dimension, name.data()));
  return name.data();
}

std::string Netcdf::text(int variable, const char* attribute) const {
  const auto lock = lock_netcdf();
  nc_type type = NC_NAT;
  std::size_t length = 0;
  if (NETCDF(nc_inq_att)(id_, variable, attribute, &type, &length) != NC_NOERR) return "";
  std::string value;
  if (type == NC_CHAR) {
    value.resize(length);
    check(NETCDF(nc_get_att_text)(id_, variable, attribute, value.data()));
  } else if (type == NC_STRING && length == 1) {
    char* string = nullptr;
    check(NETCDF(nc_get_att_string)(id_, variable, attribute, &string));
    value = string ? string : "";
    NETCDF(nc_free_string)(1, &string);
  }
  return std::string(trim(std::string_view(value).substr(0, value.find('\0'))));
}

std::vector<double> Netcdf::numbers(int variable, const char* attribute) const {
  const auto lock = lock_netcdf();
  std::size_t length = 0;
  if (NETCDF(nc_inq_attlen)(id_, variable, attribute, &length) != NC_NOERR) return {};
  std::vector<double> values(length);
  if (NETCDF(nc_get_att_double)(id_, variable, attribute, values.data()) == NC_NOERR) return values;
  const auto written_out = parse_number(text(variable, attribute));
  return written_out ? std::vector{*written_out} : std::vector<double>();
}

std::optional<double> Netcdf::number(int variable, const char* attribute) const {
  const std::vector<double> values = numbers(variable, attribute);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::vector<double> Netcdf::read(const NetcdfVariable& variable, const std::vector<std::size_t>& start,
                                 const std::vector<std::size_t>& count) const {
  const auto lock = lock_netcdf();
  std::vector<double> values(std::accumulate(count.begin(), count.end(), std::size_t{1}, std::multiplies()));
  if (!values.empty()) check(NETCDF(nc_get_vara_double)(id_, variable.id, start.data(), count.data(), values.data()));
  unpack(variable, values);
  return values;
}

std::vector<double> Netcdf::read(const NetcdfVariable& variable) const {
  return read(variable, std::vector<std::size_t>(variable.shape.size()), variable.shape);
}

void Netcdf::unpack(const NetcdfVariable& variable, std::vector<double>& values) const {
  const bool is_unsigned = variable.type <= NC_INT && lower_case(text(variable.id, "_Unsigned")) == "true";
  const double wrap = is_unsigned ? std::ldexp(1.0, 8 * static_cast<int>(type_size(id_, variable.type))) : 0;
  const auto as_stored = [&](double value) {
    if (variable.type == NC_FLOAT && std::abs(value) <= NC_MAX_FLOAT) return double{static_cast<float>(value)};
    return value < 0 ? value + wrap : value;
  };
  std::vector<double> marks = numbers(variable.id, "missing_value");
  const auto fill = number(variable.id, "_FillValue");
  if (const auto mark = fill ? fill : default_fill(variable.type)) marks.push_back(*mark);
  std::ranges::transform(marks, marks.begin(), as_stored);
  const double scale = number(variable.id, "scale_factor").value_or(1);
  const double offset = number(variable.id, "add_offset").value_or(0);

  // CF has the valid range in the packed type. Some writers give it unpacked, and show that by its type.
  const auto limit = [&](const char* attribute, std::size_t end, double otherwise) {
    const bool has_range = numbers(variable.id, "valid_range").size() == 2;
    const char* const name = has_range ? "valid_range" : attribute;
    const std::vector<double> given = numbers(variable.id, name);
    if (given.empty() || is_coordinate(variable)) return otherwise;
    const double value = given[has_range ? end : 0];
    const bool unpacked = is_real(attribute_type(id_, variable.id, name)) && !is_real(variable.type);
    return unpacked && (scale != 1 || offset != 0) ? std::round((value - offset) / scale) : as_stored(value);
  };
  const double one_end = limit("valid_min", 0, -HUGE_VAL), other_end = limit("valid_max", 1, HUGE_VAL);
  const auto [least, most] = std::minmax(one_end, other_end);
  for (double& value : values) {
    if (value < 0) value += wrap;
    const bool valid = value >= least && value <= most && std::isfinite(value) && !std::ranges::count(marks, value);
    value = valid ? value * scale + offset : NAN;
  }
}

bool Netcdf::is_coordinate(const NetcdfVariable& variable) const {
  return variable.dimensions.size() == 1 && variable.name == dimension_name(variable.dimensions[0]);
}

std::uint64_t Netcdf::records() const {
  const auto lock = lock_netcdf();
  int unlimited = -1;
  std::size_t length = 0;
  check(NETCDF(nc_inq_unlimdim)(id_, &unlimited));
  if (unlimited >= 0) check(NETCDF(nc_inq_dimlen)(id_, unlimited, &length));
  return length;
}

std::uint64_t Netcdf::classic_size(std::uint64_t records) const {
  const auto lock = lock_netcdf();
  int format = 0, dimensions = 0, unlimited = -1;
  check(NETCDF(nc_inq_format)(id_, &format));
  if (format == NC_FORMAT_NETCDF4 || format == NC_FORMAT_NETCDF4_CLASSIC) return 0;
  check(NETCDF(nc_inq)(id_, &dimensions, nullptr, nullptr, &unlimited));
  const std::uint64_t word = format == NC_FORMAT_CDF5 ? 8 : 4, address = format == NC_FORMAT_CLASSIC ? 4 : 8;
  std::uint64_t bytes = 4 + word + 2 * (4 + word) + attribute_bytes(id_, global, word);
  for (int i = 0; i < dimensions; ++i) bytes += 2 * word + padded(dimension_name(i).size());
  const auto over_records = [&](const NetcdfVariable& v) { return !v.shape.empty() && v.dimensions[0] == unlimited; };
  const bool packed = std::ranges::count_if(variables_, over_records) == 1;  // A lone record variable isn't padded.
  for (const NetcdfVariable& variable : variables_) {
    bytes += (3 + variable.shape.size()) * word + padded(variable.name.size()) + 4 + address;
    bytes += attribute_bytes(id_, variable.id, word);
    const bool repeated = over_records(variable);
    const std::uint64_t data = std::accumulate(variable.shape.begin() + repeated, variable.shape.end(),
                                               type_size(id_, variable.type), std::multiplies());
    bytes += repeated ? records * (packed ? data : padded(data)) : padded(data);
  }
  return bytes;
}

}  // namespace shoal::io
