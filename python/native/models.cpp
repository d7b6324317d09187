// Grids, the ocean, and runs of case files.
#include <shoal/ocean.hpp>

#include "io/write_error.hpp"
#include "models.hpp"
#include "models/run/run.hpp"

namespace shoal::python {
namespace {

void bind_grids(nb::module_& module) {
  nb::class_<GridAxis>(module, "GridAxis")
      .def(nb::init<>())
      .def_static("even",
                  [](double lower, double upper, std::int64_t cells, bool periodic) {
                    return GridAxis(lower, upper, cells, periodic ? Topology::periodic : Topology::bounded);
                  })
      .def_static("stretched", [](nb::handle positions) { return GridAxis::stretched(doubles_of(positions)); })
      .def_prop_ro("is_flat", [](const GridAxis& axis) { return axis.topology() == Topology::flat; })
      .def_prop_ro("is_periodic", [](const GridAxis& axis) { return axis.topology() == Topology::periodic; })
      .def("faces", [](const GridAxis& axis) {
        std::vector<double> positions;
        for (std::int64_t i = 0; i <= axis.cells(); ++i) positions.push_back(axis.face(i));
        return bytes_of(positions);
      });
  nb::class_<Grid>(module, "Grid")
      .def("axes",
           [](const Grid& grid) {
             return std::vector{grid[Axis::x], grid[Axis::y], grid[Axis::z]};
           })
      .def_prop_ro("radius", [](const Grid& grid) { return grid.geometry().radius; })
      .def_prop_ro("is_double", [](const Grid& grid) { return grid.precision() == DType::float64; })
      .def("device", [](const Grid& grid) { return grid.device(); })
      .def_static("make", [](const GridAxis& x, const GridAxis& y, const GridAxis& z, double radius, DType precision,
                             const Device& device) {
        return Grid({x, y, z, radius}, precision, device);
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
  nb::class_<Ocean>(module, "Ocean")
      .def_prop_ro("time", &Ocean::time)
      .def_prop_ro("steps", &Ocean::steps)
      .def("step", &Ocean::step, nb::rv_policy::reference_internal)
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
