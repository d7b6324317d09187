#!/usr/bin/env python3
"""Runs clang-tidy on every source that a build compiles, or on those named.

Nearly all of clang-tidy's time goes to the system's headers, so the sources of one folder are checked as one. That
only sifts them: names in two files may clash, so a file with a finding is checked again in a smaller batch, and only
what it shows alone counts.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PROGRAM = shutil.which("clang-tidy-22") or str(ROOT / "build/venv/bin/clang-tidy-22")  # As scripts/setup has it.
TIDY = [PROGRAM, "--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
FINDING = re.compile(r"^(.+?):\d+:\d+: (?:warning|error|fatal error): ", re.MULTILINE)
LARGEST_BATCH = 24

Flags = tuple[str, ...]


def flags_of(command: str) -> Flags:
    """Those that change the code, without the compiler's own precompiled header."""
    words = shlex.split(command)
    flags: list[str] = []
    for previous, word in zip(words, words[1:], strict=False):
        if word.startswith(("-I", "-D", "-std=", "-isystem", "-idirafter")) or previous == "-isystem":
            flags.append(word)
    return (*flags, "-w", "-ferror-limit=0")


def batches(build: Path, wanted: set[Path]) -> list[tuple[list[Path], Flags]]:
    groups: dict[tuple[Flags, tuple[str, ...]], list[Path]] = defaultdict(list)
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        if build in file.parents or "site-packages" in file.parts or (wanted and file not in wanted):
            continue
        groups[flags_of(entry["command"]), file.relative_to(ROOT).parts[:-1][:2]].append(file)
    found = []
    for (flags, _), files in groups.items():
        count = -(-len(files) // LARGEST_BATCH)
        found += [(files[len(files) * at // count : len(files) * (at + 1) // count], flags) for at in range(count)]
    return sorted(found, key=lambda batch: -len(batch[0]))


def run_tidy(files: list[Path], flags: Flags) -> str:
    """Empty if the files are clean."""
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as joined:
        joined.write("".join(f'#include "{file}"  // NOLINT\n' for file in files))
        joined.flush()
        source = joined.name if len(files) > 1 else str(files[0])
        done = subprocess.run([*TIDY, source, "--", *flags], capture_output=True, text=True, check=False)
    return "" if done.returncode == 0 else done.stdout or done.stderr or f"clang-tidy crashed on {files[0]}\n"


def findings(files: list[Path], flags: Flags) -> str:
    output = run_tidy(files, flags)
    if not output or len(files) == 1:
        return output
    blamed = {Path(name) for name in FINDING.findall(output)}
    if blamed and blamed < set(files):
        return findings([file for file in files if file in blamed], flags)
    half = len(files) // 2
    return findings(files[:half], flags) + findings(files[half:], flags)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder with compile_commands.json")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()
    work = batches(arguments.build.resolve(), {file.resolve() for file in arguments.files})
    if not work:
        parser.error("the build compiles none of these files")
    clean = True
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for output in pool.map(lambda batch: findings(*batch), work):
            print(output, end="", flush=True)
            clean = clean and not output
    return 0 if clean else 1


if __name__ == "__main__":
    sys.exit(main())
