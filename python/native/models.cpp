// Grids, the two models, and case files.
#include <shoal/ocean.hpp>
#include <shoal/shallow_water.hpp>

#include "array/gradient/hooks.hpp"
#include "io/write_error.hpp"
#include "models/run/run.hpp"
#include "native.hpp"

namespace shoal::python {
namespace {

/// The model's Python object keeps `function` alive. A reference from here would hide cycles from the collector.
template <class Result, class Argument>
std::function<Result(Argument)> callback(nb::handle function) {
  if (function.is_none()) return {};
  return [function](Argument argument) {
    const detail::Glance users_code(false);
    return with_gil([&] { return nb::cast<Result>(function(nb::cast(argument, nb::rv_policy::copy))); });
  };
}

template <class T>
void take(T& field, nb::handle from, const char* key) {
  field = nb::cast<T>(from[key]);
}

/// From None, or contiguous float64.
std::vector<double> doubles_of(nb::handle values) {
  if (values.is_none()) return {};
  const HostBytes bytes(values, false);
  const auto* first = static_cast<const double*>(bytes.data());
  // NOLINTNEXTLINE(bugprone-sizeof-expression)
  return {first, first + bytes.size() / sizeof(double)};
}

template <class T>
nb::bytearray bytes_of(const std::vector<T>& values) {
  return nb::bytearray(values.data(), values.size() * sizeof(T));
}

/// A model reads its state on the host only to check it, and to choose into how many equal steps to cut a span of time.
/// Neither has a derivative, so under a gradient it may.
using Deciding = detail::Glance;

template <class Work>
auto without_gil(const Work& work) {
  const GilReleased released;
  return work();
}

void bind_grids(nb::module_& module) {
  nb::class_<GridAxis>(module, "GridAxis")
      .def(nb::init<>())
      .def_static("even",
                  [](double lower, double upper, std::int64_t cells, bool periodic) {
                    return GridAxis(lower, upper, cells, periodic ? Topology::periodic : Topology::bounded);
                  })
      .def_static("stretched", [](nb::handle positions) { return GridAxis::stretched(doubles_of(positions)); })
      .def("faces", [](const GridAxis& axis) {
        std::vector<double> positions;
        for (std::int64_t i = 0; i <= axis.cells(); ++i) positions.push_back(axis.face(i));
        return bytes_of(positions);
      });
  nb::class_<Grid>(module, "Grid")
      .def_static("make", [](const GridAxis& x, const GridAxis& y, const GridAxis& z, double radius, DType precision,
                             const Device& device) {
        return Grid({x, y, z, radius}, precision, device);
      });
}

ShallowWater make_shallow_water(const Grid& grid, const nb::dict& given, const Options& options) {
  using enum ShallowWater::Equations;
  ShallowWater::Setup setup{.equations = nb::cast<bool>(given["nonlinear"]) ? nonlinear : linear,
                            .bathymetry = doubles_of(given["bathymetry"]),
                            .elevation = doubles_of(given["elevation"]),
                            .u = doubles_of(given["u"]),
                            .v = doubles_of(given["v"]),
                            .manning = doubles_of(given["manning"]),
                            .coriolis = callback<double, double>(given["coriolis"])};
  const std::array edges{&setup.west, &setup.east, &setup.south, &setup.north};
  for (std::size_t side = 0; side < edges.size(); ++side) {
    edges[side]->wall = nb::cast<bool>(given["walls"][side]);
    edges[side]->open = nb::cast<bool>(given["open"][side]);
    edges[side]->wave = callback<Expr, const Expr&>(given["waves"][side]);
    if (edges[side]->wave) take(edges[side]->wave_height, given, "wave_height");
  }
  for (const nb::handle point : given["gauges"]) {
    setup.gauges.push_back({nb::cast<double>(point[0]), nb::cast<double>(point[1])});
  }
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
  const Deciding deciding;
  const Stoppable stoppable;
  return ShallowWater(grid, std::move(setup), options);
}

nb::tuple pair_of(const ShallowWater::Readings& readings) {
  return nb::make_tuple(bytes_of(readings.times), bytes_of(readings.heights));
}

/// What the two models have in common.
template <class Model>
nb::class_<Model> bind_model(nb::module_& module, const char* name) {
  return nb::class_<Model>(module, name)
      .def_prop_ro("time", &Model::time)
      .def_prop_ro("steps", &Model::steps)
      .def("step", &Model::step, nb::rv_policy::reference_internal);
}

void bind_shallow_water(nb::module_& module) {
  using Model = ShallowWater;
  using enum Model::Quantity;
  nb::enum_<Model::Quantity>(module, "Quantity")
      .value("elevation", elevation)
      .value("u", u)
      .value("v", v)
      .value("bathymetry", bathymetry)
      .value("max_elevation", max_elevation)
      .value("arrival_time", arrival_time)
      .value("max_depth", max_depth)
      .value("max_speed", max_speed)
      .value("runup", runup);
  bind_model<Model>(module, "ShallowWater")
      .def_static("make", make_shallow_water)
      .def("advance",
           [](Model& model, double until, std::int64_t most) {
             const Deciding deciding;  // Only run() keeps the readings, and it reads the fields as well.
             return pair_of(without_gil([&] { return model.advance(until, most); }));
           })
      .def("gauges", [](const Model& model) { return pair_of(without_gil([&] { return model.gauges(); })); })
      .def(
          "gauges_to_array", [](const Model& model) { return RuntimeView(model.gauges_to_array()); }, ReleaseGil())
      .def("to_array",
           [](const Model& model, Model::Quantity quantity, DType type) {
             const GilReleased released;
             return type == DType::float32 ? RuntimeView(model.to_array<float>(quantity))
                                           : RuntimeView(model.to_array<double>(quantity));
           })
      .def("move_bed",
           [](Model& model, nb::handle rise, bool partial) {
             const Model::Cells cells = doubles_of(rise);
             without_gil([&] { model.move_bed(cells, partial); });
           })
      .def("read", [](const Model& model, Model::Quantity quantity, DType type) {
        if (type == DType::float32) return bytes_of(without_gil([&] { return model.read<float>(quantity); }));
        return bytes_of(without_gil([&] { return model.read<double>(quantity); }));
      });
}

Ocean::Term term_of(nb::handle function) { return callback<Expr, const Ocean::Place&>(function); }

Ocean make_ocean(const Grid& grid, const nb::dict& given, const Options& options) {
  using Advection = Ocean::Advection;
  const auto scheme = nb::cast<std::string>(given["scheme"]);
  const auto order = nb::cast<int>(given["order"]);
  Ocean::Setup setup{.advection = scheme == "weno"     ? Advection::weno5()
                                  : scheme == "upwind" ? Advection::upwind(order)
                                                       : Advection::centered(order),
                     .coriolis = callback<double, double>(given["coriolis"])};
  if (const auto closure = nb::cast<std::string>(given["closure"]); closure != "none") {
    const auto coefficient = nb::cast<std::optional<double>>(given["closure_coefficient"]);
    if (closure == "amd") {
      setup.closure = coefficient ? Ocean::minimum_dissipation(*coefficient) : Ocean::minimum_dissipation();
    } else {
      setup.closure = coefficient ? Ocean::smagorinsky(*coefficient) : Ocean::smagorinsky();
    }
  }
  for (const nb::handle tracer : given["tracers"]) {
    setup.tracers.push_back(
        {nb::cast<std::string>(tracer[0]), nb::cast<double>(tracer[1]), nb::cast<double>(tracer[2])});
  }
  for (const nb::handle start : given["initial"]) setup.initial[nb::cast<std::string>(start[0])] = term_of(start[1]);
  for (const nb::handle force : given["forcing"]) setup.forcing[nb::cast<std::string>(force[0])] = term_of(force[1]);
  for (const nb::handle condition : given["conditions"]) {
    const auto wall = nb::cast<int>(condition[1]);
    setup.conditions.push_back(
        {nb::cast<std::string>(condition[0]), static_cast<Axis>(wall / 2), static_cast<Side>(wall % 2),
         static_cast<Ocean::Condition::Kind>(nb::cast<int>(condition[2])), term_of(condition[3])});
  }
  take(setup.viscosity, given, "viscosity");
  take(setup.cfl, given, "cfl");
  take(setup.dt, given, "dt");
  take(setup.max_dt, given, "max_dt");
  const Deciding deciding;
  const Stoppable stoppable;
  return Ocean(grid, std::move(setup), options);
}

void bind_ocean(nb::module_& module) {
  using Place = Ocean::Place;
  nb::class_<Place>(module, "Place")
      .def("coordinates",
           [](const Place& place) {
             return std::vector{place.x, place.y, place.z, place.t};
           })
      .def("field", [](const Place& place, const std::string& name) { return place[name]; });
  bind_model<Ocean>(module, "Ocean")
      .def_static("make", make_ocean)
      .def("advance", &Ocean::advance, nb::call_guard<Deciding, GilReleased>())
      .def("field", [](const Ocean& model, const std::string& name) { return model.at().flow[name].values(); })
      .def("faces_of",
           [](const Ocean& model, const std::string& name) {
             const Location where = model.at().flow[name].location();
             return (where.on_faces(Axis::x) ? 1 : 0) | (where.on_faces(Axis::y) ? 2 : 0) |
                    (where.on_faces(Axis::z) ? 4 : 0);
           })
      .def("read", [](const Ocean& model,
                      const std::string& name) { return bytes_of(without_gil([&] { return model.read(name); })); })
      .def("diagnostics", [](const Ocean& model) {
        const Ocean::Diagnostics now = without_gil([&] { return model.diagnostics(); });
        return std::vector{now.kinetic_energy, now.dissipation, now.max_divergence};
      });
}

/// On Ctrl-C the run writes a checkpoint, and then raises what the signal's handler raised.
void run_case(const std::string& path, const std::vector<std::string>& settings, const std::string& folder,
              const Device& device, bool overwrite, bool resume, nb::handle warn) {
  using Earlier = models::RunRequest::Earlier;
  std::optional<nb::python_error> interruption;
  const auto is_signalled = [&] {
    with_gil([&] {
      if (!interruption && PyErr_CheckSignals() != 0) interruption.emplace();
    });
    return interruption.has_value();
  };
  const models::RunRequest request{.folder = folder,
                                   .device = device,
                                   .earlier = resume      ? Earlier::resume
                                              : overwrite ? Earlier::overwrite
                                                          : Earlier::refuse,
                                   .warn = [&](const std::string& warning) { with_gil([&] { warn(warning); }); },
                                   .go_on = [&](double /*time*/, double /*end*/) { return !is_signalled(); },
                                   .wants_stop = is_signalled};
  models::RunSummary summary;
  try {
    summary = without_gil([&] { return models::run_case(models::CaseFile::read(path, settings), request); });
  } catch (const Interrupted&) {
    if (interruption) throw std::move(*interruption);
    throw;
  } catch (const io::WriteError& error) {
    PyErr_SetString(PyExc_OSError, error.what());
    throw nb::python_error();
  }
  without_gil([&] { device.synchronize(); });  // Other ranks wait for the first, which writes the files.
  if (interruption) throw std::move(*interruption);
  if (summary.interrupted) {  // On another rank.
    PyErr_SetNone(PyExc_KeyboardInterrupt);
    throw nb::python_error();
  }
}

}  // namespace

void bind_models(nb::module_& module) {
  bind_grids(module);
  bind_shallow_water(module);
  bind_ocean(module);
  module.def("run_case", run_case);
}

}  // namespace shoal::python
