"""The distributed device. What the ranks run is in on_ranks.py."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import shoal

FLAGS = "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --timeout 240".split()


def on_ranks(ranks: int, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    mpirun = shutil.which("mpirun.openmpi") or shutil.which("mpirun") or pytest.skip("there is no mpirun")
    command = [mpirun, *FLAGS, "-n", str(ranks), sys.executable, Path(__file__).with_name("on_ranks.py"), *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_without_mpirun_it_is_the_local_device() -> None:
    device = shoal.Device.distributed("cpu")
    assert (device, device.rank, device.ranks) == (shoal.Device("cpu"), 0, 1)


def test_arrays_programs_and_models_on_three_ranks(tmp_path: Path) -> None:
    done = on_ranks(3, "all_agree", tmp_path)
    assert done.returncode == 0, done.stderr
    assert all(f"rank {rank} of 3 agrees" in done.stdout for rank in range(3))


def test_an_exception_on_one_rank_ends_all() -> None:
    done = on_ranks(2, "one_fails")
    assert (done.returncode, done.stdout) == (1, "")
    assert "On rank 1:" in done.stderr and "KeyError: 'only here'" in done.stderr


def test_an_exception_on_all_ranks_is_shown_once() -> None:
    done = on_ranks(2, "all_fail")
    assert (done.returncode, done.stderr.count("IndexError: index 10 is outside")) == (1, 1)


def test_ranks_whose_numbers_differ_are_refused() -> None:
    done = on_ranks(2, "draws_differ")
    assert done.returncode != 0 and not done.stdout and "different calls" in done.stderr
