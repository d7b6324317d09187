#pragma once

#include <dlfcn.h>

#include <string>

#include "support/fail.hpp"

namespace shoal::runtime {

/// A library opened at run time, and never closed: drivers don't survive that.
class SharedLibrary {
 public:
  /// What a table of entry points initialises its members from; the member's type is the function's declaration.
  struct Symbol {
    void* address;
    template <class Function>
    operator Function*() const {
      return reinterpret_cast<Function*>(address);
    }
  };

  /// `remedy` ends the message of the Error thrown when the library, or one of its functions, is missing.
  SharedLibrary(std::string file, std::string remedy)
      : file_(std::move(file)), remedy_(std::move(remedy)), handle_(::dlopen(file_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
    if (!handle_) fail("{}; {}", ::dlerror(), remedy_);
  }

  Symbol operator[](const char* name) const {
    void* const address = ::dlsym(handle_, name);
    if (!address) fail("{} is too old to have {}; {}", file_, name, remedy_);
    return {address};
  }

 private:
  std::string file_;
  std::string remedy_;
  void* handle_;
};

}  // namespace shoal::runtime
