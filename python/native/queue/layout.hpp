#pragma once

#include "marked.hpp"

/// The usual calls of two functions that stencils are written with. They give null for any other.
namespace shoal::python {

nb::object roll(PyObject* arguments, PyObject* keywords);
nb::object pad(PyObject* arguments, PyObject* keywords);

}  // namespace shoal::python
