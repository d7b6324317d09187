#pragma once

#include <nanobind/nanobind.h>

#include "support/interruption.hpp"

/// Letting go of the GIL and taking it back, in a process that may be interrupted, or ending.
namespace shoal::python {

[[noreturn]] void sleep_for_ever();

/// Python ends a daemon thread that wants the GIL at exit by unwinding its stack, which aborts in C++ frames. Under
/// this, the thread sleeps instead, as all do from Python 3.14 on.
template <class Work>
decltype(auto) into_python(const Work& work) {
  try {
    return work();
  } catch (const std::exception&) {
    throw;
  } catch (...) {
    sleep_for_ever();
  }
}

class GilReleased {
 public:
  GilReleased();
  GilReleased(const GilReleased&) = delete;
  GilReleased& operator=(const GilReleased&) = delete;
  ~GilReleased();  // NOLINT(bugprone-exception-escape): what it calls is C.

 private:
  PyThreadState* state_;
};

/// Calls back into Python, from under a GilReleased.
template <class Work>
decltype(auto) with_gil(const Work& work) {
  struct Held {
    PyGILState_STATE state;
    ~Held() { PyGILState_Release(state); }
  } const held{into_python(PyGILState_Ensure)};
  return into_python(work);
}

/// Whether Ctrl-C was pressed, which this then takes from Python, or the process is ending. A handler of the user's
/// is left to run afterwards, since it may not mean to stop anything.
bool wants_stop();

/// For work that changes nothing if it is given up while it compiles.
struct Stoppable {
  GilReleased released;
  Interruptible interruptible{wants_stop};
};

using ReleaseGil = nanobind::call_guard<GilReleased>;
using StopOnCtrlC = nanobind::call_guard<Stoppable>;

void bind_interruptions();

}  // namespace shoal::python
