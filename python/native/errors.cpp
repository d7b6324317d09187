// The library's exceptions as Python's, in Python's words.
#include <shoal/diverged.hpp>
#include <string_view>

#include "native.hpp"

namespace shoal::python {
namespace {

/// Where a message advises what to write in C++ or on the command line, what to write in Python.
constexpr std::pair<std::string_view, std::string_view> phrases[]{
    {"use !, or cast<int> it", "use ~, or astype(int)"},
    {"or cast<int> them", "or astype(int)"},
    {"use pow() or square()", "use **"},
    {"An Index never", "A shift or a loop's index never"},
    {"an Index or", "a loop's index or"},
    {"a(from(1)) = a(upto(-1))", "a[1:] = a[:-1]"},
    {"slice with range(i, i + 1) to keep an axis", "add an axis with None"},
    {"Program::", "Program."},
    {"Axis::", ""},
    {"bathymetry holds depths, say", "bathymetry holds depths, negate it, or in a case file say"},
    {"--set ", "the setting "},
    {"it with --resume", "it with resume=True"},
    {"with --overwrite", "with overwrite=True"},
    {"another --output", "another output"},
    {"another with --output", "another"},
    {"folder with --output", "folder"}};

std::string in_pythons_words(std::string message) {
  for (const auto& [theirs, ours] : phrases) {
    if (const std::size_t at = message.find(theirs); at != std::string::npos) message.replace(at, theirs.size(), ours);
  }
  return message;
}

template <class Exception>
void bind_error(nb::module_& module, const char* name, const char* doc) {
  const std::string full_name = std::string("shoal.") + name;
  PyObject* const type = PyErr_NewExceptionWithDoc(full_name.c_str(), doc, PyExc_RuntimeError, nullptr);
  if (type == nullptr) throw nb::python_error();
  module.attr(name) = nb::handle(type);
  const auto raise = [](const std::exception_ptr& thrown, void* python_type) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Exception& error) {
      // Unlike PyErr_SetString, this takes a file's name or contents that are not UTF-8.
      PyErr_Format(static_cast<PyObject*>(python_type), "%s", in_pythons_words(error.what()).c_str());
    }
  };
  nb::register_exception_translator(raise, type);
}

}  // namespace

void bind_errors(nb::module_& module) {
  bind_error<Error>(
      module, "Error",
      "A mistake of the caller's, or something missing on the machine. The message names the cause and the fix.");
  bind_error<Diverged>(module, "Diverged",
                       "A model's solution stopped being finite or stable, or a repeat_while did not end.");
}

}  // namespace shoal::python
