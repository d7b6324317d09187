#!python
"""Starts the `shoal` command, which lies within the package so as to share its libraries."""

import importlib.util
import os
import signal
import sys

package = importlib.util.find_spec("shoal")
if package is None or package.origin is None:
    sys.exit("shoal: its Python package is missing; install it again")
command = os.path.join(os.path.dirname(os.path.abspath(package.origin)), "shoal")
signal.signal(signal.SIGPIPE, signal.SIG_DFL)
os.execv(command, [command, *sys.argv[1:]])
