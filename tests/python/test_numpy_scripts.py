"""Whole NumPy programs, the command that runs them, and the libraries that take their arrays."""

import ctypes
import importlib.util
import os
import re
import subprocess
import sys
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import Mock

import numpy
import pytest
import shoal.numpy as np
from numpy_judge import assert_same, is_ours
from shoal import _queue
from shoal.numpy._kinds import Complex

SOLVERS = Path(__file__).parent / "solvers"


def solver(name: str, library: ModuleType) -> Any:
    source = (SOLVERS / f"{name}.py").read_text()
    source = source.replace("import numpy\n", "import numpy as numpy\n")
    names: dict[str, Any] = {}
    exec(re.sub(r"^(import|from) numpy", rf"\1 {library.__name__}", source, flags=re.M), names)
    return names["run"]


@pytest.mark.parametrize("name", sorted(path.stem for path in SOLVERS.glob("*.py")))
def test_a_solver_gives_numpys_result_and_its_loop_stays_queued(name: str, monkeypatch: pytest.MonkeyPatch) -> None:
    host = Mock(wraps=_queue.host)
    monkeypatch.setattr(Complex, "most_small", 0)
    monkeypatch.setattr(_queue, "host", host)
    solver(name, np)(24, 2)
    reads_to_start = host.call_count
    results = solver(name, np)(24, 12)
    assert host.call_count == 2 * reads_to_start
    assert all(map(is_ours, results))
    assert_same(results, solver(name, numpy)(24, 12), exactly=name not in ("spectral", "lattice_boltzmann"))


def shoal_runs(folder: Path, files: dict[str, str], *arguments: str, **variables: str) -> Any:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    command = [sys.executable, "-m", "shoal", *arguments]
    return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, timeout=120)


def test_the_script_and_its_modules_get_shoal_and_no_package_does(tmp_path: Path) -> None:
    script = """
import sys
sys.path += ["work/env/site-packages", "work/target", "elsewhere"]
import numpy, numpy.linalg, numpy.lib.stride_tricks as tricks
from numpy import *
from numpy.random import rand
from numpy.typing import NDArray
import beside, package.inner, installed, targeted, far
print([each.np.__name__ for each in (beside, package.inner, installed, targeted, far)])
print(numpy.linalg.__name__, tricks.__name__, {type(x).__module__.split(".")[0] for x in (zeros(1), rand(1))})
print(__name__, sys.argv, sys.modules["numpy"].__name__)
sys.exit(3)
"""
    others = ["work/beside", "work/package/inner", "work/env/site-packages/installed", "work/target/targeted"]
    files = {f"{name}.py": "import numpy as np" for name in (*others, "elsewhere/far")}
    files |= {"work/main.py": script, "work/target/targeted-1.0.dist-info/METADATA": ""}
    done = shoal_runs(tmp_path, files, "work/main.py", "-h", "--", "x")
    assert (done.returncode, done.stderr) == (3, "")
    assert done.stdout.splitlines() == [
        "['shoal.numpy', 'shoal.numpy', 'numpy', 'numpy', 'numpy']",
        "shoal.numpy.linalg shoal.numpy.lib.stride_tricks {'shoal'}",
        "__main__ ['work/main.py', '-h', '--', 'x'] numpy",
    ]


def test_the_readmes_script(root: Path, tmp_path: Path) -> None:
    (script,) = re.findall(r"```python\n(.*?)```", (root / "README.md").read_text(), re.S)
    script = script.replace("4096, 4096", "64, 4096").replace("10_000", "50")
    done = shoal_runs(tmp_path, {"heat.py": script}, "heat.py", SHOAL_DEVICE="cpu")
    expected = subprocess.run([sys.executable, tmp_path / "heat.py"], capture_output=True, text=True, check=True)
    assert float(done.stdout.split()[0]) == float(expected.stdout.split()[0]) > 0


def test_an_error_names_the_scripts_line(tmp_path: Path) -> None:
    done = shoal_runs(tmp_path, {"a.py": "import numpy\nu = numpy.ones(5)\nu[u.astype(int) * 9]\nprint(1)"}, "a.py")
    assert (done.returncode, done.stdout) == (1, "")
    assert 'a.py", line 3' in done.stderr.splitlines()[1] and "IndexError: index 9" in done.stderr
    assert "can't open b.py: No such file" in shoal_runs(tmp_path, {}, "b.py").stderr


def test_clocks_and_json_wait_for_the_queue(tmp_path: Path) -> None:
    script = """
import json, time, timeit
import numpy as np
from shoal import _queue
u = np.zeros((600, 600))
for wait in (lambda: None, time.time, time.perf_counter_ns, timeit.default_timer):
    u += 1
    wait()
    print(type(u[0, 0]) is _queue.Scalar)
u += 1
print(json.dumps({"most": [u.max()]}))
"""
    assert shoal_runs(tmp_path, {"a.py": script}, "a.py").stdout == 'True\nFalse\nFalse\nFalse\n{"most": [5.0]}\n'


def test_c_writes_through_a_pointer() -> None:
    memset = ctypes.CDLL(None).memset
    memset.argtypes = [np.ctypeslib.ndpointer(flags="C"), ctypes.c_int, ctypes.c_size_t]
    a, pixels, b = np.ones(3, int) + 1, np.ones(3, "u1") + 1, np.ones(3)
    memset(a, 0, 8)
    memset(pixels, 7, 2)
    address = b.ctypes.data
    b += 1
    assert [(a + 1).tolist(), (pixels + 1).tolist(), ctypes.c_double.from_address(address).value] == [
        [1, 3, 3],
        [8, 8, 3],
        2,
    ]


def needs(name: str) -> Any:
    return pytest.mark.skipif(importlib.util.find_spec(name) is None, reason=f"{name} is not installed")


def samples(library: ModuleType) -> list[Any]:
    a = library.random.default_rng(0).random((8, 8))
    return [a + 1, (a * 255).astype("u1"), a * (1 + 2j)]


@needs("scipy")
def test_scipy_reads_and_writes_the_arrays() -> None:
    from scipy import fft, integrate, interpolate, linalg, ndimage, signal, sparse, special

    def results(library: ModuleType) -> list[Any]:
        a, pixels, z = samples(library)
        out, smooth = library.zeros_like(a), library.zeros_like(pixels)
        ndimage.laplace(a, output=out)
        ndimage.uniform_filter(pixels, output=smooth)
        special.erf(out, out=out)
        matrix = sparse.csr_array(a)
        decay = integrate.solve_ivp(lambda t, y: -library.roll(y, 1), (0, 1), a[0])
        found = [out * 2, smooth + 1, linalg.solve(a, z), fft.dct(a), signal.convolve2d(a, a), matrix @ a, a @ matrix]
        return [
            *found,
            decay.y,
            interpolate.CubicSpline(library.arange(8), a)(a[0]),
            linalg.solve_banded((1, 1), a[:3], a),
        ]

    assert_same(results(np), results(numpy))


@needs("scipy")
def test_a_script_solves_with_superlu(tmp_path: Path) -> None:
    script = """
import numpy as np
import scipy as sp
from scipy.sparse.linalg import factorized
matrix, b = sp.sparse.csc_array(2 * np.eye(2)), np.ones(2)
print(sp.sparse.linalg.splu(matrix).solve(b), factorized(matrix)(b))
"""
    assert shoal_runs(tmp_path, {"a.py": script}, "a.py").stdout == "[0.5 0.5] [0.5 0.5]\n"


@needs("matplotlib")
def test_matplotlib_draws_the_same_picture() -> None:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    def picture(library: ModuleType) -> bytes:
        a, pixels, z = samples(library)
        x, y = library.meshgrid(library.arange(8.0), library.arange(8.0))
        canvas = FigureCanvasAgg(Figure((2, 2), 40))
        axes = canvas.figure.subplots()
        axes.imshow(pixels, vmax=a.max() * 99)
        axes.contourf(x, y, a, alpha=0.3)
        axes.quiver(x, y, z.real, z.imag)
        axes.streamplot(x, y, a, a, density=0.2)
        axes.plot(a[0], [a.min(), *a[1, 1:]])
        canvas.draw()
        return bytes(canvas.buffer_rgba())

    assert picture(np) == picture(numpy)


def test_xarray_takes_the_arrays(tmp_path: Path) -> None:
    import xarray

    pytest.importorskip("netCDF4")  # SciPy's writer has no uint8.

    def results(library: ModuleType) -> list[Any]:
        a, pixels, _ = samples(library)
        data = xarray.Dataset({"a": (("y", "x"), a), "pixels": (("y", "x"), pixels)}, {"x": library.arange(8.0)})
        data.to_netcdf(tmp_path / "a.nc")
        found = [data.a.mean("x"), data.a.sel(x=[1, 3]) * 2, data.a.where(data.pixels > 99), data.a.shift(x=1).T]
        return [each.values for each in (*found, xarray.load_dataset(tmp_path / "a.nc").pixels)]

    assert_same(results(np), results(numpy), exactly=False)
