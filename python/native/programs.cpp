// Loops, programs and measurements.
#include <algorithm>
#include <set>
#include <sstream>
#include <utility>

#include "array/recorded.hpp"
#include "array/selection.hpp"
#include "native.hpp"
#include "support/fail.hpp"

namespace shoal::python {
namespace {

/// This thread's loops, the outermost first. Python may drop its iterators in any order, or never, so they own none.
struct OpenLoop {
  const void* iterator;
  detail::LoopScope* scope;
};
thread_local std::vector<OpenLoop> open_loops;
thread_local bool loop_was_left = false;

/// Forgets all but the outermost `kept` loops, with their statements.
void abandon_loops(std::size_t kept) {
  for (; open_loops.size() > kept; open_loops.pop_back()) {
    try {
      delete open_loops.back().scope;
    } catch (const Error&) {  // It complains of being left early, which is for the caller to judge.
    }
  }
}

/// The arrays that the statements recorded so far write, in memory that another library can see.
std::vector<RuntimeView> shared_targets() {
  std::set<std::shared_ptr<detail::Buffer>> buffers;
  for (const detail::Event& event : detail::recorded_events()) {
    if (event.target) buffers.insert(detail::as_select(*event.target).buffer);
    if (event.kind == detail::Event::Kind::swap) buffers.insert(detail::as_select(*event.value).buffer);
  }
  std::vector<RuntimeView> views;
  for (const auto& buffer : buffers) {
    if (buffer->pinned()) views.emplace_back(detail::Access::view(buffer, detail::select_all(buffer->layout.shape)));
  }
  return views;
}

void raise_faults_of(const std::vector<RuntimeView>& targets) {
  for (const RuntimeView& target : targets) raise_faults_if_visible(*detail::Access::buffer(target));
}

class Loop {
 public:
  Loop() = default;
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop() {
    // An exception that ends the loop is still set while Python drops the iterator.
    if (abandon() && PyErr_Occurred() == nullptr) loop_was_left = true;
  }

  std::vector<Expr> open(bool is_serial, const nb::list& ranges) {
    std::vector<detail::LoopAxis> axes;
    for (const nb::handle positions : ranges) axes.emplace_back(range_of(positions));
    std::vector<Index> indices(axes.size());
    open_loops.push_back({this, new detail::LoopScope});
    try {
      open_loops.back().scope->open(is_serial, axes.data(), indices.data(), static_cast<int>(axes.size()));
    } catch (...) {
      abandon();
      throw;
    }
    return {indices.begin(), indices.end()};
  }

  void close() {
    if (open_loops.empty() || open_loops.back().iterator != this || loop_was_left) {
      abandon();
      raise_if_loop_was_left();
      fail("parallel and serial loops must end in the reverse order of their starts; use each in a `for` of its own");
    }
    const std::unique_ptr<detail::LoopScope> scope(open_loops.back().scope);
    open_loops.pop_back();
    const Stoppable stoppable;
    scope->close();
  }

  /// Whether it was open.
  bool abandon() {
    const auto found = std::ranges::find(open_loops, this, &OpenLoop::iterator);
    if (found == open_loops.end()) return false;
    abandon_loops(static_cast<std::size_t>(found - open_loops.begin()));
    return true;
  }
};

/// Calls Python for the statements of a step or of a region's body, which must close the loops that it opens.
template <class... Arguments>
nb::object call_body(const nb::callable& body, const Arguments&... arguments) {
  const std::size_t outer = open_loops.size();
  nb::object result;
  try {
    result = into_python([&] { return body(arguments...); });
  } catch (...) {
    abandon_loops(outer);
    loop_was_left = false;
    throw;
  }
  if (open_loops.size() > outer) loop_was_left = true;
  abandon_loops(outer);
  raise_if_loop_was_left();
  return result;
}

Program record(const nb::callable& step, const Options& options) {
  raise_if_loop_was_left();
  const Interruptible interruptible(wants_stop);
  return compile([&] { call_body(step); }, options);
}

/// Calls back into Python while a region is recorded. Outside compile() the region then runs, without the GIL.
class RegionCalls {
 public:
  void body(const nb::callable& function, const auto&... arguments) {
    with_gil([&] { call_body(function, arguments...); });
    if (is_outermost_) targets_ = shared_targets();
  }

  void run(const std::function<void()>& region) {
    raise_if_loop_was_left();
    const Stoppable stoppable;
    region();
    raise_faults_of(targets_);
  }

 private:
  bool is_outermost_ = !detail::is_recording();
  std::vector<RuntimeView> targets_;
};

void bind_regions(nb::module_& module) {
  module.def("repeat", [](std::int64_t turns, const nb::callable& body) {
    RegionCalls calls;
    calls.run([&] { repeat(turns, [&](const Index& turn) { calls.body(body, Expr(turn)); }); });
  });
  module.def("every", [](std::int64_t period, const nb::callable& body) {
    RegionCalls calls;
    calls.run([&] { every(period, [&] { calls.body(body); }); });
  });
  module.def("repeat_while", [](const nb::callable& test, const nb::callable& body, std::int64_t most, bool raises) {
    RegionCalls calls;
    const auto holds = [&] { return with_gil([&] { return nb::cast<Expr>(call_body(test)); }); };
    std::optional<Expr> turns;
    calls.run([&] {
      turns.emplace(repeat_while(
          holds, [&] { calls.body(body); }, most, raises ? AtMost::raise : AtMost::stop));
    });
    return turns;
  });
}

/// A model can't be stopped within a batch of steps, so what that would have to compile is compiled before it.
void look_ahead(const Program& program, std::int64_t steps, double seconds) {
  detail::Recorded& recorded = detail::Access::recorded(program);
  if (!recorded.distributed) recorded.runner()->look_ahead(recorded.bindings(), steps, seconds);
}

void bind_options(nb::module_& module) {
  nb::enum_<Schedule>(module, "Schedule")
      .value("automatic", Schedule::automatic)
      .value("map", Schedule::map)
      .value("stream", Schedule::stream)
      .value("resident", Schedule::resident);
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def_rw("contract", &Options::contract)
      .def_rw("flush_subnormals", &Options::flush_subnormals)
      .def_rw("fast_math", &Options::fast_math)
      .def_rw("schedule", &Options::schedule)
      .def_rw("depth", &Options::depth)
      .def_rw("tile_width", &Options::tile_width)
      .def_rw("tile_height", &Options::tile_height)
      .def_rw("tune", &Options::tune);
}

/// The keywords of shoal.Timing.
nb::dict describe(const Timing& timing) {
  nb::dict fields;
  fields["median_seconds"] = timing.median_seconds;
  fields["spread"] = timing.spread;
  fields["cold_seconds"] = timing.cold_seconds;
  fields["compile_seconds"] = timing.compile_seconds;
  fields["samples"] = timing.samples;
  fields["stable"] = timing.stable;
  fields["crowded"] = timing.crowded;
  fields["launches"] = timing.launches;
  fields["device_allocations"] = timing.device_allocations;
  fields["bytes_transferred"] = timing.bytes_transferred;
  return fields;
}

void bind_measurements(nb::module_& module) {
  module.def("stats", [] {
    const Stats totals = stats();
    return nb::make_tuple(totals.launches, totals.compilations, totals.allocations, totals.bytes_transferred);
  });
  nb::class_<Timing>(module, "Timing").def("fields", describe);
  nb::class_<Explanation>(module, "Explanation")
      .def_prop_ro("bound", [](const Explanation& report) { return (std::ostringstream() << report.bound).str(); })
      .def_ro("verdict", &Explanation::verdict)
      .def_ro("possible_gain", &Explanation::possible_gain)
      .def_ro("advice", &Explanation::advice)
      .def_ro("timing", &Explanation::timing)
      .def("text", &Explanation::text)
      .def("json", &Explanation::json)
      .def("roofline_svg", &Explanation::roofline_svg);
  module.def("benchmark", nb::overload_cast<const Program&, std::int64_t>(benchmark), StopOnCtrlC());
  module.def("explain", nb::overload_cast<const Program&, std::int64_t>(explain), StopOnCtrlC());
  module.def("benchmark_calls", [](const nb::callable& work) { return benchmark([&] { into_python(work); }); });
  module.def("explain_calls", [](const nb::callable& work) { return explain([&] { into_python(work); }); });
}

}  // namespace

void raise_if_loop_was_left() {
  if (!std::exchange(loop_was_left, false)) return;
  fail(
      "a parallel or serial loop was left early, by break or return. Its body runs once, on symbols, so nothing of it "
      "was run; shorten its range, or use where()");
}

void bind_programs(nb::module_& module) {
  nb::class_<Loop>(module, "Loop")
      .def(nb::init<>())
      .def("open", &Loop::open)
      .def("close", &Loop::close)
      .def("abandon", &Loop::abandon);
  bind_regions(module);
  bind_options(module);
  nb::class_<Program>(module, "Program")
      .def("run",
           [](Program& program, std::int64_t steps) {
             raise_if_loop_was_left();
             const Stoppable stoppable;
             program.run(steps);
             for (const detail::Buffer* buffer : detail::Access::recorded(program).survey.written())
               raise_faults_if_visible(*buffer);
           })
      .def("prepare", &Program::prepare, StopOnCtrlC())
      .def("look_ahead", look_ahead, StopOnCtrlC())
      .def("source", &Program::source, StopOnCtrlC())
      .def_prop_ro("device",
                   [](const Program& program) { return device_of(detail::Access::recorded(program).survey.backend()); })
      .def_prop_rw("steps_run", &Program::steps_run, &Program::set_steps_run);
  module.def("compile", record);
  module.def("shared_targets", shared_targets);
  bind_measurements(module);
}

}  // namespace shoal::python
