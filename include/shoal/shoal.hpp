#pragma once

/// Shoal: write a stencil once, as the maths reads, and run it on CPUs and GPUs.
/// docs/reference.md says what every release keeps. Nothing in shoal::detail is part of that.

#include <shoal/adjoint.hpp>
#include <shoal/array.hpp>
#include <shoal/control.hpp>
#include <shoal/device.hpp>
#include <shoal/diverged.hpp>
#include <shoal/error.hpp>
#include <shoal/expr.hpp>
#include <shoal/inspect.hpp>
#include <shoal/loops.hpp>
#include <shoal/math.hpp>
#include <shoal/measure.hpp>
#include <shoal/param.hpp>
#include <shoal/program.hpp>
#include <shoal/transfer.hpp>
