"""The queue behind plain loops: what it compiles, and what a script may rely on meanwhile."""

import ast
import graphlib
import os
import signal
import subprocess
import sys
import textwrap
import threading
from pathlib import Path
from typing import Any

import numpy
import pytest
import shoal
import shoal.numpy

np: Any = shoal.numpy
LOOPS = Path(__file__).with_name("queued_loops.py")


def run(*arguments: str | Path, **settings: str) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        [sys.executable, *arguments], env=os.environ | settings, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done


def script(text: str) -> str:
    return "import numpy, shoal\nimport shoal.numpy as np\n" + textwrap.dedent(text)


def test_compiled_and_prebuilt_kernels_give_the_same_bits(device: str) -> None:
    compiled = run(LOOPS, SHOAL_DEVICE=device, SHOAL_QUEUE="compiled").stdout
    other = run(LOOPS, SHOAL_DEVICE=device, SHOAL_QUEUE="prebuilt" if device == "cpu" else "").stdout
    assert compiled == other
    assert len(compiled.splitlines()) == 6


def test_arrays_move_between_the_host_and_a_device_with_memory_of_its_own(opencl: str) -> None:
    text = """
        u = np.arange(6.0)
        seen = numpy.asarray(u)
        u *= 2
        seen[0] = 100
        print(seen.tolist(), float(u.max()))
        """
    printed = run("-c", script(text), SHOAL_DEVICE=opencl, SHOAL_QUEUE="compiled").stdout
    assert printed == "[100.0, 2.0, 4.0, 6.0, 8.0, 10.0] 100.0\n"


def test_the_profile_names_blocked_loops_waits_and_fallbacks(device: str) -> None:
    text = """
        import math
        u, trace = np.ones((2048, 2048), np.float32), []
        for turn in range(100):
            old = u.copy()
            u[1:-1, 1:-1] = 0.25 * (old[2:, 1:-1] + old[:-2, 1:-1] + old[1:-1, 2:] + old[1:-1, :-2])
            u[0] = math.sin(turn)
            u[abs(u) > 0.9] = 0.9 * u[abs(u) > 0.9]
            trace.append(u[3, 3])
        print(float(trace[-1]))
        np.sort(u[0])
        """
    profile = run("-c", script(text), SHOAL_DEVICE=device, SHOAL_QUEUE="compiled", SHOAL_PROFILE="1").stderr
    assert "<string>:7-11  loop: blocked in time" in profile
    assert "<string>:12  for a value on the host" in profile
    assert "<string>:13  sort" in profile


def test_a_long_loop_holds_bounded_memory() -> None:
    text = """
        import resource
        def peak_after(turns, u, others=False):
            for turn in range(turns):
                u = 0.5 * u + (numpy.full(u.shape, float(turn)) if others else turn)
            float(u[0])
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        before = peak_after(20_000, np.zeros(200))
        print(peak_after(1_000_000, np.zeros(200)) - before, peak_after(1000, np.zeros(1 << 17), True) - before)
        """
    small, with_copies = map(int, run("-c", script(text), SHOAL_DEVICE="cpu", SHOAL_QUEUE="prebuilt").stdout.split())
    assert small < 8
    assert with_copies < 600  # Of 1,000 MB that went into the queue.


def test_ctrl_c_stops_the_queue_and_loses_nothing() -> None:
    text = """
        u, v = np.zeros(1 << 22), np.zeros(3)
        try:
            for turn in range(500):
                u += np.sin(u)
                v += 1
            print("queued", flush=True)
            float(u[0])
        except KeyboardInterrupt:
            del u
            print("stopped", v[0])
        """
    settings = os.environ | {"SHOAL_DEVICE": "cpu", "SHOAL_QUEUE": "prebuilt"}
    with subprocess.Popen([sys.executable, "-c", script(text)], env=settings, stdout=subprocess.PIPE) as child:
        assert child.stdout is not None
        assert child.stdout.readline() == b"queued\n"
        child.send_signal(signal.SIGINT)
        assert child.stdout.read() == b"stopped 500.0\n"


def test_a_process_ends_while_a_daemon_thread_is_in_the_queue() -> None:
    text = """
        import threading
        def work():
            v = np.zeros(1 << 21)
            while True:
                for turn in range(20):
                    v += np.sin(v)
                started.set()
                float(v[0])
        u, started = np.zeros(3), threading.Event()
        threading.Thread(target=work, daemon=True).start()
        print(started.wait())
        """
    assert run("-c", script(text), SHOAL_DEVICE="cpu", SHOAL_QUEUE="prebuilt").stdout == "True\n"


def test_a_mistake_is_raised_at_its_statement_and_changes_nothing() -> None:
    u, where = np.zeros((100, 100)), np.arange(5)
    for _ in range(3):
        u += 1
    with pytest.raises(ValueError, match="broadcast"):
        u[1:] = u
    with pytest.raises(IndexError, match="100"):
        u[where * 25] = 0
    with numpy.errstate(all="raise"), pytest.raises(FloatingPointError):
        u / 0
    assert (numpy.asarray(u) == 3).all()


def test_memory_that_numpy_sees_is_current() -> None:
    u = np.zeros((100, 100))
    seen = numpy.asarray(u)
    before = u + 1
    u += 2
    assert seen[5, 5] == 2
    seen[...] = 7
    assert (before[5, 5], u[5, 5]) == (1, 7)


def test_a_mask_that_is_made_again_after_a_write_is_another() -> None:
    def clip(u: Any, write: Any) -> list[float]:
        taken = u[u > 1]
        write(u)
        u[u > 1] = 10 * taken
        return u.tolist()

    def reverse(u: Any) -> None:
        u[...] = u[::-1]

    assert clip(np.arange(4.0), reverse) == [20, 30, 1, 0]
    assert clip(np.arange(4.0), lambda u: reverse(shoal.asarray(u))) == [20, 30, 1, 0]


@pytest.mark.parametrize("shape", [(7,), (4, 5)])
def test_the_plain_calls_of_roll_and_pad_are_numpys(shape: tuple[int, ...]) -> None:
    given = numpy.random.default_rng(1).random(shape)
    calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = [("roll", (3,), {}), ("pad", (0,), {})]
    calls += [("roll", (shift,), {"axis": axis}) for shift in (-(2**62), -9, 0, numpy.int64(2)) for axis in (0, -1)]
    for widths in (2, 9, (1, 2), [(0, 3), (2, 1)][: len(shape)]):
        calls += [("pad", (widths,), {"mode": mode}) for mode in ("constant", "wrap", "edge", "symmetric", "reflect")]
    for name, args, kwargs in calls:
        ours = getattr(np, name)(np.array(given), *args, **kwargs)
        numpy.testing.assert_array_equal(ours, getattr(numpy, name)(given, *args, **kwargs), strict=True)
    with pytest.raises(ValueError, match="negative"):
        np.pad(np.array(given), -1)


def test_threads_write_their_own_views_of_one_array() -> None:
    u = np.zeros((4, 5000))

    def count(row: Any) -> None:
        for turn in range(600):
            row += 1
            assert turn % 50 or row[0] == turn + 1

    threads = [threading.Thread(target=count, args=(row,)) for row in u]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (numpy.asarray(u) == 600).all()


def test_marked_arrays_follow_numpy_in_a_compiled_step() -> None:
    given = numpy.random.default_rng(1).random((20, 30))

    class Model:
        def __init__(self, u: Any) -> None:
            self.u = u

        def step(self, time: Any) -> None:
            self.flux = 0.3 * self.u[1:] - 0.1 * self.u[:-1]
            for _ in range(12):
                self.u[1:-1] = 0.7 * self.u[1:-1] + 0.1 * (self.flux[1:] - self.flux[:-1])
            self.u[0] += time

    ours, theirs = Model(np.array(given)), Model(given)
    program = shoal.compile(lambda: ours.step(shoal.step_index()))
    ours.u *= 2
    program.run(3)
    theirs.u *= 2
    for time in range(3):
        theirs.step(time)
    numpy.testing.assert_array_equal(ours.u + ours.flux[0], theirs.u + theirs.flux[0])


def test_a_step_that_compile_refuses_can_be_looped() -> None:
    u = np.ones(10)

    def step() -> None:
        nonlocal u
        u = 2 * u

    with pytest.raises(shoal.Error, match="binds `u`.*plain loop"):
        shoal.compile(step)
    for _ in range(5):
        step()
    assert u[0] == 32


def test_both_kinds_of_array_meet_and_the_result_is_marked() -> None:
    marked, plain = np.arange(4.0), shoal.full(4, 10.0)
    total = plain + marked
    plain[...] = marked
    marked += shoal.shift(shoal.periodic(marked), 0, 1)
    assert type(total) is type(marked)
    assert (total.tolist(), plain.tolist(), marked.tolist()) == ([10, 11, 12, 13], [0, 1, 2, 3], [1, 3, 5, 3])


def test_no_module_imports_itself_by_way_of_others(root: Path) -> None:
    package = root / "python"
    modules = {path.relative_to(package).with_suffix("").parts: path for path in package.glob("shoal/**/*.py")}
    imports: dict[tuple[str, ...], set[tuple[str, ...]]] = {name: set() for name in modules}
    for name, path in modules.items():
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level > 0:
                base = (*name[: -node.level], *(node.module.split(".") if node.module else ()))
                imports[name] |= {base, *((*base, each.name) for each in node.names)} & modules.keys()
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 20
