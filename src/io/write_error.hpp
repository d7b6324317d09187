#pragma once

#include <shoal/error.hpp>

namespace shoal::io {

/// Output could not be written, as on a full disk: a failure of the run, not bad input. Earlier output is intact.
class WriteError : public Error {
 public:
  using Error::Error;
};

}  // namespace shoal::io
