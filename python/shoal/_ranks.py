"""What an uncaught exception does under mpirun."""

import functools
import sys
from types import TracebackType

from . import _native


@functools.cache
def end_all_ranks_on_exceptions(rank: int) -> None:
    """An exception that all ranks meet is shown once. One that only some meet ends the rest, which would wait."""
    show = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        if _native.all_ranks_have_failed():
            if rank == 0:
                show(kind, error, traceback)
            return
        try:
            print(f"On rank {rank}:", file=sys.stderr)
            show(kind, error, traceback)
            sys.stderr.flush()
            sys.stdout.flush()
        finally:
            _native.end_all_ranks(1)

    sys.excepthook = hook
