#!/usr/bin/env python3
"""Times a run with a nest beside its two grids run alone. The nest has as many cells as its parent, and is awake."""

import argparse
import json
import statistics
import time
from typing import Any

import shoal

SIDE, RATIO, STEPS, WAVE_SPEED = 3e5, 3, 200, 45.0
SEA: dict[str, Any] = {
    "bathymetry": "-200 + 20 * sin(x / 9e3) * cos(y / 7e3)",
    "elevation": "sin(x / 5e3) * sin(y / 6e3)",
}


def median_ms(model: shoal.ShallowWater, span: float) -> float:
    times = []
    for turn in range(1, 6):
        start = time.perf_counter()
        model.advance(turn * span)
        shoal.synchronize()
        times.append(1e3 * (time.perf_counter() - start))
    return round(statistics.median(times[2:]), 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cells", type=int, help="along a side; a multiple of 3")
    parser.add_argument("--parent", choices=["linear", "nonlinear"], default="nonlinear")
    given = parser.parse_args()
    cells, edges = given.cells, (SIDE / RATIO, 2 * SIDE / RATIO)
    coarse, fine = (shoal.Grid(x=(*each, cells), y=(*each, cells)) for each in ((0, SIDE), edges))
    nest = {"name": "nest", "x": edges, "y": edges, "resolution": SIDE / cells / RATIO}
    span = STEPS * 0.5 * SIDE / cells / WAVE_SPEED
    times = {
        "parent_ms": median_ms(shoal.ShallowWater(coarse, equations=given.parent, **SEA), span),
        "nest_ms": median_ms(shoal.ShallowWater(fine, equations="nonlinear", **SEA), span),
        "nested_ms": median_ms(shoal.ShallowWater(coarse, equations=given.parent, nests=[nest], **SEA), span),
    }
    ratio = times["nested_ms"] / (times["parent_ms"] + times["nest_ms"])
    print(json.dumps(vars(given) | times | {"ratio": round(ratio, 2)}))


if __name__ == "__main__":
    main()
