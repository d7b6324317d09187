"""Write a stencil once, as the maths reads, and run it on CPUs and GPUs.

Arrays index and assign as NumPy's do. `compile` records a step, and `Program.run` runs many steps of it to each pass
over memory.
"""

import importlib
from types import ModuleType

from . import _native, _numpy, _queue  # noqa: F401 (These two act as they are imported.)
from ._array import Array, Expr
from ._cases import open_results, run_case
from ._control import every, repeat, repeat_while
from ._creation import asarray, ascontiguousarray, full, noise, uniform, zeros
from ._device import Device, synchronize
from ._gradients import grad, stop_gradient, value_and_grad
from ._grid import Grid
from ._loops import parallel, serial
from ._math import (
    abs,
    acos,
    amax,
    amin,
    asin,
    atan,
    atan2,
    broadcast_to,
    ceil,
    clamped,
    concatenate,
    cos,
    cosh,
    exp,
    floor,
    fma,
    interior,
    isfinite,
    isnan,
    log,
    maximum,
    mean,
    minimum,
    mirrored,
    padded,
    periodic,
    reshape,
    scatter_add,
    shift,
    sin,
    sinh,
    sqrt,
    square,
    stack,
    sum,
    swap,
    tan,
    tanh,
    where,
)
from ._measure import Explanation, Stats, Timing, benchmark, explain, stats
from ._native import Diverged, Error
from ._ocean import Ocean, Place
from ._param import Param
from ._program import Options, Program, compile, step_index
from ._shallow_water import ShallowWater

__version__: str = _native.version

# fmt: off
__all__ = [
    "Array", "Device", "Diverged", "Error", "Explanation", "Expr", "Grid", "Ocean", "Options", "Param", "Place",
    "Program", "ShallowWater", "Stats", "Timing", "abs", "acos", "amax", "amin", "asarray", "ascontiguousarray", "asin",
    "atan", "atan2", "benchmark", "broadcast_to", "ceil", "clamped", "compile", "concatenate", "cos", "cosh", "every",
    "exp", "explain", "floor", "fma", "full", "grad", "interior", "isfinite", "isnan", "log", "maximum", "mean",
    "minimum", "mirrored", "noise", "open_results", "padded", "parallel", "periodic", "repeat", "repeat_while",
    "reshape", "run_case", "scatter_add", "serial", "shift", "sin", "sinh", "sqrt", "square", "stack", "stats",
    "step_index", "stop_gradient", "sum", "swap", "synchronize", "tan", "tanh", "uniform", "value_and_grad", "where",
    "zeros",
]
# fmt: on


def __getattr__(name: str) -> ModuleType:
    """These are slow to import, or need another library."""
    if name not in ("jax", "numpy", "torch"):
        raise AttributeError(f"module 'shoal' has no attribute {name!r}")
    return importlib.import_module(f"shoal.{name}")
