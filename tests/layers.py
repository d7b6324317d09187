#!/usr/bin/env python3
"""Checks that each folder of src includes only the layers that it may stand on."""

import re
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parent.parent / "src"
# Each may use those before it.
CORE = ["support", "ir", "transform", "schedule", "emit", "runtime", "execute", "lower", "array", "measure"]
# These see the core through its public interface alone.
ON_TOP = ["support", "grid", "solvers", "io", "report", "models"]


def main() -> int:
    allowed = {layer: stack[: at + 1] for stack in (CORE, ON_TOP) for at, layer in enumerate(stack)}
    faults = []
    for file in sorted(SOURCES.glob("*/**/*.[ch]*")):
        layer = file.relative_to(SOURCES).parts[0]
        if layer not in allowed:
            faults.append(f"{file}: {layer} is no layer")
            continue
        used = set(re.findall(r'^#include "([^/"]+)/', file.read_text(encoding="utf-8"), re.MULTILINE))
        faults += [f"{file}: {layer} may not use {other}" for other in sorted(used - set(allowed[layer]))]
    print("\n".join(faults) or f"{len(allowed)} layers are in order")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
