#!/usr/bin/env python3
"""Runs `shoal bench` and the peers one after the other, and prints a Markdown table of their times."""

import argparse
import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

Row = dict[str, Any]

# A title, and the Python package, which also names the script.
PEERS = {
    "cpu": [("Devito", "devito"), ("Halide", "halide"), ("JAX", "jax")],
    "cuda": [("CuPy", "cupy"), ("PyTorch, compiled", "torch"), ("JAX", "jax")],
}


def run_peer(package: str, device: str, workloads: list[str], limit: float) -> dict[str, Row]:
    """Whatever the peer finished within the limit, in seconds."""
    command = [sys.executable, str(Path(__file__).with_name(f"with_{package}.py")), *workloads]
    environment = {**os.environ, "JAX_PLATFORMS": device}
    try:
        output = subprocess.run(command, stdout=subprocess.PIPE, env=environment, timeout=limit, check=False).stdout
    except subprocess.TimeoutExpired as late:
        print(f"{package} was stopped after {limit:g} s", file=sys.stderr)
        output = late.stdout or b""
    rows = [json.loads(line) for line in output.splitlines() if line.startswith(b"{")]
    for row in rows:
        print(package, json.dumps(row), file=sys.stderr, flush=True)
    return {row["workload"]: row for row in rows}


def is_installed(package: str) -> bool:
    found = package in metadata.packages_distributions()
    if not found:
        print(f"{package} is not installed, so the table leaves it out", file=sys.stderr)
    return found


def version(package: str) -> str:
    return metadata.version(metadata.packages_distributions()[package][0])


def figure(ms: float) -> str:
    return f"{ms:,.0f}" if ms >= 100 else f"{ms:#.3g}"


def cell(row: Row | None, best: float) -> str:
    if row is None:
        return "–"
    if "failure" in row:
        return "failed"
    text = figure(row["ms"])
    return (f"**{text}**" if row["ms"] == best else text) + ("†" if row.get("scaled") else "")


def table(report: Row, peers: dict[str, dict[str, Row]]) -> str:
    lines = ["| " + " | ".join(["Workload", "Shoal", "Plain", *peers]) + " |", "|---|" + "---:|" * (len(peers) + 2)]
    for ours in report["results"]:
        plain = {"ms": ours["plain_ms"]} if ours.get("baseline") == "plain" else None
        rows = [ours, plain, *(results.get(ours["workload"]) for results in peers.values())]
        best = min((row["ms"] for row in rows if row and "failure" not in row), default=0)
        lines.append(f"| `{ours['workload']}` | " + " | ".join(cell(row, best) for row in rows) + " |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="by default, the standard ones")
    parser.add_argument("--device", choices=PEERS, default="cpu")
    parser.add_argument(
        "--shoal", default=str(Path(__file__).parents[2] / "build/shoal"), help="the shoal command, or shoal_bench"
    )
    parser.add_argument("--limit", type=float, default=1800, help="seconds that each peer may take")
    parser.add_argument("--save", type=Path, help="a file for all the figures, as JSON")
    arguments = parser.parse_args()

    chosen = [(title, package) for title, package in PEERS[arguments.device] if is_installed(package)]
    command = [arguments.shoal] + ([] if arguments.shoal.endswith("shoal_bench") else ["bench"])
    command += [*arguments.workloads, "--device", arguments.device, "--json"]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    if not output:
        sys.exit(f"{' '.join(command)} gave no results")
    report = json.loads(output)
    peers = {
        title: run_peer(package, arguments.device, arguments.workloads, arguments.limit) for title, package in chosen
    }
    versions = {package: version(package) for _, package in chosen}
    if arguments.save:
        arguments.save.write_text(json.dumps({**report, "peers": peers, "versions": versions}, indent=2) + "\n")

    print(table(report, peers))
    print(f"\nMilliseconds on {report['hardware']}, where a copy moves {report['copy_gb_per_s']:,.0f} GB/s.")
    print("The fastest is in bold. † Scaled up from a shorter run.")
    if versions:
        print("Versions: " + ", ".join(f"{package} {number}" for package, number in versions.items()) + ".")


if __name__ == "__main__":
    main()
