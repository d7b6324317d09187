#!/usr/bin/env python3
"""Draws the output of `shoal bench sizes --json` as an SVG: cell updates per second against the side of the grid."""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

COLOURS = {"heat2d": "#c1440e", "wave2d": "#1f6f9f"}


def draw(axes: Any, report: dict[str, Any]) -> None:
    for name, colour in COLOURS.items():
        rows = [row for row in report["results"] if row["workload"].startswith(name + "_") and "failure" not in row]
        sides = [row["cells"][0] for row in rows]
        axes.plot(sides, [row["gcell_per_s"] for row in rows], "o-", color=colour, label=f"{name}, Shoal")
        plain = [row["gcell_per_s"] * row["ms"] / row["plain_ms"] for row in rows]
        axes.plot(sides, plain, "--", color=colour, label=f"{name}, plain")
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(title=report["hardware"], xlabel="Cells a side", ylabel="Billion cell updates a second")
    axes.grid(alpha=0.3)
    axes.legend(frameon=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reports", nargs="+", type=Path, help="a JSON file for each panel")
    parser.add_argument("--output", type=Path, default="sizes.svg")
    arguments = parser.parse_args()

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "shoal"})
    count = len(arguments.reports)
    figure, panels = plt.subplots(1, count, figsize=(5.5 * count, 4), squeeze=False, layout="constrained")
    for axes, file in zip(panels[0], arguments.reports, strict=True):
        draw(axes, json.loads(file.read_text()))
    figure.savefig(arguments.output, metadata={"Date": None})


if __name__ == "__main__":
    main()
