"""NumPy, with its statements queued, so that a plain loop is compiled and blocked in time.

    import shoal.numpy as np

Every name of `numpy` is here, with NumPy's meaning. What Shoal does not compile runs in NumPy. See docs/numpy.md.
"""

import sys as _sys
import typing as _typing  # numpy.typing has the name.

# These offer their functions, and give the arrays their methods, as they are imported.
from . import _classes, _differences, _fft, _methods, _mirror, _on_tape, _operators  # noqa: F401

_mirror.install(_sys.modules[__name__])

if _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> _typing.Any: ...
