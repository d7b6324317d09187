#include "models/ocean/case.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "grid/places.hpp"
#include "models/case/formula.hpp"
#include "models/case/settings.hpp"
#include "models/ocean/equations.hpp"
#include "models/ocean/operators.hpp"

namespace shoal::models {
namespace {

using Kind = Value::Kind;
using Condition = Ocean::Condition;

constexpr std::size_t most_tracers = 100;
constexpr double unlimited = 1e30;

double number_or(const Entry& table, std::string_view key, double usual) {
  const auto entry = table.find(key);
  return entry ? entry->number() : usual;
}

std::vector<std::string> prognostic_names(const Ocean::Setup& setup) {
  std::vector<std::string> names(velocity_names.begin(), velocity_names.end());
  for (const Ocean::Tracer& tracer : setup.tracers) names.push_back(tracer.name);
  return names;
}

struct Scheme {
  Words spellings;
  std::string title;
  Ocean::Advection advection;
};

Scheme read_advection(const Entry& root) {
  using Advection = Ocean::Advection;
  const std::vector<Scheme> schemes = {
      {{"centered2", "centred2", "centered", "centred"}, "centred 2", Advection::centered(2)},
      {{"centered4", "centred4"}, "centred 4", Advection::centered(4)},
      {{"upwind3"}, "upwind 3", Advection::upwind(3)},
      {{"upwind5"}, "upwind 5", Advection::upwind(5)},
      {{"weno5"}, "WENO 5", Advection::weno5()}};
  const auto entry = root.find("advection");
  if (!entry) return schemes.front();
  Words words;
  for (const Scheme& scheme : schemes) words.insert(words.end(), scheme.spellings.begin(), scheme.spellings.end());
  const std::string_view chosen = words[entry->choice(words)];
  return *std::ranges::find_if(schemes,
                               [&](const Scheme& scheme) { return std::ranges::count(scheme.spellings, chosen) > 0; });
}

Ocean::Closure read_closure(const Entry& entry) {
  const bool long_form = entry.is(Kind::table);
  if (long_form) entry.allow({"name", "coefficient", "prandtl"});
  const std::size_t choice = (long_form ? entry.at("name") : entry).choice({"none", "smagorinsky", "amd"});
  if (choice == 0) return {};
  const auto coefficient = entry.find("coefficient"), prandtl = entry.find("prandtl");
  if (choice == 1)
    return Ocean::smagorinsky(coefficient ? coefficient->positive() : 0.16, prandtl ? prandtl->positive() : 1);
  if (prandtl) prandtl->refuse("is for the closure \"smagorinsky\"");
  return coefficient ? Ocean::minimum_dissipation(coefficient->positive()) : Ocean::minimum_dissipation();
}

void read_tracers(const Entry& root, Ocean::Setup& setup) {
  const auto list = root.find("tracers");
  const std::vector<Entry> items = list ? list->items() : std::vector<Entry>();
  if (list && items.size() > most_tracers) list->refuse(fmt::format("takes at most {} tracers", most_tracers));
  for (const Entry& item : items) {
    check_name(item, item.text());
    if (std::ranges::count(field_names(setup), item.text()) > 0) item.refuse("is the name of another field");
    setup.tracers.push_back({item.text()});
  }
  const auto entry = root.find("diffusivity");
  if (!entry) return;
  if (entry->is(Kind::table)) {
    if (setup.tracers.empty() && !entry->members().empty())
      entry->refuse("names tracers, but none is listed in tracers");
    Words names;
    for (const Ocean::Tracer& tracer : setup.tracers) names.push_back(tracer.name);
    entry->allow(names);
  }
  for (Ocean::Tracer& tracer : setup.tracers) {
    const auto own = entry->is(Kind::table) ? entry->find(tracer.name) : entry;
    if (own) tracer.diffusivity = own->within(0, unlimited);
  }
}

void read_buoyancy(const Entry& entry, const Geometry& geometry, Ocean::Setup& setup) {
  if (geometry.z.topology() == Topology::flat) entry.refuse("acts along z, which is flat; for a section make y flat");
  const auto weigh = [&](const Entry& name, double weight) {
    const auto tracer = std::ranges::find(setup.tracers, name.text(), &Ocean::Tracer::name);
    if (tracer == setup.tracers.end()) name.refuse(fmt::format("\"{:.60}\" is not listed in tracers", name.text()));
    tracer->buoyancy += weight;
  };
  if (!entry.is(Kind::table)) return weigh(entry, 1);
  entry.allow({"temperature", "salinity", "thermal_expansion", "haline_contraction", "gravity"});
  const double gravity = number_or(entry, "gravity", 9.81);
  const auto temperature = entry.find("temperature"), salinity = entry.find("salinity");
  if (!temperature && !salinity) entry.refuse(R"(must name its tracers, as in { temperature = "T", salinity = "S" })");
  if (temperature) weigh(*temperature, gravity * number_or(entry, "thermal_expansion", 1.67e-4));
  if (salinity) weigh(*salinity, -gravity * number_or(entry, "haline_contraction", 7.8e-4));
}

std::function<double(double)> read_coriolis(const Entry& entry, const Geometry& geometry) {
  const bool long_form = entry.is(Kind::table);
  if (long_form) entry.allow({"f", "beta", "latitude"});
  const auto latitude = entry.find("latitude"), gradient = entry.find("beta");
  if (latitude && entry.find("f")) latitude->refuse("sets f, which is given too");
  const double f = latitude ? coriolis_at(latitude->within(-90, 90, io::Measure::angle))
                            : (long_form ? entry.at("f") : entry).number();
  const double beta = gradient ? gradient->number() : 0;
  if (gradient && beta != 0 && geometry.y.topology() == Topology::flat) gradient->refuse("needs a y that is not flat");
  return beta_plane(f, beta);
}

/// A tracer's units are the user's own.
io::Measure measure_of(std::string_view field) {
  return std::ranges::count(velocity_names, field) > 0 ? io::Measure::speed : io::Measure::none;
}

/// Its noise differs from field to field, and is the same on every device.
Ocean::Term read_initial(const Entry& entry, std::uint64_t seed) {
  if (const auto quantity = entry.constant(measure_of(entry.key()))) return *quantity;
  const Formula formula = entry.blame([&] { return Formula(entry.text(), Words{"x", "y", "z"}); });
  return [=](const Ocean::Place& place) {
    const Grid& grid = place.flow.velocity[0].grid();
    std::uint64_t stream = seed;
    const auto noise = [&] {
      return 2 * cast<double>(uniform<float>(grid.shape(place.location), stream++, grid.device())) - 1;
    };
    return formula.compile(std::array{place.x, place.y, place.z}, noise);
  };
}

void read_fields(const Entry& root, Ocean::Setup& setup) {
  const std::vector<std::string> names = prognostic_names(setup);
  const Words keys(names.begin(), names.end());
  const Entry initial = root.section("initial", keys), forcing = root.section("forcing", keys);
  const auto seed = root.find("seed");
  auto streams = static_cast<std::uint64_t>(seed ? seed->whole(0, 1LL << 32) : 0) * (3 + most_tracers);
  for (const std::string& name : names) {
    if (const auto entry = initial.find(name)) setup.initial[name] = read_initial(*entry, streams * max_formula_length);
    if (const auto entry = forcing.find(name)) setup.forcing[name] = read_term(*entry, setup);
    ++streams;
  }
}

void read_condition(const Entry& entry, Condition condition, Ocean::Setup& setup) {
  const Words kinds{"value", "gradient", "flux"};
  entry.allow(kinds);
  const std::vector<Entry> given = entry.members();
  if (given.size() != 1) entry.refuse("takes one of value, gradient and flux");
  condition.kind = static_cast<Condition::Kind>(std::ranges::find(kinds, given[0].key()) - kinds.begin());
  if (condition.field == velocity_names[index_of(condition.axis)]) {
    if (condition.kind == Condition::Kind::value && given[0].constant(io::Measure::speed) == 0.0) return;
    entry.refuse("is the flow through a wall, which is always 0");
  }
  if (condition.kind == Condition::Kind::gradient && !mixes(setup, condition.field) &&
      given[0].constant(io::Measure::none) == 0.0)
    return;
  if (condition.kind != Condition::Kind::flux && !mixes(setup, condition.field))
    given[0].refuse(unmixed_complaint(condition.field));
  const bool is_value = condition.kind == Condition::Kind::value;
  condition.amount = read_term(given[0], setup, is_value ? measure_of(condition.field) : io::Measure::none);
  setup.conditions.push_back(std::move(condition));
}

void read_wall(const Entry& wall, Axis axis, Side side, Ocean::Setup& setup) {
  const std::vector<std::string> names = prognostic_names(setup);
  Words keys(names.begin(), names.end());
  keys.emplace_back("velocity");
  if (wall.is(Kind::table)) wall.allow(keys);
  const auto slip = wall.is(Kind::table) ? wall.find("velocity") : wall;
  const bool sticks = slip && slip->choice({"free_slip", "free-slip", "no_slip", "no-slip"}) >= 2;
  for (std::size_t field = 0; field < names.size(); ++field) {
    if (const auto entry = wall.find(names[field])) {
      read_condition(*entry, {names[field], axis, side}, setup);
    } else if (sticks && field < velocity_names.size() && field != index_of(axis)) {
      if (!mixes(setup, names[field])) slip->refuse("no_slip " + unmixed_complaint(names[field]));
      setup.conditions.push_back({names[field], axis, side, Condition::Kind::value, 0});
    }
  }
}

void read_walls(const Entry& root, const Grid& grid, Ocean::Setup& setup) {
  const Words sides{"west", "east", "south", "north", "bottom", "top"};
  const Entry table = root.section("boundary", sides);
  for (std::size_t k = 0; k < sides.size(); ++k) {
    const auto wall = table.find(sides[k]);
    if (!wall) continue;
    const Axis axis = every_axis[k / 2];
    if (grid[axis].topology() != Topology::bounded)
      wall->refuse(fmt::format("needs a bounded {} in grid.topology", "xyz"[k / 2]));
    read_wall(*wall, axis, static_cast<Side>(k % 2), setup);
  }
}

/// Its variables are x, y, z, t and the fields.
Formula read_formula(const Entry& entry, const std::vector<std::string>& fields) {
  Words variables{"x", "y", "z", "t"};
  variables.insert(variables.end(), fields.begin(), fields.end());
  const Formula formula = entry.blame([&] { return Formula(entry.text(), variables); });
  // Finds a noise() now, while the line can be named.
  static_cast<void>(entry.blame([&] { return formula.compile(std::vector<Expr>(variables.size(), 1.0)); }));
  return formula;
}

/// The most memory that the model takes, output included.
std::int64_t bytes_per_cell(const Geometry& geometry, const Ocean::Setup& setup, DType precision) {
  const auto tracers = std::ssize(setup.tracers);
  const auto bounded =
      std::ranges::count(std::array{geometry.x, geometry.y, geometry.z}, Topology::bounded, &GridAxis::topology);
  // The solver has the potential, its spectrum and a work area; then pivots; then two arrays for cosine transforms.
  const std::int64_t solver = bounded == 0 ? 3 : bounded == 1 && geometry.x.topology() != Topology::bounded ? 4 : 6;
  const std::int64_t output = 2, arrays = 3 * (3 + tracers) + (setup.closure ? 1 + tracers : 0) + solver + output;
  return precision == DType::float32 ? 4 * (arrays + tracers) : 8 * arrays;  // With the remainders.
}

}  // namespace

std::vector<std::string> field_names(const Ocean::Setup& setup) {
  std::vector<std::string> names = prognostic_names(setup);
  names.insert(names.end(), {"vorticity_x", "vorticity_y", "vorticity_z"});
  return names;
}

void check_name(const Entry& entry, const std::string& name) {
  constexpr std::string_view allowed = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  constexpr std::size_t first_letter = 11, longest = 60;
  if (name.empty() || name.size() > longest || name.find_first_not_of(allowed) != std::string::npos ||
      allowed.find(name[0]) < first_letter) {
    entry.refuse(fmt::format("a name is a letter and then letters, digits or _, {} at most", longest));
  }
  if (std::ranges::count(Words{"x", "y", "z", "t", "time", "pi", "velocity", "gauge_name"}, name) > 0) {
    entry.refuse(fmt::format("the name {} is taken; choose another", name));
  }
}

Ocean::Term read_term(const Entry& entry, const Ocean::Setup& setup, io::Measure measure) {
  if (const auto quantity = entry.constant(measure)) return *quantity;
  const std::vector<std::string> fields = field_names(setup);
  const Formula formula = read_formula(entry, fields);
  return [=](const Ocean::Place& place) {
    std::vector<Expr> values{place.x, place.y, place.z, place.t};
    for (const std::string& field : fields) values.push_back(place[field]);
    return formula.compile(values);
  };
}

OceanCase read_ocean(const Entry& root, const Device& device) {
  root.allow({"model", "title", "precision", "seed", "advection", "closure", "viscosity", "diffusivity", "tracers",
              "buoyancy", "coriolis", "grid", "initial", "boundary", "forcing", "time", "output", "compute"});
  const Geometry geometry = read_ocean_geometry(root);
  const TimeSettings time = read_time(root);
  const Scheme scheme = read_advection(root);
  Ocean::Setup setup{.advection = scheme.advection};
  if (const auto entry = root.find("closure")) setup.closure = read_closure(*entry);
  if (const auto entry = root.find("viscosity")) setup.viscosity = entry->within(0, unlimited);
  read_tracers(root, setup);
  if (const auto entry = root.find("buoyancy")) read_buoyancy(*entry, geometry, setup);
  if (const auto entry = root.find("coriolis")) setup.coriolis = read_coriolis(*entry, geometry);
  limit_steps(setup, time);

  const auto title = root.find("title");
  OceanCase model{.title = title ? title->text() : "Ocean",
                  .scheme = scheme.title,
                  .grid = Grid(geometry, read_precision(root), device),
                  .setup = std::move(setup),
                  .options = read_compute(root)};
  read_fields(root, model.setup);
  read_walls(root, model.grid, model.setup);
  read_products(root, model);
  model.series_every = read_output(root, time.end).series_every;

  double cells = 1;
  for (const std::int64_t length : model.grid.shape()) cells *= static_cast<double>(length);
  auto bytes = static_cast<double>(bytes_per_cell(geometry, model.setup, model.grid.precision()));
  for (const Product& product : model.products)
    bytes += product.averaged && product.extent == Product::Extent::volume ? 8 : 0;
  check_memory(root.at("grid"), cells, bytes, device);
  return model;
}

}  // namespace shoal::models
