"""What a run brings must arrive, and what it has done must not be lost."""

import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
import shoal


@pytest.mark.parametrize("name", ["linear", "nonlinear", "ocean"])
def test_results_of_the_release_open_whole(root: Path, name: str) -> None:
    results = shoal.open_results(root / "tests/models/release" / name / "half").load()
    assert results.sizes["time"] == 3
    assert all(np.isfinite(values).all() for key, values in results.items() if key != "arrival_time")
    if name == "ocean":
        np.testing.assert_allclose(results["T"].mean(("z", "x")), 19.6 - 1e-3 / 16 * results.time, rtol=1e-6)
    else:
        assert (results.max_elevation >= results.elevation.max("time")).all()


def test_salt_arrives_at_the_default_precision() -> None:
    boundary = {"top": {"S": {"flux": -1.2e-6}}}
    model = shoal.Ocean(shoal.Grid(z=(-8, 0, 2)), tracers=["S"], initial={"S": 35}, boundary=boundary, max_dt=2)
    assert float(model.run(4 * 3600).S[-1, -1]) - 35 == pytest.approx(1.2e-6 * 3600, rel=1e-3)


def test_steps_follow_the_terms() -> None:
    model = shoal.Ocean(
        shoal.Grid(z=(-8, 0, 2)),
        tracers=["c"],
        initial={"u": 1},
        forcing={"u": lambda at: at["v"], "v": lambda at: -at["u"], "c": lambda at: np.cos(at.t)},
    )
    last = model.run(10).isel(time=-1, z=0)
    np.testing.assert_allclose([last.u, last.v, last.c], [np.cos(10), -np.sin(10), np.sin(10)], atol=1e-3)


def test_a_wall_that_nothing_carries_is_refused() -> None:
    with pytest.raises(shoal.Error, match="give a viscosity"):
        shoal.Ocean(shoal.Grid(z=(-8, 0, 2)), boundary={"bottom": "no_slip"})


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGTERM])
def test_a_signal_saves_a_case_before_it_ends_python(tmp_path: Path, number: int) -> None:
    case = 'model = "shallow_water"\ngrid = { x = [0, 9], cells = 9, bathymetry = -1 }\ntime.end = 1e9\n'
    (tmp_path / "case.toml").write_text(case)
    script = f"import shoal, signal, sys; signal.signal({number:d}, signal.SIG_DFL); shoal.run_case(*sys.argv[1:])"
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "case.toml", tmp_path]) as child:
        while child.poll() is None and not (tmp_path / "gauges.csv").exists():
            time.sleep(0.01)
        child.send_signal(number)
    assert child.returncode == -number
    assert (tmp_path / "checkpoint.bin").exists()
