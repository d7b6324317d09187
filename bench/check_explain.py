#!/usr/bin/env python3
"""Checks Shoal's measuring tools on one device: verdicts, counted bytes, the trace and transfers."""

import argparse
import csv
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import shoal_command

WORKLOADS = ["dx3d", "scale", "fused", "dot", "hdiff"]
TOLERANCE = 0.15


def say(right: bool, text: str) -> bool:
    print(f"{'ok' if right else 'WRONG':<6}{text}", flush=True)
    return right


def bytes_by_ncu(explain: list[str], kernel: str) -> float | None:
    """Of a launch in the midst of others, so that it writes back as much as it leaves in the cache."""
    if not shutil.which("ncu"):
        return None
    options = "--csv --print-units base --cache-control none --clock-control none --launch-skip 4 --launch-count 4"
    metrics = ["--metrics", "dram__bytes_read.sum,dram__bytes_write.sum"]
    command = ["ncu", *options.split(), *metrics, "--kill", "yes", "--kernel-name", kernel, *explain]
    text = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False).stdout
    values = [row[-1] for row in csv.reader(text.splitlines()) if any(cell.startswith("dram__bytes") for cell in row)]
    if not values or "n/a" in values:
        print("      ncu read no counters:", " ".join(line for line in text.splitlines() if "ERR" in line)[:200])
        return None
    numbers = [float(value.replace(",", "")) for value in values]
    # The short kernels that end a reduction have the name of its first.
    return max(read + written for read, written in zip(numbers[::2], numbers[1::2], strict=True))


def check_bytes(options: argparse.Namespace) -> bool:
    has_counters = options.device.startswith("cuda")
    results = []
    for workload in WORKLOADS:
        explain = "explain", workload, "--json"
        report = json.loads(shoal_command.output_of(options, *explain))
        kernel = report["kernels"][0]
        counted = kernel["bytes_read"] + kernel["bytes_written"]
        by_time = kernel["seconds"] * report["devices"][0]["bytes_per_second"]["memory"]
        by_ncu = bytes_by_ncu(shoal_command.command(options, *explain), kernel["name"]) if has_counters else None
        has_counters = by_ncu is not None
        text = f"{workload}, {kernel['bound']}-bound: {counted / 1e6:.1f} MB counted"
        text += f", {counted / by_time:.2f} of time x bandwidth"
        text += f", {counted / by_ncu:.2f} of ncu" if by_ncu else ""
        can_tell = by_ncu is not None or kernel["bound"] == "memory"
        results.append(say(not can_tell or abs(counted / (by_ncu or by_time) - 1) <= TOLERANCE, text))
    return all(results)


def check_trace(options: argparse.Namespace) -> bool:
    print("      " + shoal_command.output_of(options, "bench", "queue"), end="")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "trace.json")
        shoal_command.output_of(options, "bench", "queue", SHOAL_TRACE=str(file))
        events: list[dict[str, Any]] = json.loads(file.read_text())["traceEvents"]
    times = [event["dur"] for event in events if event.get("cat") == "kernel"][-10_000:]
    low, *_, high = statistics.quantiles(times, n=100)
    first, last = statistics.median(times[:200]), statistics.median(times[-200:])
    stalls = [event["dur"] for event in events if event["name"] == "waiting on a full queue"]
    text = f"{len(times)} launches: {first:.1f} us at first, {last:.1f} us at last, 98% in {low:.1f} to {high:.1f} us"
    steady = say(len(times) == 10_000 and abs(last / first - 1) < 0.1, text)
    text = f"the host waits on a full queue {len(stalls)} times, for {sum(stalls) / sum(times):.0%} of the run"
    return say(sum(stalls) > sum(times) / 2, text) and steady


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    shoal_command.add_options(parser, "cuda")
    parser.add_argument("--only", choices=["verdicts", "transfer", "trace", "bytes"])
    options = parser.parse_args()

    def check(name: str) -> bool:
        if name in ("trace", "bytes"):
            return (check_trace if name == "trace" else check_bytes)(options)
        return subprocess.run(shoal_command.command(options, "bench", name), check=False).returncode == 0

    usual = ["verdicts", "bytes"] if options.device == "cpu" else ["verdicts", "transfer", "trace", "bytes"]
    results = [check(name) for name in ([options.only] if options.only else usual)]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
