// Shallow water. What Python gives as text or files is read as a case is; arrays and functions come beside that.
#include <nanobind/stl/unique_ptr.h>

#include "models.hpp"
#include "models/case/settings.hpp"
#include "models/shallow_water/case.hpp"
#include "models/shallow_water/quake.hpp"

namespace shoal::python {
namespace {

using Settings = std::vector<std::string>;
using Setup = ShallowWater::Setup;

/// A model with its earthquake, and what else its case says.
struct Scenario {
  Scenario(models::ShallowWaterCase read, double until)
      : input(std::move(read)),
        end(until),
        model(input.grid, std::move(input.setup), input.options),
        quake(model, input.faults, input.dtopo) {
    input.nest_fields.reset();
  }

  models::ShallowWaterCase input;
  double end;
  ShallowWater model;
  models::Quake quake;
};

models::Warn warner(nb::handle warn) {
  return [warn](const std::string& warning) { with_gil([&] { warn(warning); }); };
}

auto over_time(nb::handle function) { return callback<Expr, const Expr&>(function); }

Setup setup_of(const nb::dict& given) {
  using enum ShallowWater::Equations;
  Setup setup{.equations = nb::cast<bool>(given["nonlinear"]) ? nonlinear : linear,
              .bathymetry = doubles_of(given["bathymetry"]),
              .elevation = doubles_of(given["elevation"]),
              .u = doubles_of(given["u"]),
              .v = doubles_of(given["v"]),
              .manning = doubles_of(given["manning"]),
              .coriolis = callback<double, double>(given["coriolis"]),
              .rain = callback<Expr, const Expr&, const Expr&, const Expr&>(given["rain"])};
  for (const nb::handle point : given["gauges"])
    setup.gauges.push_back({nb::cast<double>(point[0]), nb::cast<double>(point[1])});
  take(setup.gravity, given, "gravity");
  take(setup.sea_level, given, "sea_level");
  take(setup.dry_depth, given, "dry_depth");
  take(setup.arrival_threshold, given, "arrival_threshold");
  take(setup.cfl, given, "cfl");
  take(setup.dt, given, "dt");
  take(setup.max_dt, given, "max_dt");
  auto& [bed, surface, u, v, n] = setup.sources;
  for (const auto& [name, source] :
       {std::pair("bathymetry", &bed), {"elevation", &surface}, {"u", &u}, {"v", &v}, {"manning", &n}}) {
    if (nb::cast<nb::dict>(given["sources"]).contains(name)) source->emplace(nb::cast<Expr>(given["sources"][name]));
  }
  return setup;
}

std::unique_ptr<Scenario> make(const Grid& grid, const nb::dict& given, const Settings& settings,
                               const Options& options, nb::handle warn) {
  Setup setup = setup_of(given);
  const auto wave_height = nb::cast<double>(given["wave_height"]);
  std::vector<std::function<Expr(const Expr&)>> signals;
  for (const nb::handle function : given["signals"]) signals.push_back(over_time(function));

  const Deciding deciding;
  const Stoppable stoppable;
  const models::CaseFile file(R"(model = "shallow_water")", "ShallowWater", settings);
  models::ShallowWaterCase input = models::read_shallow_water(file, grid, std::move(setup), warner(warn));
  input.options = options;
  // Each function takes the place of the number that stood for it.
  auto signal = signals.begin();
  for (ShallowWater::Edge* edge : {&input.setup.west, &input.setup.east, &input.setup.south, &input.setup.north}) {
    if (*signal) (edge->level ? edge->level : edge->discharge ? edge->discharge : edge->wave) = *signal;
    if (edge->wave) edge->wave_height = wave_height;
    ++signal;
  }
  return std::make_unique<Scenario>(std::move(input), models::read_time(file.root()).end);
}

std::unique_ptr<Scenario> from_case(const std::string& path, const Settings& settings, const Device& device,
                                    nb::handle warn) {
  const Stoppable stoppable;
  const auto file = models::CaseFile::read(path, settings);
  const models::Entry root = file.root();
  static_cast<void>(root.at("model").choice({"shallow_water"}));
  auto scenario =
      std::make_unique<Scenario>(models::read_shallow_water(file, device, warner(warn)), models::read_time(root).end);
  scenario->model.prepare();
  return scenario;
}

/// What never changes.
nb::dict describe(const Scenario& scenario) {
  const models::ShallowWaterCase& input = scenario.input;
  nb::list grids, gauges, observations;
  for (const ShallowWater::NestedGrid& each : scenario.model.grids())
    grids.append(nb::make_tuple(each.name, Grid(each.grid), each.equations == ShallowWater::Equations::nonlinear));
  for (const io::Site& site : input.gauges) gauges.append(site.name);
  for (const report::Observation& each : input.observations)
    observations.append(nb::make_tuple(each.column, bytes_of(each.series.times), bytes_of(each.series.values)));
  nb::dict facts;
  facts["grids"] = grids;
  facts["gauges"] = gauges;
  facts["observations"] = observations;
  facts["fields"] = input.fields;
  facts["end"] = scenario.end;
  facts["crs"] = input.crs.wkt;
  facts["magnitude"] = models::moment_magnitude(input.faults);
  return facts;
}

nb::tuple pair_of(const ShallowWater::Readings& readings) {
  return nb::make_tuple(bytes_of(readings.times), bytes_of(readings.heights));
}

nb::bytearray read(const Scenario& it, ShallowWater::Quantity quantity, std::size_t grid) {
  if (it.input.grid.precision() == DType::float32)
    return bytes_of(without_gil([&] { return it.model.read<float>(quantity, grid); }));
  return bytes_of(without_gil([&] { return it.model.read<double>(quantity, grid); }));
}

RuntimeView to_array(const Scenario& it, ShallowWater::Quantity quantity) {
  if (it.input.grid.precision() == DType::float32) return RuntimeView(it.model.to_array<float>(quantity));
  return RuntimeView(it.model.to_array<double>(quantity));
}

}  // namespace

void bind_shallow_water(nb::module_& module) {
  using enum ShallowWater::Quantity;
  nb::enum_<ShallowWater::Quantity>(module, "Quantity")
      .value("elevation", elevation)
      .value("u", u)
      .value("v", v)
      .value("bathymetry", bathymetry)
      .value("max_elevation", max_elevation)
      .value("arrival_time", arrival_time)
      .value("max_depth", max_depth)
      .value("max_speed", max_speed)
      .value("runup", runup);
  nb::class_<Scenario>(module, "ShallowWater")
      .def_static("make", make)
      .def_static("from_case", from_case)
      .def("describe", describe)
      .def("read", read)
      .def("to_array", to_array, ReleaseGil())
      .def(
          "gauges_to_array", [](const Scenario& it) { return RuntimeView(it.model.gauges_to_array()); }, ReleaseGil())
      .def_prop_ro("time", [](const Scenario& it) { return it.model.time(); })
      .def_prop_ro("steps", [](const Scenario& it) { return it.model.steps(); })
      .def(
          "step", [](const Scenario& it) -> const Program& { return it.model.step(); },
          nb::rv_policy::reference_internal)
      .def("advance",
           [](Scenario& it, double until, std::int64_t most) {
             const Deciding deciding;  // Only run() keeps the readings, and it reads the fields as well.
             return pair_of(without_gil([&] { return it.quake.advance(until, most); }));
           })
      .def("gauges", [](const Scenario& it) { return pair_of(without_gil([&] { return it.model.gauges(); })); })
      .def("move_bed",
           [](Scenario& it, nb::handle rise, bool partial) {
             const ShallowWater::Cells cells = doubles_of(rise);
             without_gil([&] { it.model.move_bed(cells, partial); });
           })
      .def("budget", [](const Scenario& it) {
        const ShallowWater::Budget budget = without_gil([&] { return it.model.budget(); });
        return std::vector{budget.start, budget.in, budget.out, budget.now};
      });
}

}  // namespace shoal::python
