#include "gil.hpp"

#include <unistd.h>

#include <atomic>
#include <thread>

#include "runtime/backend.hpp"

namespace shoal::python {
namespace {

namespace nb = nanobind;

std::atomic<int> threads_at_work{0};

/// Drivers crash if their globals are destroyed under a daemon thread's work, so that gets a moment to end.
void settle_at_exit() {
  using namespace std::chrono_literals;
  for (auto waited = 0ms; threads_at_work > 0 && waited < 2s; waited += 10ms) std::this_thread::sleep_for(10ms);
  for (runtime::Backend* backend : runtime::open_backends()) {
    try {
      if (backend->target().emulated) backend->wait();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): nobody is left to tell.
    }
  }
}

}  // namespace

void sleep_for_ever() {
  for (;;) ::pause();
}

GilReleased::GilReleased() : state_(PyEval_SaveThread()) { ++threads_at_work; }

GilReleased::~GilReleased() {  // NOLINT(bugprone-exception-escape)
  --threads_at_work;
  into_python([this] { PyEval_RestoreThread(state_); });
}

bool wants_stop() {
  if (::gettid() != ::getpid()) return Py_IsInitialized() == 0;
  // The C module, since Python code would run the handlers, and they might call into the work that is under way.
  return Py_IsInitialized() != 0 && with_gil([] {
           const nb::handle signal = PyDict_GetItemString(PyImport_GetModuleDict(), "_signal");
           return signal.attr("getsignal")(signal.attr("SIGINT")).is(signal.attr("default_int_handler")) &&
                  PyOS_InterruptOccurred() != 0;
         });
}

void bind_interruptions() {
  Py_AtExit(settle_at_exit);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Interrupted&) {
      PyErr_SetNone(PyExc_KeyboardInterrupt);
    }
  });
}

}  // namespace shoal::python
